"""`assay ledger`: who did how much work."""

import re
import time
from datetime import UTC, datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from assay_cli.options import JsonOption, fail

command = typer.Typer()

_SECONDS = {"m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_DEFAULT_DATA_DIR = platformdirs.user_data_path("assay")


class Span(StrEnum):
    MINUTE = "minute"
    HOUR = "hour"
    DAY = "day"


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


def _parse_time(text: str) -> int:
    text = text.strip()
    if ago := re.fullmatch(r"(\d{1,9}) *([mhdw])", text.lower()):
        return max(0, int(time.time()) - int(ago[1]) * _SECONDS[ago[2]])
    try:
        moment = datetime.fromisoformat(text.upper())
    except ValueError:
        raise typer.BadParameter(
            "must be a date (2030-01-31), a time (2030-01-31T08:00) or an age (90m, 24h, 30d, 2w)"
        ) from None
    return max(0, int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()))


DataDirOption = Annotated[
    Path,
    typer.Option(envvar="ASSAY_DATA_DIR", metavar="DIR", help="The directory of the ledger."),
]


@command.callback(invoke_without_command=True)
def report(
    context: typer.Context,
    data_dir: DataDirOption = _DEFAULT_DATA_DIR,
    since: Annotated[
        int | None,
        typer.Option(
            parser=_parse_time, metavar="TIME", help="A UTC date or time, or an age: 24h."
        ),
    ] = None,
    until: Annotated[
        int | None,
        typer.Option(parser=_parse_time, metavar="TIME", help="The first moment to leave out."),
    ] = None,
    by: Annotated[Span | None, typer.Option(case_sensitive=False, help="A row for each.")] = None,
    worker: Annotated[
        str, typer.Option(metavar="PATTERN", help="Only these workers; * and ? are wild.")
    ] = "*",
    blocks: Annotated[bool, typer.Option("--blocks", help="List the blocks found.")] = False,
    block: Annotated[
        str | None,
        typer.Option(metavar="HASH", help="Each worker's fraction of this block, or of 'latest'."),
    ] = None,
    findings: Annotated[bool, typer.Option("--findings", help="List the diagnoses.")] = False,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Report work by worker and period, blocks, and each worker's fraction of a block."""
    if context.invoked_subcommand:
        # So that `--data-dir` works on either side of the subcommand's name.
        context.default_map = {context.invoked_subcommand: {"data_dir": data_dir}}
        return
    from assay_proxy.ledger import LedgerError, formats
    from assay_proxy.ledger.report import FOREVER, Period, read

    if as_json and as_csv:
        fail("give --json or --csv, not both")
    if blocks + findings + (block is not None) + (by is not None) > 1:
        fail("give only one of --by, --blocks, --block and --findings")
    period = Period(since or 0, FOREVER if until is None else until)
    if period.since >= period.until:
        fail("--since must be earlier than --until")
    try:
        with read(data_dir) as ledger:
            if block is not None:
                listing = formats.of_division(ledger, block)
            elif blocks:
                listing = formats.of_blocks(ledger, period)
            elif findings:
                listing = formats.of_findings(ledger, period)
            else:
                listing = formats.of_workers(
                    ledger, period, _SECONDS[by[0]] if by else None, worker
                )
    except LedgerError as error:
        fail(error)
    listing.keep_workers(worker)
    print(listing.json() if as_json else listing.csv() if as_csv else listing.table(), end="")


@command.command()
def collect(
    nats: Annotated[
        str,
        typer.Option(
            envvar="ASSAY_NATS",
            metavar="URL",
            help="The broker: nats://HOST:PORT, or several with commas between.",
        ),
    ],
    data_dir: DataDirOption = _DEFAULT_DATA_DIR,
    log_format: Annotated[LogFormat, typer.Option(envvar="ASSAY_LOG_FORMAT")] = LogFormat.TEXT,
) -> None:
    """Merge the batches that nodes publish into one ledger, until stopped."""
    import asyncio
    import signal
    from contextlib import suppress

    from assay_proxy.app import logs
    from assay_proxy.ledger import LedgerError

    logs.configure(log_format, "info")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        from assay_proxy.ledger.broker import Broker

        with suppress(KeyboardInterrupt):
            asyncio.run(Broker(nats).collect(data_dir))
    except LedgerError as error:
        fail(error)
