"""What can go wrong in a conversation. Callers match these kinds, never a message's text."""

from enum import IntEnum


class Code(IntEnum):
    """The error numbers that most pools share."""

    OTHER = 20
    STALE = 21
    DUPLICATE = 22
    LOW_DIFFICULTY = 23
    UNAUTHORIZED = 24
    NOT_SUBSCRIBED = 25


class MalformedError(ValueError):
    """A line or a field is not what the protocol calls for. The message names which."""


class LineTooLongError(MalformedError):
    def __init__(self, limit: int, lines: list[bytes]) -> None:
        super().__init__(f"line is longer than {limit} bytes")
        self.lines = lines


class PoolError(Exception):
    """A connection to a pool could not be made, or is of no more use."""


class UnpaidError(PoolError):
    """The pool gives work, but refuses or ignores the shares."""


class LoginError(PoolError):
    """The pool refused the login. `reason` is in its own words."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the pool refused the login: {reason}")
        self.reason = reason
