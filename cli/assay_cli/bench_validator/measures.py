"""Takes each measure once in a round, so that all of them meet the same load on the machine."""

import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from random import Random
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from msgspec import Struct

from assay_cli.bench_proxy.daemon import BenchError
from assay_cli.bench_validator import samples, yardsticks
from assay_cli.bench_validator.servers import Server, serving
from assay_cli.checking import check_file
from assay_kernels import ALGORITHMS, Algorithm, open_devices
from assay_kernels.benchmark import VALIDATION_BATCH
from assay_validator import Validator
from assay_validator.columns import ShareColumns
from assay_validator.recorded import Checker

SHA256D = ALGORITHMS["sha256d"]
# Enough for a GPU to be used, so that its kernel is built before the clock starts.
WARMING_SHARES = 100
# Fewer shares go to the measures that take several times as long over each.
SLOW_PART = 10
CLIENTS = 256

KERNEL, LOOP, CPU_CHECK = "kernel", "hashlib loop", "check, sha256d on the CPU"


class Figure(Struct):
    name: str
    rate: float
    """Shares a second."""
    yardstick: str | None
    ratio: float | None


_Rate = tuple[str, str | None, float]
"""A measure's name, that of its yardstick, and shares a second."""


def measure(algorithm: Algorithm, device: str, count: int, rounds: int) -> list[Figure]:
    with TemporaryDirectory(prefix="assay-bench-") as name:
        folder, random = Path(name), Random(1)
        flags = (f"--device={device}", f"--data-dir={folder}", "--http")
        with (
            serving(folder, "assay_cli", "serve", *flags) as daemon,
            serving(folder, yardsticks.__name__) as idle,
        ):
            taken = [
                [
                    *_library(algorithm, device, count, random),
                    *_records(algorithm, device, count, random, folder, daemon),
                    *_lone_records(algorithm, count // SLOW_PART, random, daemon, idle),
                ]
                for _ in range(rounds)
            ]
    rates = [{name: rate for name, _, rate in each} for each in taken]
    return [
        Figure(
            name,
            median(it[name] for it in rates),
            yardstick,
            median(it[name] / it[yardstick] for it in rates) if yardstick else None,
        )
        for name, yardstick, _ in taken[0]
    ]


def _library(algorithm: Algorithm, device: str, count: int, random: Random) -> Iterator[_Rate]:
    """The kernel and the library take turns, a batch at a time."""
    validator, kernel = Validator(algorithm, device), open_devices(device)[0]
    clock = time.process_time if kernel.name == "cpu" else time.perf_counter
    work = samples.made_up_work(algorithm, random)
    size = len(work.extranonce1) + work.extranonce2_size
    job, batch_size = validator.open(work.job, size), min(count, VALIDATION_BATCH)
    kernel_seconds, library_seconds = [], []
    for _ in range(1 + count // batch_size):
        rows = random.randbytes(batch_size * job.row_size)
        shares = ShareColumns(
            extranonce=np.frombuffer(rows[: batch_size * size], np.uint8).reshape(-1, size),
            nonce=np.frombuffer(rows[-4 * batch_size :], np.uint32),
            ntime=np.full(batch_size, work.job.ntime, np.uint32),
            difficulty=samples.ANY_HASH,
        )
        started = clock()
        kernel.hash_shares(job.template, rows)
        between = clock()
        accepted = validator.judge_columns(job, shares).accepted
        library_seconds.append(clock() - between)
        kernel_seconds.append(between - started)
        if not accepted.all():
            raise BenchError("the library rejected a good share")
    timed = count // batch_size * batch_size
    yield KERNEL, None, timed / sum(kernel_seconds[1:])
    yield "library, columns", KERNEL, timed / sum(library_seconds[1:])


def _records(
    algorithm: Algorithm, device: str, count: int, random: Random, folder: Path, daemon: Server
) -> Iterator[_Rate]:
    plain = list(samples.on_one_job(SHA256D, count, random))
    some = plain[: count // SLOW_PART]
    yield LOOP, None, len(some) / _cpu_seconds(lambda: yardsticks.hashlib_loop(some))
    yardstick = LOOP
    if (algorithm, device) != (SHA256D, "cpu"):
        yield CPU_CHECK, LOOP, count / _check_seconds(plain, "cpu", folder)
        yardstick = CPU_CHECK
    daemon.cpu_seconds_for(list(samples.on_one_job(algorithm, WARMING_SHARES, random)), 1000)
    inputs: dict[str, Iterable[bytes]] = {
        "": samples.on_one_job(algorithm, count, random),
        ", a pool's": samples.of_a_pool(algorithm, count, random, named=False),
        ", named jobs": samples.of_a_pool(algorithm, count, random, named=True),
    }
    for kind, made in inputs.items():
        lines = list(made)
        yield f"check{kind}", yardstick, count / _check_seconds(lines, device, folder)
        seconds = daemon.cpu_seconds_for(lines, 1000)
        yield f"HTTP, 1,000 records{kind}", yardstick, count / seconds


def _lone_records(
    algorithm: Algorithm, count: int, random: Random, daemon: Server, idle: Server
) -> Iterator[_Rate]:
    for way, clients, reconnects in (
        ("a connection each", 1, True),
        (f"{CLIENTS} clients", CLIENTS, False),
        ("one client", 1, False),
    ):
        lines, yardstick = list(samples.on_one_job(algorithm, count, random)), f"idle route, {way}"
        yield yardstick, None, count / idle.cpu_seconds_for(lines, 1, clients, reconnects)
        seconds = daemon.cpu_seconds_for(lines, 1, clients, reconnects)
        yield f"HTTP, one record, {way}", yardstick, count / seconds


def _check_seconds(lines: list[bytes], device: str, folder: Path) -> float:
    """From file to file, without the start of the program."""
    records, results = folder / "records.jsonl", folder / "results.jsonl"
    with records.open("wb") as file:
        file.writelines(lines)
    list(Checker(device).check(lines[:WARMING_SHARES]))
    checker = Checker(device)
    with records.open("rb") as source, results.open("wb") as output:
        seconds = _cpu_seconds(lambda: check_file(checker, source, output))
    if results.read_bytes().count(b'"accepted":true') != len(lines):
        raise BenchError("assay check rejected a good share")
    return seconds


def _cpu_seconds(work: Callable[[], object]) -> float:
    started = time.process_time()
    work()
    return time.process_time() - started
