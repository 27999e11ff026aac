"""A block reaches a real litecoind through floods, outages, crashes and bad disks."""

import asyncio
import threading

import pytest

from assay_proxy.blocks.template import block_id
from assay_proxy.upstream.node.delivery import OUTRUN
from assay_proxy.upstream.node.pending import PendingBlocks
from assay_proxy.upstream.node.submitter import MOST_RIVALS, SUPERSEDED
from assay_proxy.upstream.source import Outcome, SourceError
from tests.proxy.node.driver import Driver, block_hash, solve, until
from tests.proxy.node.gateway import Gateway, rpc_error
from tests.support.litecoin import network


def saved(data_dir):
    return list(data_dir.glob("blocks/scrypt/pending/*.hex"))


def leave_on_disk(data_dir, solution):
    """Leaves the disk as a crash just before submitting would."""
    PendingBlocks(data_dir, "scrypt", block_id).put(
        solution.work.block(solution.header, solution.coinbase)
    )


async def test_of_a_flood_for_one_height_one_block_is_sent_and_all_are_answered(node, driver):
    async with driver.running():
        tips = len(node("getchaintips"))
        solutions = [solve(driver.works[0]) for _ in range(3 * MOST_RIVALS)]
        for solution in solutions[:-1]:
            driver.source.submit(solution)
        await driver.source.drain()
        assert not driver.source.wants(driver.works[0])
        await driver.submit(solutions[-1])
    first, *rest = (driver.outcomes[solution.header] for solution in solutions)
    assert first.accepted
    assert set(rest) == {SUPERSEDED}
    assert len(node("getchaintips")) == tips


async def test_a_refused_block_is_kept_and_its_rival_goes_next(node, driver, tmp_path):
    async with driver.running():
        bad, good = solve(driver.works[0], valid=False), solve(driver.works[0])
        driver.source.submit(bad)
        assert (await driver.submit(good)).accepted
    assert driver.outcomes[bad.header].text.startswith("high-hash")
    assert (tmp_path / "blocks/scrypt/last-refused.hex").read_text().startswith(bad.header.hex())
    assert not saved(tmp_path)


async def test_a_late_block_is_still_submitted(node, driver):
    async with driver.running():
        solution = solve(driver.works[0])
        node("generatetoaddress", 1, node.own_address)
        assert await driver.submit(solution) == OUTRUN
    assert node("getblockheader", block_hash(solution))["confirmations"] == -1


async def test_a_block_that_the_node_already_has_is_accepted(node, driver):
    async with driver.running():
        solution = solve(work := driver.works[0])
        assert node("submitblock", work.block(solution.header, solution.coinbase).hex()) is None
        assert (await driver.submit(solution)).accepted


async def test_a_height_can_be_won_again_after_a_reorganisation(node, driver):
    async with driver.running():
        solution = solve(work := driver.works[0])
        await driver.submit(solution)
        await driver.work_at(work.height + 1)
        node("invalidateblock", block_hash(solution))
        assert (await driver.submit(solve(await driver.work_at(work.height)))).accepted


async def test_what_a_crash_left_is_resubmitted_and_the_rest_left_alone(node, driver, tmp_path):
    async with driver.running():
        solution = solve(driver.works[0])
    leave_on_disk(tmp_path, solution)
    PendingBlocks(tmp_path, "scrypt", block_id).put(b"another coin's block".ljust(200, b"."))
    (tmp_path / "blocks/scrypt/pending/0.hex").write_text("not hex")
    async with Driver(node.url, tmp_path, payout=node.own_address).running() as successor:
        await successor.source.drain()
    assert node("getbestblockhash") == block_hash(solution)
    assert successor.saved_outcomes == [(solution.value, Outcome(True))]
    assert len(saved(tmp_path)) == 1
    assert (tmp_path / "damaged/0.hex").read_text() == "not hex"


async def test_a_disk_that_fails_stops_no_block(driver, tmp_path):
    (tmp_path / "blocks").write_text("a file where the folder should be")
    async with driver.running():
        assert (await driver.submit(solve(driver.works[0]))).accepted


