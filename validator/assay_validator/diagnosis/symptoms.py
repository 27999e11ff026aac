"""Rejections whose cause shows without a search: each gets its words and its fix here."""

import re
from collections.abc import Hashable
from typing import NamedTuple

from assay_kernels.layouts import Layout
from assay_stratum.events import DifficultyChange
from assay_validator.diagnosis import wrong_jobs
from assay_validator.diagnosis.finding import Cause, Finding
from assay_validator.diagnosis.pool_words import MISSED
from assay_validator.diagnosis.software import software_of
from assay_validator.shares import Share

# No network delays a new job for longer, and no firmware needs longer to take it up.
LONGEST_LATENCY = 5.0
# Characters of a job id that a finding quotes.
LONGEST_JOB_ID = 40
# A shorter prefix is too often found at a nonce's other end by luck.
SHORTEST_TELLING_PREFIX = 2

_OTHER_EQUIHASH = re.compile(r"the size of Equihash (\d+),(\d+)")


class Symptom(NamedTuple):
    cause: Cause
    message: str
    fix: str
    is_vague: bool = False
    """Whether it gives way to another of the same cause."""
    occasion: Hashable = None
    """For rejections that come in bursts by chance: it is the same throughout one burst."""
    miner_algorithm: str | None = None

    def finding(self, worker: str, shares: int) -> Finding:
        return Finding(worker, self.cause, self.miner_algorithm, shares, self.message, self.fix)


class Lateness(NamedTuple):
    """How a share stands to the clean job that voided its own."""

    new_job: str
    seconds: float | None
    """Negative if the share was sent first, and None if there is no clock."""


def late(lateness: Lateness, agent: str) -> Symptom:
    software, seconds = software_of(agent), lateness.seconds
    if seconds is None:
        return Symptom(
            Cause.STALE,
            "The miner sent shares for a job after a new one had voided it. Without time stamps, "
            "latency cannot be told from a miner that ignores clean jobs.",
            f"One or two after each new job are normal. If there are more: {software.update}",
            is_vague=True,
        )
    if seconds > LONGEST_LATENCY:
        return Symptom(
            Cause.STALE,
            f"The miner was still sending shares for a job {seconds:.0f} s after a new one had "
            "voided it. That is too long for latency: it ignores clean jobs.",
            f"The miner must drop its work at a job whose clean flag is set. {software.update}",
            occasion=(lateness.new_job, int(seconds)),
        )
    when = f"were sent {seconds:.2g} s after" if seconds > 0 else "crossed"
    return Symptom(
        Cause.STALE,
        f"The miner's stale shares {when} the new job that voided theirs, which is latency.",
        f"Up to 1% of shares are lost like this. If it is more: {software.check_network}",
        is_vague=True,
        occasion=lateness.new_job,
    )


def altered_job_id(submitted: str, given: str, agent: str) -> Symptom:
    return Symptom(
        Cause.STALE,
        f'The miner alters job ids: it was given "{given}" and submits "{submitted}".',
        f"It must send each id back unchanged. {software_of(agent).update}",
    )


def is_alteration(submitted: str, given: str) -> bool:
    """Whether firmware could make one of the other: by cutting it, or reading it as a number."""
    if submitted == given or not submitted:
        return False
    if submitted.lower().lstrip("0") == given.lower().lstrip("0"):
        return True
    # Ids that count up are often the start or end of a later one, but only while they are short.
    return len(submitted) >= 4 and (given.startswith(submitted) or given.endswith(submitted))


def foreign_job(job_id: str, agent: str) -> Symptom:
    return Symptom(
        Cause.STALE,
        f'The miner submits for a job, "{job_id}", that it was not given on this connection.',
        "After a reconnect or a change of pool, it must drop its old work. "
        f"{software_of(agent).update}",
        is_vague=True,
        occasion=job_id,
    )


def forgotten_job(agent: str) -> Symptom:
    """For a chain whose jobs are not voided, but only grow old."""
    software = software_of(agent)
    return Symptom(
        Cause.STALE,
        "The miner submits for jobs that are too old to be known.",
        f"It must take up each new job. {software.update} {software.check_network}",
        is_vague=True,
    )


def outside_prefix(share: Share, agent: str) -> Symptom:
    prefix, update = share.terms.extranonce1, software_of(agent).update
    is_reversed = share.submit.nonce.lower().endswith(prefix[::-1].hex())
    if is_reversed and len(prefix) >= SHORTEST_TELLING_PREFIX:
        return Symptom(
            Cause.BYTE_ORDER,
            f"The miner sends its nonces reversed: they end with their prefix, {prefix.hex()}.",
            f"This is a bug in the miner, or in a proxy before it. {update}",
        )
    return Symptom(
        Cause.EXTRANONCE,
        f"The miner's nonces do not begin with the prefix that it was given, {prefix.hex()}.",
        "Restart the miner, and turn on any NiceHash or extranonce option. It must take the "
        f"prefix after each reconnect and each mining.set_extranonce. {update}",
    )


def bad_ntime(offset: int, agent: str) -> Symptom:
    way = "ahead of" if offset >= 0 else "behind"
    return Symptom(
        Cause.NTIME,
        f"The miner's ntime is {abs(offset):,} s {way} its job's, which the pool does not allow.",
        "The miner must start from the job's ntime, not from its own clock, and add at most a "
        f"few minutes. {software_of(agent).update}",
    )


