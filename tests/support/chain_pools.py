"""Scripted pools for the chains that have no coinbase, which check every share.

They build headers from the wire's own text. The hashes are the kernels', which the kernels' tests
hold to other implementations.
"""

import contextlib
import json
import random
import socket
import struct
import threading
import time
from collections import Counter
from fractions import Fraction
from typing import NamedTuple

from assay_kernels import ALGORITHMS, cpu_device
from tests.support.wire import line

ANY_HASH = 2**-64
"""A difficulty that every hash meets."""
ZERO_SEED = "00" * 32
ETHEREUM_STRATUM = "EthereumStratum/1.0.0"


def hashed(name, header):
    """The value as a number, and the mix or the fault of the solution."""
    algorithm = ALGORITHMS[name]
    (digest,) = cpu_device().hash(algorithm.hash, header)
    return int.from_bytes(digest[:32], algorithm.digest_order), digest[32:]


def kaspa_header(start, nonce):
    return start + bytes(32) + nonce.to_bytes(8, "little")


def epoch_zero_header(header_hash, nonce, height=0):
    return struct.pack("<32sQ8xI", bytes.fromhex(header_hash), nonce, height)


class Share(NamedTuple):
    user: str
    params: list
    verdict: str


class Session:
    def __init__(self, sock, prefix):
        self.sock, self.prefix = sock, prefix
        self.user = self.agent = None
        self.jobs = {}
        """Job id -> its content and its difficulty, as this connection was told."""


class ChainPool(contextlib.AbstractContextManager):
    """`verdicts` counts "good" and each fault. Each connection's prefix has `prefix_size` bytes."""

    algorithm = ""
    difficulty_one = 0xFFFF << 208
    usual_prefix_size = 2

    def __init__(self, difficulty=ANY_HASH, *, prefix_size=None, port=0):
        self.difficulty = difficulty
        self.prefix_size = self.usual_prefix_size if prefix_size is None else prefix_size
        self.verdicts, self.shares, self.sessions, self.requests = Counter(), [], [], []
        self._seen, self._lock, self._random = set(), threading.RLock(), random.Random()
        self._job_number = 0
        self.next_prefix = self._random.randbytes(self.prefix_size)
        self.push_job()
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        self.url = f"stratum+tcp://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def good(self):
        return self.verdicts["good"]

    @property
    def bad(self):
        return len(self.shares) - self.good

    def target(self, difficulty=None):
        return min(self.difficulty_one // Fraction(difficulty or self.difficulty), 2**256 - 1)

    def push_job(self, content=None, *, clean=True):
        """With `content`, that work comes under a new id."""
        with self._lock:
            self._job_number += 1
            self.job_id, self.content = str(self._job_number), content or self._new_content()
            for session in self.sessions:
                if session.user is not None:
                    self._notify(session, clean)

    def send_raw(self, data):
        with self._lock:
            for session in self.sessions:
                self._send(session, data)

    def close(self):
        for sock in (self._listener, *(session.sock for session in self.sessions)):
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def __exit__(self, *_):
        self.close()

    # What each chain has of its own.

    def _new_content(self):
        return self._random.randbytes(32).hex()

    def _subscribed(self, session):
        return [None, session.prefix]

    def _welcome(self, session):
        self._push(session, "mining.set_target", f"{self.target():064x}")

    def _job_params(self, clean):
        raise NotImplementedError

    def _header(self, session, content, params):
        """Raises `ValueError` for a share of the wrong form."""
        raise NotImplementedError

    def _has_proof(self, witness, params):
        return True

    # The rest.

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                sock, _ = self._listener.accept()
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._serve, args=(sock,), daemon=True).start()

    def _serve(self, sock):
        with contextlib.suppress(OSError), sock, sock.makefile("rb") as lines:
            with self._lock:
                session = Session(sock, self.next_prefix.hex())
                following = (int.from_bytes(self.next_prefix) + 1) % 256**self.prefix_size
                self.next_prefix = following.to_bytes(self.prefix_size)
                self.sessions = [*self.sessions, session]
            try:
                for raw in lines:
                    with self._lock:
                        request = json.loads(raw)
                        self.requests.append(request.get("method"))
                        self._answer(session, request)
            finally:
                with self._lock:
                    self.sessions = [other for other in self.sessions if other is not session]

    def _send(self, session, data):
        with contextlib.suppress(OSError):
            session.sock.sendall(data)

    def _push(self, session, method, *params):
        self._send(session, line(id=None, method=method, params=params))

    def _reply(self, session, request, result, error=None):
        self._send(session, line(id=request["id"], result=result, error=error))

    def _notify(self, session, clean):
        session.jobs[self.job_id] = self.content, self.difficulty
        self._push(session, "mining.notify", *self._job_params(clean))

    def _answer(self, session, request):
        params = request.get("params")
        match request.get("method"):
            case "mining.subscribe":
                session.agent = params[0]
                self._reply(session, request, self._subscribed(session))
            case "mining.authorize":
                self._reply(session, request, True)
                if session.user is None:
                    session.user = params[0]
                    self._welcome(session)
                    self._notify(session, True)
            case "mining.submit":
                self._take_share(session, request, params[0], params[1])
            case str():
                self._reply(session, request, None, [20, "unknown method", None])

    def _take_share(self, session, request, user, job_id):
        verdict = self._judge(session, job_id, request["params"])
        self.shares.append(Share(user, request["params"], verdict))
        self.verdicts[verdict] += 1
        is_good = verdict == "good"
        self._reply(session, request, is_good, None if is_good else [23, verdict, None])

    def _judge(self, session, job_id, params):
        if job_id not in session.jobs:
            return "stale"
        content, difficulty = session.jobs[job_id]
        try:
            header = self._header(session, content, params)
        except ValueError:
            return "malformed"
        value, witness = hashed(self.algorithm, header)
        if not self._has_proof(witness, params):
            return "invalid"
        if value > self.target(difficulty):
            return "low"
        if header in self._seen:
            return "duplicate"
        self._seen.add(header)
        return "good"


