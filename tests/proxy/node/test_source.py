"""Work from a real litecoind, and what is said when it gives none."""

import asyncio

import pytest

from assay_proxy.config.settings import Secret
from assay_proxy.upstream.node import templates
from assay_proxy.upstream.source import SourceError, UnusableSourceError
from tests.proxy.node.driver import Driver, block_hash, solve, until
from tests.proxy.node.gateway import Gateway
from tests.support.daemon import wait_for
from tests.support.litecoin import PASSWORD, USER, Litecoind
from tests.support.programs import free_port


async def failure(driver):
    with pytest.raises(SourceError) as caught:
        await asyncio.wait_for(driver.run(), 60)
    assert PASSWORD not in str(caught.value)
    return type(caught.value), str(caught.value)


def long_polls(node):
    calls = node("getrpcinfo")["active_commands"]
    return sum(call["method"] == "getblocktemplate" for call in calls)


@pytest.mark.parametrize("kind", ["legacy", "p2sh-segwit", "bech32"])
async def test_a_block_with_rolled_version_bits_pays_the_address(node, tmp_path, kind):
    payout = node.new_address(kind)
    driver = Driver(node.url, tmp_path, payout=f" {payout}\n", coinbase_tag="/ünï/")
    async with driver.running():
        (work,) = driver.works
        solution = solve(work, rolled=work.version_mask)
        assert (await driver.submit(solution)).accepted
        assert (await driver.work_at(work.height + 1)).job.clean
    block = node.block_at(work.height)
    assert block["hash"] == block_hash(solution)
    assert block["tx"][0]["vout"][0]["scriptPubKey"]["addresses"] == [payout]
    assert "/ünï/".encode().hex() in block["tx"][0]["vin"][0]["coinbase"]
    assert not list(tmp_path.rglob("*.hex"))


async def test_a_quiet_tip_gets_fresh_jobs_that_leave_the_old_ones_good(driver, monkeypatch):
    monkeypatch.setattr(templates, "REFRESH_INTERVAL", 0.01)
    async with driver.running():
        await until(lambda: len(driver.works) > 1)
        first, second, *_ = driver.works
        assert (first.job.clean, second.job.clean) == (True, False)
        assert (await driver.submit(solve(first))).accepted


async def test_sources_that_know_nothing_of_each_other_share_no_work(node, tmp_path):
    coinbases = set()
    for _ in range(3):
        async with Driver(node.url, tmp_path, payout=node.own_address).running() as driver:
            coinbases.add(driver.works[0].job.coinb1 + driver.works[0].extranonce1)
    assert len(coinbases) == 3


async def test_a_long_poll_alone_brings_a_new_tip(node, driver, monkeypatch):
    monkeypatch.setattr(templates, "TIP_INTERVAL", 3600)
    monkeypatch.setattr(templates, "LONG_POLL_SPREAD", 0.01)
    node("generatetoaddress", 1, node.own_address)  # Frees any poll that is left over.
    wait_for(lambda: not long_polls(node))
    async with driver.running():
        await until(lambda: long_polls(node))
        node("generatetoaddress", 1, node.own_address)
        assert (await driver.work_at(node("getblockcount") + 1)).job.clean


async def test_abandoned_long_polls_do_not_use_up_the_node_s_threads(node, driver, monkeypatch):
    monkeypatch.setattr(templates, "LONG_POLL_SPREAD", 0.01)
    for _ in range(6):
        async with driver.running():
            await until(lambda: long_polls(node))
            await asyncio.sleep(0.05)
    assert long_polls(node) == 1
    assert (await driver.submit(solve(driver.works[-1]))).accepted


async def test_the_login_may_be_given_apart_from_the_url(node, tmp_path):
    login = {"user": USER, "password": Secret(PASSWORD)}
    async with Driver(node.bare_url, tmp_path, payout=node.own_address, **login).running() as it:
        assert it.works[0].height == node("getblockcount") + 1


async def test_wrong_settings_are_named(node, tmp_path):
    good = {"url": node.url, "data_dir": tmp_path, "payout": node.own_address}
    for change, words in [
        ({"url": node.url.replace(PASSWORD, PASSWORD + "x")}, "refused the RPC user or password"),
        ({"payout": "1A1zP1eP5QGefi2DMPTfTL5SLmv7DivfNa"}, "not valid on the node's network"),
        ({"payout": node.new_address("mweb")}, "MWEB address"),
        ({"payout": None}, "needs a payout address"),
        ({"fee": 0.01, "fee_payout": "nonsense"}, "fee_payout address nonsense is not valid"),
        ({"algorithm": "sia"}, "no getblocktemplate"),
    ]:
        kind, message = await failure(Driver(**good | change))
        assert kind is UnusableSourceError
        assert words in message


async def test_passing_troubles_are_named(node, tmp_path):
    async def trouble(url, **settings):
        kind, message = await failure(Driver(url, tmp_path, payout=node.own_address, **settings))
        assert kind is SourceError
        return message

    assert "cannot reach the node" in await trouble(f"http://127.0.0.1:{free_port()}")
    assert "not its RPC port" in await trouble(f"http://127.0.0.1:{node.peer_port}")
    assert "is not a node's (HTTP 404)" in await trouble(f"{node.url}/elsewhere")
    assert "cannot read the node's cookie" in await trouble(node.url, cookie_file=tmp_path / "no")
    lonely, empty = Litecoind(tmp_path / "lonely"), Litecoind(tmp_path / "empty")
    try:
        wait_for(lonely.is_up, 90)
        assert "has no peers" in await trouble(lonely.url)
        lonely.connect_to(empty)
        assert "still syncing" in await trouble(lonely.url)
    finally:
        lonely.kill()
        empty.kill()


async def test_a_chain_of_another_algorithm_is_refused(node, tmp_path):
    node("generatetoaddress", 40, node.own_address)
    kind, message = await failure(Driver(node.url, tmp_path, "sha256d", payout=node.own_address))
    assert kind is UnusableSourceError
    assert message == "the node's chain is not mined with sha256d: its blocks fit scrypt"


class SeveralAlgorithms(Gateway):
    """Answers as DigiByte's node does: with scrypt work, unless it is asked for what it knows."""

    def __init__(self, node, names_it_in_templates):
        super().__init__(node)
        self._names_it_in_templates = names_it_in_templates

    def ask_node(self, method, params):
        if method == "getmininginfo":
            return {"pow_algo": "scrypt"}
        if method != "getblocktemplate":
            return super().ask_node(method, params)
        template = super().ask_node(method, params[:1])
        if "mode" in params[0]:
            return template
        name, bits = ("sha256d", 0x200) if params[1:] == ["sha256d"] else ("scrypt", 0)
        named = {"pow_algo": name} if self._names_it_in_templates else {}
        return template | named | {"version": template["version"] | bits}


@pytest.mark.parametrize("is_named", [True, False])
async def test_a_chain_of_several_algorithms_is_asked_for_the_port_s(node, tmp_path, is_named):
    async with SeveralAlgorithms(node, is_named) as gateway:
        async with Driver(
            gateway.url, tmp_path, "sha256d", payout=node.own_address
        ).running() as it:
            node("generatetoaddress", 1, node.own_address)
            await it.work_at(node("getblockcount") + 1)
        assert gateway.calls("getblocktemplate")[-1][1:] == ["sha256d"]
        _, message = await failure(Driver(gateway.url, tmp_path, "quark", payout=node.own_address))
    assert message == "the node's chain is not mined with quark"
