"""Matches miners' logins against patterns, and makes names for a pool of them."""

import re
from collections.abc import Iterable
from fnmatch import fnmatchcase

PLACEHOLDER = re.compile(r"\{(worker|login)\}", re.IGNORECASE)


def matches(login: str, patterns: Iterable[str]) -> bool:
    """Case is ignored, or a capital typed into a rig would send its work to another account."""
    login = login.casefold()
    return any(fnmatchcase(login, pattern.casefold()) for pattern in patterns)


def pool_name(user: str, login: str) -> str:
    parts = {"login": login, "worker": login.partition(".")[2] or login}
    return PLACEHOLDER.sub(lambda found: parts[found[1].lower()], user)
