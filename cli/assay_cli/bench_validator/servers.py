"""Starts an HTTP server, and counts the CPU time that its answers take."""

import asyncio
import os
import re
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import uvloop

from assay_cli.bench_proxy.daemon import HOST, TIMEOUT, BenchError

_REQUEST = b"POST /api/v1/validate HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\n\r\n%b"
_LENGTH = re.compile(rb"Content-Length: (\d+)")
# Linux's number for the clock of a process's CPU time, less the process's id.
_CPU_CLOCK = 2


class Server(NamedTuple):
    pid: int
    port: int

    def cpu_seconds_for(
        self, lines: Sequence[bytes], in_a_request: int, clients: int = 1, reconnects: bool = False
    ) -> float:
        """Each client waits for one answer before it asks again."""
        bodies = (
            b"".join(lines[at : at + in_a_request]) for at in range(0, len(lines), in_a_request)
        )
        requests = iter([_REQUEST % (len(body), body) for body in bodies])

        async def all_clients() -> int:
            if reconnects:
                return sum([await self._ask(iter([request])) for request in requests])
            return sum(await asyncio.gather(*(self._ask(requests) for _ in range(clients))))

        clock = ~self.pid << 3 | _CPU_CLOCK
        started = time.clock_gettime(clock)
        if (accepted := uvloop.run(all_clients())) != len(lines):
            raise BenchError(f"only {accepted} of {len(lines)} shares were accepted over HTTP")
        return time.clock_gettime(clock) - started

    async def _ask(self, requests: Iterator[bytes]) -> int:
        reader, writer = await asyncio.open_connection(HOST, self.port)
        accepted = 0
        for request in requests:
            writer.write(request)
            length = _LENGTH.search(await reader.readuntil(b"\r\n\r\n"))
            body = await reader.readexactly(int(length[1]) if length else 0)
            accepted += body.count(b'"accepted":true')
        writer.close()
        return accepted


@contextmanager
def serving(folder: Path, module: str, *words: str) -> Iterator[Server]:
    """The address to listen on follows the `words`."""
    with socket.create_server((HOST, 0)) as spare:
        port = spare.getsockname()[1]
    # The user's own settings could name a real pool or ledger.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ASSAY_")}
    command, log = [sys.executable, "-m", module, *words, f"{HOST}:{port}"], folder / f"{port}.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(command, stdout=output, stderr=output, env=environment) as process,
    ):
        try:
            deadline = time.monotonic() + TIMEOUT
            while not _listens(port):
                if process.poll() is not None or time.monotonic() > deadline:
                    raise BenchError(f"{module} did not start: {log.read_text()[-500:]}")
                time.sleep(0.05)
            yield Server(process.pid, port)
        finally:
            process.kill()


def _listens(port: int) -> bool:
    with suppress(ConnectionError), socket.create_connection((HOST, port)):
        return True
    return False
