"""Deals out the search space so that no header is ever hashed twice.

The nonce runs fastest, then extranonce2, and ntime moves only when both are spent. Progress is
kept by the work's content, not its id, so it survives a resent job and a new connection.
"""

from cachetools import LRUCache

from assay_kernels.device import NONCES
from assay_miner.assignment import Assignment, NonceRange

# The least that any known pool allows (btcpool), in seconds.
NTIME_ROLL = 600
# Pairs of work and ntime: hours of jobs, or several jobs whose every ntime was used.
MOST_REMEMBERED = 4096
# Where nearly every hash is a share, a launch is cut down to yield about this many.
WINNERS_PER_LAUNCH = 128


class Search:
    def __init__(self) -> None:
        self._progress: LRUCache[tuple[bytes, int], int] = LRUCache(MOST_REMEMBERED)

    def take(self, assignment: Assignment, most: int) -> NonceRange | None:
        """Up to `most` nonces that are new, or None if the assignment has none left."""
        ntimes = 256**assignment.algorithm.layout.time_size
        for ntime in range(assignment.ntime, min(assignment.ntime + NTIME_ROLL + 1, ntimes)):
            key = assignment.space, ntime
            position = self._progress.get(key, 0)
            if position < assignment.positions:
                break
        else:
            return None
        first = position % NONCES
        count = min(most, NONCES - first, (WINNERS_PER_LAUNCH << 256) // (assignment.target + 1))
        if assignment.restart_at:
            count = min(count, max(assignment.restart_at - position, 1))
        is_over = 0 < assignment.restart_at <= position + count
        self._progress[key] = 0 if is_over else position + count
        extranonce2 = assignment.extranonce2_at(position)
        header = assignment.header(extranonce2, ntime)
        return NonceRange(assignment, extranonce2, ntime, header, first, count)
