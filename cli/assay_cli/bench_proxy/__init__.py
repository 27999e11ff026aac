"""`assay bench proxy`: a real `assay serve` between a pool and many miners, all on loopback."""

import json
import signal
import sys
from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from assay_cli.options import JsonOption, fail

if TYPE_CHECKING:
    from assay_cli.bench_proxy.measures import Figures

# Linux has 28,000 ports for connections from one address to another.
MOST_MINERS = 20_000
MEASURE_FAILED = 1


def command(
    seconds: Annotated[float, typer.Option(help="Length of each measure, up to 60.")] = 3,
    miners: Annotated[
        int, typer.Option(min=1, max=MOST_MINERS, help="Miners that submit shares.")
    ] = 1000,
    rate: Annotated[
        int, typer.Option(min=1, max=50_000, help="Shares a second while replies are timed.")
    ] = 5000,
    idle_miners: Annotated[
        int, typer.Option(min=1, max=MOST_MINERS, help="Miners for fan-out and memory.")
    ] = 10_000,
    as_json: JsonOption = False,
) -> None:
    """Measure the proxy on sha256d: throughput, reply time, job fan-out and memory."""
    if not 0 < seconds <= 60:
        fail("--seconds must be above 0 and at most 60")
    if sys.platform != "linux":
        fail("this benchmark reads /proc, so it needs Linux")
    from assay_cli.bench_proxy.daemon import BenchError
    from assay_cli.bench_proxy.measures import measure

    # Leaving by an exception stops the daemon too.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        figures = measure(seconds, miners, rate, idle_miners)
    except (BenchError, OSError) as error:
        fail(error, MEASURE_FAILED)
    if as_json:
        print(json.dumps(asdict(figures)))
    else:
        _print_table(figures)


def _print_table(figures: "Figures") -> None:
    from rich.console import Console
    from rich.table import Column, Table

    busy, idle = f"{figures.miners:,} miners", f"{figures.idle_miners:,} miners"
    paced = f"{figures.paced_shares_per_second:,} shares a second"
    table = Table("Measure", Column("Result", justify="right"), "With")
    table.add_row("Shares per CPU-second", f"{figures.shares_per_cpu_second:,}", busy)
    table.add_row("Shares a second", f"{figures.shares_per_second:,}", busy)
    table.add_row("Median reply", f"{figures.median_reply_us:,} us", paced)
    table.add_row("99th percentile reply", f"{figures.p99_reply_us:,} us", paced)
    table.add_row("New job to every miner", f"{figures.fan_out_ms:,} ms", idle)
    table.add_row("Memory per idle miner", f"{figures.bytes_per_idle_miner:,} B", idle)
    Console().print(table)
    print(
        f"All {figures.shares:,} shares were accepted; the pool was sent "
        f"{figures.forwarded:,}, as their difficulty predicts, and verified each."
    )
