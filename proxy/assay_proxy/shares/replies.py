"""Writes a batch's replies.

A system call leaves the processor's caches cold for the Python that follows it. So the bookkeeping
for all the replies comes first, and then the calls, with no Python between them.
"""

from socket import socket

from assay_proxy.shares.verdicts import Sender


def deliver(senders: list[Sender], replies: list[bytes]) -> None:
    direct, sockets, texts = [], [], []
    for sender, reply in zip(senders, replies):  # noqa: B905 (`strict` is slow to parse)
        if (own_socket := sender.answer(reply)) is not None:
            direct.append(sender)
            sockets.append(own_socket)
            texts.append(reply)
    sizes = _send_each(sockets, texts)
    if sizes != list(map(len, texts)):
        for sender, text, size in zip(direct, texts, sizes, strict=True):
            if size < len(text):
                sender.write_buffered(text[size:])


def _send_each(sockets: list[socket], texts: list[bytes]) -> list[int]:
    """How many bytes each socket took."""
    sizes: list[int] = []
    sends = map(socket.send, sockets, texts)
    while len(sizes) < len(sockets):
        try:
            sizes.extend(sends)
        except OSError:
            sizes.append(0)
    return sizes
