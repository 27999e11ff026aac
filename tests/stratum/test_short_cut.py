"""The C reader of submits takes the usual forms, and nothing that the general one would not."""

import random

import pytest

from assay_stratum.server import read_submit
from tests.stratum.short_cut import CHAIN, JOB, PATTERN, TERMS, USUAL_LINES, check_short_cut


@pytest.mark.parametrize("line", USUAL_LINES)
def test_the_usual_forms_take_the_short_cut(line):
    assert check_short_cut(line)


def test_a_row_has_the_rolled_version():
    assert read_submit(USUAL_LINES[1], PATTERN) == (
        b"12345",
        bytes.fromhex("abcd 0000abcd 2a002004 65000010 deadbeef"),
    )


@pytest.mark.parametrize("line", USUAL_LINES)
def test_a_changed_line_is_read_alike_or_left(line):
    chance, taken = random.Random(1), 0
    for _ in range(20_000):
        changed = bytearray(line)
        for _ in range(chance.randint(1, 2)):
            at = chance.randrange(len(changed))
            new = bytes(chance.choices(b'019afF ,:"\\{}[]\n\r\t\0\xff-.e', k=chance.randrange(3)))
            changed[at : at + chance.randrange(3)] = new
        taken += check_short_cut(bytes(changed))
    assert 500 < taken < 10_000


def test_no_part_of_a_line_or_of_a_pattern_is_taken():
    line = USUAL_LINES[0]
    assert not any(read_submit(line[:size], PATTERN) for size in range(len(line)))
    assert not any(read_submit(line, PATTERN[:size]) for size in range(len(PATTERN)))
    assert not any(read_submit(longer, PATTERN) for longer in (line * 2, b" " * 300 + line))


@pytest.mark.parametrize("worker", ['a"b', "a\\b", "a\nb", "ü" * 200])
def test_a_name_that_json_must_escape_or_is_long_has_no_pattern(worker):
    assert CHAIN.submit_pattern(worker, JOB, TERMS, 1000) == b""
