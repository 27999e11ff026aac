"""Submits each rig's shares under its own name, over a connection that many rigs share.

A name is authorized when its first share comes. Pools that take only one name on a connection
show it in different ways: they refuse the second, ignore it, hang up, or agree and then reject
its shares. In each case the shares go under the connection's own name, so that none is lost.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cachetools import LRUCache

from assay_proxy.config.names import pool_name
from assay_proxy.upstream.source import Solution
from assay_stratum.errors import Code
from assay_stratum.events import Answer
from assay_stratum.text import printable
from assay_validator import Cause
from assay_validator.diagnosis.pool_words import meaning_of

# How long shares wait for the pool to answer a name.
NAME_SECONDS = 3.0
# An outage may look like a pool that hangs up at a second name, but hardly twice in a row.
MOST_HANG_UPS = 2
# As many as there can be miners on one connection. A name that is forgotten is authorized again.
MOST_NAMES = 65_536


class Named(NamedTuple):
    """A solution, and the name under which it is sent."""

    solution: Solution
    user: str
    rejection: str | None = None
    """What the pool said when it had this under the rig's own name."""


@dataclass(frozen=True, slots=True)
class PoolCalls:
    authorize: Callable[[str], None]
    """`hear_name` or `give_up` must follow."""
    submit: Callable[[Named], None]
    warn: Callable[[str], None]


@dataclass(slots=True)
class _ConnectionState:
    is_taken: LRUCache[str, bool] = field(default_factory=lambda: LRUCache(MOST_NAMES))
    held: dict[str, list[Named]] = field(default_factory=dict)
    """The shares that wait for the answer to a name."""
    has_taken_any: bool = False
    one_name_only: bool = False


class WorkerNames:
    def __init__(self, template: str, own_name: str, pool: PoolCalls) -> None:
        self._template = template
        self._own_name = own_name
        self._pool = pool
        self._connection = _ConnectionState()
        self._hang_ups = 0

    @property
    def is_holding(self) -> bool:
        return bool(self._connection.held)

    @property
    def taken(self) -> list[str]:
        return [name for name, is_taken in self._connection.is_taken.items() if is_taken]

    def take_over(self, taken: Iterable[str]) -> None:
        for name in taken:
            self.hear_name(name, None)

    def submit(self, solution: Solution) -> None:
        connection, name = self._connection, pool_name(self._template, solution.worker)
        is_taken = connection.is_taken.get(name)
        if self._hang_ups >= MOST_HANG_UPS and not connection.one_name_only:
            connection.one_name_only = True
            self._warn("hangs up at a second name")
        if connection.one_name_only or name == self._own_name:
            self._pool.submit(Named(solution, self._own_name))
        # A block is in a race, and cannot wait for its name.
        elif is_taken is not None or solution.is_block:
            self._pool.submit(Named(solution, name if is_taken else self._own_name))
        else:
            self._hold(Named(solution, name))

    def hear_name(self, name: str, refusal: str | None) -> None:
        if name != self._own_name:
            self._connection.is_taken[name] = refusal is None
            self._connection.has_taken_any |= refusal is None
            if refusal is not None:
                self._warn(f'refused the name {printable(name)}, saying "{refusal}"')
        self._release(name, name if refusal is None else self._own_name)

    def give_up(self, name: str) -> None:
        if name in self._connection.held and name != self._own_name:
            self._connection.is_taken[name] = False
            self._warn(f"did not answer the login of {printable(name)}")
        self._release(name, self._own_name)

    def hear_answer(self, answer: Answer) -> bool:
        """Whether the answer is final. If not, the share is being tried again."""
        named: Named = answer.tag
        if named.rejection is not None:
            if answer.accepted and not self._connection.one_name_only:
                self._connection.one_name_only = True
                self._warn(f'rejects shares under a second name, saying "{named.rejection}"')
            return True
        is_for_the_name = answer.accepted is False and (
            answer.code == Code.UNAUTHORIZED or meaning_of(answer.code, answer.text) is Cause.LOGIN
        )
        if is_for_the_name and self._connection.has_taken_any and not self._is_settled(named):
            # Some pools know only the latest name, so the connection's own is given again first.
            self._hold(Named(named.solution, self._own_name, answer.text))
            return False
        return True

    def end_connection(self, *, hung_up: bool) -> list[Solution]:
        """Returns the solutions that were never sent."""
        ended, self._connection = self._connection, _ConnectionState()
        if ended.has_taken_any:
            self._hang_ups = 0
        elif hung_up and ended.held:
            self._hang_ups += 1
        return [named.solution for held in ended.held.values() for named in held]

    def _is_settled(self, named: Named) -> bool:
        return named.user == self._own_name and self._connection.one_name_only

    def _hold(self, named: Named) -> None:
        held = self._connection.held.setdefault(named.user, [])
        held.append(named)
        if len(held) == 1:
            self._pool.authorize(named.user)

    def _release(self, name: str, user: str) -> None:
        for named in self._connection.held.pop(name, ()):
            self._pool.submit(named._replace(user=user))

    def _warn(self, what: str) -> None:
        self._pool.warn(f"{what}. Those shares go to it as {printable(self._own_name)}.")
