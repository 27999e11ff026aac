"""`assay ledger`: who did how much work."""

import os
import sys
import time
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from assay_cli import books
from assay_cli.options import ConfigOption, DataDirOption, JsonOption, daemon_setting, fail

command = typer.Typer()
command.command()(books.paid)
command.command()(books.backup)
command.command()(books.window)

_GROUPS = ("port", "route", "upstream", "account", "worker")


class Span(StrEnum):
    MINUTE = "minute"
    HOUR = "hour"
    DAY = "day"
    MONTH = "month"


class LogFormat(StrEnum):
    TEXT = "text"
    JSON = "json"


TimezoneOption = Annotated[
    str | None,
    typer.Option(
        envvar="ASSAY_TIMEZONE", metavar="ZONE", help="The time zone; by default the ledger's."
    ),
]


def _zone(given: str | None, config: Path | None) -> str | None:
    """With --data-dir, the daemon's file is not needed, and may be closed to this user."""
    if given is None and config and os.access(config, os.R_OK):
        given = daemon_setting(config, "timezone")
    return given


def _only(what: str) -> Any:
    return typer.Option(metavar="PATTERN", help=f"Only these {what}; * and ? are wild.")


@command.callback(invoke_without_command=True)
def report(
    context: typer.Context,
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="TIME", help="The start: a month, a date, a time, or an age such as 24h."
        ),
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="TIME", help="The first moment to leave out.")
    ] = None,
    month: Annotated[
        str | None, typer.Option(metavar="YYYY-MM", help="One month, as the period.")
    ] = None,
    timezone: TimezoneOption = None,
    by: Annotated[
        Span | None, typer.Option(case_sensitive=False, help="Give a row for each such period.")
    ] = None,
    group: Annotated[
        list[str] | None,
        typer.Option(
            metavar="FIELD", help=f"A statement, with a row for each: {', '.join(_GROUPS)}."
        ),
    ] = None,
    totals: Annotated[bool, typer.Option("--totals", help="The same as --group worker.")] = False,
    worker: Annotated[str, _only("workers")] = "*",
    account: Annotated[str, _only("accounts")] = "*",
    port: Annotated[str, _only("ports")] = "*",
    route: Annotated[str, _only("routes")] = "*",
    upstream: Annotated[str, _only("upstreams")] = "*",
    blocks: Annotated[bool, typer.Option("--blocks", help="List the blocks found.")] = False,
    block: Annotated[
        str | None,
        typer.Option(metavar="HASH", help="Each worker's fraction of this block, or of 'latest'."),
    ] = None,
    owed: Annotated[
        bool, typer.Option("--owed", help="Satoshis still to be paid to each address.")
    ] = False,
    scheme: books.SchemeOption = None,
    chain: books.ChainOption = None,
    minimum: Annotated[
        int, typer.Option(min=0, metavar="SATOSHIS", help="Leave smaller debts for later.")
    ] = 0,
    names: Annotated[
        bool, typer.Option("--names", help="The debts to miners who gave no address.")
    ] = False,
    sendmany: Annotated[
        bool, typer.Option("--sendmany", help="Print the debts as a wallet's sendmany takes them.")
    ] = False,
    balances: Annotated[
        bool, typer.Option("--balances", help="What each address has earned, was paid and is owed.")
    ] = False,
    payments: Annotated[
        bool, typer.Option("--payments", help="List the recorded payments.")
    ] = False,
    findings: Annotated[bool, typer.Option("--findings", help="List the diagnoses.")] = False,
    as_json: JsonOption = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
) -> None:
    """Report work by worker, route and period, blocks, and each worker's fraction of a block."""
    if context.invoked_subcommand:
        # So that `--data-dir` works on either side of the subcommand's name.
        context.default_map = {context.invoked_subcommand: {"data_dir": data_dir, "config": config}}
        return
    from assay_proxy import damage
    from assay_proxy.ledger import LedgerError, block_listings, formats, money_listings, request
    from assay_proxy.ledger.report import read

    if as_json and as_csv:
        fail("give --json or --csv, not both")
    others = blocks + findings + balances + payments + (owed or block is not None)
    if others + (by is not None) > 1:
        fail(
            "give only one of --by, --blocks, --block, --findings, --balances and --payments; "
            "--owed goes only with --block"
        )
    has_period = (since, until, month) != (None, None, None)
    if not owed and (chain or minimum or names or sendmany):
        fail("--chain, --minimum, --names and --sendmany go with --owed")
    if sendmany and (as_json or as_csv or names):
        fail("--sendmany has a form of its own, and lists only addresses")
    if balances and has_period:
        fail("--balances covers all time")
    query = request.StatementQuery(
        month=month,
        since=since,
        until=until,
        timezone=_zone(timezone, config),
        by=by.value if by else None,
        group=",".join(group or ["worker"]),
        port=port,
        route=route,
        upstream=upstream,
        account=account,
        worker=worker,
    )
    is_grouped = bool(group or totals)
    lists_money = owed or balances or payments
    if lists_money and (is_grouped or query.patterns):
        fail("--owed, --balances and --payments cannot be grouped or filtered")
    if others and (is_grouped or query.patterns.keys() - {"worker"}):
        fail("--blocks, --block and --findings cannot be grouped, and filter only by --worker")
    data_dir = data_dir or daemon_setting(config, "data_dir")
    if warning := damage.describe(data_dir):
        print(f"assay: {warning}", file=sys.stderr)
    remarks: list[str] = []
    try:
        if not others:
            draw_up = request.statement if is_grouped else request.workers
            listing = draw_up(data_dir, query, time.time())
        else:
            with read(data_dir) as ledger:
                period = request.period_of(query, request.zone_of(ledger, query), time.time())
                if owed:
                    asked = books.DebtQuery(scheme, chain, minimum, names, sendmany)
                    listing, remarks = asked.answer(
                        ledger.books, period if has_period else None, block
                    )
                elif balances:
                    listing = money_listings.of_balances(books.balances_in(ledger.books, scheme))
                elif payments:
                    listing = money_listings.of_payments(
                        books.balances_in(ledger.books, scheme), period
                    )
                elif block is not None:
                    listing = block_listings.of_division(ledger.books, block)
                elif blocks:
                    listing = block_listings.of_blocks(ledger.books, period)
                else:
                    listing = formats.of_findings(ledger, period)
            if not lists_money:
                listing.keep_workers(worker)
        sys.stdout.writelines(listing.pieces("json" if as_json else "csv" if as_csv else "table"))
    except LedgerError as error:
        fail(error)
    sys.stdout.flush()
    for remark in remarks:
        print(f"assay: {remark}", file=sys.stderr)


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
    data_dir: DataDirOption = None,
    config: ConfigOption = None,
    http: Annotated[
        str | None,
        typer.Option(
            envvar="ASSAY_HTTP", metavar="HOST:PORT", help="Serve the page and the API here."
        ),
    ] = None,
    timezone: TimezoneOption = None,
    log_format: Annotated[
        LogFormat, typer.Option(envvar="ASSAY_LOG_FORMAT", help="The form of the log.")
    ] = LogFormat.TEXT,
) -> None:
    """Merge the ledgers that several daemons publish into one, until stopped."""
    import asyncio
    import signal
    from contextlib import suppress

    from assay_proxy.app import logs
    from assay_proxy.config import ConfigError
    from assay_proxy.config.settings import Endpoint, Secret, Settings
    from assay_proxy.ledger import LedgerError
    from assay_proxy.world import REAL_WORLD

    logs.configure(log_format, "info")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        endpoint = None if http is None else Endpoint(http)
    except ValueError as error:
        fail(f"--http {error}")
    settings = Settings(
        http=endpoint,
        http_token=daemon_setting(config, "http_token") if endpoint else None,
        http_read_token=daemon_setting(config, "http_read_token") if endpoint else None,
        data_dir=data_dir or daemon_setting(config, "data_dir"),
        timezone=_zone(timezone, config),
        nats=Secret(nats),
    )
    try:
        from assay_proxy.app import collector
        from assay_proxy.ledger.broker import Broker

        with suppress(KeyboardInterrupt):
            asyncio.run(collector.collect(REAL_WORLD, Broker(nats), settings))
    except (ConfigError, LedgerError) as error:
        fail(error)
