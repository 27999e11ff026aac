"""What a miner asks of a server, and what a server tells it, in no particular dialect.

An `id` is whatever the miner sent to match the reply with.
"""

from collections.abc import Callable
from typing import Protocol, final

from msgspec import Struct

from assay_stratum.errors import Code
from assay_stratum.firmware import Firmware
from assay_stratum.job import Job
from assay_stratum.messages import Submit


@final
class SubmitRequest(Struct, gc=False):
    id: object
    submit: Submit


@final
class Subscribe(Struct, gc=False):
    id: object
    agent: str
    firmware: Firmware


@final
class Authorize(Struct, gc=False):
    id: object
    worker: str
    password: str
    password_parts: list[str]
    """A password may be a list, of which the secret is one part and options are the others."""
    fixed_difficulty: float | None = None
    minimum_difficulty: float | None = None


@final
class Join(Struct, gc=False):
    """A whole handshake in one message. It is answered with `Joined`, or refused."""

    login: Authorize
    agent: str
    firmware: Firmware
    version_mask: int = 0
    difficulty: float | None = None
    """A suggestion."""
    follows_extranonce: bool = False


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
    | Join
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
class Joined(Struct, gc=False):
    id: object
    extranonce1: bytes
    extranonce2_size: int
    version_mask: int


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
    | Joined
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

    def notify(self, job: Job, dialect: str, target: int) -> Announcement: ...

    def notifier(self, job: Job) -> Callable[[bytes, bytes], Announcement]:
        """Gives the job with any coinb1 and coinb2."""
