"""What a pool's messages mean to whoever mines for it."""

from dataclasses import dataclass
from enum import Enum
from typing import Any, NamedTuple

from assay_stratum.job import Work


@dataclass(frozen=True, slots=True)
class Subscribed:
    extranonce1: bytes
    extranonce2_size: int


@dataclass(frozen=True, slots=True)
class Amended:
    """The job in hand, on new terms: another version mask, or another difficulty.

    The mask holds for the pool's earlier jobs too. This is no new work, so whatever has been
    searched of the job stays searched.
    """

    work: Work


class DifficultyChange(NamedTuple):
    before: float
    after: float


class Excuse(Enum):
    """Why a pool that pays might have rejected a share all the same."""

    DOUBTFUL = "whoever submitted the share had doubts about it"
    LATE = "the pool had sent a newer job"
    NEW_TERMS = "the pool had changed its difficulty or narrowed its version mask since the job"


@dataclass(frozen=True, slots=True)
class Answer:
    """What became of a submit. `accepted` is None if the pool never said."""

    tag: Any
    accepted: bool | None
    code: int | None = None
    text: str = ""
    excuse: Excuse | None = None
    """Of a rejected share only, as is `change`."""
    change: DifficultyChange | None = None
    """The pool's latest, if that was recent."""


@dataclass(frozen=True, slots=True)
class NameAnswer:
    """What the pool said to a further name on a connection that is logged in."""

    user: str
    refusal: str | None


@dataclass(frozen=True, slots=True)
class Refused:
    """The pool said no to a request other than a submit."""

    method: str
    text: str


@dataclass(frozen=True, slots=True)
class Redirect:
    host: str | None
    port: int | None
    wait: float


@dataclass(frozen=True, slots=True)
class Notice:
    """A message for the operator: the pool's own, or that a line of its made no sense."""

    text: str
    nonsense: bool = False


Event = Work | Amended | Subscribed | Answer | NameAnswer | Refused | Redirect | Notice
