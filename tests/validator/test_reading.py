"""One faulty conversation gets one diagnosis, whatever printed or captured it."""

import html
import io
import json
import random
import re
import subprocess
import textwrap
from pathlib import Path

import pytest

from assay_kernels import ALGORITHMS
from assay_stratum import messages
from assay_validator.reading import finder, read_file, scanning, streams
from assay_validator.reading.clock import LogClock
from assay_validator.reading.heard import Damage
from assay_validator.replay import Given, UnreadableError, explain_file
from assay_validator.replay.explanation import for_a_bug_report
from tests.support.programs import require
from tests.validator import formats
from tests.validator.formats import FORMATS, pcap, reversed_nonces, segments
from tests.validator.rigs import Conversation, Rig

DUMPS = Path(__file__).parent / "dumps"
TALK = reversed_nonces()


def opened(content):
    return io.BufferedReader(io.BytesIO(content.encode() if isinstance(content, str) else content))


def explained(content, **given):
    return explain_file(opened(content), Given(**given))


def assert_diagnosed(content):
    # Finding the algorithm of shares that are all bad takes seconds, and is tested elsewhere.
    explanation = explained(content, algorithm=ALGORITHMS["sha256d"])
    assert [(each.cause, each.shares) for each in explanation.findings] == [("byte-order", 4)]
    assert (explanation.algorithm, explanation.rejected_by_pool) == ("sha256d", 4)
    assert (explanation.bad, explanation.warning) == ({"low-difficulty": 4}, "")


def honest(worker, extranonce1, shares=4):
    rig = Rig(difficulty=2**-22, worker=worker)
    rig.extranonce1 = extranonce1
    talk = Conversation(rig)
    for _ in range(shares):
        talk.submit(rig.mine(), None)
    return formats.triples(talk)


@pytest.mark.parametrize("name", FORMATS)
def test_each_format(name):
    assert_diagnosed(FORMATS[name](TALK))


@pytest.mark.parametrize("name", ["nerdqaxe", "indented", "wrapped", "sri"])
def test_as_windows_saves_it_with_blank_lines(name):
    assert_diagnosed("\ufeff" + FORMATS[name](TALK).replace("\n", "\r\n\r\n"))


@pytest.mark.parametrize(
    "tag",
    ["[0HMADEUP0000{}]", "192.0.2.7:4000{}", "client {}", "conn_id={}", "[2001:db8::7]:400{}"],
)
def test_a_pools_log_keeps_its_connections_apart(tag):
    talks = zip(TALK, honest("other", "0f0f0f0f", shares=6), strict=False)
    lines = [f"{tag.format(n)} {each[2]}" for pair in talks for n, each in enumerate(pair)]
    explanation = explained("\n".join(lines))
    assert [(each.worker, each.cause) for each in explanation.findings] == [
        ("shed.rig", "byte-order")
    ]
    assert explanation.good == 5


def test_a_log_that_mixes_connections_without_naming_them_blames_no_miner():
    first, second = honest("first", "01010101"), honest("second", "02020202")
    mixed = [*first[:6], *second, *first[6:]]
    explanation = explained("\n".join(line for _, _, line in mixed))
    assert (explanation.findings, explanation.good, explanation.unjudged) == ([], 4, 4)


def test_a_bitaxes_probe_of_its_main_pool_does_not_end_the_connection():
    """stratum-mining/sv2-apps#382"""
    probe = [(0, True, line) for _, sent, line in TALK[:4] if sent]
    assert_diagnosed(formats.nerdqaxe([*TALK[:-4], *probe, *TALK[-4:]]))


@pytest.mark.parametrize(("link", "version"), [*((n, 4) for n in formats.LINK_HEADERS), (101, 6)])
def test_each_link_type(link, version):
    assert_diagnosed(pcap(segments(TALK), link, version))


