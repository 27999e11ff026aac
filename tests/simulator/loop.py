"""An event loop whose clock jumps to the next timer, and on which programs can die or freeze."""

import asyncio
import heapq
import itertools
from contextvars import ContextVar

PROGRAM = ContextVar("program", default=None)
"""The simulated program on whose behalf a callback runs. The models belong to none."""


class Loop(asyncio.BaseEventLoop):
    def __init__(self, chance):
        super().__init__()
        self.now = 0.0
        self.busy_seconds = 0.0
        """A function adds to this to say how long it would really have kept its thread."""
        self._chance = chance
        self._timers = []
        self._order = itertools.count()

    def time(self):
        return self.now

    def after(self, delay, function, *arguments):
        """A model's timer. It is much cheaper than asyncio's, and cannot be cancelled."""
        heapq.heappush(self._timers, (self.now + delay, next(self._order), function, arguments))

    def call_at(self, when, callback, *arguments, context=None):
        timer = asyncio.TimerHandle(when, callback, arguments, self, context)
        heapq.heappush(self._timers, (when, next(self._order), self._ready.append, (timer,)))
        return timer

    def run_in_executor(self, _executor, function, *arguments):
        done = self.create_future()

        def settle(method, outcome):
            if not done.cancelled():
                method(outcome)

        def run():
            self.busy_seconds = 0.0
            try:
                outcome = done.set_result, function(*arguments)
            except Exception as error:
                outcome = done.set_exception, error
            self.call_later(self.busy_seconds, settle, *outcome)

        self.call_later(self._chance.random() * 0.002, run)
        return done

    async def getaddrinfo(self, host, port, **_):
        return await PROGRAM.get().sockets.look_up(host, port)

    async def create_connection(self, factory, host=None, port=None, *, sock=None, **_):
        sockets = PROGRAM.get().sockets
        return await sockets.attach(sock or await sockets.connect(host, port), factory)

    async def create_unix_connection(self, factory, _path=None, *, sock, **_):
        return await PROGRAM.get().sockets.attach(sock, factory)

    async def connect_accepted_socket(self, factory, sock, **_):
        return await PROGRAM.get().sockets.attach(sock, factory)

    async def create_server(self, factory, host, port, **_):
        return PROGRAM.get().sockets.serve(factory, host, port)

    def add_reader(self, descriptor, callback):
        PROGRAM.get().sockets.adopt(descriptor).watch(callback)

    def remove_reader(self, descriptor):
        PROGRAM.get().sockets.adopt(descriptor).watch(None)

    async def sock_recv(self, sock, size):
        return await sock.receive(size)

    async def sock_sendall(self, sock, data):
        sock.send_all(data)

    def _run_once(self):
        ready, timers = self._ready, self._timers
        while not ready:
            when, _, function, arguments = heapq.heappop(timers)
            self.now = max(when, self.now)
            function(*arguments)
        for _ in range(len(ready)):
            handle = ready.popleft()
            program = handle._context.get(PROGRAM)
            if program is not None and not program.is_running:
                program.held.append(handle)
            elif not handle._cancelled:
                handle._run()

    def _timer_handle_cancelled(self, _handle):
        """It is passed over when its time comes."""

    def _write_to_self(self):
        """There is no other thread to wake this one."""
