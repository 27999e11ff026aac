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


class PrefixError(MalformedError):
    """A share's nonce lies outside the part that its miner was given."""


class LineTooLongError(MalformedError):
    def __init__(self, limit: int, lines: list[bytes]) -> None:
        super().__init__(f"line is longer than {limit} bytes")
        self.lines = lines


class PoolError(Exception):
    """A connection to a pool could not be made, or is of no more use."""


class UnpaidError(PoolError):
    """The pool gives work, but refuses or ignores the shares."""


class RefusedFlagError(PoolError):
    """A V2 pool has refused a connection that required version rolling."""


class LoginError(PoolError):
    """The pool refused the login. `reason` is in its own words."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"the pool refused the login: {reason}")
        self.reason = reason


class HandshakeError(PoolError):
    """A fault that trying again will not mend. `fix` is a sentence for the operator."""

    def __init__(self, cause: str, fix: str) -> None:
        super().__init__(f"{cause}. {fix}")
        self.cause = cause
        self.fix = fix


class CertificateError(HandshakeError):
    """A V2 pool has not shown that it is the one that was meant."""


class DialectError(HandshakeError):
    """The pool speaks the other version of stratum."""

    @classmethod
    def v1_pool(cls, cause: str) -> "DialectError":
        return cls(cause, "If that is a V1 port, use stratum+tcp://, or else the pool's V2 port.")

    @classmethod
    def v2_pool(cls) -> "DialectError":
        fix = "Use stratum2+tcp://HOST:PORT/KEY, or else the pool's V1 port."
        return cls("it answers with a Stratum V2 handshake", fix)
