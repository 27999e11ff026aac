"""Real Litecoin nodes on a private chain, which talk to nobody but each other on loopback."""

import json
import os
import subprocess
import urllib.error
import urllib.request
from base64 import b64encode
from contextlib import contextmanager

from tests.support.daemon import wait_for
from tests.support.programs import free_port, require

USER, PASSWORD = "assay", "s3cret-word"


class RpcError(Exception):
    pass


class Litecoind:
    OPTIONS = ("-regtest", "-upnp=0", "-keypool=5", "-fallbackfee=0.001")

    def find_program(self):
        return require("litecoind")

    def __init__(self, folder, *options, cookie=False):
        folder.mkdir()
        self.folder, self.rpc_port, self.peer_port = folder, free_port(), free_port()
        self.cookie_file = folder / "regtest" / ".cookie" if cookie else None
        self.bare_url = f"http://127.0.0.1:{self.rpc_port}"
        self.url = f"http://{USER}:{PASSWORD}@127.0.0.1:{self.rpc_port}"
        self._command = [
            self.find_program(),
            *self.OPTIONS,
            f"-datadir={folder}",
            f"-bind=127.0.0.1:{self.peer_port}",
            f"-bind=127.0.0.1:{free_port()}=onion",
            f"-rpcport={self.rpc_port}",
            "-rpcbind=127.0.0.1",
            "-rpcallowip=127.0.0.1",
            *("-connect=0", "-listen=1", "-dnsseed=0", "-discover=0", "-listenonion=0"),
            *("-dbcache=4", "-maxsigcachesize=1", "-par=1"),
            *([] if cookie else [f"-rpcuser={USER}", f"-rpcpassword={PASSWORD}"]),
            *options,
        ]
        self.start()

    def start(self):
        # Debian's wrapper makes a folder at home, and fails if another one does so at that moment.
        env = os.environ | {"HOME": str(self.folder)}
        self.process = subprocess.Popen(self._command, stdout=subprocess.DEVNULL, env=env)

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def is_up(self):
        assert self.process.poll() is None, "the node has exited"
        try:
            return self("getblockcount") >= 0
        except (OSError, RpcError):
            return False

    def connect_to(self, other):
        wait_for(lambda: self.is_up() and other.is_up(), 90)
        self("addnode", f"127.0.0.1:{other.peer_port}", "onetry")
        wait_for(lambda: self("getconnectioncount"))

    def new_address(self, kind="bech32"):
        if not self("listwallets"):
            self("createwallet", "wallet")
        return self("getnewaddress", "", kind)

    def block_at(self, height):
        return self("getblock", self("getblockhash", height), 2)

    def __call__(self, method, *params):
        login = self.cookie_file.read_text() if self.cookie_file else f"{USER}:{PASSWORD}"
        request = urllib.request.Request(
            self.bare_url,
            json.dumps({"id": 0, "method": method, "params": params}).encode(),
            {"Authorization": f"Basic {b64encode(login.encode()).decode()}"},
        )
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        try:
            with direct.open(request, timeout=60) as response:
                return json.load(response)["result"]
        except urllib.error.HTTPError as error:
            raise RpcError(error.read().decode()) from None


@contextmanager
def network(folder, **options):
    """A node that gives templates, for which it needs one block and a peer: its `peer`."""
    node = Litecoind(folder / "node", **options)
    node.peer = Litecoind(folder / "peer", "-disablewallet")
    try:
        node.connect_to(node.peer)
        node.own_address = node.new_address()
        node("generatetoaddress", 1, node.own_address)
        yield node
    finally:
        node.kill()
        node.peer.kill()
