"""V2 pools upstream."""

import json
import time

import pytest

from assay_stratum import key_text
from assay_stratum.v2.certificates import new_secret, public_key
from tests.support.daemon import Served, wait_for
from tests.support.miner import ScriptedMiner
from tests.support.pool import Pool
from tests.support.programs import assay
from tests.support.v2 import V2Pool, v2_flags, v2_url

EASY = 2**-28


def test_v1_miners_move_between_v2_and_v1_pools_and_batches_count_share_by_share(tmp_path):
    with (
        V2Pool(EASY, batch=10, largest_extranonce=6) as first,
        Pool(EASY, extranonce2_size=6) as backup,
        Served(tmp_path, pools=[first, backup], config="answer_timeout = 0.3") as daemon,
        ScriptedMiner(daemon.port, version_mask="1fffe000") as miner,
    ):
        assert all(miner.accepts(miner.find(bits=0x2000)) for _ in range(23))
        wait_for(lambda: first.good == 23)
        # The pool's silence about the last three is no reason to leave it.
        time.sleep(1)
        (upstream, _) = daemon.api("upstreams")["upstreams"]
        assert (upstream["active"], upstream["shares"]["accepted"]) == (True, 20)
        first.close()
        miner.read_until(lambda _: miner.job.prevhash == backup.job.prevhash)
        assert miner.accepts()
        wait_for(lambda: backup.good == 1)
    assert first.users == ["account"]
    (row,) = json.loads(assay("ledger", "--data-dir", daemon.data_dir, "--json").stdout)["workers"]
    assert (row["accepted"], row["upstream_accepted"], row["upstream_unanswered"]) == (24, 21, 3)


def test_a_split_sends_a_v1_pools_miners_to_a_v2_pool(tmp_path):
    with Pool(EASY) as house, V2Pool(EASY) as other:
        route = f'[[route]]\nname = "other"\nupstream = "{other.url}"\nuser = "o.{{worker}}"\n'
        config = "split = { other = 1 }\n" + route
        with (
            Served(tmp_path, pools=[house], config=config) as daemon,
            ScriptedMiner(daemon.port) as miner,
        ):
            miner.read_until(lambda _: miner.job.coinb2 == other.job.coinbase_suffix.hex())
            assert miner.accepts()
            wait_for(lambda: other.good == 1)
            (finding,) = daemon.api("findings")["findings"]
    assert "a Stratum V2 channel has one name" in finding["message"]


def test_assay_mine_mines_on_a_v2_pool():
    with V2Pool(2**-16, batch=10) as pool:
        flags = ("--algorithm", "sha256d", "--user", "rig", "--device", "cpu", "--threads", 1)
        result = assay("mine", *flags, "--url", pool.url, "--seconds", 3)
    assert result.returncode == 0, result.stderr
    assert (set(pool.verdicts), pool.users) == ({"good"}, ["rig"])


def test_each_failed_handshake_gets_a_cause_and_a_fix(tmp_path):
    stranger = key_text.public_text(public_key(new_secret()))
    with (
        V2Pool() as sound,
        V2Pool(clock=lambda: time.time() + 7 * 86400) as early,
        Pool() as v1,
        Served(tmp_path / "v1", pools=[v1]) as v1_port,
        Served(tmp_path / "v2", *v2_flags(tmp_path / "v2"), pools=[v1]) as v2_port,
    ):
        urls = [
            v2_url(sound.port, stranger),
            early.url,
            v2_url(v1_port.port),
            f"127.0.0.1:{sound.port}",
            v2_port.url,
        ]
        with Served(tmp_path, *(f"--upstream={url}" for url in urls)) as daemon:
            wait_for(lambda: all(it["error"] for it in daemon.api("upstreams")["upstreams"]))
            errors = [it["error"] for it in daemon.api("upstreams")["upstreams"]]
            causes = sorted(it["cause"] for it in daemon.api("findings")["findings"])
        (theirs,) = v1_port.api("findings")["findings"]
    expected = [
        "not signed by the authority key in its URL. Copy the key again",
        "this machine's clock is behind that. Set this machine's clock",
        "it answers in Stratum V1. If that is a V1 port, use stratum+tcp://",
        "it answers with a Stratum V2 handshake. Use stratum2+tcp://",
        "this port speaks Stratum V2",
    ]
    assert [text for text, error in zip(expected, errors, strict=True) if text not in error] == []
    assert causes == ["certificate", "certificate", "protocol", "protocol"]
    assert "speaks Stratum V2 to this V1 port" in theirs["message"]


@pytest.mark.parametrize("key", ["", "/", "/9auqWEzQDVyd2oe1JVGFLMLHZtCo2FFqZwtKA5gd9xbuEu7PH73"])
def test_a_url_without_a_sound_key_is_refused(key):
    result = assay(
        "mine", "-a", "sha256d", "--user", "me", "--url", f"stratum2+tcp://127.0.0.1:1{key}"
    )
    assert (result.returncode, "authority key" in result.stderr) == (2, True)
