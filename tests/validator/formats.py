"""Prints one conversation as other programs print theirs. All the values are made up.

Each format takes (seconds, is from the miner, line) triples. The bug reports that they were seen in
are named beside them.
"""

import csv
import html
import io
import json
import struct
import textwrap

from tests.validator.rigs import NONCE, Conversation, Rig, rearranged

PASSWORD = "hunter2-secret"


def triples(conversation):
    records = map(json.loads, conversation.lines)
    return [
        (record.get("t", number), record["direction"] == "miner->pool", record["line"])
        for number, record in enumerate(records)
    ]


def reversed_nonces(worker="shed.rig", extranonce1="a1b2c3d4"):
    rig = Rig(difficulty=2**-20, worker=worker)
    rig.extranonce1 = extranonce1
    talk = Conversation(rig, password=PASSWORD)
    talk.agree_mask()
    for _ in range(4):
        talk.submit(rig.mine(tamper=rearranged(NONCE)))
    return triples(talk)


def clock(seconds):
    return f"10:{int(seconds) // 60:02}:{seconds % 60:06.3f}"


def each_line(spell):
    return lambda talk: "".join(spell(clock(t), sent, line) + "\n" for t, sent, line in talk)


def nerdqaxe(talk):
    """shufps/qaxe#33"""
    tags = {True: "stratum_api: tx", False: "stratum task (Pri): rx"}
    return "".join(f"\u20bf ({int(t * 1000)}) {tags[sent]}: {line}\n" for t, sent, line in talk)


@each_line
def sri_translator(time, sent, line):
    """stratum-mining/stratum#455"""
    start = f"2031-04-05T{time}Z DEBUG translator::downstream_sv1::downstream:"
    if sent:
        return f"{start} Receiving from Mining Device: {json.dumps(line)}"
    quoted = json.dumps(line + "\n")
    return (
        f'{start} To DOWN: OkResponse(Response {{ id: "4", error: None, result: Bool(true) }})\n'
        f"{start} Sending to Mining Device: {quoted}"
    )


@each_line
def ngrep(_, __, line):
    """Genoil/ZECMiner#31"""
    return f"  {line}.\n##"


@each_line
def indented(_, __, line):
    """decred/gominer#172"""
    return json.dumps(json.loads(line), indent=2)


@each_line
def wrapped_by_a_terminal(time, sent, line):
    """luke-jr/bfgminer#271"""
    whole = f" [2031-04-05 {time}] Pool 0: {'SEND' if sent else 'RECV'}: {line}"
    return "\n".join(whole[start : start + 79] for start in range(0, len(whole), 79))


@each_line
def nodevfee(_, __, line):
    """Demion/nodevfee#2"""
    dump = (line + "\n").encode().hex(" ").upper()
    return f"s = 0x0298 flags = 0x0000 len = {len(line) + 1:4} buf = {dump} \n{line}\n"


@each_line
def python_logging(time, _, line):
    """DurianStallSingapore/Zilliqa-Mining-Proxy#19"""
    return f"[2031-04-05 {time.replace('.', ',')} INFO   log.py:79] {line}"


def as_csv(talk):
    file = io.StringIO()
    csv.writer(file).writerows(talk)
    return file.getvalue()


def node_console(value):
    if isinstance(value, dict):
        keys = {key: key if key.isalpha() else f"'{key}'" for key in value}
        return "{ " + ", ".join(f"{keys[k]}: {node_console(v)}" for k, v in value.items()) + " }"
    if isinstance(value, list):
        return "[ " + ", ".join(map(node_console, value)) + " ]"
    return repr(value) if isinstance(value, str) else json.dumps(value)


def docker(line):
    return json.dumps({"log": line + "\n", "stream": "stdout"})


FORMATS = {
    "nerdqaxe": nerdqaxe,
    "sri": sri_translator,
    "ngrep": ngrep,
    "indented": indented,
    "wrapped": wrapped_by_a_terminal,
    "nodevfee": nodevfee,
    "python": python_logging,
    "csv": as_csv,
    "arrows-of-a-pool": each_line(lambda _, sent, line: f"{'<' if sent else '>'} {line}"),
    "python-dict": each_line(lambda t, _, line: f"{t} pool's log: {json.loads(line)}"),
    "python-bytes": each_line(lambda t, _, line: f"{t} got {(line + chr(10)).encode()!r}"),
    "node": each_line(lambda _, __, line: node_console(json.loads(line))),
    "html": each_line(lambda _, __, line: f"<li>{html.escape(line)}</li>"),
    "curly-quotes": each_line(lambda _, __, line: line.replace('"', "\u201d")),
    "json-log": each_line(lambda t, _, line: json.dumps({"time": t, "id": "r1", "msg": line})),
    "json-log-nested": each_line(lambda t, _, line: f'{{"time":"{t}","data":{line}}}'),
    "docker-json": each_line(lambda t, _, line: docker(json.dumps({"time": t, "msg": line}))),
    "logfmt": each_line(lambda t, _, line: f"time={t} level=debug msg={json.dumps(line)} n=1"),
    "colours": each_line(lambda _, __, line: line.replace('"id"', '\x1b[1;34m"id"\x1b[0m')),
    "one-line": lambda talk: " ".join(line for _, _, line in talk),
    "quoted-in-a-reply": lambda talk: textwrap.indent(python_logging(talk), "> "),
    "everything-twice": each_line(lambda t, _, line: f"{t} {line}\n{t} {line}"),
    "requests-twice": each_line(
        lambda t, sent, line: f"[NET] {line}\n[PIPE] {line}" if sent else f"Sending: {line}"
    ),
}


def segments(talk, port=40001, size=1460):
    """(seconds, source port, destination port, sequence number, data), with numbers that wrap."""
    sequences = {True: 2**32 - 100, False: 5000}
    for seconds, sent, line in talk:
        data = line.encode() + b"\n"
        for start in range(0, len(data), size):
            piece = data[start : start + size]
            yield seconds, *((port, 3333) if sent else (3333, port)), sequences[sent] % 2**32, piece
            sequences[sent] += len(piece)


def ip_packet(source, destination, sequence, data, version=4):
    tcp = struct.pack("!HHIIBBHI", source, destination, sequence, 0, 0x50, 0x18, 999, 0) + data
    hosts = [1 if port == 3333 else port % 200 + 2 for port in (source, destination)]
    if version == 6:
        addresses = b"".join(bytes(15) + bytes([host]) for host in hosts)
        return struct.pack("!IHBB", 6 << 28, len(tcp), 6, 64) + addresses + tcp
    addresses = b"".join(bytes([10, 0, 0, host]) for host in hosts)
    return struct.pack("!BBHIBBH", 0x45, 0, 20 + len(tcp), 0, 64, 6, 0) + addresses + tcp


LINK_HEADERS = {
    0: b"\2\0\0\0",
    1: bytes(12) + b"\x08\0",
    101: b"",
    113: bytes(14) + b"\x08\0",
    276: b"\x08\0" + bytes(18),
}


def pcap(pieces, link=1, version=4):
    records = [struct.pack("<IHHIIII", 0xA1B2C3D4, 2, 4, 0, 0, 262144, link)]
    for seconds, *segment in pieces:
        frame = LINK_HEADERS[link] + ip_packet(*segment, version)
        stamp = divmod(int(seconds * 1e6), 10**6)
        records.append(struct.pack("<IIII", *stamp, len(frame), len(frame)) + frame)
    return b"".join(records)
