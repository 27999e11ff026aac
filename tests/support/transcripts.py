"""Records a peer's connections line by line, and plays its part again in its absence."""

import contextlib
import json
import math
import socket
import threading
from collections import defaultdict
from typing import NamedTuple

from tests.support.vectors import VECTORS

TO_POOL, TO_MINER = "miner->pool", "pool->miner"
SUBMIT_METHODS = ("mining.submit", "eth_submitWork")


class Line(NamedTuple):
    direction: str
    line: str

    @property
    def message(self):
        return json.loads(self.line)

    @property
    def is_reply(self):
        """ScPrime's pool names the method in its replies too."""
        message = self.message
        return "method" not in message or ("result" in message and message.get("params") is None)


class Transcript(list[Line]):
    """The lines of one connection."""

    first_to_end = None
    """The direction whose sender hung up, if one has."""

    def params(self, method):
        """Those of each request or notification with this method."""
        messages = [it.message for it in self if not it.is_reply]
        return [it["params"] for it in messages if it["method"] == method]

    @property
    def answers(self):
        """The replies to submits."""
        submits = {it.message["id"] for it in self if it.message.get("method") in SUBMIT_METHODS}
        return [it.message for it in self if it.is_reply and it.message["id"] in submits]

    def up_to(self, answers):
        """Its beginning, which ends once so many submits have been answered."""
        beginning = Transcript()
        for line in self:
            if len(beginning.answers) < answers:
                beginning.append(line)
        return beginning


def _path_of(name):
    return VECTORS / "peers" / f"{name}.jsonl"


def save(name, transcripts, answers=math.inf):
    with _path_of(name).open("w") as file:
        for number, transcript in enumerate(transcripts):
            for line in transcript.up_to(answers):
                print(json.dumps({"connection": number, **line._asdict()}), file=file)
            if transcript.first_to_end == TO_MINER:
                print(json.dumps({"connection": number, "first_to_end": TO_MINER}), file=file)


def load(name):
    transcripts = defaultdict(Transcript)
    for record in map(json.loads, _path_of(name).read_text().splitlines()):
        transcript = transcripts[record["connection"]]
        if "line" in record:
            transcript.append(Line(record["direction"], record["line"]))
        else:
            transcript.first_to_end = record["first_to_end"]
    return list(transcripts.values())


class Relay(contextlib.AbstractContextManager):
    """Stands before a pool's port on loopback. Each connection adds one to `transcripts`."""

    def __init__(self, pool_port):
        self.transcripts = []
        self._pool_port = pool_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self.url = f"stratum+tcp://127.0.0.1:{self.port}"
        threading.Thread(target=self._accept, daemon=True).start()

    @property
    def answers(self):
        return [answer for transcript in self.transcripts for answer in transcript.answers]

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                miner, _ = self._listener.accept()
                self.transcripts.append(transcript := Transcript())
                threading.Thread(target=self._serve, args=(miner, transcript), daemon=True).start()

    def _serve(self, miner, transcript):
        with (
            contextlib.suppress(OSError),
            miner,
            socket.create_connection(("127.0.0.1", self._pool_port)) as pool,
        ):
            back = threading.Thread(
                target=_pass_on, args=(pool, miner, TO_MINER, transcript), daemon=True
            )
            back.start()
            _pass_on(miner, pool, TO_POOL, transcript)
            back.join()


def _pass_on(source, destination, direction, transcript):
    with contextlib.suppress(OSError), source.makefile("rb") as lines:
        for line in lines:
            if line.endswith(b"\n"):
                transcript.append(Line(direction, line[:-1].decode()))
            destination.sendall(line)
    transcript.first_to_end = transcript.first_to_end or direction
    with contextlib.suppress(OSError):
        destination.shutdown(socket.SHUT_RDWR)


def play(transcript, sock, direction):
    """Send the peer's lines, which go in `direction`, each after what the peer had heard by then.

    Returns what Assay was to say and what it said, to be compared. It stops at the first line that
    Assay leaves out. Assay's job ids come from the clock, so they alone are translated.
    """
    expected = []
    heard = []
    job_ids = {}
    sock.settimeout(20)
    with contextlib.suppress(TimeoutError, EOFError), sock.makefile("rb") as lines:
        for line in transcript:
            if line.direction == direction:
                text = line.line
                for recorded, present in job_ids.items():
                    text = text.replace(f'"{recorded}"', f'"{present}"')
                sock.sendall(text.encode() + b"\n")
                continue
            expected.append(line.message)
            while _without_job_id(line.message) not in map(_without_job_id, heard):
                if not (raw := lines.readline()):
                    raise EOFError
                heard.append(json.loads(raw))
            job_ids = dict(zip(_job_ids(expected), _job_ids(heard), strict=False))
    return _comparable(expected), _comparable(heard)


def _job_ids(messages):
    return [it["params"][0] for it in messages if it.get("method") == "mining.notify"]


def _without_job_id(message):
    is_job = message.get("method") == "mining.notify"
    return json.dumps(message | {"params": message["params"][1:]} if is_job else message)


def _comparable(messages):
    """A reply may come before a notification or after it, but each kind keeps its order."""
    return [_without_job_id(it) for it in sorted(messages, key=lambda it: "method" in it)]
