"""Makes what a peer wrote safe to show."""

import re

LONGEST_QUOTE = 200

_NUMBER = re.compile("[0-9]+")


def natural(name: str) -> str:
    """A key for sorting, by which rig2 comes before rig10."""
    return _NUMBER.sub(lambda number: number[0].zfill(20), name.casefold())


def printable(text: object, limit: int = LONGEST_QUOTE, *, secret: str = "") -> str:
    """`text` cut to `limit` characters, with control characters spelled as escapes."""
    # The secret goes first, while it is neither cut in two nor respelled.
    whole = str(text).replace(secret, "***") if secret else str(text)
    shown = whole if len(whole) <= limit else whole[:limit] + "..."
    if shown.isprintable():
        return shown
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown)
