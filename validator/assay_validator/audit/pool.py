"""All the checks of one pool, for one login."""

from collections.abc import Iterator
from math import inf

from msgspec import Struct

from assay_kernels import Algorithm
from assay_stratum.job import Work
from assay_validator.audit.chains import ChainCheck
from assay_validator.audit.fault import Fault
from assay_validator.audit.jobs import JobReading, read_job
from assay_validator.audit.node_view import NextBlock, NodeView
from assay_validator.audit.payees import PayeeCheck, Payment
from assay_validator.audit.rewards import PoorRewards, impossible_reward
from assay_validator.audit.wording import amount, payee, percent
from assay_validator.bitcoin.addresses import AddressFormats
from assay_validator.bitcoin.coinbase import ParsedCoinbase
from assay_validator.bitcoin.networks import KnownNetwork

MOST_SHOWN_OUTPUTS = 20
MOST_PRINTED_OUTPUTS = 5


class Paid(Struct, frozen=True):
    payee: str
    """An address where the network is known, and otherwise words for the script."""
    script: str
    satoshis: int
    part: float
    is_own: bool


class JobSummary(Struct, frozen=True):
    """A job as people are shown it."""

    parent: str
    height: int | None
    tag: str
    reward: int | None
    outputs: list[Paid]
    """The miner's own and then the largest, without those that pay nothing."""
    more_outputs: int
    is_empty: bool
    network: str | None
    """Its name, if the job and the address prove it."""
    address: str | None
    payment: Payment
    own_part: float | None
    part_of_template: float | None
    """Its reward over that of the node's own template."""
    description: str

    def lines(self) -> Iterator[str]:
        """As a terminal shows it."""
        if self.reward is not None:
            block = "a block" if self.height is None else f"block {self.height:,}"
            tag = f', signed "{self.tag}"' if self.tag else ""
            yield f"The job is for {block}{tag}, and pays {amount(self.reward)}:"
        for paid in self.outputs[:MOST_PRINTED_OUTPUTS]:
            yield f"{percent(paid.part):>12}  {paid.payee}{' (yours)' if paid.is_own else ''}"
        if others := len(self.outputs[MOST_PRINTED_OUTPUTS:]) + self.more_outputs:
            yield f"{'':12}  and {others:,} more"
        yield self.description


