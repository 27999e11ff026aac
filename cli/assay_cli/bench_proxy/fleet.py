"""Many miners on bare sockets. They must cost less than the proxy does, so there is no asyncio."""

import os
import select
import socket
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from itertools import count, cycle
from time import perf_counter

from assay_cli.bench_proxy.daemon import HOST, TIMEOUT, BenchError
from assay_cli.bench_proxy.pool import SHA256D
from assay_stratum import Job, Submit, messages
from assay_stratum.client import Client, Login
from assay_stratum.errors import PoolError
from assay_stratum.framing import LONGEST_POOL_LINE, LineBuffer
from assay_stratum.job import Work

# Handshakes under way at once: well within any listen backlog.
ARRIVING_TOGETHER = 100
SUBMIT_ID = 4
ACCEPTED = messages.reply(SUBMIT_ID, True)
READ_SIZE = 4096


class Miner:
    def __init__(self, sock: socket.socket, name: str) -> None:
        self.sock = sock
        self._name = name
        self._lines = LineBuffer(LONGEST_POOL_LINE)
        self._counter = count(1)
        self._share_format = b""
        self.sent_at: deque[float] = deque()
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)

    def greet(self) -> Iterator[None]:
        """Pauses whenever it has spoken, so that many handshakes can overlap."""
        client = Client(SHA256D, self.sock.sendall, lambda _: None)
        client.log_in(Login(self._name))
        while client.work is None or client.unanswered_extra:
            yield
            try:
                client.receive(self._read())
            except PoolError as error:
                raise BenchError(f"a miner could not join the proxy: {error}") from None
        self._prepare(client.work)
        # With a timeout, Python would poll before every call.
        self.sock.settimeout(None)

    def submit(self) -> None:
        self.sock.sendall(self._share_format % next(self._counter))

    def read_lines(self) -> list[bytes]:
        return self._lines.feed(self._read())

    def read_acceptances(self) -> int:
        data = self._read()
        if data == ACCEPTED:
            return 1
        replies = [m for m in map(messages.decode, self._lines.feed(data)) if m.method is None]
        for reply in replies:
            if reply.result is not True:
                raise BenchError(f"the proxy rejected a good share: {reply.refusal()[1]}")
        return len(replies)

    def _prepare(self, work: Work) -> None:
        # Each share has a new extranonce2, so the proxy must walk the whole merkle path.
        extranonce2 = f"%0{2 * work.extranonce2_size}x"
        submit = Submit(self._name, work.job.id, extranonce2, f"{work.job.ntime:08x}", "00000000")
        self._share_format = messages.request(SUBMIT_ID, "mining.submit", submit.params())

    def _read(self) -> bytes:
        if data := self.sock.recv(READ_SIZE):
            return data
        raise BenchError("the proxy closed a miner's connection")


class Fleet:
    def __init__(self, miners: list[Miner], poller: select.epoll) -> None:
        self._miners = {miner.sock.fileno(): miner for miner in miners}
        self._poller = poller
        self.accepted = 0
        for descriptor in self._miners:
            poller.register(descriptor, select.EPOLLIN)

    def saturate(self, seconds: float) -> int:
        """Each miner submits again as soon as it is answered. Returns the count of shares."""
        end, answered = perf_counter() + seconds, 0
        for miner in self._miners.values():
            miner.submit()
        sent = len(self._miners)
        while answered < sent:
            going = perf_counter() < end
            for miner in self._readable():
                if miner.read_acceptances():
                    answered += 1
                    if going:
                        miner.submit()
                        sent += 1
        self.accepted += answered
        return answered

    def pace(self, seconds: float, rate: int) -> tuple[list[float], float]:
        """Submits on a schedule, answered or not. Returns each reply's delay, and the rate held."""
        total, sent = max(round(seconds * rate), 1), 0
        delays: list[float] = []
        turns, start = cycle(self._miners.values()), perf_counter()
        while len(delays) < total:
            if sent < total and (now := perf_counter()) >= start + sent / rate:
                miner = next(turns)
                miner.sent_at.append(now)
                miner.submit()
                sent += 1
            # Waking from a sleep would add more to a reply's time than the proxy takes over it.
            os.sched_yield()
            for miner in self._readable(wait=sent == total):
                for _ in range(miner.read_acceptances()):
                    delays.append(perf_counter() - miner.sent_at.popleft())
        self.accepted += total
        return delays, total / max(perf_counter() - start, total / rate)

    def time_job(self, announce: Callable[[], Job]) -> float:
        """Seconds until every miner holds the whole of the job."""
        waiting, start = set(self._miners.values()), perf_counter()
        prevhash = announce().prevhash.hex().encode()
        while waiting:
            for miner in self._readable():
                if any(prevhash in line for line in miner.read_lines()):
                    waiting.discard(miner)
        return perf_counter() - start

    def _readable(self, *, wait: bool = True) -> list[Miner]:
        events = self._poller.poll(TIMEOUT if wait else 0)
        if wait and not events:
            raise BenchError(f"the proxy sent nothing for {TIMEOUT} s")
        return [self._miners[descriptor] for descriptor, _ in events]


@contextmanager
def connected(
    port: int, size: int, name_of: Callable[[int], str] = "bench.rig{}".format
) -> Iterator[Fleet]:
    """Miners that are subscribed and authorized, and hold a job."""
    with ExitStack() as stack:
        miners: list[Miner] = []
        greetings: deque[Iterator[None]] = deque()
        while greetings or len(miners) < size:
            if len(greetings) < ARRIVING_TOGETHER and len(miners) < size:
                sock = stack.enter_context(socket.create_connection((HOST, port), TIMEOUT))
                miners.append(Miner(sock, name_of(len(miners))))
                greeting = miners[-1].greet()
            else:
                greeting = greetings.popleft()
            for _ in greeting:
                greetings.append(greeting)
                break
        yield Fleet(miners, stack.enter_context(select.epoll()))
