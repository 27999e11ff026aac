"""The `assay serve` that is measured, or the yardstick in its place."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

HOST = "127.0.0.1"
# Every hash meets this difficulty, so the miners need not mine; the proxy still hashes.
ANY_HASH = 2e-10
# Seconds for any one step, such as starting or answering, on however loaded a machine.
TIMEOUT = 30

_YARDSTICK = "assay_cli.bench_proxy.yardstick"


class BenchError(Exception):
    """A measure could not be taken, or its results were wrong."""


@dataclass(frozen=True, slots=True)
class Daemon:
    pid: int
    port: int

    def cpu_seconds(self) -> float:
        """Of all its threads, in user space and in the kernel."""
        user, system = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()[11:13]
        return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")

    def resident_bytes(self) -> int:
        pages = Path(f"/proc/{self.pid}/statm").read_text().split()[1]
        return int(pages) * os.sysconf("SC_PAGE_SIZE")


@contextmanager
def serving(upstream_port: int, *, is_yardstick: bool = False) -> Iterator[Daemon]:
    """With the default settings: ledger, metrics and diagnosis are on."""
    with socket.create_server((HOST, 0)) as spare:
        port = spare.getsockname()[1]
    # The user's own settings could name a real pool or ledger.
    environment = {key: value for key, value in os.environ.items() if not key.startswith("ASSAY_")}
    with TemporaryDirectory(prefix="assay-bench-") as folder:
        flags = {
            "algorithm": "sha256d",
            "listen": f"{HOST}:{port}",
            "upstream": f"stratum+tcp://{HOST}:{upstream_port}",
            "user": "bench",
            "difficulty": ANY_HASH,
            "http": f"{HOST}:0",
            "data-dir": folder,
        }
        command = [sys.executable, "-m", "assay_cli", "serve"]
        command += [f"--{name}={value}" for name, value in flags.items()]
        if is_yardstick:
            command = [sys.executable, "-m", _YARDSTICK, str(port), str(upstream_port)]
        log = Path(folder, "serve.log")
        with log.open("wb") as output:
            process = subprocess.Popen(command, stdout=output, stderr=output, env=environment)
        try:
            if not _listens(process, port):
                raise BenchError(f"assay serve did not start: {log.read_text()[-500:]}")
            yield Daemon(process.pid, port)
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(TIMEOUT)
            process.kill()


def _listens(process: subprocess.Popen[bytes], port: int) -> bool:
    deadline = time.monotonic() + TIMEOUT
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(ConnectionError), socket.create_connection((HOST, port)):
            return True
        time.sleep(0.05)
    return False
