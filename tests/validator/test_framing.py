"""A text gives the same records however it is cut into pieces."""

import json
import random

import pytest

from assay_stratum.errors import LineTooLongError, MalformedError
from assay_validator.recorded import framing
from assay_validator.recorded.framing import Framer, record_in
from tests.support.vectors import SHARES

RECORDS = SHARES[:3]
LINES = [json.dumps(record) for record in RECORDS]


def records_in(text, sizes):
    framer, found, at = Framer(), [], 0
    while at < len(text):
        found += framer.feed(text[at : (at := at + sizes())])
    found += framer.feed(b"", is_last=True)
    found += framer.records_of_document() if framer.is_document else []
    return [json.loads(record) for record in map(record_in, found) if record]


@pytest.mark.parametrize("start", ["", "\ufeff", "\ufeff\r\n \n"])
@pytest.mark.parametrize(
    "text",
    [
        "\n".join(LINES),
        " \r\n\r\n".join(LINES) + "\r\n",
        json.dumps(RECORDS),
        json.dumps(RECORDS, indent=2) + "\n",
        "\n".join(json.dumps(record, indent=2) for record in RECORDS),
        "".join(json.dumps(record, separators=(",\r\n", ":")) for record in RECORDS),
    ],
    ids=["lines", "windows", "array", "pretty-array", "pretty", "folded"],
)
def test_any_form_in_any_pieces(start, text):
    chance = random.Random(1)
    for most in (1, 3, 100, 2000, 100_000):
        found = records_in((start + text).encode(), lambda most=most: chance.randint(1, most))
        assert found == RECORDS


@pytest.mark.parametrize("line", [LINES[0], "junk", "[12:00] junk", "{junk"])
def test_a_whole_line_waits_for_no_other(line):
    assert Framer().feed(f"{line}\n".encode()) == [f"{line}\n".encode()]


@pytest.mark.parametrize("size", [1000, 10**6])
@pytest.mark.parametrize("end", [b"", b"\n7\n"])
def test_the_limits_hold_in_any_pieces(monkeypatch, size, end):
    longest = b"7" + b" " * (framing.LONGEST_RECORD - 2)
    assert records_in(b"1\n" + longest + end, lambda: size)[:2] == [1, 7]
    with pytest.raises(LineTooLongError):
        records_in(b"1\n" + longest + b"  " + end, lambda: size)
    monkeypatch.setattr(framing, "LARGEST_DOCUMENT", 2000)
    with pytest.raises(MalformedError, match="use JSON Lines"):
        records_in(json.dumps(RECORDS).encode(), lambda: size)
