"""A miner that has truncated a difficulty below 1 to 0, and so submits every hash."""

from math import log2

from assay_validator.diagnosis.evidence import WEAKEST_TEST, bits_needed, chance_of
from assay_validator.diagnosis.finding import Cause, Finding
from assay_validator.diagnosis.multipliers import USUAL_FACTORS
from assay_validator.diagnosis.software import software_of
from assay_validator.shares import Verdict

# The most by which a known mistake, such as scrypt's multiplier on sha256d, eases the target.
LARGEST_FACTOR = max(USUAL_FACTORS)
# A miner with a mistake that is not known is allowed to submit one hash in 16.
LEAST_CHANCE = 1 / 16
# Enough for each thread of a miner to have its own, in both byte orders.
MOST_STRETCHES = 256
SHORTEST_LEAD = 3


class EveryHash:
    """Looks among a miner's bad shares for a stretch of nonces that lacks none.

    Nonces that are merely close prove nothing, since a miner with an easier target than the pool's
    finds those all the time. The order does not matter: lanes and threads report in any.
    """

    __slots__ = ("_firsts", "_heard", "_lasts", "_longest", "finding")

    def __init__(self) -> None:
        self.finding: Finding | None = None
        self._heard = 0
        self._longest = 0
        self._firsts: dict[int, int] = {}
        """From the last nonce of each stretch to its first. Each is offset by what it is for."""
        self._lasts: dict[int, int] = {}

    @property
    def has_lead(self) -> bool:
        return self._longest >= max(SHORTEST_LEAD, self._heard / 2)

    def hear(self, verdict: Verdict, agent: str, hypotheses: float) -> None:
        job, terms = verdict.share.job, verdict.share.terms
        # Dialects with proofs give a target, not a difficulty.
        if job is None or terms.difficulty >= 1 or verdict.share.submit.proof:
            return
        self._heard += 1
        layout = job.algorithm.layout
        fields = verdict.row[: len(verdict.row) - layout.proof_size]
        rest, nonce = fields[: -layout.field_size], fields[-layout.field_size :]
        length = max(
            self._join((hash((job.job.id, rest, order)) << 65) + int.from_bytes(nonce, order))
            for order in ("big", "little")
        )
        self._longest = max(self._longest, length)
        easiest = LARGEST_FACTOR * chance_of(int.from_bytes(terms.target))
        bits = (length - 1) * -log2(min(max(easiest, LEAST_CHANCE), WEAKEST_TEST))
        if self.finding or bits >= bits_needed(hypotheses, self._heard - length + 1):
            shares = self.finding.shares + 1 if self.finding else length
            self.finding = _finding(verdict, agent, shares, is_ambiguous=easiest > WEAKEST_TEST)

    def _join(self, nonce: int) -> int:
        """Returns the length of the stretch that it is now part of."""
        first, last = self._firsts.pop(nonce - 1, nonce), self._lasts.pop(nonce + 1, nonce)
        for ends, end, other in ((self._firsts, last, first), (self._lasts, first, last)):
            # The stretch that has gone longest without growing makes room.
            ends.pop(end, None)
            ends[end] = other
            if len(ends) > MOST_STRETCHES:
                del ends[next(iter(ends))]
        return last - first + 1


def _finding(verdict: Verdict, agent: str, shares: int, *, is_ambiguous: bool) -> Finding:
    software = software_of(agent)
    why = f"it has truncated the difficulty, {verdict.share.terms.difficulty:.6g}, to 0"
    message = f"The miner submits every hash: {why}."
    if is_ambiguous:
        message = (
            f"The miner submits every hash, or nearly: {why}, or divides it by {LARGEST_FACTOR} "
            "as a scrypt miner does."
        )
    fix = f"Give it a difficulty of 1 or more. {software.set_difficulty} {software.update}"
    return Finding(verdict.share.submit.worker, Cause.DIFFICULTY, None, shares, message, fix)
