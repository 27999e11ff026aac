"""V2 miners on a port."""

import contextlib
import json
import socket
import stat

import pytest
from msgspec.structs import replace

from assay_stratum import key_text
from assay_stratum.v2 import messages as m
from assay_stratum.v2.certificates import KeyPair, public_key
from tests.proxy.node.pools import payments, serve
from tests.support import wire
from tests.support.daemon import Served, wait_for
from tests.support.litecoin import network
from tests.support.miner import ScriptedMiner
from tests.support.pool import Pool
from tests.support.programs import assay
from tests.support.v2 import PUBLIC_TEXT, V2Miner, V2Pool, read_exactly, v2_flags

EASY = 2**-28


@pytest.fixture(scope="module")
def pool():
    with Pool(EASY) as pool:
        yield pool


@pytest.fixture(scope="module")
def daemon(tmp_path_factory, pool):
    folder = tmp_path_factory.mktemp("v2")
    config = 'record = "recorded.*"\n[limits]\nchannels = 4\nhandshakes = 8\n'
    with Served(folder, *v2_flags(folder), pools=[pool], config=config) as daemon:
        yield daemon


def findings(daemon, cause):
    return [it for it in daemon.api("findings")["findings"] if it["cause"] == cause]


def test_channels_of_both_kinds_share_a_connection_and_their_shares_reach_a_v1_pool(daemon, pool):
    before = pool.good
    with V2Miner(daemon.port) as miner:
        channels = [miner.open("both.standard"), miner.open("both.extended", size=2)]
        for sent in (6, 12):
            for channel in channels:
                for bits in (0, 0x1FFFE000, 0):
                    assert miner.submit(channel.find(bits=bits)) is None
            wait_for(lambda sent=sent: pool.good - before == sent)
            old = channels[0].find()
            tip = bytes.fromhex(pool.push_job().prevhash)
            miner.read_until(
                lambda it: isinstance(it, m.SetNewPrevHash) and it.channel_id == channels[1].id
            )
            assert channels[0].tip.prev_hash[:4] == tip[:4][::-1]
            assert miner.submit(old).startswith("stale-share: ")
        wait_for(lambda: pool.good - before == 12)
        workers = daemon.api("workers?search=both")["workers"]
    assert [(it["accepted"], it["agent"]) for it in workers] == [(6, "acme/X1/v1")] * 2
    report = assay("ledger", "--data-dir", daemon.data_dir, "--worker", "both.*", "--json")
    assert [it["work"] for it in json.loads(report.stdout)["workers"]] == [6 * EASY] * 2


@pytest.mark.parametrize("size", [None, 4], ids=["standard", "extended"])
def test_each_bad_share_is_refused_for_its_own_reason(daemon, size):
    with V2Miner(daemon.port) as miner:
        channel = miner.open("faulty.rig", size)
        share = channel.find()
        assert miner.submit(share) is None
        cases = [
            (share, "duplicate-share"),
            (channel.find(good=False), "difficulty-too-low"),
            (replace(share, ntime=share.ntime - 1), "invalid-share: ntime is -1 s"),
            (replace(share, job_id=5), "stale-share: job not found"),
            (replace(share, channel_id=99), "invalid-channel-id"),
            (replace(share, version=0), "invalid-share: version bits 20000000 are outside"),
        ]
        if size:
            cases.append((replace(share, extranonce=b"\1"), "invalid-share: extranonce must be 4"))
        for bad, reason in cases:
            assert miner.submit(bad).startswith(reason)
        assert miner.submit(channel.find()) is None


def test_bits_beyond_a_v1_pools_mask_are_diagnosed_live_and_from_the_recording(daemon):
    with V2Miner(daemon.port) as miner:
        channel = miner.open("recorded.wide,hunter2")
        wait_for(
            lambda: miner.submit(channel.find(bits=0x20)) and findings(daemon, "version-rolling")
        )
    assert "allows only 1fffe000" in findings(daemon, "version-rolling")[0]["message"]
    with V2Miner(daemon.port) as miner:
        channel = miner.open("recorded.sound")
        assert [miner.submit(channel.find(bits=0x4000)) for _ in range(20)] == [None] * 20

    def explained(name, *flags):
        (file,) = daemon.data_dir.glob(f"transcripts/*{name}*")
        assert "hunter2" not in file.read_text()
        return assay("explain", file, *flags)

    (finding,) = json.loads(explained("wide", "--json").stdout)["findings"]
    assert finding["cause"] == "version-rolling"
    wait_for(lambda: "20 good" in explained("sound").stdout)
    assert explained("sound").returncode == 0


def test_a_miner_that_hashes_wrongly_is_diagnosed(daemon):
    with V2Miner(daemon.port) as miner:
        channel = miner.open("wrong.rig", max_target=wire.target(2**-24))
        backwards = wire.Rules(lambda header: wire.sha256d(header)[::-1], wire.sha256d)
        wait_for(
            lambda: miner.submit(channel.find(rules=backwards)) and findings(daemon, "byte-order")
        )


def test_a_maximum_target_is_respected_and_credited(daemon):
    with V2Miner(daemon.port) as miner:
        channel = miner.open("picky.rig", max_target=wire.target(4 * EASY))
        assert channel.target <= wire.target(4 * EASY)
        miner.send(m.UpdateChannel(channel.id, 1.0, wire.target(16 * EASY)))
        miner.read_until(lambda _: channel.job_target <= wire.target(16 * EASY))
        assert miner.submit(channel.find()) is None
        (worker,) = daemon.api("workers?worker=picky.rig")["workers"]
    assert worker["work"] == pytest.approx(16 * EASY)


