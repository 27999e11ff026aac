"""What a miner asks of a server, and what a server tells it, in no particular dialect.

An `id` is whatever the miner sent to match the reply with.
"""

from collections.abc import Callable
from enum import IntEnum, auto
from typing import Protocol, final

from msgspec import Struct

from assay_stratum.errors import Code
from assay_stratum.job import Job
from assay_stratum.messages import Submit


@final
class SubmitRequest(Struct, gc=False):
    id: object
    submit: Submit


class Rounding(IntEnum):
    """Which difficulties a miner can work to."""

    NONE = auto()
    WHOLE = auto()
    POWER_OF_TWO = auto()


@final
class Subscribe(Struct, gc=False):
    id: object
    agent: str
    needs_whole_difficulty: bool = False
    """Whether the firmware is known to stop for good at a difficulty below 1."""
    dialect: str = ""
    rounding: Rounding = Rounding.NONE
    follows_extranonce: bool = False
    """Whether it is known to, without saying so."""
    ignores_extranonce: bool = False
    """Whether it is known not to, whatever it says."""
    needs_own_connection: bool = False
    """Whether it can use a pool's extranonce only as it is."""
    awaits_extranonce: bool = False
    """Whether it is told that only after its login."""


@final
class Authorize(Struct, gc=False):
    id: object
    worker: str
    password: str
    password_parts: list[str]
    """A password may be a list, of which the secret is one part and options are the others."""
    fixed_difficulty: float | None = None
    minimum_difficulty: float | None = None
    subscription: Subscribe | None = None
    """In a dialect whose login is the whole handshake."""


@final
class Configure(Struct, gc=False):
    id: object
    extensions: list[str]
    version_mask: int | None = None
    minimum_difficulty: float | None = None
    follows_extranonce: bool = False


@final
class FollowExtranonce(Struct, gc=False):
    id: object


@final
class Suggest(Struct, gc=False):
    id: object
    difficulty: float | None


@final
class Query(Struct, gc=False):
    """A request that has the same answer whoever asks."""

    id: object
    answer: object


@final
class GetWork(Struct, gc=False):
    id: object


@final
class BadRequest(Struct, gc=False):
    id: object
    text: str


@final
class Ignored(Struct, gc=False):
    """A message that needs no answer."""


Request = (
    SubmitRequest
    | Subscribe
    | Authorize
    | Configure
    | FollowExtranonce
    | Suggest
    | Query
    | GetWork
    | BadRequest
    | Ignored
)


@final
class Reply(Struct, gc=False):
    id: object
    result: object = True


@final
class Refusal(Struct, gc=False):
    id: object
    code: Code
    text: str


@final
class SubscribeReply(Struct, gc=False):
    id: object
    extranonce1: bytes
    extranonce2_size: int


@final
class ConfigureReply(Struct, gc=False):
    request: Configure
    version_mask: int
    takes_minimum_difficulty: bool


@final
class SetDifficulty(Struct, gc=False):
    difficulty: float


@final
class SetVersionMask(Struct, gc=False):
    mask: int


@final
class SetExtranonce(Struct, gc=False):
    extranonce1: bytes
    extranonce2_size: int


@final
class Notify(Struct, gc=False):
    """Thousands of miners are sent the same job, so it keeps its encoding."""

    line: bytes


@final
class NewJob(Struct, gc=False):
    """In place of `Notify`, for a dialect in which each miner's form of a job is its own."""

    job: Job


@final
class CurrentWork(Struct, gc=False):
    """The answer to `GetWork`."""

    id: object
    job: Job
    target: int


@final
class Reconnect(Struct, gc=False):
    pass


@final
class ShowMessage(Struct, gc=False):
    text: str


Response = (
    Reply
    | Refusal
    | SubscribeReply
    | ConfigureReply
    | SetDifficulty
    | SetVersionMask
    | SetExtranonce
    | Notify
    | NewJob
    | CurrentWork
    | Reconnect
    | ShowMessage
)

Announcement = Notify | NewJob


class Codec(Protocol):
    """What a port needs of its dialect, apart from what each connection does itself."""

    def read(self, line: bytes) -> Request: ...

    def acceptances(self, encoded_ids: list[bytes]) -> list[bytes]: ...

    def rejection(self, encoded_id: bytes, code: Code, text: str) -> bytes: ...

    def notify(self, job: Job, dialect: str = "", target: int = 0) -> Announcement: ...

    def notifier(self, job: Job) -> Callable[[bytes, bytes], Announcement]:
        """Gives the job with any coinb1 and coinb2."""
