"""Remembers the shares that were accepted."""

# For each job's transactions. 10,000 miners at a share in 10 s take 16 minutes to fill it.
REMEMBERED_SHARES = 1_000_000


class SeenShares:
    """Header hashes: at least the last `limit`, and at most twice as many."""

    __slots__ = ("__weakref__", "limit", "older", "recent")

    def __init__(self, limit: int = REMEMBERED_SHARES) -> None:
        self.limit = limit
        self.recent: set[bytes] = set()
        self.older: set[bytes] = set()

    def trim(self) -> None:
        if len(self.recent) >= self.limit:
            self.older, self.recent = self.recent, set()