@pytest.mark.parametrize("seed", range(20))
def test_segments_that_are_split_repeated_and_out_of_order(seed):
    chance = random.Random(seed)
    pieces = list(segments(TALK, size=chance.choice([1, 7, 64])))
    for place in sorted(chance.sample(range(8, len(pieces) - 1), 5), reverse=True):
        if pieces[place][1] == pieces[place + 1][1]:
            pieces[place : place + 2] = pieces[place + 1], pieces[place]
        pieces.insert(chance.randrange(place + 2, len(pieces) + 1), pieces[place])
    assert_diagnosed(pcap(pieces))


def test_many_connections_under_one_name_are_kept_apart():
    talks = [TALK, *(honest("shed.rig", f"{number:08x}") for number in range(1, 40))]
    pieces = [each for n, talk in enumerate(talks) for each in segments(talk, 40000 + n, 50)]
    explanation = explained(pcap(sorted(pieces, key=lambda piece: piece[0])))
    assert [(each.cause, each.shares) for each in explanation.findings] == [("byte-order", 4)]
    assert explanation.good == 39 * 4


def test_a_lost_segment_costs_one_message_and_is_pointed_out(monkeypatch):
    monkeypatch.setattr(streams, "MOST_EARLY", 0)
    pieces = list(segments(honest("rig", "01010101")))
    del pieces[-4]
    explanation = explained(pcap(pieces))
    assert (explanation.good, explanation.findings) == (3, [])
    assert "were not captured" in explanation.warning


@pytest.mark.parametrize("damage", [b"", b"\xff" * 16])
def test_a_capture_that_ends_badly_is_read_up_to_there(damage):
    explanation = explained(pcap(segments(TALK)) + bytes(8) + damage)
    assert explanation.findings[0].shares == 4
    assert "cut short or damaged" in explanation.warning


@pytest.mark.parametrize(
    "flags", ["-A", "-nX", "-nXX", "-nx", "-nvA", "-nvX", "-nqA", "-nSA", "-ttttneA"]
)
@pytest.mark.parametrize("size", [1460, 90])
def test_what_tcpdump_prints(flags, size):
    command = [require("tcpdump"), "-n", flags, "-r", "-"]
    capture = pcap(segments(TALK, size=size))
    printed = subprocess.run(command, input=capture, capture_output=True, check=True).stdout
    assert_diagnosed(printed)
    assert_diagnosed(printed.replace(b"\n", b" \n"))
    assert_diagnosed(printed.replace(b"\n\n", b"\n") + b"\n14 packets captured\n")


@pytest.mark.parametrize("flags", ["-X", "-XX", "-x"])
@pytest.mark.parametrize("kept", [0, 0.5])
def test_the_rows_of_tcpdump_need_no_headings(flags, kept):
    command = [require("tcpdump"), "-n", flags, "-r", "-"]
    capture, chance = pcap(segments(TALK, size=90)), random.Random(1)
    printed = subprocess.run(command, input=capture, capture_output=True, check=True).stdout
    lines = printed.decode().splitlines(keepends=True)
    assert_diagnosed("".join(it for it in lines if "0x0" in it or chance.random() < kept))


PASTES = {
    "as-printed": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
    "trimmed": lambda text: re.sub(r"(?m)  +$", "", text),
    "padded": lambda text: text.replace("\n", " \n"),
    "indented": lambda text: textwrap.indent(text, "    "),
    "fenced": lambda text: f"Why is this rejected?\n```\n{text}```\nThanks\n",
}


@pytest.mark.parametrize("paste", PASTES)
@pytest.mark.parametrize("path", sorted(DUMPS.glob("reversed-nonces.*")), ids=lambda it: it.stem)
def test_what_other_programs_printed_of_segments_that_split_a_job(path, paste):
    assert_diagnosed(PASTES[paste](path.read_text()))


def test_ngrep_with_shares_that_span_segments():
    explanation = explained((DUMPS / "ngrep-zcash.txt").read_text())
    assert (explanation.algorithm, explanation.good, explanation.warning) == ("equihash", 2, "")


def ngrep(talk):
    ends = {True: "10.0.0.2:40001 -> 10.0.0.1:3333", False: "10.0.0.1:3333 -> 10.0.0.2:40001"}
    return "".join(f"#\nT {ends[sent]} [AP]\n  {line}.\n" for _, sent, line in talk)


