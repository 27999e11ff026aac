"""Fuzzes the wire parsers with atheris, which is installed apart from the test extra.

    pip install atheris
    python -m tests.fuzz.fuzz_wire -max_total_time=600

tests/fuzz/sanitized.sh runs the same with the C that reads the wire built under sanitizers.

The recorded conversations are the seeds. A parser may refuse its input with its documented
error; any other exception, or a broken promise below, is a finding.
"""

import json
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["assay_stratum", "assay_validator"]):
    from assay_kernels import ALGORITHMS
    from assay_stratum import Job, Submit, target_of
    from assay_stratum.address import PoolAddress
    from assay_stratum.client import Client, Login
    from assay_stratum.errors import Code, LineTooLongError, PoolError
    from assay_stratum.events import Answer, Notice
    from assay_stratum.framing import LineBuffer
    from assay_stratum.job import WIDEST_VERSION_MASK, Work
    from assay_stratum.server import ServerCodec
    from assay_stratum.server_events import BadRequest, Refusal, SubmitRequest
    from assay_validator.duplicates import SeenShares
    from assay_validator.form import read_row
    from assay_validator.shares import OpenJob, Terms
    from tests.stratum.short_cut import USUAL_LINES, check_short_cut

TRANSCRIPTS = Path(__file__).parent.parent / "vectors" / "transcripts"
DIALECTS = ALGORITHMS["sha256d"], ALGORITHMS["sia"]
CODEC = ServerCodec(DIALECTS[0])
JOB = Job("1", bytes(32), b"", b"", (), 0, 0x1D00FFFF, 0, clean=True)
OPEN_JOBS = [OpenJob(algorithm, JOB, 8, SeenShares()) for algorithm in DIALECTS]
RARE_LINES = (
    b'{"id":1,"result":[[],"01",4]}\n{"id":3,"result":true}\n'
    b'{"id":2,"result":{"version-rolling":true,"version-rolling.mask":"1fffe000"}}\n'
    b'{"method":"mining.set_version_mask","params":["00ffe000"]}\n'
    b'{"method":"mining.set_extranonce","params":["abcd",2]}\n'
    b'{"method":"client.reconnect","params":["pool","3333",5]}\n'
    b'{"id":"a","method":"client.show_message","params":["\\u001b"]}\n'
    b'{"id":5,"error":{"code":23,"message":"low"}}\n{"id":6,"reject-reason":"Stale"}\n'
)


def framing(data, cut):
    def frame(*pieces):
        buffer, lines = LineBuffer(200), []
        try:
            for piece in pieces:
                lines += buffer.feed(piece)
        except LineTooLongError as error:
            return lines + error.lines, "too long"
        return lines

    assert frame(data) == frame(data[:cut], data[cut:])


def from_a_miner(line):
    request = CODEC.read(line)
    if isinstance(request, BadRequest):
        assert json.loads(CODEC.write(Refusal(request.id, Code.OTHER, request.text), "bitcoin"))
    if isinstance(request, SubmitRequest):
        for job in OPEN_JOBS:
            terms = Terms(job.algorithm, bytes(4), 1, WIDEST_VERSION_MASK)
            assert len(read_row(request.submit, job, terms)[0]) in (0, job.row_size)
    check_short_cut(line + b"\n")


def from_a_pool(data, algorithm, version_mask):
    def hear(event):
        if isinstance(event, Work):
            assert Job.from_params(event.job.params(algorithm), algorithm) == event.job
            assert 0 <= target_of(event.difficulty) < 2**256
            template = event.job.template(algorithm, event.extranonce2_size)
            assert len(template.header_of(bytes(template.row_size))) == 80
            client.submit(Submit("worker", event.job.id, "", "", ""))
        elif isinstance(event, Answer | Notice):
            assert event.text.isprintable()

    client = Client(algorithm, json.loads, hear, version_mask=version_mask)
    client.log_in(Login("worker", "password"))
    try:
        client.receive(data)
    except PoolError as error:
        assert str(error).isprintable()


def fuzz(data):
    if len(data) < 2:
        return
    choice, cut, data = data[0], data[1], data[2:]
    framing(data, cut * len(data) // 255)
    for line in data.split(b"\n"):
        from_a_miner(line)
    from_a_pool(data, DIALECTS[choice & 1], WIDEST_VERSION_MASK if choice & 2 else 0)
    with suppress(ValueError):
        PoolAddress.parse(data[:100].decode())


def seeds():
    yield b"\2\0" + RARE_LINES
    yield from (b"\0\0" + line for line in USUAL_LINES)
    yield b"\0\0stratum+ssl://[::1]:3333"
    for path in TRANSCRIPTS.glob("*.jsonl"):
        records = [json.loads(line) for line in path.read_text().splitlines()]
        for direction in ("miner->pool", "pool->miner"):
            lines = [
                record["line"] + "\n" for record in records if record["direction"] == direction
            ]
            yield bytes([path.name.startswith("sia"), 99]) + "".join(lines[:6]).encode()


if __name__ == "__main__":
    corpus = Path(tempfile.mkdtemp(prefix="assay-fuzz-"))
    for number, seed in enumerate(seeds()):
        (corpus / str(number)).write_bytes(seed)
    atheris.Setup([*sys.argv, str(corpus)], fuzz)
    atheris.Fuzz()
