"""A stratum pool on loopback that checks every share with hashlib. It runs in threads."""

import contextlib
import json
import random
import socket
import threading
import time
from collections import Counter, namedtuple

from tests.support import wire
from tests.support.wire import Job, line

Share = namedtuple("Share", "params verdict")
CODES = {"stale": 21, "duplicate": 22, "low difficulty": 23, "unauthorized": 24}


class Session:
    def __init__(self, sock, extranonce1):
        self.sock, self.extranonce1 = sock, extranonce1
        self.user = self.password = None
        self.names = set()
        self.mask = 0
        self.jobs = {}
        """Job id -> (job, extranonce1, difficulty) as this connection was told."""


class Pool(contextlib.AbstractContextManager):
    """`verdicts` counts "good" and each fault. Set `silent` to stop answering,
    `ignores_submits` to answer all else, or `refusal` to the keys of a reply for every submit.

    `second_name` says what it does with a further login on a connection: "take" it, "refuse" it,
    "ignore" it, "hang up", "feign" to take it, or let it "replace" the first.
    """

    def __init__(
        self,
        difficulty=wire.ANY_HASH,
        *,
        extranonce2_size=8,
        version_mask=0x1FFFE000,
        version="20000000",
        nbits="17034219",
        rules=wire.SHA256D,
        combine=lambda version, bits, mask: version & ~mask | bits,
        port=0,
        tls=None,
        coinbase=None,
    ):
        self.coinbase = coinbase
        self.difficulty, self.extranonce2_size = difficulty, extranonce2_size
        self.version_mask, self.version, self.nbits = version_mask, version, nbits
        self.rules, self.combine, self.tls = rules, combine, tls
        self.silent, self.refusal, self.answer_delay = False, None, 0
        self.ignores_submits, self.login_refusal = False, None
        self.second_name = "take"
        self.verdicts, self.shares, self.sessions, self.requests = Counter(), [], [], []
        self._seen, self._lock, self._random = set(), threading.RLock(), random.Random()
        self.job = None
        self.push_job()
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        self.url = f"stratum+{'ssl' if tls else 'tcp'}://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def good(self):
        return self.verdicts["good"]

    @property
    def bad(self):
        return len(self.shares) - self.good

    def push_job(self, clean=True, same_work=False):
        with self._lock:
            noise = lambda size: self._random.randbytes(size).hex()  # noqa: E731
            now = int(time.time())
            job = Job(
                noise(8),
                noise(24) + "00" * 8 if clean else self.job.prevhash,
                *(self.coinbase or (noise(60), noise(70))),
                [noise(32) for _ in range(3)],
                "" if self.rules.sia else self.version,
                self.nbits,
                now.to_bytes(8, "little").hex() if self.rules.sia else f"{now:08x}",
                clean,
            )
            self.job = self.job._replace(id=job.id, clean=clean) if same_work else job
            for session in self.sessions:
                if session.user is not None:
                    self._notify(session)
            return self.job

    def set_difficulty(self, difficulty):
        """Applies from the next job."""
        with self._lock:
            self.difficulty = difficulty
            self.broadcast("mining.set_difficulty", difficulty)

    def set_extranonce(self, extranonce2_size):
        with self._lock:
            self.extranonce2_size = extranonce2_size
            for session in self.sessions:
                session.extranonce1 = self._random.randbytes(5).hex()
                self._push(session, "mining.set_extranonce", session.extranonce1, extranonce2_size)

    def set_version_mask(self, mask):
        with self._lock:
            self.version_mask = mask
            for session in self.sessions:
                session.mask = mask
            self.broadcast("mining.set_version_mask", f"{mask:08x}")

    def broadcast(self, method, *params):
        self.send_raw(line(id=None, method=method, params=params))

    def send_raw(self, data):
        with self._lock:
            for session in self.sessions:
                self._send(session, data)

    def drop_clients(self):
        with self._lock:
            for session in self.sessions:
                with contextlib.suppress(OSError):
                    session.sock.shutdown(socket.SHUT_RDWR)

    def close(self):
        with contextlib.suppress(OSError):
            self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
        self.drop_clients()

    def __exit__(self, *_):
        self.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                sock, _ = self._listener.accept()
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._serve, args=(sock,), daemon=True).start()

    def _serve(self, sock):
        with contextlib.suppress(OSError), contextlib.ExitStack() as stack:
            stack.enter_context(sock)
            if self.tls:
                sock = stack.enter_context(self.tls.wrap_socket(sock, server_side=True))
            session = Session(sock, self._random.randbytes(4).hex())
            with self._lock:
                self.sessions = [*self.sessions, session]
            try:
                for raw in stack.enter_context(sock.makefile("rb")):
                    time.sleep(self.answer_delay)
                    with self._lock:
                        self._answer(session, json.loads(raw))
            finally:
                with self._lock:
                    self.sessions = [other for other in self.sessions if other is not session]

    def _send(self, session, data):
        if not self.silent:
            with contextlib.suppress(OSError):
                session.sock.sendall(data)

    def _push(self, session, method, *params):
        self._send(session, line(id=None, method=method, params=params))

    def _notify(self, session):
        if self.job.clean:
            session.jobs.clear()
        terms = session.extranonce1, self.extranonce2_size, self.difficulty
        session.jobs[self.job.id] = self.job, *terms
        self._push(session, "mining.notify", *self.job)

    def _answer(self, session, request):
        method, params = request.get("method"), request.get("params")
        if method is None:
            return
        self.requests.append(method)
        reply = {"result": True, "error": None}
        if method == "mining.subscribe":
            reply["result"] = [[["mining.notify", "1"]], session.extranonce1, self.extranonce2_size]
        elif method == "mining.configure":
            session.mask = self.version_mask
            reply["result"] = {"version-rolling": bool(session.mask)}
            if session.mask:
                reply["result"]["version-rolling.mask"] = f"{session.mask:08x}"
        elif method == "mining.submit":
            verdict = self._judge(session, params)
            self.shares.append(Share(params, verdict))
            self.verdicts[verdict] += 1
            if self.ignores_submits:
                return
            if self.refusal or verdict != "good":
                error = [CODES.get(verdict, 20), verdict, None]
                reply = self.refusal or {"result": None, "error": error}
        elif method == "mining.authorize" and self.login_refusal:
            self._send(session, line(id=request.get("id"), error=[24, self.login_refusal, None]))
            return
        elif method == "mining.authorize" and session.user not in (None, params[0]):
            match self.second_name:
                case "take":
                    session.names.add(params[0])
                case "replace":
                    session.user = params[0]
                case "refuse":
                    reply = {"result": False, "error": [24, "already authorized", None]}
                case "hang up":
                    raise ConnectionResetError
                case "ignore":
                    return
        elif method not in ("mining.authorize", "mining.extranonce.subscribe"):
            reply = {"result": None, "error": [20, "unknown method", None]}
        self._send(session, line(id=request.get("id"), **reply))
        if method == "mining.authorize" and session.user is None:
            session.user, session.password = params
            self._push(session, "mining.set_difficulty", self.difficulty)
            self._notify(session)

    def _judge(self, session, params):
        user, job_id, extranonce2, ntime, nonce, *bits = params
        if user != session.user and user not in session.names:
            return "unauthorized"
        if job_id not in session.jobs:
            return "stale"
        job, extranonce1, size, difficulty = session.jobs[job_id]
        text = extranonce2 + ntime + nonce
        if (len(extranonce2), len(ntime), len(nonce)) != (2 * size, *[len(job.ntime)] * 2):
            return "malformed"
        if text != text.lower():
            return "malformed"
        if not self.rules.sia and not 0 <= int(ntime, 16) - int(job.ntime, 16) <= 7200:
            return "ntime out of range"
        version = None
        if bits:
            if int(bits[0], 16) & ~session.mask:
                return "bad version"
            version = self.combine(int(job.version, 16), int(bits[0], 16), session.mask)
        header = wire.header(job, extranonce1 + extranonce2, ntime, nonce, version, self.rules)
        if wire.value(header, self.rules) > wire.target(difficulty, self.rules):
            return "low difficulty"
        if header in self._seen:
            return "duplicate"
        self._seen.add(header)
        return "good"
