"""`assay serve --record`."""

import json

import pytest

from assay_kernels import ALGORITHMS
from assay_stratum.server import ServerCodec
from assay_validator.replay import explain
from tests.support import wire
from tests.support.daemon import wait_for
from tests.support.wire import Rules, sha256, sha256d


def transcripts(daemon):
    return sorted(daemon.data_dir.glob("transcripts/*"))


def test_chosen_workers_are_recorded_without_passwords_and_can_be_explained(farm):
    daemon = farm.serve("--record", "*/farm.*", "--difficulty", 2**-24, pools=[farm.pool(1)])
    farm.miner("other", "hunter2").submit()
    miner = farm.miner("../farm.rig", "hunter2,d=1e-7", rules=Rules(sha256d, sha256))
    miner.sock.sendall(b'{"id":9,"method":"mining.authorize","params":["farm.rig","hunter2"\n')
    miner.read_reply()
    for _ in range(8):
        miner.submit()
    (path,) = transcripts(daemon)
    wait_for(lambda: path.read_text().count("mining.submit") == 8)
    daemon.stop()
    records = [json.loads(line) for line in path.read_text().splitlines()]
    assert {tuple(record) for record in records} == {("t", "direction", "line")}
    said = [json.loads(each["line"]) for each in records if each["direction"] == "pool->miner"]
    assert said[: len(miner.heard)] == miner.heard
    assert "hunter2" not in path.read_text() and path.stat().st_mode & 0o077 == 0
    (finding,) = explain(path.read_text().splitlines(), ALGORITHMS["sha256d"]).findings
    assert "coinbase with single SHA-256" in finding.message


def test_the_folder_stays_within_its_limit_and_the_oldest_give_way(farm):
    flags = ("--record", "*", "--difficulty", wire.ANY_HASH)
    daemon = farm.serve(*flags, pools=[farm.pool(1)], config="limits.record_bytes = 32768")
    for number in range(8):
        with farm.miner(f"rig{number}") as miner:
            assert all(miner.accepts() for _ in range(60))
        wait_for(lambda: daemon.log.count("recording stopped") > number)  # noqa: B023
    paths = transcripts(daemon)
    assert sum(path.stat().st_size for path in paths) <= 32768
    assert {path.name.split("-")[1] for path in paths} == {"rig4", "rig5", "rig6", "rig7"}
    for path in paths:
        assert explain(path.read_text().splitlines(), ALGORITHMS["sha256d"]).good > 10


def test_a_folder_that_cannot_be_written_harms_no_miner(farm):
    daemon = farm.serve("--record", "*", pools=[farm.pool()])
    (daemon.data_dir / "transcripts").write_text("in the way")
    assert farm.miner().accepts()
    assert "not recording" in daemon.log


@pytest.mark.parametrize(
    "line",
    [
        b'{"id":1,"method":"mining.authorize","params":["rig","hunter2","hunter2"]}',
        b'{"id":1,"method":"mining.\\u0061uthorize","params":["rig","hunter2"]}',
        b'{"id":1,"method":"mining.authorize","params":{"pass":"hunter2"}}',
        b'{"id":1,"method":"login","params":{"login":"rig","pass":"hunter2"}}',
        b'{"id":1,"params":["rig","hunter2"]}',
        b"Authorization: Basic hunter2",
    ],
)
def test_no_form_of_login_keeps_its_password(line):
    assert b"hunter2" not in ServerCodec(ALGORITHMS["sha256d"]).without_password(line)
