"""Stand-ins for coin nodes, which say just enough for real pools to make jobs from them.

Their blocks are as hard as real ones, so no share is ever a block.
"""

import contextlib
import json
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

from tests.support.programs import peer
from tests.support.wire import sha256d

_BITS = 0x1B00FFFF
_TARGET = f"{0xFFFF << 192:064x}"


class Node(contextlib.AbstractContextManager):
    """Serves JSON-RPC on loopback. A pool gets the next block's work once `height` is raised."""

    def __init__(self):
        self.height = 100
        self._started = int(time.time())
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.node = self
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    @property
    def tip(self):
        return sha256d(str(self.height).encode()).hex()

    def result_of(self, method, params):
        """None for a method that it lacks."""
        raise NotImplementedError

    def reply_to(self, request):
        if isinstance(request, list):
            return list(map(self.reply_to, request))
        result = self.result_of(request["method"], request.get("params"))
        error = {"code": -1, "message": "not supported"} if result is None else None
        return {"result": result, "error": error, "id": request.get("id")}


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self._send(self.server.node.reply_to(request))

    def do_GET(self):
        self._send(self.server.node.result_of_query(dict(parse_qsl(urlsplit(self.path).query))))

    def _send(self, reply):
        body = json.dumps(reply).encode() + b"\n"
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def handle(self):
        with contextlib.suppress(ConnectionError):
            super().handle()

    def log_message(self, *_):
        pass


class BitcoinNode(Node):
    version = 0x20000000

    def result_of(self, method, params):
        match method:
            case "getblocktemplate":
                return self._template()
            case "getbestblockhash" | "getblockhash":
                return self.tip
            case "getblockcount":
                return self.height
            case "getdifficulty":
                return 65536
            case "validateaddress":
                # Addresses of the oldest kind, which begin so, serve on all these chains.
                is_valid = params[0].startswith(("1", "R", "t1"))
                return {"isvalid": is_valid, "address": params[0], "isscript": False}
            case "getinfo" | "getmininginfo" | "getrpcinfo" | "decoderawtransaction":
                return {"blocks": self.height, "difficulty": 65536, "networkhashps": 1}
        return None

    def _template(self):
        transactions = [self._transaction(number) for number in range(3)]
        return {
            "version": self.version,
            "previousblockhash": self.tip,
            "height": self.height + 1,
            "transactions": transactions,
            "coinbaseaux": {},
            "coinbasevalue": 312_500_000,
            "bits": f"{_BITS:08x}",
            "target": _TARGET,
            "curtime": self._started,
            "mintime": self._started,
        }

    def _transaction(self, number):
        data = f"0100000001{self.tip}{number:08x}00ffffffff01{'00' * 8}015100000000"
        txid = sha256d(bytes.fromhex(data))[::-1].hex()
        return {"data": data, "txid": txid, "hash": txid, "fee": 0}


class ZcashNode(BitcoinNode):
    version = 4

    def result_of(self, method, params):
        if method == "getblocksubsidy":
            return {"miner": 1.25}
        return super().result_of(method, params)


class RavencoinNode(BitcoinNode):
    """It stands in for kawpowd too, to which the pool leaves the hashing."""

    version = 0x30000000

    def __init__(self):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._hasher = subprocess.Popen(peer("kawpow-hash"), text=True, **pipes)
        self._lock = threading.Lock()
        super().__init__()

    def __exit__(self, *_):
        super().__exit__()
        self._hasher.communicate()

    def result_of_query(self, query):
        with self._lock:
            work = (query["header_hash"], query["nonce"], query["height"])
            print(*work, file=self._hasher.stdin, flush=True)
            digest, mix = self._hasher.stdout.readline().split()
        is_share = mix == query["mix_hash"] and int(digest, 16) <= int(query["share_boundary"], 16)
        return {"share": is_share, "block": False, "digest": digest}


class EthereumNode(Node):
    def result_of(self, method, params):
        return {
            "eth_getWork": [f"0x{self.tip}", f"0x{'00' * 32}", f"0x{_TARGET}", hex(self.height)],
            "eth_getBlockByNumber": {"number": hex(self.height), "difficulty": hex(2**48)},
        }.get(method)


class KaspaNode(Node):
    """It has kaspad's gRPC messages in their JSON form, so a gateway must stand before it."""

    def result_of(self, method, params):
        hashes = ("hashMerkleRoot", "acceptedIdMerkleRoot", "utxoCommitment", "pruningPoint")
        header = dict.fromkeys(hashes, self.tip) | {
            "version": 1,
            "parents": [{"parentHashes": [self.tip]}],
            "timestamp": 1000 * self._started,
            "bits": _BITS,
            "daaScore": self.height,
            "blueScore": self.height,
            "blueWork": "1234",
        }
        return {
            "getInfo": {"isSynced": True},
            "notifyNewBlockTemplate": {},
            "getBlockTemplate": {"block": {"header": header}, "isSynced": True},
        }.get(method)
