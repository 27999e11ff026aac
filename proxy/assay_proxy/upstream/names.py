"""Submits each rig's shares under its own name, over a connection that many rigs share.

A name is authorized when its first share comes. Pools object to a name in different ways: they
refuse it, ignore it, hang up, or agree and then reject its shares. In each case its shares go under
the connection's own name, which is for the same account, so that none is lost.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from cachetools import LRUCache

from assay_proxy.config.names import account_in, pool_name
from assay_proxy.upstream.known_names import MOST_NAMES, KnownNames
from assay_proxy.upstream.scout import refusal_of, silence_at
from assay_proxy.upstream.source import Solution
from assay_stratum.errors import Code
from assay_stratum.events import Answer
from assay_stratum.text import printable
from assay_validator import Cause
from assay_validator.diagnosis.pool_words import meaning_of


class Named(NamedTuple):
    """A solution, and the name under which it is sent."""

    solution: Solution
    user: str
    rejection: tuple[str, str] | None = None
    """The name under which the pool has had it before, and what the pool said."""
    job_id: str | None = None
    """The id that the pool has given its job since, if it is sent again for that reason."""


@dataclass(frozen=True, slots=True)
class PoolCalls:
    authorize: Callable[[str], None]
    """`hear_name` or `give_up` must follow."""
    try_out: Callable[[str], None]
    """The same on another connection. What comes of it goes to the known names."""
    submit: Callable[[Named], None]
    warn: Callable[[str], None]


@dataclass(slots=True)
class _ConnectionState:
    taken: LRUCache[str, None] = field(default_factory=lambda: LRUCache(MOST_NAMES))
    held: dict[str, list[Named]] = field(default_factory=dict)
    """The shares that wait for the answer to a name."""
    has_just_refused: bool = False


class WorkerNames:
    def __init__(self, template: str, own_name: str, known: KnownNames, pool: PoolCalls) -> None:
        self._template = template
        self._own_name = own_name
        self._known = known
        self._pool = pool
        self._connection = _ConnectionState()

    @property
    def is_holding(self) -> bool:
        return bool(self._connection.held)

    @property
    def taken(self) -> list[str]:
        return list(self._connection.taken)

    def take_over(self, taken: Iterable[str]) -> None:
        for name in taken:
            self.hear_name(name, None)

    def is_for_its_account(self, solution: Solution) -> bool:
        """It is not if a reload has just changed the accounts, and its miner has yet to move."""
        return account_in(pool_name(self._template, solution.worker)) == account_in(self._own_name)

    def submit(self, solution: Solution) -> None:
        name = pool_name(self._template, solution.worker)
        if name == self._own_name or not self._may_give(name):
            self._pool.submit(Named(solution, self._own_name))
        elif name in self._connection.taken:
            self._pool.submit(Named(solution, name))
        elif solution.is_block:
            # It is in a race, and cannot wait for its name.
            self._pool.submit(Named(solution, self._own_name))
        else:
            self._hold(Named(solution, name))

    def hear_name(self, name: str, refusal: str | None) -> None:
        self._connection.has_just_refused = refusal is not None
        if name != self._own_name and refusal is not None:
            self._refuse(name, refusal_of(name, refusal))
        elif name != self._own_name:
            self._connection.taken[name] = None
            self._known.take(name)
        self._release(name, name if refusal is None else self._own_name)

    def give_up(self, name: str) -> None:
        if name in self._connection.held and name != self._own_name:
            self._refuse(name, silence_at(name))
        self._release(name, self._own_name)

    def hear_answer(self, answer: Answer) -> bool:
        """Whether the answer is final. If not, the share is being tried again."""
        named: Named = answer.tag
        if answer.accepted is not None:
            self._connection.has_just_refused = False
        if named.rejection is not None:
            if answer.accepted:
                self._learn_from(*named.rejection)
            return True
        is_for_the_name = answer.accepted is False and (
            answer.code == Code.UNAUTHORIZED or meaning_of(answer.code, answer.text) is Cause.LOGIN
        )
        is_settled = named.user == self._own_name and self._known.takes_one_name
        if is_for_the_name and self._connection.taken and not is_settled:
            # Some pools know only the latest name, so the connection's own is given again first.
            self._hold(Named(named.solution, self._own_name, (named.user, answer.text)))
            return False
        return True

    def end_connection(self, *, hung_up: bool) -> list[Solution]:
        """Returns the solutions that were never sent."""
        ended, self._connection = self._connection, _ConnectionState()
        if hung_up and (ended.held or ended.has_just_refused):
            self._known.hangs_up = True
        return [named.solution for held in ended.held.values() for named in held]

    def _may_give(self, name: str) -> bool:
        if objection := self._known.objection_to(name):
            self._warn(objection)
        elif name not in self._connection.taken and self._known.is_risky(name):
            self._pool.try_out(name)
        else:
            return True
        return False

    def _learn_from(self, rejected_name: str, words: str) -> None:
        """The pool has taken a share under the connection's own name, on being given that again."""
        if rejected_name == self._own_name:
            objection = f'rejects shares under all but the latest name, saying "{words}"'
            self._known.refuse_all(objection)
            self._warn(objection)
        else:
            name = printable(rejected_name)
            self._refuse(rejected_name, f'rejects shares under the name {name}, saying "{words}"')

    def _refuse(self, name: str, objection: str) -> None:
        self._known.refuse(name, objection)
        self._warn(objection)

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
