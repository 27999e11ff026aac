"""Programs that tests run: `assay` itself, and system programs that may be missing."""

import os
import shutil
import socket
import subprocess
import sys

import pytest

ASSAY = [sys.executable, "-m", "assay_cli"]


def assay(*arguments, **options):
    command = [*ASSAY, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=150, **options)


def missing(reason):
    """Skip the test, or fail it where everything is meant to be installed."""
    (pytest.fail if os.environ.get("ASSAY_TESTS_MUST_RUN") else pytest.skip)(reason)


def require(program):
    path = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
    return shutil.which(program, path=path) or missing(f"{program} is not installed")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
