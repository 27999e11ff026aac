"""Fuzzes the readers of logs and captures with atheris, as fuzz_wire.py does the wire parsers.

    python -m tests.fuzz.fuzz_recordings -max_total_time=600

A recording may be refused as unreadable. Any other exception is a finding, and so is a control
character in what would be printed.
"""

import io
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["assay_validator.reading", "assay_validator.replay"]):
    from assay_kernels import ALGORITHMS
    from assay_validator.replay import Given, UnreadableError, explain_file
    from assay_validator.replay.explanation import for_a_bug_report, in_full
    from tests.validator import formats

DUMPS = Path(formats.__file__).parent / "dumps"
# Finding the algorithm takes most of a run's time, so it is given to seven runs in eight.
GIVEN = (Given(), *[Given(ALGORITHMS["sha256d"])] * 6, Given(ALGORITHMS["sia"]))


def fuzz(data):
    try:
        given = GIVEN[len(data) % len(GIVEN)]
        explanation = explain_file(io.BufferedReader(io.BytesIO(data)), given)
        printed = [explanation.warning, *in_full(explanation), *for_a_bug_report(explanation)]
    except UnreadableError as error:
        printed = [str(error)]
    assert "".join(printed).replace("\n", "").isprintable()


def seeds():
    talk = formats.reversed_nonces()[:10]
    yield from (spell(talk).encode() for spell in formats.FORMATS.values())
    yield from (formats.pcap(formats.segments(talk), link) for link in formats.LINK_HEADERS)
    yield formats.pcap(formats.segments(talk, size=100), 101, version=6)
    yield from (path.read_bytes()[:6000] for path in DUMPS.iterdir())


if __name__ == "__main__":
    corpus = Path(tempfile.mkdtemp(prefix="assay-fuzz-"))
    for number, seed in enumerate(seeds()):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, str(corpus)], fuzz)
    atheris.Fuzz()
