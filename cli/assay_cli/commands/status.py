"""`assay status`: the status page, in a terminal."""

import sys
from typing import Annotated

import msgspec
import typer

from assay_cli.options import JsonOption, fail

NEEDS_ATTENTION = 1


def command(
    http: Annotated[
        str,
        typer.Option(
            "--http",
            envvar="ASSAY_HTTP",
            metavar="HOST:PORT",
            help="The daemon's HTTP address, or its URL.",
        ),
    ] = "127.0.0.1:3380",
    search: Annotated[
        str, typer.Option(metavar="TEXT", help="Only workers with this in their name or agent.")
    ] = "",
    sort: Annotated[
        str, typer.Option(metavar="FIELD", help="worker, hashrate, accepted, rejected, ...")
    ] = "hashrate",
    limit: Annotated[int, typer.Option(min=0, help="The most workers to list.")] = 20,
    as_json: JsonOption = False,
) -> None:
    """Show a running daemon's findings, hashrate, upstreams, workers and blocks.

    Exits 0 if all is well, 1 if something needs attention, 2 if the daemon cannot be asked.
    """
    from assay_cli.status import fetch, view

    try:
        state = fetch.state_of(http, {"search": search, "sort": sort, "limit": str(limit)})
    except fetch.NoStatusError as error:
        fail(error)
    if as_json:
        sys.stdout.buffer.write(msgspec.json.encode(state) + b"\n")
    else:
        view.show(state)
    if view.faults_in(state["status"]) or state["findings"]["total"]:
        raise typer.Exit(NEEDS_ATTENTION)
