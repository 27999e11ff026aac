"""A chain that Assay has never heard of mines through the daemon, with no change to the proxy."""

import json
import socket

from tests.support import wire
from tests.support.daemon import wait_for

# It is sha256d, but its miners greet in one message and have their own words for jobs and shares.
TOY = """
from dataclasses import replace

from assay_kernels import ALGORITHMS
from assay_stratum import server_events as wire
from assay_stratum.dialects import Dialect, add_dialects
from assay_stratum.dialects.requests import first_two, read_authorize
from assay_stratum.firmware import Firmware
from assay_stratum.messages import Submit, notification, reply


def login_in(message):
    return read_authorize(message.id, *first_two(message))


class Toy(Dialect):
    firmware = Firmware("toy")
    login_methods = ("toy.hello",)
    submit_methods = ("toy.found",)

    def readers(self, algorithm):
        return {
            "toy.hello": lambda it: wire.Join(login_in(it), "toy/1", self.firmware),
            "toy.found": lambda it: wire.SubmitRequest(it.id, Submit("", *reversed(it.arguments))),
        }

    def writers(self, algorithm):
        return super().writers(algorithm) | {
            wire.Joined: lambda it: reply(it.id, [it.extranonce1.hex(), it.extranonce2_size]),
            wire.SetDifficulty: lambda it: notification("toy.harder", it.difficulty),
        }

    def job_line(self, job, algorithm, target):
        return notification("toy.work", *self.job_params(job, algorithm, target))


TOYCOIN = replace(ALGORITHMS["sha256d"], name="toycoin")
add_dialects("toycoin", Dialect(), Toy())
"""
DIFFICULTY = 2**-28


def install(folder):
    (folder / "toy.py").write_text(TOY)
    (info := folder / "toy-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: toy\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[assay.algorithms]\ntoycoin = toy:TOYCOIN\n")


def test_a_toy_dialect_mines_through_an_upgrade_and_its_password_is_not_recorded(farm, tmp_path):
    install(tmp_path)
    pool = farm.pool(DIFFICULTY)
    flags = ("--algorithm", "toycoin", "--record", "*")
    daemon = farm.serve(*flags, pools=[pool], env={"PYTHONPATH": str(tmp_path)})
    with socket.create_connection(("127.0.0.1", daemon.port), 20) as sock, sock.makefile() as lines:

        def mine(job):
            extranonce2 = "00" * size
            nonce = next(
                nonce
                for nonce in (f"{number:08x}" for number in range(10_000))
                if wire.value(wire.header(job, extranonce1 + extranonce2, job.ntime, nonce))
                <= wire.target(DIFFICULTY)
            )
            sock.sendall(
                wire.line(id=2, method="toy.found", params=[nonce, job.ntime, extranonce2, job.id])
            )
            return json.loads(lines.readline())["result"]

        def pushed(method):
            message = json.loads(lines.readline())
            assert message["method"] == method
            return message["params"]

        sock.sendall(wire.line(id=1, method="toy.hello", params=["toy.rig", "hunter2"]))
        extranonce1, size = json.loads(lines.readline())["result"]
        assert pushed("toy.harder") == [DIFFICULTY]
        assert mine(wire.Job(*pushed("toy.work"))) is True
        (transcript,) = daemon.data_dir.glob("transcripts/*")
        wait_for(lambda: "toy.found" in transcript.read_text())
        assert "hunter2" not in transcript.read_text()
        daemon.upgrade()
        assert mine(wire.Job(*pushed("toy.work"))) is True
    wait_for(lambda: pool.good == 2)
