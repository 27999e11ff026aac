"""Scripted V2 peers. They use Assay's framing, but judge and find shares with hashlib."""

import contextlib
import itertools
import random
import socket
import struct
import threading
import time
from collections import Counter, defaultdict, deque

from assay_stratum import key_text
from assay_stratum.v2 import messages as m
from assay_stratum.v2 import noise
from assay_stratum.v2.certificates import Identity, KeyPair, public_key
from assay_stratum.v2.frames import FrameReader, FrameWriter
from tests.support import wire

# This is the pair in SRI's example settings.
SECRET_TEXT = "mkDLTBBRxdBv998612qipDYoTK3YUrqLe8uWw7gu3iXbSrn2n"
PUBLIC_TEXT = "9auqWEzQDVyd2oe1JVGFLMLHZtCo2FFqZwtKA5gd9xbuEu7PH72"
SECRET = key_text.read_secret(SECRET_TEXT)
ANY_TARGET = 2**256 - 1


def v2_url(port, key=PUBLIC_TEXT):
    return f"stratum2+tcp://127.0.0.1:{port}/{key}"


def v2_flags(folder):
    """Those that make a daemon's port speak V2."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "authority.key").write_text(f"\ufeff{SECRET_TEXT}\r\n")
    return "--protocol", "stratum2", "--authority-key-file", folder / "authority.key"


def merkle_root(job, extranonce):
    if isinstance(job, m.NewJob):
        return job.merkle_root
    root = wire.sha256d(job.coinbase_prefix + extranonce + job.coinbase_suffix)
    for branch in job.merkle_path:
        root = wire.sha256d(root + branch)
    return root


def header(root, tip, version, ntime, nonce):
    return struct.pack("<I32s32sIII", version, tip.prev_hash, root, ntime, tip.nbits, nonce)


def read_exactly(sock, size):
    data = b""
    while len(data) < size:
        if not (more := sock.recv(size - len(data))):
            raise ConnectionError("closed by the peer")
        data += more
    return data


class Peer:
    def __init__(self, sock, keys):
        self.sock, self.writer = sock, FrameWriter(keys.sending)
        self._reader, self._frames = FrameReader(keys.receiving, 2**24), deque()

    def send(self, *messages):
        self.sock.sendall(self.writer.seal(b"".join(map(m.encode, messages))))

    def read_frame(self):
        while not self._frames:
            if not (data := self.sock.recv(65536)):
                raise ConnectionError("closed by the peer")
            self._frames.extend(self._reader.feed(data))
        return self._frames.popleft()


class Channel:
    def __init__(self, opened):
        self.id, self.target, self.prefix = (
            opened.channel_id,
            opened.target,
            opened.extranonce_prefix,
        )
        self.size = getattr(opened, "extranonce_size", None)
        self.job = self.tip = self.job_target = None
        self.future, self.numbers = {}, itertools.count()

    def hear(self, message):
        match message:
            case m.NewJob(min_ntime=None) | m.NewExtendedJob(min_ntime=None):
                self.future[message.job_id] = message
            case m.NewJob() | m.NewExtendedJob():
                self.job, self.ntime, self.job_target = message, message.min_ntime, self.target
            case m.SetNewPrevHash():
                self.job, self.tip = self.future.pop(message.job_id), message
                self.ntime, self.job_target = message.min_ntime, self.target
            case m.SetTarget():
                self.target = message.target

    def find(self, *, bits=0, good=True, target=None, rules=wire.SHA256D):
        number, version = next(self.numbers), self.job.version | bits
        extranonce = b"" if self.size is None else number.to_bytes(self.size)
        root = merkle_root(self.job, self.prefix + extranonce)
        # A standard channel has no extranonce, so ntime is rolled when its nonces run out.
        rolled, first_nonce = divmod(number << 20, 2**32)
        ntime = self.ntime + rolled
        for nonce in itertools.count(first_nonce):
            value = wire.value(header(root, self.tip, version, ntime, nonce), rules)
            if (value <= (target or self.job_target)) == good:
                fields = (self.id, number, self.job.job_id, nonce, ntime, version)
                return (
                    m.SubmitExtended(*fields, extranonce)
                    if self.size
                    else m.SubmitStandard(*fields)
                )
        return None


class V2Miner(Peer, contextlib.AbstractContextManager):
    """Unless `flags` is None, the connection is set up."""

    def __init__(self, port, flags=0):
        sock, ephemeral = socket.create_connection(("127.0.0.1", port), 20), KeyPair()
        sock.sendall(ephemeral.encoded)
        keys = noise.conclude(read_exactly(sock, 234), ephemeral, public_key(SECRET), time.time())
        super().__init__(sock, keys)
        self.channels, self._requests = {}, itertools.count(100)
        if flags is not None:
            self.send(m.SetupConnection(0, 2, 2, flags, "127.0.0.1", port, "acme", "X1", "v1", ""))
            self.setup = self.read()

    def __exit__(self, *_):
        self.sock.close()

    def read(self):
        message = m.decode(*self.read_frame())
        if isinstance(message, m.OpenStandardChannelSuccess | m.OpenExtendedChannelSuccess):
            self.channels[message.channel_id] = Channel(message)
        elif channel := self.channels.get(getattr(message, "channel_id", None)):
            channel.hear(message)
        return message

    def read_until(self, wanted):
        while not wanted(message := self.read()):
            pass
        return message

    def wait_until_closed(self):
        with contextlib.suppress(ConnectionError):
            self.read_until(lambda _: False)

    def open(self, user="farm.rig", size=None, hashrate=0.0, max_target=ANY_TARGET):
        """The channel, once it has a job, or else the refusal. With no size it is standard."""
        terms = (number := next(self._requests), user, hashrate, max_target)
        self.send(
            m.OpenStandardChannel(*terms) if size is None else m.OpenExtendedChannel(*terms, size)
        )
        answer = self.read_until(lambda it: getattr(it, "request_id", None) == number)
        if isinstance(answer, m.OpenChannelError):
            return answer.error_code
        channel = self.channels[answer.channel_id]
        self.read_until(lambda _: channel.job)
        return channel

    def submit(self, share):
        """None if it is accepted, and otherwise the refusal's text."""
        self.send(share)
        answer = self.read_until(lambda it: isinstance(it, m.SubmitSuccess | m.SubmitError))
        if isinstance(answer, m.SubmitError):
            assert (answer.channel_id, answer.sequence_number) == (
                share.channel_id,
                share.sequence_number,
            )
            return answer.error_code
        assert (answer.channel_id, answer.last_sequence_number, answer.accepted_count) == (
            share.channel_id,
            share.sequence_number,
            1,
        )
        return None