def test_openings_that_cannot_be_met_are_refused_and_the_rest_mine_on(daemon):
    with V2Miner(daemon.port, flags=0b010) as miner:
        assert miner.setup == m.SetupConnectionError(0b010, "unsupported-feature-flags")
    with V2Miner(daemon.port) as miner:
        assert "has 8 bytes, and this miner needs 9 or more" in miner.open(size=9)
        channels = [miner.open(f"many.{number}") for number in range(4)]
        assert miner.open() == "too-many-channels"
        unknown = b"\x34\x12\x01\x00\x00\x00" + b"\x00\x00\x7f\x02\x00\x00ab"
        miner.sock.sendall(miner.writer.seal(unknown))
        miner.send(m.CloseChannel(channels[0].id, "done"))
        assert miner.submit(channels[0].find()) == "invalid-channel-id"
        assert miner.submit(miner.open("many.again").find()) is None
        assert miner.submit(channels[1].find()) is None
    wait_for(lambda: not daemon.metric("assay_connections"))


def with_last_bit_flipped(data):
    return data[:-1] + bytes([data[-1] ^ 1])


@pytest.mark.parametrize("fault", ["forged", "huge", "cut short"])
def test_a_bad_frame_closes_only_its_connection(daemon, fault):
    before = daemon.metric("assay_disconnects_total", cause="bad-frame")
    with V2Miner(daemon.port) as good, V2Miner(daemon.port) as bad:
        channel, share = good.open(), m.encode(bad.open().find())
        frames = {
            "forged": lambda: with_last_bit_flipped(bad.writer.seal(share)),
            "huge": lambda: bad.writer.seal(b"\x00\x00\x7f\x00\x00\x01" + bytes(2**16))[:22],
            "cut short": lambda: bad.writer.seal(m.frame(m.SubmitStandard, share[6:-1])),
        }
        bad.sock.sendall(frames[fault]())
        bad.wait_until_closed()
        assert good.submit(channel.find()) is None
    assert daemon.metric("assay_disconnects_total", cause="bad-frame") == before + 1


def test_idle_handshakes_give_way_to_a_real_miner(daemon):
    with contextlib.ExitStack() as stack:
        address = ("127.0.0.1", daemon.port)
        idle = [stack.enter_context(socket.create_connection(address, 20)) for _ in range(20)]
        assert idle[0].recv(1) == b""
        miner = stack.enter_context(V2Miner(daemon.port))
        assert miner.submit(miner.open().find()) is None


def test_a_v1_miner_and_one_that_distrusts_the_certificate_are_diagnosed(daemon):
    with ScriptedMiner(daemon.port, None) as miner:
        assert miner.call("mining.subscribe", "rig/1")["error"][1] == "this port speaks Stratum V2"
    with socket.create_connection(("127.0.0.1", daemon.port), 20) as sock:
        sock.sendall(KeyPair().encoded)
        read_exactly(sock, 234)
    assert "speaks Stratum V1 to this V2 port" in findings(daemon, "protocol")[0]["message"]
    assert "authority key" in wait_for(lambda: findings(daemon, "certificate"))[0]["fix"]
    assert PUBLIC_TEXT in daemon.log


def test_difficulty_varies_over_a_v2_pool_and_an_upgrade_has_miners_come_back(tmp_path):
    flags, config = v2_flags(tmp_path), "share_interval = 0.05\nmin_difficulty = 1e-9\n"
    with V2Pool(2**-20) as pool, Served(tmp_path, *flags, pools=[pool], config=config) as daemon:
        with V2Miner(daemon.port) as miner:
            channel = miner.open(hashrate=320)
            assert channel.target == wire.target(EASY)
            while channel.job_target == wire.target(EASY):
                assert miner.submit(channel.find()) is None
            assert channel.job_target < wire.target(EASY)
            daemon.upgrade()
            assert (
                miner.read_until(lambda it: isinstance(it, m.CloseChannel)).reason_code == "upgrade"
            )
            miner.wait_until_closed()
        with V2Miner(daemon.port) as miner:
            before, channel = pool.good, miner.open(size=4, hashrate=320)
            assert miner.submit(channel.find(bits=0x20, target=pool.target)) is None
            wait_for(lambda: pool.good == before + 1)
    assert set(pool.verdicts) == {"good"}


def test_each_channel_is_paid_its_own_blocks(tmp_path):
    with network(tmp_path) as node:
        addresses = [node.new_address(), node.new_address()]
        with (
            serve(tmp_path, node, "miner", *v2_flags(tmp_path)) as daemon,
            V2Miner(daemon.port) as miner,
        ):
            assert miner.open("nonsense").startswith("unknown-user: the user must be ADDRESS")
            channels = [miner.open(addresses[0]), miner.open(addresses[1], size=4)]
            for height, channel in enumerate(channels, 2):
                while channel.tip.prev_hash[::-1].hex() != node("getbestblockhash"):
                    miner.read()
                assert miner.submit(channel.find(bits=0x40, rules=wire.SCRYPT)) is None
                wait_for(lambda height=height: node("getblockcount") == height)
        paid = [payments(node.block_at(height)) for height in (2, 3)]
    assert paid == [{address: 50 * 10**8} for address in addresses]


def test_keygen_keeps_the_secret_and_never_replaces_one(tmp_path):
    file = tmp_path / "authority.key"
    printed, secret = assay("keygen", file).stdout, file.read_text()
    assert printed == key_text.public_text(public_key(key_text.read_secret(secret))) + "\n"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    assert (assay("keygen", file).returncode, file.read_text()) == (2, secret)

    file.write_text(printed)
    flags = ("--listen", 0, "--algorithm", "sha256d", "--upstream", "127.0.0.1:1", "--user", "me")
    result = assay(
        "serve", "--check", *flags, "--protocol", "stratum2", "--authority-key-file", file
    )
    assert (result.returncode, "does not hold a secret key" in result.stderr) == (2, True)
