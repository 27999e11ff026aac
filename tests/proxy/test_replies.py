"""A batch's replies go straight to the sockets, and what those do not take is not lost."""

import contextlib
import socket

from assay_proxy.shares.replies import deliver


class Sender(contextlib.ExitStack):
    def __init__(self, *, direct=True):
        super().__init__()
        self.ours, self.theirs = map(self.enter_context, socket.socketpair())
        self.ours.setblocking(False)
        self.direct, self.buffered = direct, b""

    def answer(self, reply):
        return self.ours if self.direct else self.write_buffered(reply)

    def write_buffered(self, data):
        self.buffered += data


def test_what_a_socket_does_not_take_is_buffered():
    long_reply = bytes(range(256)) * 20_000
    with Sender() as broken, Sender(direct=False) as tls, Sender() as slow, Sender() as sound:
        broken.theirs.close()
        deliver([broken, tls, slow, sound], [b"one", b"two", long_reply, b"four"])
        assert (broken.buffered, tls.buffered, sound.buffered) == (b"one", b"two", b"")
        assert sound.theirs.recv(100) == b"four"
        slow.ours.close()
        assert slow.buffered
        assert slow.theirs.recv(len(long_reply), socket.MSG_WAITALL) + slow.buffered == long_reply