class V2Server(contextlib.AbstractContextManager):
    """Runs `serve(peer)` in a thread for each connection."""

    def __init__(self, port=0, clock=time.time):
        self.peers, self.lock, self._clock = [], threading.RLock(), clock
        self._listener = socket.create_server(("127.0.0.1", port))
        self.port = self._listener.getsockname()[1]
        self.url = v2_url(self.port)
        threading.Thread(target=self._accept, daemon=True).start()

    def close(self):
        for sock in (self._listener, *(peer.sock for peer in self.peers)):
            with contextlib.suppress(OSError):
                sock.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def __exit__(self, *_):
        self.close()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                sock, _ = self._listener.accept()
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                threading.Thread(target=self._run, args=(sock,), daemon=True).start()

    def _run(self, sock):
        with contextlib.suppress(OSError, ValueError), sock:
            answer, keys = noise.respond(
                read_exactly(sock, 64), Identity(SECRET), self._clock(), KeyPair()
            )
            sock.sendall(answer)
            self.peers.append(peer := Peer(sock, keys))
            peer.read_frame()
            peer.send(m.SetupConnectionSuccess(2, 0))
            self.serve(peer)


class V2Pool(V2Server):
    """It addresses its jobs to the group, and accepts shares in batches."""

    CHANNEL, GROUP, PREFIX_SIZE = 7, 3, 6

    def __init__(
        self, difficulty=wire.ANY_HASH, *, batch=1, largest_extranonce=16, branches=3, **options
    ):
        self.target, self.batch = min(wire.target(difficulty), ANY_TARGET), batch
        self.largest_extranonce, self.branches = largest_extranonce, branches
        self.verdicts, self.users, self.updates = Counter(), [], []
        self._channels, self._seen, self._ids = {}, set(), itertools.count(1)
        self._unacknowledged = defaultdict(int)
        self.push_job()
        super().__init__(**options)

    @property
    def good(self):
        return self.verdicts["good"]

    def push_job(self):
        noise_of, number = random.randbytes, next(self._ids)
        path = tuple(noise_of(32) for _ in range(self.branches))
        start, end = map(bytes.fromhex, wire.real_coinbase(self.PREFIX_SIZE + 8))
        self.job = m.NewExtendedJob(self.GROUP, number, None, 0x20000000, True, path, start, end)
        self.tip = m.SetNewPrevHash(self.GROUP, number, noise_of(32), int(time.time()), 0x17034219)
        if self._channels:
            self.broadcast(self.job, self.tip)

    def broadcast(self, *messages):
        with self.lock:
            for peer in self._channels:
                with contextlib.suppress(OSError):
                    peer.send(*messages)

    def serve(self, peer):
        while True:
            message = m.decode(*peer.read_frame())
            with self.lock:
                self._answer(peer, message)

    def _answer(self, peer, message):
        match message:
            case m.OpenExtendedChannel(number, _, _, _, size) if size > self.largest_extranonce:
                peer.send(m.OpenChannelError(number, "min-extranonce-size-too-large"))
            case m.OpenExtendedChannel(number, user, _, _, size):
                self.users.append(user)
                prefix = self._channels[peer] = random.randbytes(self.PREFIX_SIZE + 8 - size)
                opened = m.OpenExtendedChannelSuccess(
                    number, self.CHANNEL, self.target, size, prefix, self.GROUP
                )
                peer.send(opened, self.job, self.tip)
            case m.UpdateChannel():
                self.updates.append(message.nominal_hashrate)
            case m.SubmitExtended(self.CHANNEL, number):
                verdict = self._judge(self._channels[peer], message)
                self.verdicts[verdict] += 1
                self._unacknowledged[peer] += verdict == "good"
                if verdict != "good":
                    peer.send(m.SubmitError(self.CHANNEL, number, verdict))
                elif self._unacknowledged[peer] == self.batch:
                    peer.send(
                        m.SubmitSuccess(self.CHANNEL, number, self._unacknowledged.pop(peer), 0)
                    )

    def _judge(self, prefix, share):
        if share.job_id != self.job.job_id:
            return "stale-share"
        root = merkle_root(self.job, prefix + share.extranonce)
        whole = header(root, self.tip, share.version, share.ntime, share.nonce)
        if wire.value(whole) > self.target:
            return "difficulty-too-low"
        if whole in self._seen:
            return "duplicate-share"
        self._seen.add(whole)
        return "good"
