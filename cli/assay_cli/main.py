"""Gathers the commands into `assay`."""

import importlib
import pkgutil
from importlib.metadata import version
from typing import Annotated

import typer

from assay_cli import commands

# A traceback with local variables would show passwords.
app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, add_completion=False)


def _show_version(wanted: bool) -> None:
    if wanted:
        print("assay", version("stratum-assay"))
        raise typer.Exit


@app.callback()
def _assay(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """A stratum proxy, share validator and miner that says why a bad share is bad."""


for _module in pkgutil.iter_modules(commands.__path__):
    _command = importlib.import_module(f"{commands.__name__}.{_module.name}").command
    if isinstance(_command, typer.Typer):
        app.add_typer(_command, name=_module.name)
    else:
        app.command(_module.name)(_command)
