"""Whose a login is: which route takes it, and which accounts at the pools its work is for."""

import re
from collections.abc import Callable
from typing import NamedTuple

from msgspec import Struct

from assay_proxy.config.names import PLACEHOLDER, Patterns, account_in, pool_name
from assay_proxy.config.settings import DEFAULT_ROUTE, PortSettings, RouteSettings


class PortPast(Struct, frozen=True):
    """What a port's earlier settings mean for the logins that no route takes now."""

    rigs: frozenset[str] = frozenset()
    """Those that it has had."""
    patterns: tuple[str, ...] = ()
    """All that its routes have had. A login that fits one was a customer's."""
    retired: frozenset[str] = frozenset()
    """The logins for which the operator has said that this no longer holds."""


class Stranger(NamedTuple):
    """Why no route takes a login."""

    reason: str
    fix: str


_UNKNOWN = "no route takes this login"
_NO_UPSTREAM = Stranger(_UNKNOWN, "Correct the miner's user, or add a route for it.")
_NOT_OURS = Stranger(
    _UNKNOWN,
    "Correct the miner's user, or add a route for it. With catch_all = true, the port's own "
    "upstream takes every such login.",
)
_ROUTE_REMOVED = Stranger(
    "the route that took this login has been removed",
    "Point the rig at its owner's pool, or add the route again. Once it is retired, it counts as a "
    "new login. With catch_all = true, the port's own upstream takes it.",
)


class Owners:
    def __init__(self, port: PortSettings, past: PortPast) -> None:
        self._port = port
        self._past = past
        self._routes = Patterns(route.workers for route in port.route)
        self._former = Patterns([past.patterns])
        self._has_customers = any(route.workers for route in port.route)
        self._own_account = _beginning_with_account(port)
        self._varying = {route.name: _varying_accounts(route) for route in port.routes}
        self._reach = {route.name: (route.name, *route.split) for route in port.routes}
        self.takes_every_login = bool(port.upstream) and not (
            self._has_customers or (past.patterns and not port.catch_all)
        )
        """If so, they are all for the port's own upstream."""
        self.has_accounts = any(self._varying.values())
        """Whether the account at some pool depends on the login."""

    def route_for(self, login: str) -> str | None:
        if self.takes_every_login:
            return DEFAULT_ROUTE
        found = self.look_up(login)
        return found if isinstance(found, str) else None

    def look_up(self, login: str) -> str | Stranger:
        """The name of its route, if it has one."""
        if (index := self._routes.first_match(login)) is not None:
            return self._port.route[index].name
        if not self._port.upstream:
            return _NO_UPSTREAM
        if self._port.catch_all:
            return DEFAULT_ROUTE
        if login not in self._past.retired and self._former.first_match(login) is not None:
            return _ROUTE_REMOVED
        is_own = login in self._past.rigs or self._own_account(login)
        return DEFAULT_ROUTE if is_own or not self._has_customers else _NOT_OURS

    def is_former_customer(self, login: str) -> bool:
        return self.look_up(login) is _ROUTE_REMOVED

    def accounts_of(self, login: str, route: str) -> frozenset[str]:
        """Those at the route's pools that its shared connections are not logged in to.

        Many pools credit a connection's first or latest login, whatever name a share has. So only
        logins for which these are equal may share one.
        """
        accounts = (
            (account_in(pool_name(user, login)), own) for user, own in self._varying.get(route, ())
        )
        return frozenset(account for account, own in accounts if account != own)

    def why_apart(self, login: str, other: str) -> str | None:
        """Why one miner may not log in under both."""
        route = self.route_for(other)
        if route is None or self.route_for(login) != route:
            return "this login is for another route than the connection's first"
        for each in self._reach[route] if self.has_accounts else ():
            if self.accounts_of(login, each) != self.accounts_of(other, each):
                return "this login is for another account than the connection's first"
        return None


def _varying_accounts(route: RouteSettings) -> list[tuple[str, str | None]]:
    """Each pool's `user` whose account may differ from its connection's, and the connection's."""
    users = ((it.user or "{login}", it.connection_user) for it in route.upstream if not it.is_node)
    accounts = ((user, own and account_in(own)) for user, own in users if PLACEHOLDER.search(user))
    return [
        (user, own)
        for user, own in accounts
        if PLACEHOLDER.search(account_in(user)) or own not in (None, account_in(user))
    ]


def _beginning_with_account(port: PortSettings) -> Callable[[str], object]:
    """If the login itself names the account at every pool, any login is paid its own work."""
    names = (it.payout if it.is_node else it.user for it in port.upstream)
    fixed = filter(None, (PLACEHOLDER.split(account_in(name or ""))[0] for name in names))
    starts = (re.escape(it) + ("(?![a-z0-9])" if it[-1].isalnum() else "") for it in fixed)
    return re.compile("|".join(starts), re.IGNORECASE).match
