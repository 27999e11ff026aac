"""`assay check`: judges recorded shares."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import partial
from io import BufferedIOBase
from itertools import chain
from typing import Annotated, cast

import msgspec
import typer

from assay_cli.options import DefinitionsOption, DeviceOption, defined_algorithms, fail
from assay_kernels import DeviceError
from assay_stratum.errors import LineTooLongError, MalformedError
from assay_stratum.framing import LONGEST_POOL_LINE, LineBuffer

# A record holds one notify, and may carry as much again in fields that are ignored.
LONGEST_RECORD = 2 * LONGEST_POOL_LINE
READ_SIZE = 4 * 1024 * 1024
# A result is far larger than a short line of junk, so about this many are held at a time.
LINES_AT_ONCE = 16_384
# An array is held whole, unlike lines.
LARGEST_ARRAY = 64 * 1024 * 1024

_ARRAY_OF_RECORDS = re.compile(rb"\[\s*(\{|\]$|$)")


def command(
    file: Annotated[
        typer.FileBinaryRead,
        typer.Argument(help="JSON Lines of shares, or a JSON array; - is standard input."),
    ],
    device: DeviceOption = "auto",
    config: DefinitionsOption = None,
) -> None:
    """Judge recorded shares, and say why the bad ones are bad.

    Exits 0 if all is well, 1 if something was rejected or found, 2 if a line cannot be judged.
    """
    from assay_validator import Reason
    from assay_validator.recorded import Checker, record_in

    encode_lines = msgspec.json.Encoder().encode_lines
    all_well, lines_read, unreadable, unhashed = True, 0, "", ""
    try:
        checker = Checker(device, defined_algorithms(config))
        is_array, arrivals = _read(cast(BufferedIOBase, file))
        unit = "record" if is_array else "line"
        for lines in arrivals:
            results = list(checker.check(lines))
            sys.stdout.buffer.write(encode_lines(results))
            sys.stdout.buffer.flush()
            numbers = (n for n, line in enumerate(lines, lines_read + 1) if record_in(line))
            for number, result in zip(numbers, results, strict=True):
                all_well &= result.accepted and not result.diagnosis
                if result.unreadable and not unreadable:
                    unreadable = f"{unit} {number}: {result.detail}"
                elif result.reason is Reason.HASH_FAILED and not unhashed:
                    unhashed = f"{unit} {number}: {result.detail}"
            lines_read += len(lines)
    except DeviceError as error:
        fail(error)
    except LineTooLongError as error:
        unreadable = f"line {lines_read + 1}: {error}"
    except MalformedError as error:
        fail(error)
    if unreadable:
        fail(f"{unreadable} (each must be one share's JSON object, in UTF-8)")
    if unhashed:
        fail(unhashed)
    raise typer.Exit(0 if all_well else 1)


def _read(file: BufferedIOBase) -> tuple[bool, Iterator[list[bytes]]]:
    """Whether the file is one JSON array, and its records."""
    from assay_validator.recorded import record_in, records_of_array

    start = file.read1(READ_SIZE)
    # A line of junk may begin with a bracket too, and must spoil no other.
    if not _ARRAY_OF_RECORDS.match(record_in(start[:1024])):
        return False, _arrivals(chain([start], iter(partial(file.read1, READ_SIZE), b"")))
    text = start + file.read(LARGEST_ARRAY + 1 - len(start))
    if len(text) > LARGEST_ARRAY:
        raise MalformedError(
            f"an array may have {LARGEST_ARRAY >> 20} MiB; use JSON Lines for more"
        )
    records = records_of_array(text) or []
    return True, (records[at : at + LINES_AT_ONCE] for at in range(0, len(records), LINES_AT_ONCE))


def _arrivals(reads: Iterable[bytes]) -> Iterator[list[bytes]]:
    """The lines that are there to be read: a pipe is answered without waiting for more."""
    buffer = LineBuffer(LONGEST_RECORD)
    lines: list[bytes] = []
    try:
        for data in reads:
            for start in range(0, len(data), LINES_AT_ONCE):
                end = start + LINES_AT_ONCE
                lines += buffer.feed(data[start:end])
                if len(lines) >= LINES_AT_ONCE or end >= len(data):
                    yield lines
                    lines = []
    except LineTooLongError as error:
        yield lines + error.lines
        raise
    yield buffer.feed(b"\n")
