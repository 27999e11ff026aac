"""What every command does when its output cannot be written."""

import json
import os
import subprocess
from pathlib import Path

import pytest

from tests.support.programs import ASSAY, assay
from tests.support.vectors import SHARES

FULL = Path("/dev/full")
COMMANDS = pytest.mark.parametrize(
    "arguments", ["check - --device cpu", "demo", "bench -a sia --device cpu --seconds 0.01 --json"]
)


def status_and_complaint(arguments, output):
    done = subprocess.run(
        [*ASSAY, *arguments.split()],
        input=json.dumps(SHARES[0]),
        stdout=output,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"PYTHONUNBUFFERED": ""},
    )
    return done.returncode, done.stderr


@COMMANDS
def test_a_closed_pipe_is_quiet_and_not_taken_for_a_finding(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        assert status_and_complaint(arguments, pipe) == (141, "")


@COMMANDS
@pytest.mark.skipif(not FULL.exists(), reason="needs /dev/full")
def test_a_full_disk_is_named(arguments):
    with FULL.open("w") as full:
        status, complaint = status_and_complaint(arguments, full)
    assert (status, complaint) == (2, "assay: [Errno 28] No space left on device\n")


@pytest.mark.parametrize("command", ["", "serve", "ledger", "ledger collect", "bench proxy"])
def test_help_shows_no_flag_as_taking_a_value(command):
    text = assay(*command.split(), "--help").stdout
    assert "--help" in text
    assert "bool" not in text