def _sized(text, size):
    if len(data := bytes.fromhex(text)) != size:
        raise ValueError(text)
    return data


def _nonce_within(session, text):
    if not text.startswith(session.prefix):
        raise ValueError(text)
    return int.from_bytes(_sized(text, 8))


class KaspaPool(ChainPool):
    algorithm = "kheavyhash"
    difficulty_one = 2**224 - 1

    def _new_content(self):
        return self._random.randbytes(32) + int(1000 * time.time()).to_bytes(8, "little")

    def _subscribed(self, session):
        return [True, ETHEREUM_STRATUM]

    def _welcome(self, session):
        if session.prefix:
            self._push(session, "mining.set_extranonce", session.prefix)
        self._push(session, "mining.set_difficulty", self.difficulty)

    def _job_params(self, clean):
        *words, milliseconds = struct.unpack("<5Q", self.content)
        return [self.job_id, words, milliseconds]

    def _header(self, session, content, params):
        return kaspa_header(content, _nonce_within(session, params[2].removeprefix("0x")))


class ZcashPool(ChainPool):
    algorithm = "equihash"
    difficulty_one = 2**243 - 1
    usual_prefix_size = 4

    def _new_content(self):
        start = b"\x04\0\0\0" + self._random.randbytes(96)
        return start + struct.pack("<2I", int(time.time()), 0x1C01A98A)

    def _job_params(self, clean):
        fields = struct.unpack("4s32s32s32s4s4s", self.content)
        return [self.job_id, *(field.hex() for field in fields), clean]

    def _header(self, session, content, params):
        _, _, ntime, nonce2, solution = params
        nonce = _sized(session.prefix + nonce2, 32)
        return content[:100] + _sized(ntime, 4) + content[104:] + nonce + _sized(solution, 1347)

    def _has_proof(self, witness, params):
        return witness == b"\0"


class DecredPool(ChainPool):
    algorithm = "blake3-decred"
    difficulty_one = 2**224 - 1
    usual_prefix_size = 4

    def _new_content(self):
        header = bytearray(self._random.randbytes(180))
        header[116:120] = bytes.fromhex("ffff0018")
        header[136:176] = int(time.time()).to_bytes(40, "little")
        return bytes(header)

    def _subscribed(self, session):
        return [[["mining.notify", "1"]], session.prefix, 4]

    def _welcome(self, session):
        self._push(session, "mining.set_difficulty", self.difficulty)

    def _job_params(self, clean):
        places = ((4, 36), (36, 180), (0, 4), (116, 120), (136, 140))
        prevhash, rest, *numbers = (self.content[start:end].hex() for start, end in places)
        return [self.job_id, prevhash, rest, "", [], *numbers, clean]

    def _header(self, session, content, params):
        _, _, extranonce2, ntime, nonce = params
        chosen = _sized(ntime, 4) + _sized(nonce, 4) + _sized(session.prefix + extranonce2, 8)
        return content[:136] + chosen + content[152:]


class EtchashPool(ChainPool):
    algorithm = "etchash"

    def _subscribed(self, session):
        return [["mining.notify", "1", ETHEREUM_STRATUM], session.prefix]

    def _welcome(self, session):
        self._push(session, "mining.set_difficulty", self.difficulty)

    def _job_params(self, clean):
        return [self.job_id, ZERO_SEED, self.content, clean]

    def _header(self, session, content, params):
        return epoch_zero_header(content, _nonce_within(session, session.prefix + params[2]))


class EthProxyPool(ChainPool):
    """Like open-ethereum-pool, it hangs up after an error, and gives its first job on request."""

    algorithm = "etchash"
    usual_prefix_size = 0

    def _notify(self, session, clean, request_id=0):
        session.jobs[f"0x{self.content}"] = self.content, self.difficulty
        work = [f"0x{self.content}", f"0x{ZERO_SEED}", f"0x{self.target():064x}"]
        self._send(session, line(id=request_id, jsonrpc="2.0", result=work))

    def _answer(self, session, request):
        match request.get("method"):
            case "eth_submitLogin":
                session.user = request["params"][0]
                self._reply(session, request, True)
            case "eth_getWork":
                self._notify(session, False, request["id"])
            case "eth_submitWork":
                user = f"{session.user}.{request.get('worker', '0')}"
                self._take_share(session, request, user, request["params"][1])
            case _:
                self._reply(session, request, None, {"code": -3, "message": "Method not found"})
                raise ConnectionResetError

    def _header(self, session, content, params):
        return epoch_zero_header(content, _nonce_within(session, params[0][2:]))

    def _has_proof(self, witness, params):
        return params[2] == f"0x{witness.hex()}"


class KawPowPool(ChainPool):
    algorithm = "kawpow"
    difficulty_one = 0xFF << 216
    height = 100

    def _job_params(self, clean):
        target = f"{self.target():064x}"
        return [self.job_id, self.content, ZERO_SEED, target, clean, self.height, "1b00f916"]

    def _header(self, session, content, params):
        if params[3] != f"0x{content}":
            raise ValueError(params[3])
        return epoch_zero_header(content, _nonce_within(session, params[2][2:]), self.height)

    def _has_proof(self, witness, params):
        return params[4] == f"0x{witness.hex()}"
