"""Whether a job claims the reward that its block could have."""

from assay_validator.audit.fault import Fault, Response
from assay_validator.audit.jobs import JobReading
from assay_validator.audit.node_view import NextBlock
from assay_validator.audit.wording import amount, percent
from assay_validator.diagnosis.finding import Cause

# Pools that round each output down leave a few satoshis unclaimed.
WHOLE_SUBSIDY = 0.999
# No two nodes hold the same transactions, so only a reward far below ours, for long, is a fault.
POOR_PART = 0.9
POOR_SECONDS = 120


def impossible_reward(job: JobReading, subsidy: int | None, ours: NextBlock | None) -> Fault | None:
    """What one job proves. `subsidy` is for its height, and `ours` has the same parent."""
    if job.coinbase is None:
        return None
    reward = job.coinbase.reward
    if subsidy is not None and job.is_empty and reward > subsidy:
        return _invalid(reward, f"holds no transactions, so it may claim only {amount(subsidy)}")
    if ours and job.branches == ours.branches and reward > ours.reward:
        return _invalid(reward, f"holds transactions that allow only {amount(ours.reward)}")
    if subsidy is not None and reward < WHOLE_SUBSIDY * subsidy:
        return Fault(
            Cause.REWARD,
            Response.LEAVE,
            f"The pool's job claims {amount(reward)}, though even an empty block earns "
            f"{amount(subsidy)}. The rest would be lost.",
            "Mine at another pool, and tell this one's operator.",
        )
    return None


class PoorRewards:
    """Notices a pool whose jobs leave out much of the fees that the node's own would earn."""

    __slots__ = ("_since",)

    def __init__(self) -> None:
        self._since: float | None = None

    def fault(self, job: JobReading | None, ours: NextBlock | None, now: float) -> Fault | None:
        """`ours` has the same parent as the job."""
        if not (job and job.coinbase and ours and job.coinbase.reward < POOR_PART * ours.reward):
            self._since = None
            return None
        self._since = now if self._since is None else self._since
        if now - self._since < POOR_SECONDS:
            return None
        return Fault(
            Cause.REWARD,
            Response.REPORT,
            f"For {now - self._since:,.0f} s the pool's jobs have earned much less than your "
            f"node's would, now {percent(job.coinbase.reward / ours.reward)}. This is an "
            "estimate, since no two nodes hold the same transactions.",
            "Ask the pool's operator why its blocks leave out fees, or mine at another pool.",
        )


def _invalid(reward: int, reason: str) -> Fault:
    return Fault(
        Cause.REWARD,
        Response.LEAVE,
        f"The pool's job claims {amount(reward)}, but it {reason}. Every node would refuse it.",
        "Mine at another pool: a block found on such a job would be worth nothing.",
    )
