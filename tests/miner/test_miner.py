import asyncio
from types import SimpleNamespace

import pytest

from assay_kernels import ALGORITHMS, DeviceError, cpu_device
from assay_miner.miner import MOST_IN_FLIGHT
from assay_miner.search import WINNERS_PER_LAUNCH
from assay_miner.work_queue import MOST_WAITING
from tests.miner.running import EASY, mining, more, rules_of, until
from tests.support.pool import Pool
from tests.support.vectors import WITH_COINBASE
from tests.support.wire import ANY_HASH


@pytest.mark.parametrize("algorithm", WITH_COINBASE)
async def test_every_share_is_accepted(algorithm):
    rules = rules_of(algorithm)
    difficulty = 2 ** (-31 if ALGORITHMS[algorithm].hash.costly else -26) * rules.multiplier
    with Pool(difficulty, rules=rules) as pool:
        async with mining(pool, algorithm=algorithm, threads=2) as miner:
            await until(lambda: pool.good >= 20)
    counters = miner.counters
    assert pool.bad == counters.rejected == 0
    assert counters.accepted + counters.unanswered >= pool.good >= counters.accepted > 0
    assert counters.accepted_work == counters.accepted * difficulty
    assert [(device.device, device.errors) for device in counters.devices] == [("cpu", 0)]


async def test_an_algorithm_for_cpus_is_mined_there_whatever_the_device():
    gpu, rules = SimpleNamespace(name="a GPU"), rules_of("yescrypt")
    with Pool(2**-15, rules=rules) as pool:
        async with mining(pool, algorithm="yescrypt", devices=[gpu]) as miner:
            await until(lambda: pool.good)
    assert "yescrypt runs only on the CPU, so it is mined there" in miner.news


@pytest.mark.parametrize("size", [0, 1, 16])
async def test_resent_work_and_new_terms_cause_no_bad_share(size):
    with Pool(ANY_HASH, extranonce2_size=size) as pool:
        async with mining(pool, threads=2):
            for change in (
                lambda: None,
                lambda: pool.set_difficulty(2**-30),
                lambda: pool.set_extranonce(2),
            ):
                await more(50, lambda: len(pool.shares))
                change()
                job = pool.push_job(clean=False, same_work=True)
                await until(lambda: pool.shares[-1].params[1] == job.id)  # noqa: B023
    assert pool.bad == 0


async def test_a_clean_job_voids_only_the_shares_already_on_their_way():
    with Pool(ANY_HASH) as pool:
        async with mining(pool) as miner:
            await until(lambda: pool.good)
            pool.silent = True
            await until(lambda: miner.counters.hashes - len(pool.shares) >= MOST_WAITING)
            await until(lambda: len(pool.shares) - miner.counters.accepted == MOST_IN_FLIGHT)
            await asyncio.sleep(0.1)
            backlog = miner.counters.hashes - len(pool.shares)
            assert backlog <= MOST_WAITING + 2 * WINNERS_PER_LAUNCH
            assert miner.pools.unanswered == MOST_IN_FLIGHT
            pool.silent = False
            pool.drop_clients()
            await until(lambda: miner.counters.unanswered == MOST_IN_FLIGHT)
            await more(100, lambda: pool.good)
            assert pool.bad == 0
            assert miner.counters.discarded >= backlog

            pool.push_job()
            await more(1000, lambda: pool.good)
    assert pool.bad == pool.verdicts["stale"] <= 2 * MOST_IN_FLIGHT


async def test_rejects_are_all_counted_but_told_sparingly():
    with Pool(EASY) as pool:
        pool.refusal = {"result": False, "reject-reason": "Above \x1b[2Jtarget"}
        async with mining(pool) as miner:
            await until(lambda: miner.counters.rejected >= 50)
    assert miner.counters.last_reject == "Above \\x1b[2Jtarget"
    assert 1 <= sum("rejected" in line for line in miner.news) < 10


class FlakyDevice:
    """The CPU under another name, with its winners passed through `spoil`."""

    launch_size = 20_000

    def __init__(self, name, spoil=lambda winners: winners):
        self.name, self._spoil, self.most_pending, self.scanners = name, spoil, 0, 0

    def scanner(self, algorithm):
        self._scanner, self._pending = cpu_device().scanner(algorithm), 0
        self.scanners += 1
        return self

    def launch(self, header, target, first, count, **options):
        self._pending += 1
        self.most_pending = max(self.most_pending, self._pending)
        launch = self._scanner.launch(header, target, first, count, **options)

        def winners():
            self._pending -= 1
            return self._spoil(list(launch.winners()))

        return SimpleNamespace(winners=winners, finished_hashes=count)


class DeadDevice:
    name = "dead"

    def scanner(self, _):
        raise DeviceError("wrong known answer")


async def test_false_finds_are_counted_and_never_submitted():
    liar = FlakyDevice(
        "liar", lambda winners: [*winners, *winners, *[n ^ 1 for n in winners], 2**32]
    )
    honest = FlakyDevice("honest")
    with Pool(EASY) as pool:
        async with mining(pool, devices=[liar, honest]) as miner:
            await until(
                lambda: pool.good and min(t.solutions for t in miner.counters.devices) >= 10
            )
    assert pool.bad == 0
    assert {t.device: t.errors > t.solutions for t in miner.counters.devices} == {
        "liar": True,
        "honest": False,
    }
    assert honest.most_pending == 2


async def test_a_device_that_fails_is_started_again_and_a_dead_one_left_out():
    failures = [DeviceError("fell off the bus")]

    def fail_once(winners):
        if failures:
            raise failures.pop()
        return winners

    device = FlakyDevice("flaky", fail_once)
    with Pool(EASY) as pool:
        async with mining(pool, devices=[DeadDevice(), device]) as miner:
            await until(lambda: pool.good)
    assert [(tally.device, tally.errors) for tally in miner.counters.devices] == [("flaky", 1)]
    assert device.scanners == 2
    assert "flaky failed: fell off the bus" in miner.news
    assert "dead cannot mine sha256d: wrong known answer" in miner.news


async def test_with_no_working_device_the_miner_does_not_start():
    with Pool() as pool, pytest.RaisesGroup(pytest.RaisesExc(DeviceError, match="known answer")):
        async with mining(pool, devices=[DeadDevice()]):
            await asyncio.sleep(60)
    assert not pool.requests
