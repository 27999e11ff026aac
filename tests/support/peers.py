"""Runs other people's programs, which must be on PATH, with their logs in a folder."""

import socket
import subprocess
from contextlib import contextmanager, suppress

from tests.support.daemon import wait_for
from tests.support.programs import peer


def _listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True


@contextmanager
def running(folder, name, *arguments, port=None, env=None):
    """The process, once it listens on `port`, if it has one."""
    log = folder / f"{name}.log"
    command = [peer(name), *map(str, arguments)]
    with (
        log.open("wb") as file,
        subprocess.Popen(command, stdout=file, stderr=file, env=env, cwd=folder) as process,
    ):
        try:
            wait_for(lambda: port is None or process.poll() is not None or _listens(port), 60)
            assert process.poll() is None, log.read_text()
            process.port, process.log = port, log
            yield process
        finally:
            process.kill()
