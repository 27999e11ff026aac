"""What a reader of packet captures hands to the replay."""

from collections.abc import Hashable
from typing import NamedTuple


class UnreadableError(ValueError):
    """The input holds nothing that can be explained. The message says what to do about it."""


class Piece(NamedTuple):
    """The next bytes that one end of a connection sent. They may begin or end within a line."""

    data: bytes
    connection: Hashable
    """The same for both directions, and different when a pair of ports is used again."""
    sender: Hashable
    """Tells the two ends apart. Which of them is the miner follows from what they say."""
    time: float | None = None
    """In seconds, from any origin."""
    after_gap: bool = False
    """Whether the capture lacks some of the bytes that this end sent just before these."""
    is_last: bool = False
    """Whether the connection has ended in both directions. `data` may then be empty."""
