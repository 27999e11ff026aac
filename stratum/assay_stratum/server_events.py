"""What a miner asks of a server, and what a server tells it, in no particular dialect.

An `id` is whatever the miner sent to match the reply with.
"""

from msgspec import Struct

from assay_stratum.errors import Code
from assay_stratum.job import Job
from assay_stratum.messages import Submit


class SubmitRequest(Struct, gc=False):
    id: object
    submit: Submit


class Subscribe(Struct, gc=False):
    id: object
    agent: str
    needs_whole_difficulty: bool = False
    """Whether the firmware is known to stop for good at a difficulty below 1."""


class Authorize(Struct, gc=False):
    id: object
    worker: str
    password: str
    password_parts: list[str]
    """A password may be a list, of which the secret is one part and options are the others."""
    fixed_difficulty: float | None = None
    minimum_difficulty: float | None = None


class Configure(Struct, gc=False):
    id: object
    extensions: list[str]
    version_mask: int | None = None
    minimum_difficulty: float | None = None
    follows_extranonce: bool = False


class FollowExtranonce(Struct, gc=False):
    id: object


class Suggest(Struct, gc=False):
    id: object
    difficulty: float | None


class Query(Struct, gc=False):
    """A request that has the same answer whoever asks."""

    id: object
    answer: object


class BadRequest(Struct, gc=False):
    id: object
    text: str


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
    | BadRequest
    | Ignored
)


class Reply(Struct, gc=False):
    id: object
    result: object = True


class Refusal(Struct, gc=False):
    id: object
    code: Code
    text: str


class SubscribeReply(Struct, gc=False):
    id: object
    extranonce1: bytes
    extranonce2_size: int


class ConfigureReply(Struct, gc=False):
    request: Configure
    version_mask: int
    takes_minimum_difficulty: bool


class SetDifficulty(Struct, gc=False):
    difficulty: float


class SetVersionMask(Struct, gc=False):
    mask: int


class SetExtranonce(Struct, gc=False):
    extranonce1: bytes
    extranonce2_size: int


class Notify(Struct, gc=False):
    """Thousands of miners are sent the same job, so it keeps its encoding."""

    job: Job
    line: bytes


class Reconnect(Struct, gc=False):
    pass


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
    | Reconnect
    | ShowMessage
)
