"""Tells why a miner sends a share twice, from where the first one stands among its shares."""

from typing import NamedTuple

from cachetools import LRUCache

from assay_stratum import Submit
from assay_validator.diagnosis.finding import Cause
from assay_validator.diagnosis.software import software_of
from assay_validator.diagnosis.symptoms import Symptom

# Of all the miners that are followed together. They take about 25 MB.
REMEMBERED_SUBMITS = 100_000
# No miner gets through four bytes of extranonce2 in the life of a job.
LARGEST_EXHAUSTED = 3
# A miner whose extranonce2 has come this far through its range is taken to have wrapped around.
NEARLY_ALL = 0.75


class Original(NamedTuple):
    serial: int
    job_id: str


class Repeat(NamedTuple):
    symptom: Symptom
    is_on_same_job: bool
    """If not, the two shares may only look alike."""


def new_submit_memory() -> LRUCache[int, Original]:
    return LRUCache(REMEMBERED_SUBMITS)


class Repeats:
    """One miner's shares, on one extranonce1."""

    __slots__ = ("_highest", "_job_id", "_last_repeated", "_memory", "_owner", "_serial")

    def __init__(self, memory: LRUCache[int, Original], owner: int) -> None:
        """`owner` keeps this miner's entries in the shared `memory` apart from the others'."""
        self._memory = memory
        self._owner = owner
        self._serial = 0
        self._last_repeated: int | None = None
        self._job_id = ""
        self._highest = (0.0, 0.0)
        """The part of its range that extranonce2 has reached on this job, in each byte order."""

    def hear(self, submit: Submit, agent: str) -> Repeat | None:
        """None for a share that is not among those remembered."""
        self._follow_extranonce2(submit)
        fields = f"{submit.extranonce2} {submit.ntime} {submit.nonce} {submit.version_bits}"
        key = hash((self._owner, fields.lower(), submit.proof and submit.proof.lower()))
        original = self._memory.get(key)
        is_on_same_job = original is not None and original.job_id == submit.job_id
        repeat = original and Repeat(self._symptom(submit, original, agent), is_on_same_job)
        self._last_repeated = original.serial if original else None
        if not is_on_same_job:
            self._serial += 1
            self._memory[key] = Original(self._serial, submit.job_id)
        return repeat

    def _follow_extranonce2(self, submit: Submit) -> None:
        if submit.job_id != self._job_id:
            self._job_id = submit.job_id
            self._highest = (0.0, 0.0)
        if not 0 < len(submit.extranonce2) <= 2 * LARGEST_EXHAUSTED:
            return
        try:
            counter = bytes.fromhex(submit.extranonce2)
        except ValueError:
            return
        whole = 256 ** len(counter)
        self._highest = (
            max(self._highest[0], int.from_bytes(counter, "little") / whole),
            max(self._highest[1], int.from_bytes(counter, "big") / whole),
        )

    def _symptom(self, submit: Submit, original: Original, agent: str) -> Symptom:
        if original.job_id != submit.job_id:
            return _restarted("when the same work comes under a new job id", agent)
        if original.serial == self._serial and self._last_repeated != original.serial - 1:
            return resent(agent)
        if min(self._highest) >= NEARLY_ALL:
            return _exhausted(len(submit.extranonce2) // 2)
        if self._last_repeated == original.serial - 1:
            return _restarted("on a job that it has already worked on", agent)
        return unexplained_repeat(agent)


def resent(agent: str) -> Symptom:
    software = software_of(agent)
    return Symptom(
        Cause.DUPLICATE,
        "The miner resends shares: it sends each again straight after the first, or before that "
        "is answered.",
        f"No work is lost, though a pool may ban it. {software.update} "
        f"If answers are slow to come: {software.check_network}",
    )


def unexplained_repeat(agent: str) -> Symptom:
    return Symptom(
        Cause.DUPLICATE,
        "The miner sends shares that were sent before. It resends them, restarts its search or "
        "has run out of nonces.",
        f"Restart the miner. {software_of(agent).update}",
        is_vague=True,
    )


def _restarted(when: str, agent: str) -> Symptom:
    return Symptom(
        Cause.DUPLICATE,
        f"The miner restarts its search {when}, and so finds the same shares again.",
        "Each new job must be new work, and the miner must go on with an old one where it "
        f"stopped. A fixed difficulty spares it resent jobs. {software_of(agent).update}",
    )


def _exhausted(size: int) -> Symptom:
    return Symptom(
        Cause.DUPLICATE,
        f"The miner has exhausted its {size}-byte extranonce2, and starts the job over.",
        "Give it a larger extranonce2 (4 bytes or more), or more frequent jobs.",
    )
