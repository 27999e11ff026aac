"""`assay bench`: how fast each device scans and validates."""

from typing import Annotated

import msgspec
import typer

from assay_cli import bench_proxy, bench_validator
from assay_cli.devices import cpu_only_note, left_to_the_cpu, runs_on
from assay_cli.options import (
    DEVICE_HELP,
    AlgorithmsOption,
    DefinitionsOption,
    JsonOption,
    chosen_algorithms,
    fail,
)
from assay_kernels import Algorithm, Device, DeviceError, cpu_device, open_devices
from assay_kernels.benchmark import VALIDATION_BATCH, scan_rate, validation_rate
from assay_kernels.crossover import known_crossover
from assay_kernels.discovery import gpus

command = typer.Typer()
command.command("proxy")(bench_proxy.command)
command.command("validator")(bench_validator.command)

MAX_SECONDS = 3600
WRONG_RESULT = 1


class Rates(msgspec.Struct):
    device: str
    algorithm: str
    hashes_per_second: float | None = None
    shares_per_second: float | None = None
    crossover: int | None = None
    """The batch size from which `--device auto` would validate on this GPU."""
    error: str | None = None


def _measure(device: Device, algorithm: Algorithm, seconds: float) -> Rates:
    rates = Rates(device.name, algorithm.name)
    try:
        if algorithm.hash.can_scan:
            rates.hashes_per_second = scan_rate(device, algorithm, seconds)
        rates.shares_per_second = validation_rate(device, algorithm, seconds)
        if device is not cpu_device():
            for gpu in gpus():
                if gpu is device:
                    rates.crossover = known_crossover(gpu, algorithm).batch
    except DeviceError as error:
        rates.error = str(error)
    return rates


class Fp64Rates(msgspec.Struct):
    device: str
    points_per_second: dict[str, float] = {}
    """For each form of the integration."""
    error: str | None = None


def _measure_fp64(device: Device) -> Fp64Rates:
    from assay_kernels.fp64 import integration_rates

    try:
        rates = integration_rates(device)
    except DeviceError as error:
        return Fp64Rates(device.name, error=str(error))
    return Fp64Rates(device.name, {str(form): rate for form, rate in rates.items()})


def _scaled(rate: float | None, error: str | None = None) -> str:
    if rate is None:
        return "failed" if error else ""
    for prefix, unit in (("G", 1e9), ("M", 1e6), ("k", 1e3)):
        if rate >= unit:
            return f"{rate / unit:.2f} {prefix}"
    return f"{rate:.2f}"


def _print_table(results: list[Rates], fp64: list[Fp64Rates]) -> None:
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    figures = (Column(name, justify="right") for name in ("Hashes/s", "Shares/s", "Crossover"))
    table = Table("Device", "Algorithm", *figures, box=None)
    for rates in results:
        scan, shares = (
            _scaled(rate, rates.error)
            for rate in (rates.hashes_per_second, rates.shares_per_second)
        )
        table.add_row(Text(rates.device), rates.algorithm, scan, shares, str(rates.crossover or ""))
    Console().print(table)
    print(f"\nThe CPU runs one thread. Shares come in batches of up to {VALIDATION_BATCH}.")
    for each in fp64:
        for form, rate in each.points_per_second.items():
            print(f"{each.device}: double precision, {form} form, {_scaled(rate)} points/s")


@command.callback(invoke_without_command=True)
def bench(
    context: typer.Context,
    algorithms: AlgorithmsOption = None,
    config: DefinitionsOption = None,
    device: Annotated[
        str,
        typer.Option(
            "--device", metavar="DEVICE", help=f"{DEVICE_HELP} auto is the CPU and every GPU."
        ),
    ] = "auto",
    seconds: Annotated[float, typer.Option(help="How long each measurement lasts.")] = 0.5,
    as_json: JsonOption = False,
) -> None:
    """Measure scanning and validation on each device, and verify the results.

    Without --algorithm, double precision is measured too.
    """
    if context.invoked_subcommand:
        return
    if not 0 < seconds <= MAX_SECONDS:
        fail(f"--seconds must be above 0 and at most {MAX_SECONDS}")
    chosen = chosen_algorithms(algorithms, config)
    try:
        devices = open_devices(device)
    except DeviceError as error:
        fail(error)
    if device.strip().lower() == "auto" and cpu_device() not in devices:
        devices.insert(0, cpu_device())

    if note := cpu_only_note(devices, chosen):
        typer.echo(f"assay: {note}", err=True)
    runs = [(each, it) for each in devices for it in chosen if runs_on(each, it)]
    runs += [(cpu_device(), it) for it in left_to_the_cpu(devices, chosen)]
    results = [_measure(each, algorithm, seconds) for each, algorithm in runs]
    fp64 = [_measure_fp64(each) for each in devices if not algorithms and each is not cpu_device()]
    if as_json:
        print(msgspec.json.encode({"rates": results, "fp64": fp64}).decode())
    else:
        _print_table(results, fp64)
    if errors := [each.error for rates in (results, fp64) for each in rates if each.error]:
        fail("\n".join(errors), WRONG_RESULT)
