"""A miner that has truncated a difficulty below 1 to 0, and so submits every hash."""

from math import log2

from assay_validator.diagnosis.evidence import WEAKEST_TEST, bits_needed, chance_of
from assay_validator.diagnosis.finding import Cause, Finding
from assay_validator.diagnosis.software import software_of
from assay_validator.shares import Verdict

# Vector lanes report their nonces a little out of order, and the odd hash passes.
NEAR = 8


class EveryHash:
    """Follows a run of bad shares whose nonces are neighbours.

    A miner that works to the target, whatever else it gets wrong, finds a share so near the last
    only as often as the target lets it.
    """

    __slots__ = ("_bits", "_heard", "_nonces", "_run", "finding")

    def __init__(self) -> None:
        self.finding: Finding | None = None
        self._heard = 0
        self._run = 0
        self._bits = 0.0
        self._nonces: tuple[int, ...] = ()
        """The last share's, in each byte order."""

    def hear(self, verdict: Verdict, agent: str, hypotheses: float) -> None:
        job, terms = verdict.share.job, verdict.share.terms
        chance = 4 * NEAR * chance_of(int.from_bytes(terms.target))
        if job is None or terms.difficulty >= 1 or chance > WEAKEST_TEST:
            return
        if verdict.share.submit.proof:  # Dialects with proofs give a target, not a difficulty.
            return
        layout = job.algorithm.layout
        nonce = verdict.row[: len(verdict.row) - layout.proof_size][-layout.field_size :]
        earlier, self._nonces = self._nonces, (int.from_bytes(nonce), int.from_bytes(nonce[::-1]))
        self._heard += 1
        if not any(0 < abs(a - b) <= NEAR for a, b in zip(earlier, self._nonces, strict=False)):
            self._run = 0
            self._bits = 0.0
            return
        self._run += 1
        self._bits -= log2(chance)
        if self.finding or self._bits >= bits_needed(hypotheses, self._heard - self._run):
            software = software_of(agent)
            self.finding = Finding(
                verdict.share.submit.worker,
                Cause.DIFFICULTY,
                None,
                self.finding.shares + 1 if self.finding else self._run + 1,
                f"The miner submits every hash: it has truncated the difficulty, "
                f"{terms.difficulty:.6g}, to 0.",
                f"Give it a difficulty of 1 or more. {software.set_difficulty} {software.update}",
            )
