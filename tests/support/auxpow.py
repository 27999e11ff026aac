"""A merged chain's rules for a proof, written from its node's, and a node that goes by them."""

import hashlib
import io
import json
import struct
import threading
from contextlib import AbstractContextManager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support import wire
from tests.support.programs import free_port

MARKER = bytes.fromhex("fabe6d6d")


def _count(stream):
    (count,) = stream.read(1)
    assert count < 0xFD
    return count


def _transaction(stream):
    """Its bytes, and its first input's script."""
    start, scripts = stream.tell(), []
    stream.read(4)
    for _ in range(_count(stream)):
        stream.read(36)
        scripts.append(stream.read(_count(stream)))
        stream.read(4)
    for _ in range(_count(stream)):
        stream.read(8)
        stream.read(_count(stream))
    end = stream.tell() + 4
    stream.seek(start)
    return stream.read(end - start), scripts[0]


def _climb(leaf, stream):
    """The root, the leaf's index and the tree's height."""
    path = [stream.read(32) for _ in range(_count(stream))]
    (index,) = struct.unpack("<I", stream.read(4))
    for level, other in enumerate(path):
        leaf = wire.sha256d(other + leaf if index >> level & 1 else leaf + other)
    return leaf, index, len(path)


def check(proof, block_hash, chain_id):
    """Returns the parent's header, whose work is the caller's to check."""
    stream = io.BytesIO(proof)
    coinbase, script = _transaction(stream)
    stream.read(32)
    parent_root, coinbase_index, _ = _climb(wire.sha256d(coinbase), stream)
    root, slot, height = _climb(bytes.fromhex(block_hash)[::-1], stream)
    header = stream.read()
    assert len(header) == 80
    assert (coinbase_index, header[36:68]) == (0, parent_root)
    assert int.from_bytes(header[2:4], "little") != chain_id
    assert not header[1] & 1
    assert len(script) <= 100
    assert script.count(MARKER) <= 1
    at = script.index(root[::-1])
    assert script[:at].endswith(MARKER) if MARKER in script else at <= 20
    size, nonce = struct.unpack_from("<II", script, at + 32)
    assert size == 1 << height
    for addend in (chain_id, 0):
        nonce = (nonce * 1103515245 + 12345 + addend) % 2**32
    assert slot == nonce % size
    return header


class RefusalError(Exception):
    pass


class AuxNode(AbstractContextManager):
    """Answers as Dogecoin Core's source says, for scrypt. It leaves addresses to a real node."""

    def __init__(self, chain_id, real_node, bits="207fffff"):
        self.chain_id, self.bits, self.real_node = chain_id, bits, real_node
        self.chain, self.paid, self.calls = [self._hash("genesis")], [], []
        self.refuses = False
        self._work, self._port = {}, free_port()
        self.url = f"http://user:password@127.0.0.1:{self._port}"
        self.start()

    def start(self):
        node = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                node.calls.append(call["method"])
                try:
                    status, body = 200, {"result": node.answer(call["method"], call["params"])}
                except RefusalError as error:
                    code, message = error.args
                    status, body = 500, {"error": {"code": code, "message": message}}
                self.send_response(status)
                self.end_headers()
                self.wfile.write(json.dumps(body).encode())

            def log_message(self, *_):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", self._port), Handler)
        threading.Thread(target=self._server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def __exit__(self, *_):
        self.stop()

    def advance(self, blocks=1):
        self.chain += [self._hash("other", len(self.chain), number) for number in range(blocks)]

    def answer(self, method, params):
        match method, params:
            case "validateaddress" | "decodescript", _:
                return self.real_node(method, *params)
            case "createauxblock", [address]:
                return self._create(address)
            case "submitauxblock", [name, proof]:
                return self._submit(name, bytes.fromhex(proof))
            case "getbestblockhash", _:
                return self.chain[-1]
            case "getblockhash", [height] if height < len(self.chain):
                return self.chain[height]
            case "getblockheader", [name] if name in self.chain:
                height = self.chain.index(name)
                return {"height": height, "confirmations": len(self.chain) - height}
        raise RefusalError(-5 if method == "getblockheader" else -8, "not found")

    def _create(self, address):
        if not self.real_node("validateaddress", address)["isvalid"]:
            raise RefusalError(-8, "Invalid coinbase payout address")
        tip, name = self.chain[-1], self._hash(self.chain[-1], address)
        self._work[name] = (tip, address)
        return {
            "hash": name,
            "chainid": self.chain_id,
            "previousblockhash": tip,
            "coinbasevalue": 10_000 * 10**8,
            "bits": self.bits,
            "height": len(self.chain),
            "target": self._target().to_bytes(32, "little").hex(),
        }

    def _submit(self, name, proof):
        tip, address = self._work.get(name, (None, None))
        if tip != self.chain[-1]:
            raise RefusalError(-8, "block hash unknown")
        header = check(proof, name, self.chain_id)
        if self.refuses or int.from_bytes(wire.scrypt(header), "little") > self._target():
            return False
        self.chain.append(name)
        self.paid.append(address)
        return True

    def _target(self):
        return int(self.bits[2:], 16) << 8 * (int(self.bits[:2], 16) - 3)

    def _hash(self, *parts):
        return hashlib.sha256(repr((self.chain_id, parts)).encode()).hexdigest()
