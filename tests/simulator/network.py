"""TCP in memory: sockets with a delay between them, and asyncio's transports on top."""

import asyncio
import contextvars
import zlib
from collections import deque

from tests.simulator.loop import PROGRAM


class Network:
    def __init__(self, loop, chance):
        self.loop, self.chance = loop, chance
        self.listeners = {}
        """By port, since every host has ports of its own. A model is a function here."""
        self.nodes, self.lookup_seconds = {}, {}
        self.splits_reads = False
        self.checksum = 0
        """Of everything that a model has heard, and when. A replay must have the same."""

    def pair(self, delay):
        ours, theirs = Socket(self, delay), Socket(self, delay)
        ours.peer, theirs.peer = theirs, ours
        return ours, theirs

    def connect(self, port, address, delay=0.001):
        """Raises `ConnectionRefusedError`."""
        if not self.listeners.get(port):
            raise ConnectionRefusedError(111, "Connection refused")
        ours, theirs = self.pair(delay)
        self.chance.choice(self.listeners[port])(theirs, address)
        return ours


class Descriptor:
    """What a process can hold, and keep through an `exec`."""

    table = None
    number = -1

    def fileno(self):
        return self.number

    def close(self):
        if self.table is not None:
            del self.table[self.number]
            self.table = None

    def setblocking(self, _flag):
        pass

    def setsockopt(self, *_):
        pass

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


class Socket(Descriptor):
    """One end. A model sets `on_data` and `on_close`. The daemon's end keeps what comes."""

    family = 0

    def __init__(self, network, delay):
        self.on_data = self.on_close = self.on_readable = self.peer = None
        self.unread = b""
        self.is_closed = self.is_at_end = self.is_cut = False
        self._network, self._loop, self._delay = network, network.loop, delay
        self._last_arrival = 0.0

    def send(self, data):
        """Like a real one, it may take only a part."""
        if self._network.splits_reads and self._network.chance.random() < 0.02:
            data = data[: len(data) // 2]
        self.send_all(data)
        return len(data)

    def send_all(self, data):
        if self.is_closed or self.is_cut or not data:
            return
        if self._network.splits_reads and self._network.chance.random() < 0.2:
            cut = self._network.chance.randrange(len(data))
            self._deliver(self.peer._arrive, data[:cut], 0)
            self._deliver(self.peer._arrive, data[cut:], 0.002)
        else:
            self._deliver(self.peer._arrive, data, 0)

    def recv(self, size):
        data, self.unread = self.unread[:size], self.unread[size:]
        return data

    async def receive(self, size):
        while not (self.unread or self.is_at_end):
            readable = asyncio.Event()
            self.on_readable = readable.set
            await readable.wait()
        return self.recv(size)

    def close(self):
        super().close()
        if not self.is_closed:
            self.is_closed = True
            self.on_readable = None
            if not self.is_cut:
                self._deliver(self.peer._end, None, 0)

    def cut(self):
        """Nothing more gets through either way, and nobody is told."""
        self.is_cut = self.peer.is_cut = True

    def _deliver(self, function, data, gap):
        now = self._loop.now
        self._last_arrival = max(now + self._delay, self._last_arrival + 1e-9) + gap
        self._loop.after(self._last_arrival - now, function, data)

    def _arrive(self, data):
        if self.is_closed or not data:
            return
        if self.on_data:
            network = self._network
            network.checksum = zlib.crc32(data, network.checksum ^ int(self._loop.now * 1e3))
            self.on_data(data)
        else:
            self.unread += data
            if self.on_readable:
                self.on_readable()

    def _end(self, _):
        self.is_at_end = True
        if self.is_closed:
            return
        if self.on_close:
            self.close()
            self.on_close()
        elif self.on_readable:
            self.on_readable()


class Listener(Descriptor):
    def __init__(self, network, port, register):
        """`register` gives an accepted socket its descriptor."""
        self._network, self._port, self._register = network, port, register
        self._backlog = deque()
        self._reader = None
        network.listeners.setdefault(port, []).append(self._arrive)

    def getsockname(self):
        return "127.0.0.1", self._port

    def accept(self):
        if not self._backlog:
            raise BlockingIOError
        self._register(self._backlog[0][0])
        return self._backlog.popleft()

    def watch(self, callback):
        self._reader = callback and (callback, contextvars.copy_context())
        self._wake()

    def close(self):
        if self.table is not None:
            super().close()
            self._network.listeners[self._port].remove(self._arrive)
            self._reader = None
            while self._backlog:
                self._backlog.pop()[0].close()

    def _arrive(self, sock, address):
        self._backlog.append((sock, (address, 0)))
        self._wake()

    def _wake(self):
        if self._reader and self._backlog:
            self._network.loop.call_soon(self._read, context=self._reader[1])

    def _read(self):
        if self._reader and self._backlog:
            self._reader[0]()
            self._wake()


class Transport(asyncio.Transport):
    def __init__(self, loop, sock, protocol):
        super().__init__({"socket": sock, "peername": ("127.0.0.1", 0)})
        self._loop, self._sock, self._protocol = loop, sock, protocol
        self._context, self._program = contextvars.copy_context(), PROGRAM.get()
        self._is_closing = self._is_paused = self._has_ended = False
        sock.on_readable = self._wake

    def start(self):
        self._protocol.connection_made(self)
        self._read_soon()

    def write(self, data):
        if not self._is_closing:
            self._sock.send_all(bytes(data))

    def writelines(self, pieces):
        self.write(b"".join(pieces))

    def can_write_eof(self):
        return True

    def get_write_buffer_size(self):
        return 0

    def is_closing(self):
        return self._is_closing

    def pause_reading(self):
        self._is_paused = True

    def resume_reading(self):
        self._is_paused = False
        self._read_soon()

    def close(self):
        if not self._is_closing:
            self._is_closing = True
            self._loop.call_soon(self._finish, context=self._context)

    abort = close

    def _finish(self):
        self._protocol.connection_lost(None)
        self._sock.close()

    def _wake(self):
        if self._program.is_running:
            self._context.run(self._read)
        else:
            self._read_soon()

    def _read_soon(self):
        self._loop.call_soon(self._read, context=self._context)

    def _read(self):
        if self._is_paused or self._is_closing or self._has_ended:
            return
        if self._sock.unread:
            self._protocol.data_received(self._sock.recv(2**18))
            if self._sock.unread or self._sock.is_at_end:
                self._read_soon()
        elif self._sock.is_at_end:
            self._has_ended = True
            if not self._protocol.eof_received():
                self.close()
