import random
import subprocess

from prometheus_client.parser import text_string_to_metric_families

from assay_proxy.config.settings import Limits
from assay_proxy.web.worker_series import OTHERS, RETIRE_SECONDS, WorkerSeries
from tests.proxy.web.farm import client_of, finding, worker
from tests.support.programs import require


async def scrape(client):
    """Each sample's value, by its name and then its labels' values in the order of their names."""
    text = await (await client.get("/metrics")).text()
    samples = [s for family in text_string_to_metric_families(text) for s in family.samples]
    values = {(s.name, *(s.labels[key] for key in sorted(s.labels))): s.value for s in samples}
    assert len(values) == len(samples), "a series is repeated"
    return values


async def test_promtool_finds_nothing_whatever_workers_are_called(farm, client):
    farm.roster += [worker(name) for name in ('a"} 1\nb', "\\", "\ud800", "", "矿机", OTHERS)]
    farm.roster += [worker(f"bulk{number}") for number in range(250)]
    text = await (await client.get("/metrics")).read()
    check = subprocess.run(
        [require("promtool"), "check", "metrics"], input=text, capture_output=True
    )
    assert (check.returncode, check.stderr) == (0, b"")


async def test_the_snapshot_is_what_is_exported(farm, client):
    farm.state.findings += [finding("rig3"), finding("", cause="hardware", miner_algorithm=None)]
    values = await scrape(client)
    expected = {
        ("assay_shares_total", "main", "accepted"): 90,
        ("assay_shares_total", "main", "duplicate"): 0,
        ("assay_hashrate_hashes_per_second", "main"): 4e9,
        ("assay_upstream_up", "main", "primary:3333"): 1,
        ("assay_upstream_up", "main", "backup:3333"): 0,
        ("assay_upstream_shares_total", "rejected", "main", "primary:3333"): 1,
        ("assay_mismatches", "algorithm", "blake", "main"): 2,
        ("assay_mismatches", "hardware", "", "main"): 1,
        ("assay_validation_duration_seconds_bucket", "5e-05", "main"): 3,
        ("assay_validation_duration_seconds_count", "main"): 7,
        ("assay_validation_batch_size_sum", "main"): 13,
        ("assay_worker_work_total", "main", "rig1"): 80,
        ("assay_ledger_failing",): 0,
    }
    assert {key: values.get(key) for key in expected} == expected
    assert values["process_resident_memory_bytes",] > 0


async def test_workers_past_the_limit_are_summed(farm):
    farm.roster = [worker(f"rig{number}") for number in range(10)]
    async with client_of(farm, limits=Limits(metric_workers=2)) as client:
        values = await scrape(client)
    accepted = {k[2]: v for k, v in values.items() if k[0] == "assay_worker_accepted_shares_total"}
    assert accepted == {"rig0": 10, "rig1": 10, OTHERS: 80}


async def test_names_that_print_alike_share_a_series(farm, client):
    farm.roster = [worker("a\nb"), worker("a\\nb")]
    assert (await scrape(client))["assay_worker_accepted_shares_total", "main", "a\\nb"] == 20


async def test_a_worker_that_left_makes_room():
    series = WorkerSeries(1)
    roster = [worker("old", connections=0, last_share=1), worker("new")]
    assert ("main", "new") not in await series.update(roster, 2)
    await series.update(roster, 2 + RETIRE_SECONDS)
    assert set(await series.update(roster, 3 + RETIRE_SECONDS)) == {
        ("main", "new"),
        ("main", OTHERS),
    }


async def test_no_counter_falls_as_workers_come_and_go():
    chance, series, counts, before = random.Random(1), WorkerSeries(3), {}, {}
    for now in range(300):
        counts = {name: count + chance.randrange(5) for name, count in counts.items()}
        counts.pop(str(chance.randrange(12)), None)
        counts[str(chance.randrange(12))] = chance.randrange(3)
        roster = [worker(name, accepted=count) for name, count in counts.items()]
        after = {key: s.accepted for key, s in (await series.update(roster, now)).items()}
        assert len(after) <= 4
        assert all(after[key] >= before[key] for key in after.keys() & before.keys())
        before = after
    assert before["main", OTHERS] > 0
