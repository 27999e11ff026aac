"""Fuzzes V2's frame reader, and the client behind it. See fuzz_wire for how to run it.

Input is encrypted first, as a peer that has shaken hands could do, and also fed as it is.
"""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["assay_stratum"]):
    from assay_stratum.errors import MalformedError, PoolError
    from assay_stratum.job import Work
    from assay_stratum.v2 import messages as m
    from assay_stratum.v2.frames import FrameReader, FrameWriter, split
    from tests.stratum.v2.test_client import FUTURE, TIP, Talk

KEY = bytes(32)
LONGEST = 500


def read_frames(data):
    with suppress(MalformedError):
        assert not list(FrameReader(KEY, LONGEST).feed(data))
    whole = [(header, payload) for header, payload in split(data) if len(header) == 6]
    reader, sealed, found = FrameReader(KEY, LONGEST), FrameWriter(KEY).seal(data), []
    step = data[0] + 1
    with suppress(MalformedError):
        for start in range(0, len(sealed), step):
            found += reader.feed(sealed[start : start + step])
    assert found == whole[: len(found)]
    for frame in found:
        with suppress(MalformedError):
            if message := m.decode(*frame):
                m.encode(message)


def hear_pool(data):
    talk = Talk(opens=data[0] & 1 or data[1] & 0x80)
    for _ in range(3):
        talk.submit()
    with suppress(PoolError):
        talk.say_frames(data)
    assert all(event.difficulty > 0 for event in talk.events if isinstance(event, Work))
    talk.client.abandon_submits()


def try_one(data):
    if len(data) >= 6:
        read_frames(data)
        hear_pool(data)


if __name__ == "__main__":
    seeds = [FUTURE, TIP, m.SubmitSuccess(7, 1, 2, 3), m.SubmitError(7, 1, "no"), m.SetTarget(7, 1)]
    seeds += [m.OpenExtendedChannelSuccess(3, 7, 1, 8, b"", 3), m.SetGroupChannel(1, (7,))]
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(seeds):
            Path(corpus, str(number)).write_bytes(b"".join(map(m.encode, [seed, FUTURE, TIP])))
        atheris.Setup([*sys.argv, corpus], try_one)
        atheris.Fuzz()
