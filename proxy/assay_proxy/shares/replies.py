"""Writes a batch's replies.

A system call leaves the processor's caches cold for the Python that follows it. So the bookkeeping
for all the replies comes first, and then the calls, with no Python between them.
"""

from collections.abc import Sequence
from itertools import compress
from socket import socket

from assay_proxy.shares.verdicts import Replies


def deliver(outputs: list[Replies], replies: list[bytes]) -> None:
    if len(outputs) == 1:
        if outputs[0].answer(replies[0]):
            outputs[0].write(replies[0])
        return
    sockets = [output.answer(reply) for output, reply in zip(outputs, replies)]  # noqa: B905
    send_all(outputs, sockets, replies)


def send_all(
    outputs: Sequence[Replies], sockets: list[socket | None], replies: list[bytes]
) -> None:
    """Those that have no socket are passed over."""
    texts = list(compress(replies, sockets))
    if not texts:
        return
    sizes = _send_each(list(filter(None, sockets)), texts)
    if sum(sizes) != sum(map(len, texts)):
        for output, text, size in zip(compress(outputs, sockets), texts, sizes, strict=True):
            if size < len(text):
                output.write_buffered(text[size:])


def _send_each(sockets: list[socket], texts: list[bytes]) -> list[int]:
    """How many bytes each socket took. A port's sockets are all of one type."""
    sizes: list[int] = []
    sends = map(type(sockets[0]).send, sockets, texts)
    while len(sizes) < len(texts):
        try:
            sizes.extend(sends)
        except OSError:
            sizes.append(0)
    return sizes
