import io
import json
import subprocess

import pytest
from typer.testing import CliRunner

from assay_cli import checking
from assay_cli.main import app
from assay_kernels import ShareHasher, opencl_devices
from assay_validator.recorded import Checker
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
            "is_block": False,
            "header": vector["header"],
            "credit": vector["difficulty"],
        }
        for vector in vectors
    ]


@pytest.mark.parametrize("start", ["", "\ufeff\r\n"])
def test_an_array_gives_the_same_as_lines(start):
    array = assay("check", "-", input=start + json.dumps(SHARES, indent=1))
    assert (array.returncode, array.stdout) == (
        0,
        assay("check", "-", input=json_lines(SHARES)).stdout,
    )


def test_a_broken_array_says_where():
    process = assay("check", "-", input=f"[{GOOD}, 7]")
    assert (process.returncode, "record 2" in process.stderr) == (2, True)
    process = assay("check", "-", input=f"[{GOOD}")
    assert (process.returncode, "truncated" in process.stderr) == (2, True)


def test_a_pools_own_multiplier_and_a_block():
    share = SHARES[0]
    harder = share | {"difficulty": share["difficulty"] * 256}
    easy_network = [*share["notify"][:6], "2100ffff", *share["notify"][7:]]
    records = [harder, harder | {"multiplier": 256}, harder | {"multiplier": 0}]
    records.append(share | {"notify": easy_network})
    results = results_of(assay("check", "-", input=json_lines(records)))
    assert [each["credit"] for each in results] == [0, harder["difficulty"], 0, 0]
    assert results[2]["detail"] == "multiplier must be a positive number"
    assert [each["is_block"] for each in results] == [False, False, False, True]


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


@pytest.mark.parametrize("device", ["cpu", "opencl"])
def test_a_pipe_is_answered_line_by_line(device):
    if device == "opencl" and not opencl_devices():
        programs.missing("there is no OpenCL device")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(
        [*ASSAY, "check", "-", "--device", device], text=True, bufsize=1, **pipes
    ) as process:
        for reason in (None, "duplicate"):
            print(GOOD, file=process.stdin)
            assert json.loads(process.stdout.readline())["reason"] == reason
    assert process.returncode == 1


def check(text, *flags):
    return CliRunner().invoke(app, ["check", "-", *flags], input=text)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "\ufeff\r\n \n",
        "[]",
        "[\n]\n",
        json.dumps(SHARES[0] | {"job": 1, "submit": None, "header": None}),
    ],
)
def test_input_with_no_share_is_not_all_well(text):
    result = check(text)
    assert (result.exit_code, "holds no share" in result.stderr) == (2, True)


@pytest.mark.parametrize(
    "spell",
    [
        lambda record: json.dumps(record, indent=2),
        lambda record: json.dumps(record, indent="\t").replace("\n", "\r\n"),
        lambda record: json.dumps(record, separators=(",\n ", ": ")),
    ],
)
@pytest.mark.parametrize("count", [1, 3])
def test_pretty_printed_records_give_the_same_as_lines(spell, count):
    result = check("\ufeff" + "\n".join(map(spell, SHARES[:count])))
    assert (result.exit_code, result.stdout) == (0, check(json_lines(SHARES[:count])).stdout)


def test_a_first_line_that_was_cut_short_spoils_no_other():
    result = check(f"{GOOD[: GOOD.index(',') + 1]}\n{GOOD}\n")
    assert [each["reason"] for each in results_of(result)] == ["malformed", None]


def test_an_id_is_echoed_and_does_not_excuse_a_duplicate():
    results = results_of(check(json_lines([SHARES[0] | {"id": 4}] * 2)))
    assert [(each["id"], each["reason"]) for each in results] == [(4, None), (4, "duplicate")]


def test_diagnosis_can_be_turned_off():
    on, off = (
        results_of(check(json_lines(MISMATCHES[:8]), *it)) for it in ([], ["--no-diagnosis"])
    )
    assert any(each["diagnosis"] for each in on)
    assert off == [each | {"diagnosis": None} for each in on]


@pytest.mark.parametrize("has_gpu", [False, True])
def test_batches_are_bounded_and_no_line_is_lost_between_them(monkeypatch, has_gpu):
    monkeypatch.setattr(ShareHasher, "wants_large_batches", has_gpu)
    for name, value in (("READ_SIZE", 1000), ("LINES_AT_ONCE", 50), ("GPU_BATCH", 100)):
        monkeypatch.setattr(checking, name, value)
    checker, output, sizes = Checker("cpu"), io.BytesIO(), []
    settle = checker.settle
    checker.settle = lambda batch: sizes.append(batch.columns.count) or settle(batch)
    text = json_lines(SHARES[:20]) + "\n" + "x\n" * 2000 + GOOD + "\n" + "y" * 300_000
    report = checking.check_file(checker, io.BytesIO(text.encode()), output)
    reasons = [json.loads(line)["reason"] for line in output.getvalue().splitlines()]
    assert reasons == [None] * 20 + ["malformed"] * 2000 + ["duplicate"]
    assert max(sizes) <= 150 and report.unreadable.startswith("line 2023: line is longer")
