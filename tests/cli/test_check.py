import io
import json
import subprocess

import pytest

from assay_cli.commands import check as check_command
from assay_kernels import opencl_devices
from tests.support import programs
from tests.support.programs import ASSAY, assay
from tests.support.vectors import MISMATCHES, SHARES

GOOD = json.dumps(SHARES[0])


def json_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def results_of(process):
    return [json.loads(line) for line in process.stdout.splitlines()]


@pytest.mark.parametrize("device", ["auto", "opencl"])
def test_good_shares(device):
    if device == "opencl" and not opencl_devices():
        programs.missing("there is no OpenCL device")
    vectors = [each for each in SHARES if device == "auto" or each["algorithm"] == "sha256d"]
    process = assay("check", "-", "--device", device, input=json_lines(vectors))
    assert process.returncode == 0
    assert results_of(process) == [
        {
            "accepted": True,
            "reason": None,
            "digest": vector["digest"],
            "share_difficulty": pytest.approx(vector["share_difficulty"]),
            "diagnosis": None,
        }
        for vector in vectors
    ]


def test_mismatches_are_named():
    vectors = [
        each | {"submit": [each["miner_algorithm"], *each["submit"][1:]]} for each in MISMATCHES
    ]
    process = assay("check", "-", input=json_lines(vectors))
    assert process.returncode == 1
    for vector, result in list(zip(vectors, results_of(process), strict=True))[7::8]:
        finding = result["diagnosis"]
        assert list(finding) == ["worker", "cause", "miner_algorithm", "shares", "message", "fix"]
        assert finding["miner_algorithm"] == vector["miner_algorithm"]


def test_a_file_as_windows_saves_it(tmp_path):
    shouting = SHARES[1] | {key: SHARES[1][key].upper() for key in ("algorithm", "extranonce1")}
    path = tmp_path / "shares.jsonl"
    path.write_text(f"{GOOD}\r\n\r\n  {json.dumps(shouting)}", "utf-8-sig")
    process = assay("check", path)
    assert (process.returncode, len(results_of(process))) == (0, 2)


def test_an_unreadable_line_is_named_and_the_rest_are_judged():
    process = assay("check", "-", input=f"\n{GOOD}\n\noops\n{GOOD}\n")
    assert [result["reason"] for result in results_of(process)] == [None, "malformed", "duplicate"]
    assert process.returncode == 2 and "line 4: JSON is malformed" in process.stderr


@pytest.mark.parametrize(
    ("arguments", "text", "words"),
    [
        (["no-such-file"], "", "No such file"),
        (["-", "--device", "abacus"], GOOD, "abacus"),
        (["-"], "x" * 1_000_000, "longer than"),
    ],
    ids=["file", "device", "long-line"],
)
def test_what_cannot_be_used(arguments, text, words):
    process = assay("check", *arguments, input=text)
    assert (process.returncode, process.stdout) == (2, "")
    assert words in process.stderr


def test_a_pipe_is_answered_line_by_line():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*ASSAY, "check", "-"], text=True, bufsize=1, **pipes) as process:
        for reason in (None, "duplicate"):
            print(GOOD, file=process.stdin)
            assert json.loads(process.stdout.readline())["reason"] == reason
    assert process.returncode == 1


def test_short_lines_are_taken_a_bounded_number_at_a_time():
    sizes = [len(lines) for lines in check_command._arrivals(io.BytesIO(b"x\n" * 200_000))]
    assert max(sizes) <= 2 * check_command.LINES_AT_ONCE
    assert sum(sizes) == 200_001
