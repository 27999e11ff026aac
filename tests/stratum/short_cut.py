"""Holds the C reader of submits to the general one. The tests and the fuzzer share this."""

from assay_kernels import ALGORITHMS
from assay_stratum import Job
from assay_stratum.server import read_submit
from assay_stratum.server_events import SubmitRequest
from assay_validator import Terms, Validator
from assay_validator.chain import Chain
from assay_validator.form import read_row

SHA256D = ALGORITHMS["sha256d"]
CHAIN = Chain.of(SHA256D)
JOB = Validator(SHA256D, "cpu").open(
    Job("4f", bytes(32), b"", b"", (), 0x20000004, 0x1D00FFFF, 0x65000000, clean=True), 6
)
JOB.rollable = 0x0FFFE000
TERMS = Terms(SHA256D, b"\xab\xcd", 1, 0x1FFFE000)
LONGEST_LINE = 300
PATTERN = CHAIN.submit_pattern("farm.rïg", JOB, TERMS, LONGEST_LINE)

_PARAMS = '"farm.rïg", "4f", "0000AbCd", "65000010", "deadBEEF"'
USUAL_LINES = [
    line.encode()
    for line in (
        f'{{"id":7,"method":"mining.submit","params":[{_PARAMS.replace(" ", "")}]}}\n',
        f'{{"params": [{_PARAMS}, "0a002000"], "id": 12345, "method": "mining.submit"}}\r\n',
        f'{{"jsonrpc":"2.0","method": "mining.submit", "params": [{_PARAMS}], "id":"4"}}\n',
    )
]


def check_short_cut(line):
    """Returns whether the line took the short cut."""
    share = read_submit(line, PATTERN)
    if share is None:
        return False
    assert len(line) <= LONGEST_LINE and line.index(b"\n") == len(line) - 1
    request = CHAIN.codec.read(line)
    assert isinstance(request, SubmitRequest)
    assert (request.submit.worker, request.submit.job_id) == ("farm.rïg", "4f")
    row, rejection = read_row(request.submit, JOB, TERMS)
    assert (share, rejection) == ((CHAIN.codec.encode_id(request.id), row), None)
    return True
