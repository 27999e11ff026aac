import json
import signal

import pytest
import typer
from typer.testing import CliRunner

from assay_cli import bench_proxy
from assay_cli.bench_proxy.daemon import BenchError
from assay_cli.bench_proxy.measures import check_forwarding
from assay_cli.bench_proxy.pool import DIFFICULTY, running_pool
from assay_stratum import Submit
from tests.support.miner import ScriptedMiner


@pytest.fixture
def bench():
    app, handler = typer.Typer(), signal.getsignal(signal.SIGTERM)
    app.command()(bench_proxy.command)
    yield lambda flags: CliRunner().invoke(app, flags)
    signal.signal(signal.SIGTERM, handler)


def test_a_small_run_gives_every_figure_whatever_the_users_own_settings(bench, monkeypatch):
    monkeypatch.setenv("ASSAY_CONFIG", "missing.toml")
    result = bench("--seconds 0.5 --miners 120 --rate 200 --idle-miners 500 --compare 1 --json")
    assert result.exit_code == 0, result.output
    figures = json.loads(result.stdout)
    assert (figures["miners"], figures["idle_miners"]) == (120, 500)
    assert figures.pop("forwarded") < figures["shares"] / 100
    assert figures["median_reply_us"] <= figures["p99_reply_us"]
    yardstick, ratios = figures.pop("yardstick"), figures.pop("ratios")
    key = "shares_per_cpu_second"
    assert ratios[key] == pytest.approx(figures[key] / yardstick[key])
    assert min(figures.values()) > 0


@pytest.mark.parametrize("flags", ["--seconds nan", "--seconds 61", "--idle-miners 20001"])
def test_the_load_is_bounded(bench, flags):
    result = bench(flags)
    assert result.exit_code == 2
    assert flags.split()[0] in result.stderr


def test_a_proxy_that_did_its_job_badly_gets_no_figures():
    with running_pool() as pool, ScriptedMiner(pool.port) as miner:
        miner.submit(miner.find())
        check_forwarding(pool, 1000)
        with pytest.raises(BenchError, match="not about 100"):
            check_forwarding(pool, 102_400)
        pool.submits *= 2
        with pytest.raises(BenchError, match="twice"):
            check_forwarding(pool, 1000)
        pool.submits = [Submit("bench", *miner.find(below=DIFFICULTY))]
        with pytest.raises(BenchError, match="bad share"):
            check_forwarding(pool, 1000)
