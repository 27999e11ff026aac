from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_stratum.errors import LineTooLongError
from assay_stratum.framing import LineBuffer

LIMIT = 12


def frame(pieces):
    buffer, lines = LineBuffer(LIMIT), []
    try:
        for piece in pieces:
            lines += buffer.feed(piece)
    except LineTooLongError as error:
        return lines + error.lines, True
    return lines, False


@given(st.lists(st.text("ab\r{", max_size=LIMIT + 2), min_size=1), st.lists(st.integers(0, 80)))
def test_lines_do_not_depend_on_where_the_stream_is_cut(texts, cuts):
    lines = [text.encode() for text in texts]
    stream = b"\n".join(lines)
    too_long = [index for index, line in enumerate(lines) if len(line) > LIMIT]
    expected = (lines[: too_long[0]], True) if too_long else (lines[:-1], False)

    assert frame(stream[a:b] for a, b in pairwise([0, *sorted(cuts), None])) == expected
    assert frame(bytes([byte]) for byte in stream) == expected
    for cut in range(len(stream) + 1):
        assert frame([stream[:cut], stream[cut:]]) == expected


def test_a_line_at_the_limit_passes_and_one_past_it_is_refused_before_it_ends():
    buffer = LineBuffer(LIMIT)
    assert buffer.feed(b"x" * LIMIT + b"\n" + b"y" * LIMIT) == [b"x" * LIMIT]
    with pytest.raises(LineTooLongError, match=f"{LIMIT} bytes"):
        buffer.feed(b"y")
