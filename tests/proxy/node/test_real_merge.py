"""Bitcoin Core and Namecoin Core, mined by cpuminer."""

from tests.proxy.node.pools import payments, report
from tests.proxy.node.test_pool import running
from tests.support.bitcoin import Bitcoind, Namecoind, Signet
from tests.support.daemon import Served, wait_for
from tests.support.programs import assay, free_port, peer

KEY_SCRIPT = b"\x76\xa9\x14" + bytes(range(20)) + b"\x88\xac"
WITNESS_SCRIPT = b"\x00\x14" + bytes(range(20))
TAPROOT_SCRIPT = bytes.fromhex(
    "512079be667ef9dcbbac55a06295ce870b07029bfcdb2dce28d959f2815b16f81798"
)


def cpuminer(daemon, login, password="x"):
    flags = ("-a", "sha256d", "-o", daemon.url, "-u", login, "-p", password, "-t", "1", "-q")
    return running(peer("minerd"), *flags, "--api-bind", "0")


def test_cpuminer_merge_mines_and_both_chains_pay_it(tmp_path):
    with Bitcoind(tmp_path / "btc") as bitcoin, Namecoind(tmp_path / "nmc") as namecoin:
        login, operator = map(bitcoin.address_of, (TAPROOT_SCRIPT, KEY_SCRIPT))
        own, pool = map(namecoin.address_of, (WITNESS_SCRIPT, KEY_SCRIPT))
        # Up to this height, Namecoin's own coinbase is too short for its createauxblock.
        namecoin("generatetoaddress", 16, pool)
        config = (
            f'node = "{bitcoin.url}"\npayout = "miner"\nfee = 0.02\nfee_payout = "{operator}"\n'
            f'[[merge]]\nname = "nmc"\nnode = "{namecoin.url}"\npayout = "{pool}"\n'
        )
        with Served(tmp_path, config=config) as daemon, cpuminer(daemon, login, f"nmc={own}"):
            wait_for(lambda: min(it("getblockcount") for it in (bitcoin, namecoin)) >= 36, 90)
        blocks = report(daemon, "--blocks")["blocks"]
        assert "refused" not in {block["state"] for block in blocks}
        for node, paid in (
            (bitcoin, {login: 49 * 10**8, operator: 10**8}),
            (namecoin, {own: 50 * 10**8}),
        ):
            for block in map(node.block_at, range(17, 37)):
                assert payments(block) == paid
                (row,) = (it for it in blocks if it["id"] == block["hash"])
                assert (row["height"], row["paid"]) == (block["height"], paid)


def test_cpuminer_mines_a_signet(tmp_path):
    with Signet(tmp_path / "signet", "-signetchallenge=51") as node:
        login = node.address_of(WITNESS_SCRIPT)
        with (
            Served(tmp_path, "--node", node.url, "--payout", "miner") as daemon,
            cpuminer(daemon, login),
        ):
            wait_for(lambda: node("getblockcount") >= 2, 90)
        assert payments(node.block_at(2)) == {login: 50 * 10**8}


def test_a_signet_that_needs_a_signature_stops_the_start(tmp_path):
    with Signet(tmp_path / "signet", f"-signetchallenge=5121{'02' * 33}51ae") as node:
        flags = ("--algorithm", "sha256d", "--listen", free_port(), "--http", 0)
        result = assay(
            "serve", *flags, "--node", node.url, "--payout", "miner", "--data-dir", tmp_path
        )
    assert (result.returncode, "must be signed" in result.stderr) == (2, True)