def test_a_retransmission_that_ngrep_shows_is_no_duplicate():
    assert_diagnosed(ngrep([*TALK[:-1], *TALK[-2:]]))


def test_a_row_may_have_its_text_escaped_but_a_logs_numbers_are_no_row():
    assert_diagnosed(html.escape((DUMPS / "reversed-nonces.hexdump.txt").read_text()))
    assert_diagnosed("".join(f"2031 04 05 10 00 00  {line}\n" for _, _, line in TALK))


def test_rows_that_hexdump_leaves_out_since_they_repeat():
    data = b'{"id":1,"result":"' + b"0" * 100 + b'"}'
    rows = [f"{at:08x}  {data[at : at + 16].hex(' ')}" for at in (0, 16, 32, 112)]
    (heard,) = read_file(opened("\n".join([*rows[:3], "*", rows[3]])), Damage())
    assert heard.message.result == "0" * 100


@pytest.mark.parametrize("length", [0, 20])
def test_a_log_that_follows_the_headings_of_tcpdump_is_read(length):
    heading = f"10:00:00.0 IP 10.0.0.2.40001 > 10.0.0.1.3333: Flags [P.], length {length}\n"
    assert_diagnosed(heading + formats.nerdqaxe(TALK))


@pytest.mark.parametrize("name", ["python", "wrapped", "indented", "json-log", "python-dict"])
@pytest.mark.parametrize("more", [{"height": 7}, {"worker": "rig"}, {"meta": {"node": [1]}}])
def test_members_that_stratum_does_not_have(name, more):
    def with_more(line):
        return json.dumps(more | {k: v for k, v in json.loads(line).items() if v is not None})

    assert_diagnosed(FORMATS[name]([(t, sent, with_more(line)) for t, sent, line in TALK]))


@pytest.mark.parametrize(
    "record",
    [
        lambda line: {"id": 4, "result": True, "error": None, "raw": line},
        lambda line: {"id": 4, "error": {"code": 1}, "data": json.loads(line)},
        lambda line: {"level": "debug", "method": "mining.submit", "data": json.loads(line)},
    ],
)
def test_a_logs_own_record_is_not_taken_for_the_message_in_it(record):
    heard = read_file(opened("".join(json.dumps(record(it[2])) + "\n" for it in TALK)), Damage())
    assert [it.message for it in heard] == [messages.decode(it[2].encode()) for it in TALK]


def test_any_number_of_records_on_one_line():
    records = [{"time": n, "data": {"id": n, "result": True}} for n in range(100)]
    heard = read_file(opened(json.dumps(records)), Damage())
    assert [it.message.id for it in heard] == list(range(100))


def test_messages_that_were_joined_and_then_wrapped():
    text = " ".join(line for _, _, line in TALK)
    assert_diagnosed("\n".join(text[start : start + 200] for start in range(0, len(text), 200)))


@pytest.mark.parametrize("words", ["a {{ b", "a }} b"])
def test_a_wrapped_message_with_braces_in_a_string(words):
    text = f'{{"id":1,"result":null,\n"error":[20,"{words}",\nnull]}}\n'
    heard = read_file(opened(text * 2), damage := Damage())
    assert ([it.message.error[1] for it in heard], damage.lines) == ([words] * 2, 0)


@pytest.mark.parametrize(
    "line",
    [
        '{"id":4,"result":tru}',
        '{"id":4,"err',
        '{"id":4,"error":"low","level":"info"}',
        '{"level":"error","id":"a1","error":{"message":"no such user"}}',
        '{"level":"error","id":"a1","result":null,"error":"no such user"}',
        'hod":"mining.submit","params":["rig","1","00","00","00"]}',
        '{"id":9,"result":true} {"id":4,"method":"mining.submit","par',
        '{"id":4,"method":"mining.submit","par {"id":9,"result":true}',
        '{"id":4,"result":' + "[" * 20 + "]" * 20 + "}",
    ],
)
def test_what_cannot_be_read_is_pointed_out(line):
    explanation = explained(formats.nerdqaxe(honest("rig", "01010101")) + line)
    assert (explanation.good, explanation.findings) == (4, [])
    assert "1 damaged line(s), the first being line 15" in explanation.warning
    assert explanation.warning in "".join(for_a_bug_report(explanation))


