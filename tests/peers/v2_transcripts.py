"""Records a V2 miner's frames in the clear, and plays its part again in its absence."""

import contextlib
import json
import socket
import threading
import time

from msgspec.structs import replace

from assay_stratum.v2 import messages as m
from assay_stratum.v2 import noise
from assay_stratum.v2.certificates import Identity, KeyPair
from assay_stratum.v2.frames import HEADER_SIZE
from tests.support.transcripts import TO_MINER, TO_POOL, Line, Relay
from tests.support.v2 import SECRET, Peer, V2Miner, read_exactly


class V2Relay(Relay):
    """It makes a handshake with each side. A line has a frame, and the name of its message."""

    def _serve(self, sock, transcript):
        with contextlib.suppress(OSError), sock, V2Miner(self._pool_port, flags=None) as pool:
            greeting = read_exactly(sock, 64)
            answer, keys = noise.respond(greeting, Identity(SECRET), time.time(), KeyPair())
            sock.sendall(answer)
            miner = Peer(sock, keys)
            back = (pool, miner, TO_MINER, transcript)
            threading.Thread(target=_pass_on, args=back, daemon=True).start()
            _pass_on(miner, pool, TO_POOL, transcript)


def _pass_on(source, destination, direction, transcript):
    with contextlib.suppress(OSError):
        while True:
            header, payload = source.read_frame()
            name, frame = type(m.decode(header, payload)).__name__, header + payload
            transcript.append(Line(direction, json.dumps({"method": name, "frame": frame.hex()})))
            destination.sock.sendall(destination.writer.seal(frame))
    with contextlib.suppress(OSError):
        destination.sock.shutdown(socket.SHUT_RDWR)


def play_v2(transcript, port, connections):
    """Returns what Assay was to say and what it said, with job ids translated, as `play` does.

    Acceptances come in batches that depend on timing, so each share waits for one of its own.
    """
    expected, heard, job_ids = [], [], {}
    miner = connections.enter_context(V2Miner(port, flags=None))
    for line in transcript:
        frame = bytes.fromhex(line.message["frame"])
        match message := m.decode(frame[:HEADER_SIZE], frame[HEADER_SIZE:]):
            case m.SubmitStandard() | m.SubmitExtended():
                expected.append(None)
                heard.append(miner.submit(replace(message, job_id=job_ids[message.job_id])))
            case m.SubmitSuccess():
                pass
            case _ if line.direction == TO_POOL:
                miner.sock.sendall(miner.writer.seal(frame))
            case _:
                heard.append(present := miner.read())
                if hasattr(message, "job_id") and hasattr(present, "job_id"):
                    job_id = job_ids.setdefault(message.job_id, present.job_id)
                    message = replace(message, job_id=job_id)
                expected.append(message)
    return expected, heard
