"""Each of the codec's roles with fixed keys, so that the same bytes in give the same bytes out."""

from dataclasses import replace

from assay_kernels import ALGORITHMS
from assay_stratum import Job, Submit
from assay_stratum import server_events as events
from assay_stratum.address import PoolAddress
from assay_stratum.client import Login
from assay_stratum.events import Answer
from assay_stratum.job import WIDEST_VERSION_MASK, Work
from assay_stratum.v2 import messages as m
from assay_stratum.v2 import noise
from assay_stratum.v2.certificates import Identity, KeyPair
from assay_stratum.v2.client import Client
from assay_stratum.v2.frames import FrameReader, FrameWriter
from assay_stratum.v2.server import ChannelWriter, ShareCodec, acceptance_parts, check_setup
from tests.support import wire
from tests.support.v2 import SECRET, v2_url

SHA256D = ALGORITHMS["sha256d"]
DIFFICULTY = 2**-10


def fixed_key(number):
    return KeyPair(bytes([number]) * 32, bytes(32))


def is_good(job, extranonce, ntime, nonce, version, difficulty):
    as_v1 = wire.Job(*job.params(SHA256D))
    header = wire.header(as_v1, extranonce.hex(), f"{ntime:08x}", f"{nonce:08x}", version)
    return wire.value(header) <= wire.target(difficulty)


class Mining:
    """Sends ten good shares for the pool's first job, with a bad one among them."""

    def __init__(self, now):
        self.answers, self._sent, self._work = {}, [], None
        options = {"version_mask": WIDEST_VERSION_MASK, "hashrate": 1e4, "clock": lambda: now}
        address = PoolAddress.parse(v2_url(3336))
        self._client = Client(
            SHA256D,
            self._sent.append,
            self._hear,
            address=address,
            ephemeral=fixed_key(1),
            **options,
        )
        self._client.log_in(Login("account"))

    @property
    def is_done(self):
        return len(self.answers) == 11

    def reply(self, data):
        if data:
            self._client.receive(data)
        sent, self._sent[:] = b"".join(self._sent), []
        return sent

    def _hear(self, event):
        if isinstance(event, Answer):
            self.answers[event.tag] = event.accepted, event.text
        elif isinstance(event, Work) and self._work is None:
            self._work = event
            for number in range(11):
                self._client.submit(self._find(number, good=number != 4), number)

    def _find(self, number, good):
        work, job, bits = self._work, self._work.job, number << 13
        extranonce2 = number.to_bytes(work.extranonce2_size)
        terms = (job, work.extranonce1 + extranonce2, job.ntime)
        version, nonces = job.version | bits, range(2**32)
        nonce = next(it for it in nonces if is_good(*terms, it, version, work.difficulty) == good)
        return Submit(
            "", job.id, extranonce2.hex(), f"{job.ntime:08x}", f"{nonce:08x}", f"{bits:08x}"
        )


class Serving:
    """Gives one channel a new block, and then a job on it, each after three shares."""

    EXTRANONCE1 = b"\xab\xcd"

    def __init__(self, now):
        self.heard, self.shares = [], []
        self._now, self._reader, self._writer = now, None, None
        coinbase = map(bytes.fromhex, wire.real_coinbase(2 + 6))
        branches = tuple(bytes([number]) * 32 for number in range(5))
        first = Job("a1", bytes(range(32)), *coinbase, branches, 0x20000000, 0x17034219, now, True)
        second = replace(first, id="a2", prevhash=bytes(range(1, 33)))
        self._jobs = [first, second, replace(second, id="a3", branches=branches[1:], clean=False)]

    @property
    def is_done(self):
        return [job_id for job_id, _ in self.shares].count("a3") >= 3

    def reply(self, data):
        if not data:
            return b""
        if self._reader is None:
            identity = Identity(SECRET, fixed_key(2))
            answer, keys = noise.respond(data, identity, self._now, fixed_key(3))
            self._reader, self._writer = (
                FrameReader(keys.receiving, 9999),
                FrameWriter(keys.sending),
            )
            return answer
        frames = b"".join(self._answer(*frame) for frame in self._reader.feed(data))
        return frames and self._writer.seal(frames)

    def _answer(self, header, payload):
        self.heard.append((header + payload, message := m.decode(header, payload)))
        match message:
            case m.SetupConnection():
                return m.encode(check_setup(message, can_roll=True))
            case m.OpenStandardChannel() | m.OpenExtendedChannel():
                self._channel = ChannelWriter(SHA256D, 1, message)
                responses = [
                    events.Joined(1, self.EXTRANONCE1, 6, 0x1FFFE000),
                    events.SetDifficulty(DIFFICULTY),
                    events.NewJob(self._jobs[0]),
                ]
                return b"".join(map(self._channel.write, responses))
            case m.SubmitStandard():
                return self._judge(payload + b"\6" + bytes(6), message.version)
            case m.SubmitExtended():
                return self._judge(payload, message.version)
        return b""

    def _judge(self, payload, version):
        submit = ShareCodec().read(payload).submit
        job = next(it for it in self._jobs if it.id == submit.job_id)
        extranonce = self.EXTRANONCE1 + bytes.fromhex(submit.extranonce2)
        numbers = (int(submit.ntime, 16), int(submit.nonce, 16), version)
        self.shares.append((job.id, is_good(job, extranonce, *numbers, DIFFICULTY)))
        frames = payload[:8].join(acceptance_parts(DIFFICULTY))
        if len(self.shares) in (3, 6):
            frames += self._channel.write(events.NewJob(self._jobs[len(self.shares) // 3]))
        return frames