def test_a_capture_that_ends_within_a_message_says_so():
    pieces = list(segments(honest("rig", "01010101"), size=60))
    explanation = explained(pcap(pieces[:-2]))
    assert explanation.good == 3
    assert "cut short" in explanation.warning


@pytest.mark.parametrize("name", ["scrypt-on-sha256d.pcapng", "scrypt-on-sha256d.socat.txt"])
def test_recordings_of_the_real_cpuminer(name):
    (finding,) = explained((DUMPS / name).read_bytes()).findings
    assert (finding.cause, finding.miner_algorithm) == ("algorithm", "scrypt")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (pcap([(0, 40001, 3333, 1, b"\x16\x03\x01\x02\x00" + bytes(512))]), "TLS.*--record"),
        ("Rejected client 40 high diff 0.0000000009/0.002", "--record.*tcpdump"),
        (pcap([])[:10], "header is damaged"),
        (pcap([]).replace(b"\1\0\0\0", b"\x7f\0\0\0"), "link type 127"),
        ('{"level":"info","id":7,"result":"ok"}', "no stratum"),
    ],
    ids=["tls", "summary", "short", "radio", "other-json"],
)
def test_what_holds_no_stratum_says_what_to_do(content, words):
    with pytest.raises(UnreadableError, match=words):
        explained(content)


@pytest.mark.parametrize("junk", ['{"id":', "{'id':'", '{\\"id\\":[', "{\n", '{"id":1,"result":['])
def test_text_that_only_begins_messages_holds_none(junk):
    assert not list(read_file(opened((junk * 10_000 + "\n") * 5), Damage()))


@pytest.mark.parametrize(
    "text",
    [
        '{"id":1,"result":[' + '{"a":[1,' * 20 + "1," * 500 + "\n" + "1}\n" * 399,
        '{"id":1,"result":"' + "a" * 2000 + "\n" + "}\n{ }\n" * 199,
        '{"error":' * 500 + "1" + "}" * 500,
        '{"result":' * 5000 + "}",
    ],
    ids=["closing", "in-a-string", "nested", "never-closed"],
)
def test_no_text_is_parsed_more_than_a_few_dozen_times(text, monkeypatch):
    parsed, find_end = [], scanning._find_end

    def counting(text, start):
        parsed.append(len(text) - start)
        return find_end(text, start)

    monkeypatch.setattr(scanning, "_find_end", counting)
    assert not list(read_file(opened(text), Damage()))
    assert 0 < sum(parsed) <= 2 * scanning.MOST_FALSE_STARTS * len(text)


@pytest.mark.parametrize("quote", "\"'")
def test_a_string_that_never_ends_is_passed_over_once(quote):
    """A pass from each of its quotes would take minutes."""
    line = "{'result':" + quote + ("\\" + quote) * (finder.LONGEST_LINE // 2 - 10) + "}"
    assert not list(read_file(opened(line), Damage()))


@pytest.mark.parametrize(
    ("first", "second", "seconds"),
    [
        ("[2031-04-05 23:59:58]", "[2031-04-06 00:00:03]", 5),
        ("2031-04-05T10:00:00.250+02:00", "2031-04-05T10:00:01.000+02:00", 0.75),
        ("2031-04-05 10:00:00,100 INFO", "2031-04-05 10:01:00,200 INFO", 60.1),
        ("I (7000) stratum_api:", "\u20bf (9500) stratum_api:", 2.5),
        ("[   12.000000] cgminer", "[   19.500000] cgminer", 7.5),
        (json.dumps({"ts": 1933149600.5}), json.dumps({"ts": 1933149603}), 2.5),
    ],
)
def test_time_stamps(first, second, seconds):
    clock = LogClock()
    start = clock.read(first)
    assert clock.read(second) - start == pytest.approx(seconds)
