"""Matches miners' logins against patterns, and makes other names of them."""

import re
from collections.abc import Iterable
from fnmatch import translate

PLACEHOLDER = re.compile(r"\{(worker|login)\}", re.IGNORECASE)
_NOTHING = "(?!)"
_ADDRESS_END = re.compile("[._]")
# No base58 address is this long.
_UPPER_CASE_BECH32 = re.compile("[A-Z]+1[A-Z0-9]{39,}")


class Patterns:
    """Lists of patterns, tried in order.

    Case is ignored, or a capital typed into a rig would send its work to another account.
    """

    def __init__(self, lists: Iterable[Iterable[str]]) -> None:
        groups = ("|".join(map(translate, patterns)) or _NOTHING for patterns in lists)
        either = "|".join(f"({group})" for group in groups) or _NOTHING
        self._match = re.compile(either, re.IGNORECASE).match

    def first_match(self, login: str) -> int | None:
        """The index of the first list that has a pattern for it."""
        found = self._match(login)
        return found.lastindex - 1 if found and found.lastindex else None


def pool_name(user: str, login: str) -> str:
    parts = {"login": login, "worker": login.partition(".")[2] or login}
    return PLACEHOLDER.sub(lambda found: parts[found[1].lower()], user)


def address_in(login: str) -> str:
    """What stands before a rig's name, in the one spelling under which it is paid and listed."""
    address = _ADDRESS_END.split(login, maxsplit=1)[0].strip()
    return address.lower() if _UPPER_CASE_BECH32.fullmatch(address) else address
