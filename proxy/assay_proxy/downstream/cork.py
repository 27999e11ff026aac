"""Holds back a V2 port's frames while a batch is answered, to encrypt and send them together.

The encryption then runs with no system call between, and a connection of many channels needs one
call for all their answers.
"""

from typing import Protocol

from assay_proxy.downstream.output import Output
from assay_proxy.shares.replies import deliver, send_all
from assay_proxy.shares.verdicts import Replies


class Sealer(Protocol):
    @property
    def output(self) -> Output: ...

    def seal(self, frames: bytes) -> bytes: ...


class Cork:
    def __init__(self) -> None:
        self.held: dict[Sealer, bytes] | None = None
        """Each connection's plain frames. It is None between batches."""

    def deliver(self, outputs: list[Replies], replies: list[bytes]) -> None:
        held = self.held = {}
        try:
            deliver(outputs, replies)
        finally:
            self.held = None
        sockets = [it.output for it in held]
        sealed = [it.seal(frames) for it, frames in held.items()]
        direct = [it.direct for it in sockets]
        if None in direct:
            for output, data in zip(sockets, sealed, strict=True):
                if output.direct is None:
                    output.write_buffered(data)
        send_all(sockets, direct, sealed)