async def test_a_disk_that_hangs_stops_no_block(driver, tmp_path, monkeypatch):
    recovered = threading.Event()
    monkeypatch.setattr("os.fsync", lambda _: recovered.wait(60))
    async with driver.running():
        driver.source.submit(solution := solve(driver.works[0]))
        await until(lambda: driver.outcomes)
        recovered.set()
        await driver.source.drain()
    assert driver.outcomes[solution.header].accepted
    assert not saved(tmp_path)


async def test_a_block_waits_on_disk_for_a_node_that_restarts_with_a_new_cookie(tmp_path):
    with network(tmp_path, cookie=True) as node:
        driver = Driver(
            node.bare_url, tmp_path, payout=node.own_address, cookie_file=node.cookie_file
        )
        async with driver.running():
            solution = solve(driver.works[0])
            await asyncio.to_thread(node.stop)
            with pytest.raises(SourceError):
                await driver.task
        driver.source.submit(solution)
        await until(lambda: saved(tmp_path))
        await asyncio.sleep(0.3)
        assert not driver.outcomes
        node.start()
        await driver.source.drain()
        assert driver.outcomes[solution.header].accepted
        assert node("getbestblockhash") == block_hash(solution)
        assert not saved(tmp_path)


@pytest.mark.parametrize(
    "trouble",
    [
        rpc_error(-25, "verify error"),
        rpc_error(-32005, "too many requests", status=429),
        rpc_error(-1, "database is locked"),
        (502, "Bad Gateway"),
        (403, ""),
        (200, {"result": "prev-blk-not-found"}),
        (200, {"result": "inconclusive"}),
        (200, {"result": "duplicate"}),
    ],
    ids=str,
)
async def test_an_answer_that_does_not_condemn_the_block_is_no_end(node, tmp_path, trouble):
    async with (
        Gateway(node) as gateway,
        Driver(gateway.url, tmp_path, payout=node.own_address).running() as driver,
    ):
        gateway.replies["submitblock"] = [trouble]
        solution = solve(driver.works[0])
        assert (await driver.submit(solution)).accepted
    assert node("getbestblockhash") == block_hash(solution)


async def test_attempts_end_when_another_block_has_the_height(node, tmp_path):
    async with (
        Gateway(node) as gateway,
        Driver(gateway.url, tmp_path, payout=node.own_address).running() as driver,
    ):
        gateway.replies["submitblock"] = [(200, {"result": "prev-blk-not-found"})] * 1000
        driver.source.submit(solution := solve(driver.works[0]))
        await until(lambda: gateway.calls("getblockhash"))
        assert not driver.outcomes
        node("generatetoaddress", 1, node.own_address)
        await driver.source.drain()
    assert driver.outcomes[solution.header] == OUTRUN
    assert not saved(tmp_path)


async def test_a_block_that_cannot_be_decoded_is_refused(node, tmp_path):
    async with (
        Gateway(node) as gateway,
        Driver(gateway.url, tmp_path, payout=node.own_address).running() as driver,
    ):
        gateway.replies["submitblock"] = [rpc_error(-22, "Block decode failed")]
        assert (await driver.submit(solve(driver.works[0]))).refused


async def test_a_saved_block_waits_for_a_node_that_lacks_its_parent(node, tmp_path):
    async with Driver(node.url, tmp_path, payout=node.own_address).running() as driver:
        solution = solve(driver.works[0])
    leave_on_disk(tmp_path, solution)
    async with Gateway(node) as gateway:
        gateway.replies["getblockheader"] = [rpc_error(-5, "Block not found")] * 1000
        async with Driver(gateway.url, tmp_path, payout=node.own_address).running() as successor:
            await successor.source.drain()
            assert saved(tmp_path)
            gateway.replies.clear()
            node("generatetoaddress", 1, node.own_address)
            await until(lambda: successor.saved_outcomes)
    assert successor.saved_outcomes == [(solution.value, OUTRUN)]
    assert node("getblockheader", block_hash(solution))
