"""`assay check`: judges recorded shares."""

import sys
from io import BufferedIOBase
from typing import Annotated, cast

import typer

from assay_cli.options import DefinitionsOption, DeviceOption, defined_algorithms, fail
from assay_kernels import DeviceError
from assay_stratum.errors import MalformedError


def command(
    file: Annotated[
        typer.FileBinaryRead,
        typer.Argument(help="JSON Lines of shares, or a JSON array; - is standard input."),
    ],
    device: DeviceOption = "auto",
    config: DefinitionsOption = None,
    diagnosis: Annotated[
        bool, typer.Option(help="Look for the cause of bad shares, at milliseconds for each.")
    ] = True,
) -> None:
    """Judge recorded shares, and say why the bad ones are bad.

    Exits 0 if all is well, 1 if something was rejected or found, 2 if a line cannot be judged.
    """
    from assay_cli.checking import check_file
    from assay_validator.recorded import Checker

    try:
        checker = Checker(device, defined_algorithms(config), diagnosis=diagnosis)
        report = check_file(checker, cast(BufferedIOBase, file), sys.stdout.buffer)
    except (DeviceError, MalformedError) as error:
        fail(error)
    if report.unreadable:
        fail(f"{report.unreadable} (each must be one share's JSON object, in UTF-8)")
    if report.unhashed:
        fail(report.unhashed)
    if not report.has_shares:
        fail("the input holds no share")
    raise typer.Exit(0 if report.all_well else 1)
