"""Real programs that a test starts, kills and starts again."""

import asyncio
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

from tests.support import programs


class Program:
    def __init__(self, log, *command, port=None, env=None):
        self.log, self.port = log, port
        self._command, self._env = [str(word) for word in command], env

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self._command, stdout=log, stderr=log, env=self._env)
        deadline = time.monotonic() + 60
        while self.port:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", self.port)) == 0:
                    break
            assert self.process.poll() is None, self.log.read_text()
            assert time.monotonic() < deadline, self.log.read_text()
            time.sleep(0.02)
        return self

    def kill(self):
        self.process.kill()
        self.process.wait()

    __enter__ = start

    def __exit__(self, *_):
        self.kill()


def nats_server(directory, *options):
    port = programs.free_port()
    command = [programs.require("nats-server"), "-a", "127.0.0.1", "-p", port]
    server = Program(
        directory / "nats.log", *command, *options or ("-js", "-sd", directory / "nats"), port=port
    )
    server.url = f"nats://127.0.0.1:{port}"
    return server


@contextmanager
def nats_cluster(directory, size):
    routes = [f"nats://127.0.0.1:{programs.free_port()}" for _ in range(size)]
    with ExitStack() as stack:
        servers = []
        for index, route in enumerate(routes):
            (folder := directory / f"server-{index}").mkdir()
            options = ("-js", "-sd", folder, "-n", folder.name, "--cluster_name", "test")
            peers = ("--cluster", route, "--routes", ",".join(routes))
            servers.append(stack.enter_context(nats_server(folder, *options, *peers)))
        yield servers


def collector(data_dir, url):
    command = [*programs.ASSAY, "ledger", "collect", "--nats", url, "--data-dir", data_dir]
    return Program(data_dir.with_suffix(".log"), *command)


async def eventually(condition, seconds=60):
    async with asyncio.timeout(seconds):
        while not condition():
            await asyncio.sleep(0.05)