def malformed(detail: str, agent: str) -> Symptom:
    """`detail` names the field."""
    software = software_of(agent)
    if other := _OTHER_EQUIHASH.search(detail):
        return Symptom(
            Cause.ALGORITHM,
            f"The miner is solving Equihash {other[1]},{other[2]}, which is another coin's.",
            "Set the miner to the pool's coin, which takes Equihash 200,9.",
            miner_algorithm=f"equihash-{other[1]}-{other[2]}",
        )
    if detail.startswith("header_hash is not"):
        message = "The miner sends one job's header hash under another's id."
        return Symptom(Cause.WRONG_JOB, message, f"{wrong_jobs.FIX} {software.update}")
    fix = f"This is a bug in the miner, or in a proxy before it. {software.update}"
    if detail.startswith("extranonce2 must be") and "not" in detail:
        fix = (
            "The miner must use the extranonce2 size that it is told when it subscribes. Some "
            f"firmware takes only 2, 4 or 8 bytes: use a pool or port with 4. {software.update}"
        )
    return Symptom(Cause.MALFORMED, f"The miner's submit is malformed: {detail}.", fix)


def unagreed_bits(bits: int, mask: int, agent: str) -> Symptom:
    if mask:
        what = f"rolls version bits ({bits:08x}) outside the mask that was agreed ({mask:08x})"
    else:
        what = f"sends version bits ({bits:08x}), but version rolling was never agreed"
    return Symptom(
        Cause.VERSION_ROLLING,
        f"The miner {what}.",
        "It may roll only the bits that mining.configure granted. Turn version rolling "
        f"(AsicBoost) off, or use a pool that grants them. {software_of(agent).update}",
    )


def bits_beyond_the_pools(bits: int, mask: int) -> Symptom:
    """Of a V2 miner, which cannot be told a mask."""
    allowed = f"only {mask:08x}" if mask else "none"
    return Symptom(
        Cause.VERSION_ROLLING,
        f"The miner rolls version bits ({bits:08x}), and the upstream allows {allowed}. "
        "Stratum V2 cannot pass a mask on.",
        "Connect this miner to a V1 port, or put a V2 pool or a node behind this one.",
    )


def is_mistimed(change: DifficultyChange, reached: float, meaning: Cause | None) -> bool:
    """Whether the change explains why the pool rejected a good share of difficulty `reached`."""
    return min(change) <= reached < max(change) and meaning in (MISSED, None)


def mistimed_difficulty(change: DifficultyChange, pool: str, agent: str) -> Symptom:
    both = f"from {change.before:.6g} to {change.after:.6g}"
    if change.after > change.before:
        what = f"raised the difficulty {both} and applied that early, to the job in hand"
    else:
        what = f"lowered the difficulty {both} and applied that late, still demanding the old one"
    return Symptom(
        Cause.DIFFICULTY,
        f"{pool} {what}. The shares were good.",
        "The miner is not at fault, and a fixed difficulty avoids the loss. "
        f"{software_of(agent).set_difficulty}",
    )


def refused_login(reason: str, agent: str) -> Symptom:
    message = f'The pool refused the login, saying "{reason}".'
    return Symptom(Cause.LOGIN, message, software_of(agent).set_login)


def refused_subscription(reason: str) -> Symptom:
    message = f'The pool refused mining.subscribe, saying "{reason}".'
    return Symptom(Cause.LOGIN, message, "Check that the port is one for this kind of miner.")


def silenced_by(difficulty: float, agent: str) -> Symptom:
    return Symptom(
        Cause.DIFFICULTY,
        f"The pool set a difficulty of {difficulty:.6g}. Bitmain's firmware truncates that to 0, "
        "and then submits nothing more.",
        f"Restart the miner. {software_of(agent).set_difficulty}",
    )


def pools_complaint(text: str) -> Symptom:
    message = f'The pool refused a request that is not in the recording, saying "{text}".'
    return Symptom(Cause.UNKNOWN, message, "Record both sides, from when the miner connects.")


_IN_THE_POOLS_WORDS = {
    Cause.STALE: (
        "are for a job that it no longer has",
        "A few are normal. If there are many, check the network, and that the miner drops its "
        "work at a clean job.",
    ),
    Cause.DUPLICATE: (
        "were sent before",
        "Check that no two miners or proxies work on the same extranonce, and that the miner "
        "neither resends shares nor restarts its search.",
    ),
    Cause.NTIME: ("have a bad time", "Turn ntime rolling off, and check the pool's clock."),
    Cause.MALFORMED: ("are malformed", "Compare the field that it names with what the pool asks."),
    Cause.VERSION_ROLLING: (
        "have version bits that it does not allow",
        "Turn version rolling (AsicBoost) off, or use a pool that grants the miner's mask.",
    ),
    Cause.LOGIN: (
        "come from a login that it does not take",
        "Check the user name and the state of the account.",
    ),
}


def in_the_pools_words(cause: Cause | None, text: str, layout: Layout) -> Symptom | None:
    """None if the words name no cause, or a field that this chain's shares do not have."""
    sizes = {Cause.VERSION_ROLLING: layout.version_size, Cause.NTIME: layout.time_size}
    if cause is None or cause not in _IN_THE_POOLS_WORDS or sizes.get(cause) == 0:
        return None
    claim, fix = _IN_THE_POOLS_WORDS[cause]
    return Symptom(cause, f'The pool says that shares {claim}: "{text}".', fix, is_vague=True)
