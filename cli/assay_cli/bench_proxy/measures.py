"""Takes each figure, and refuses to report one whose shares were not handled rightly."""

import resource
import time
from dataclasses import dataclass
from statistics import median

from assay_cli.bench_proxy.daemon import BenchError, serving
from assay_cli.bench_proxy.fleet import connected
from assay_cli.bench_proxy.pool import FORWARDED_FRACTION, Pool, running_pool

JOBS_TIMED = 5
# Lets the daemon finish what the last step began: forwarding, or freeing a handshake's memory.
SETTLE_SECONDS = 0.3
# The count of forwarded shares strays this many standard deviations once in many million runs.
CHANCE = 6
# Descriptors for everything but the miners' sockets.
SPARE_FILES = 100
# Linux counts a process's time in these steps.
SHORTEST_CPU_SECONDS = 0.01


@dataclass(frozen=True, slots=True)
class Figures:
    miners: int
    shares_per_cpu_second: int
    shares_per_second: int
    paced_shares_per_second: int
    paced_shares_per_cpu_second: int
    median_reply_us: int
    p99_reply_us: int
    idle_miners: int
    logins_per_cpu_second: int
    fan_out_ms: float
    bytes_per_idle_miner: int
    shares: int
    forwarded: int


def measure(
    seconds: float, miners: int, rate: int, idle_miners: int, *, is_yardstick: bool = False
) -> Figures:
    _allow_files(max(miners, idle_miners) + SPARE_FILES)
    with (
        running_pool() as pool,
        serving(pool.port, is_yardstick=is_yardstick) as daemon,
        connected(daemon.port, miners) as fleet,
    ):
        fleet.saturate(seconds / 10)
        cpu, start = daemon.cpu_seconds(), time.perf_counter()
        shares = fleet.saturate(seconds)
        cpu, wall = daemon.cpu_seconds() - cpu, time.perf_counter() - start
        if not cpu:
            raise BenchError("the run was too short to measure; raise --seconds")
        paced_cpu = daemon.cpu_seconds()
        delays, rate_held = fleet.pace(seconds, rate)
        paced_cpu = max(daemon.cpu_seconds() - paced_cpu, SHORTEST_CPU_SECONDS)
        time.sleep(SETTLE_SECONDS)
    check_forwarding(pool, fleet.accepted)
    logins, fan_out, memory = _measure_idle(idle_miners, is_yardstick)
    return Figures(
        miners=miners,
        shares_per_cpu_second=round(shares / cpu),
        shares_per_second=round(shares / wall),
        paced_shares_per_second=round(rate_held),
        paced_shares_per_cpu_second=round(len(delays) / paced_cpu),
        median_reply_us=round(median(delays) * 1e6),
        p99_reply_us=round(sorted(delays)[len(delays) * 99 // 100] * 1e6),
        idle_miners=idle_miners,
        logins_per_cpu_second=round(logins),
        fan_out_ms=round(fan_out * 1e3, 1),
        bytes_per_idle_miner=memory,
        shares=fleet.accepted,
        forwarded=len(pool.submits),
    )


def check_forwarding(pool: Pool, accepted: int) -> None:
    """Only a proxy that hashed every share can forward the right number, all of them good."""
    pool.verify()
    expected, forwarded = accepted * FORWARDED_FRACTION, len(pool.submits)
    if abs(forwarded - expected) > CHANCE * (expected + 1) ** 0.5:
        raise BenchError(f"the pool was sent {forwarded} shares, not about {expected:.0f}")


def _measure_idle(miners: int, is_yardstick: bool) -> tuple[float, float, int]:
    """On a new daemon, which has no freed memory to reuse. One miner first pays what all share."""
    with running_pool() as pool, serving(pool.port, is_yardstick=is_yardstick) as daemon:
        with connected(daemon.port, 1):
            time.sleep(SETTLE_SECONDS)
            empty = daemon.resident_bytes()
        cpu = daemon.cpu_seconds()
        with connected(daemon.port, miners) as fleet:
            logins = miners / max(daemon.cpu_seconds() - cpu, SHORTEST_CPU_SECONDS)
            time.sleep(SETTLE_SECONDS)
            memory = (daemon.resident_bytes() - empty) // miners
            fan_out = median(fleet.time_job(pool.announce_block) for _ in range(JOBS_TIMED))
            return logins, fan_out, memory


def _allow_files(needed: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if hard < needed:
        raise BenchError(f"that many miners need {needed} open files, and the limit is {hard}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, needed), hard))
