"""The memory of duplicates, against a plain set."""

import random

from assay_validator.duplicates import RecentShares, SeenShares


def test_it_knows_what_a_set_knows_as_it_grows():
    chance, seen, known = random.Random(1), SeenShares(), set()
    values = [chance.randbytes(32) for _ in range(20_000)] + [bytes(32)]
    for _ in range(300):
        batch = chance.choices(values, k=chance.choice([0, 1, 17, 500]))
        repeats = [at for at, value in enumerate(batch) if value in known or known.add(value)]
        assert seen.add(batch) == repeats
        assert seen.count == len(known)


def test_a_reader_of_records_keeps_the_latest_and_is_never_full():
    chance, recent = random.Random(2), RecentShares(10)
    values = [chance.randbytes(32) for _ in range(100)]
    assert not any(recent.add([value]) for value in values)
    assert recent.add([*values[-10:], values[0]]) == list(range(10))
    assert not recent.is_full
