"""`assay explain`: diagnoses a recorded conversation."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, TextIO

import msgspec
import typer

from assay_cli.options import AlgorithmOption, JsonOption, fail
from assay_stratum import MalformedError, fields
from assay_stratum.framing import LONGEST_POOL_LINE
from assay_stratum.text import printable

if TYPE_CHECKING:
    from assay_validator.replay import Explanation

# The longest stratum line, with room for being quoted in a record.
LONGEST_LINE = 2 * LONGEST_POOL_LINE


def command(
    file: Annotated[
        typer.FileText,
        typer.Argument(
            encoding="utf-8-sig",
            errors="replace",
            help="A transcript, or a miner's output with -P; - is standard input.",
        ),
    ],
    algorithm: AlgorithmOption,
    multiplier: Annotated[
        float | None, typer.Option(help="The pool's, if it is not the algorithm's usual one.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Say why the shares in a recorded conversation were rejected. Give the pool's algorithm.

    Exits 0 if all is well, 1 if something was rejected or found, 2 if the file cannot be read.
    """
    from assay_validator.replay import UnreadableError, explain

    try:
        if multiplier is not None:
            multiplier = fields.positive_number("--multiplier", multiplier)
            algorithm = replace(algorithm, multiplier=multiplier)
        explanation = explain(_lines(file), algorithm)
    except (MalformedError, UnreadableError) as error:
        fail(error)
    if explanation.warning:
        typer.echo(f"assay: {explanation.warning}", err=True)
    if as_json:
        typer.echo(msgspec.json.encode({"findings": explanation.findings}))
    else:
        typer.echo("\n".join(_report(explanation, algorithm.name)))
    raise typer.Exit(0 if explanation.all_well else 1)


def _lines(file: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
        if len(line) == LONGEST_LINE:
            raise MalformedError(f"line {number} is longer than {LONGEST_LINE - 1} characters")
        yield line


def _report(explanation: Explanation, algorithm: str) -> Iterator[str]:
    counts = [
        ("good", explanation.good),
        *explanation.bad.items(),
        ("not judged", explanation.unjudged),
    ]
    shares = ", ".join(f"{count} {kind}" for kind, count in counts if count) or "none"
    yield f"Shares as {algorithm}: {shares}. The pool rejected {explanation.rejected_by_pool}."
    for finding in explanation.findings:
        shares = f"{finding.shares} share{'s' * (finding.shares != 1)}"
        yield f"\n{printable(finding.worker)}: {finding.cause} ({shares})"
        yield f"  {finding.message}\n  Fix: {finding.fix}"
    if not explanation.findings:
        yield "No finding."