class PoolAudit:
    __slots__ = (
        "_algorithm",
        "_network",
        "_node",
        "_payee_fault",
        "_poor_rewards",
        "chain",
        "job",
        "payee",
    )

    def __init__(self, algorithm: Algorithm, payee: PayeeCheck, node: NodeView | None = None):
        self.job: JobReading | None = None
        """The latest."""
        self.payee = payee
        self._algorithm = algorithm
        self._node = node or NodeView()
        self.chain = ChainCheck(self._node)
        self._poor_rewards = PoorRewards()
        self._payee_fault: Fault | None = None
        self._network: KnownNetwork | None = None
        """That which the latest job shows."""

    def hear(self, work: Work, now: float) -> Fault | None:
        """Call it for each job before it is mined. Returns what is wrong with its payees."""
        job = self.job = read_job(work, self._algorithm)
        self._network = self.payee.network_shown_by(job)
        self.chain.hear(job, now)
        self._payee_fault = self.payee.judge(job, self._subsidy(job, now), self._formats)
        return self._payee_fault

    def faults(self, now: float) -> list[Fault]:
        """Those that hold now. With a node, call it every second or so."""
        if (job := self.job) is None:
            return []
        ours = self._template_for(job, now)
        reward = impossible_reward(job, self._subsidy(job, now), ours)
        poor = self._poor_rewards.fault(job, ours, now)
        return [it for it in (self._payee_fault, self.chain.fault(now), reward or poor) if it]

    def summary(self, now: float) -> JobSummary | None:
        if (job := self.job) is None:
            return None
        coinbase, ours = job.coinbase, self._template_for(job, now)
        paying = sum(it.satoshis > 0 for it in coinbase.outputs) if coinbase else 0
        outputs = self._largest_outputs(coinbase) if coinbase else []
        own_part = None
        if coinbase and self.payee.address:
            own_part = self.payee.part_of(coinbase, self._subsidy(job, now))
        return JobSummary(
            parent=job.parent,
            height=job.height,
            tag=coinbase.tag if coinbase else "",
            reward=coinbase.reward if coinbase else None,
            outputs=outputs,
            more_outputs=paying - len(outputs),
            is_empty=job.is_empty,
            network=self._network.name if self._network else None,
            address=self.payee.address,
            payment=self.payee.payment,
            own_part=own_part,
            part_of_template=coinbase.reward / max(ours.reward, 1) if coinbase and ours else None,
            description=self._describe(job, own_part or 0) + self._other_coin(job),
        )

    @property
    def _formats(self) -> AddressFormats | None:
        network = self.payee.network
        return self._node.formats or (network.formats if network else None)

    def _template_for(self, job: JobReading, now: float) -> NextBlock | None:
        ours = self._node.next_block(now)
        return ours if ours and ours.parent == job.parent else None

    def _subsidy(self, job: JobReading, now: float) -> int | None:
        """None unless the job's chain is known."""
        ours = self._node.next_block(now)
        if (
            ours
            and ours.subsidy is not None
            and self._node.height_of(job.parent) == ours.height - 1
        ):
            return ours.subsidy
        return self._network.subsidy_at(job.height) if self._network and job.height else None

    def _largest_outputs(self, coinbase: ParsedCoinbase) -> list[Paid]:
        scripts, reward = self.payee.scripts, coinbase.reward
        ranked = sorted(
            ((it.script in scripts and not it.has_extranonce, it) for it in coinbase.outputs),
            reverse=True,
        )
        paying = [(is_own, it) for is_own, it in ranked if it.satoshis][:MOST_SHOWN_OUTPUTS]
        return [
            Paid(
                self.payee.address if is_own and self.payee.address else payee(it, self._formats),
                it.script.hex(),
                it.satoshis,
                it.satoshis / reward,
                is_own,
            )
            for is_own, it in paying
        ]

    def _other_coin(self, job: JobReading) -> str:
        """It is no fault, since other coins have the same addresses and may be what is wanted."""
        network = self.payee.network
        if self.chain.has_agreed or not (network and network.algorithm == self._algorithm.name):
            return ""
        if network.telling_difficulty == inf or network.has_difficulty(job.nbits):
            return ""
        return (
            f" The job's difficulty is far below {network.name}'s, so it is for another chain. "
            f"If you mean to mine {network.name}, go to another pool."
        )

    def _describe(self, job: JobReading, own_part: float) -> str:
        address = self.payee.address
        if job.coinbase is None:
            return f"Whom the pool's jobs pay cannot be told: the coinbase {job.unreadable}."
        if address is None:
            return (
                "Assay knows no address of yours, so it cannot tell whether the job pays you. "
                "That matters at a solo pool, but not at one that pays you later."
            )
        if own_part:
            return f"A block found on this job pays {percent(own_part)} of its reward to {address}."
        dust = job.coinbase.paid_to(self.payee.scripts)
        paid = f"This job pays {address} {f'only {amount(dust)}' if dust else 'nothing'}"
        match self.payee.payment:
            case Payment.STOPPED:
                return f"{paid}, though earlier ones paid it nearly the whole reward."
            case Payment.PART:
                return (
                    f"{paid}. Earlier ones paid it, as may happen where a pool shares its blocks."
                )
        if dust:
            return (
                f"{paid}. That is too little to spend, but it satisfies firmware that only looks "
                "for the address. It is wrong for a solo pool."
            )
        return (
            f"{paid}, and none before it paid more. That is right for a pool that collects "
            "the reward and pays you later, and wrong for a solo pool."
        )
