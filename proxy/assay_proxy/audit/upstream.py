"""All the checks and measurements of one upstream, over all its connections."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from assay_kernels import Algorithm
from assay_proxy.assessment import Measurement, Reputation, UpstreamKey
from assay_proxy.audit.accounts import Account, Accounts
from assay_proxy.audit.charges import Charges
from assay_proxy.audit.conduct import Conduct
from assay_proxy.audit.evidence import EvidenceFolder, Exhibit
from assay_proxy.audit.meter import Meter
from assay_proxy.audit.mistakes import OwnMistakes
from assay_proxy.audit.nodes import AuditNode
from assay_proxy.audit.sightings import Sightings
from assay_proxy.audit.source import AuditedSource
from assay_proxy.config.names import account_in
from assay_proxy.config.settings import UpstreamSettings
from assay_proxy.config.values import NodeAddress
from assay_proxy.upstream.source import Outcome, Solution
from assay_proxy.world import World
from assay_stratum.difficulty import target_of
from assay_stratum.job import Work
from assay_validator import Cause
from assay_validator.audit.fault import Response
from assay_validator.audit.jobs import read_job, shows_coinbase
from assay_validator.audit.pool import JobSummary
from assay_validator.diagnosis.pool_words import meaning_of


@dataclass(frozen=True, slots=True)
class AuditContext:
    """What the audits of one process have in common."""

    world: World
    evidence: EvidenceFolder
    processes: int = 1
    sightings: Sightings = field(default_factory=Sightings)
    recalled: dict[UpstreamKey, Reputation] = field(default_factory=dict)
    """From before a restart, or from the other processes."""


class UpstreamAudit:
    """Implements `Auditor`. Every job is checked, but only the oldest connection's are timed."""

    def __init__(
        self,
        context: AuditContext,
        key: UpstreamKey,
        settings: UpstreamSettings,
        algorithm: Algorithm,
        node: AuditNode | None,
        on_charges: Callable[[], None],
    ) -> None:
        """`on_charges` is called whenever those may have changed, before a miner gets the job."""
        clock = context.world.clock
        self.key = key
        self.node = node
        self.charges = Charges(settings, clock)
        self.mistakes = OwnMistakes(settings, algorithm, self.charges)
        self.sources: dict[AuditedSource, Account | None] = {}
        """Those that have had a job, the oldest first. Only a pool's have an account."""
        self._context = context
        self._algorithm = algorithm
        self._on_charges = on_charges
        self._now = clock.monotonic
        address = settings.address
        self._address = str(address)
        # A V2 pool may keep its answers back until it has a batch of them.
        self._times_shares = not (isinstance(address, NodeAddress) or address.authority)
        self._meter = Meter(self._address, context.sightings, 1 / context.processes)
        view = node.witness.view if node else None
        self._accounts = Accounts(settings, algorithm, view, self.charges)
        self._conduct = Conduct(clock, node, self.charges, self.mistakes, self._keep_evidence)
        self._first: AuditedSource | None = None
        self._has_new_job = False
        self._refusal: str | None = None

    @property
    def is_undecided(self) -> bool:
        """Whether something that it has seen may yet become a finding."""
        account = self._first_account
        is_suspect = bool(account and account.audit.chain.suspicion(self._now()))
        is_charged = self.charges.shows(Cause.CHAIN) or self.charges.shows(Cause.OLD_TIP)
        return self._conduct.is_busy or (is_suspect and not is_charged)

    def hear_work(self, source: AuditedSource, work: Work) -> str | None:
        now = self._now()
        if source not in self.sources:
            self._admit(source)
        if source is self._first:
            self._measure(work, now)
        if (account := self.sources[source]) is None:
            return None
        before = account.audit.job
        if self._accounts.hear(account, work, now) and not self.charges.is_clean:
            self._on_charges()
        if self._conduct.is_busy and (job := account.audit.job):
            is_clean = work.job.clean or not before or before.parent != job.parent
            self._conduct.hear_job(source, job.parent, is_clean=is_clean)
        if account.fault and account.fault.response is Response.WITHHOLD:
            return account.fault.message
        return self._refusal

    def hear_block(self, source: AuditedSource, solution: Solution) -> None:
        if source.pool and shows_coinbase(self._algorithm) and not self._is_too_easy(solution):
            parent = read_job(solution.work, self._algorithm).parent
            self._conduct.hear_block(source, solution, parent)

    def hear_answer(
        self, source: AuditedSource, solution: Solution, outcome: Outcome, seconds: float | None
    ) -> None:
        if source.pool is None or (solution.is_block and self._is_too_easy(solution)):
            return
        self._meter.note_outcome(solution.work.difficulty, outcome)
        if seconds is not None and outcome.accepted is not None and self._times_shares:
            self._meter.note_answer_time(seconds)
        self._conduct.hear_answer(source, solution, outcome)
        if outcome.refused and not self._may_have_been_late(solution, outcome):
            self._conduct.hear_refusal(source, solution, outcome)

    def hear_end(self, source: AuditedSource) -> None:
        if account := self.sources.pop(source, None):
            self._accounts.leave(account)
            self._conduct.hear_job(source, None, is_clean=True)
        if source is self._first:
            self._first = next(iter(self.sources), None)
            self._meter.note_no_work(self._now())

    def withhold_all(self, reason: str) -> None:
        self._refusal = reason
        for source in [it for it in self.sources if it.pool]:
            source.withhold(reason)

    def recall(self, reputation: Reputation) -> None:
        if self.charges.recall(reputation):
            self._accounts.start_afresh(self._now())
        self._on_charges()

    def tick(self) -> None:
        if self._conduct.is_busy:
            self._conduct.review(self._now(), is_outrun=self._is_outrun)
        if self.node:
            self._accounts.review(self._first_account, self._now())
            self._compare_with(self.node)
        self._on_charges()

    def measurement(self) -> Measurement:
        return Measurement(
            self.key,
            self._address,
            self._meter.take(self._now()),
            self.node.error if self.node else None,
            self.charges.take_news(),
            self._take_new_job(),
        )

    def close(self) -> None:
        self._conduct.close()

    @property
    def _first_account(self) -> Account | None:
        return self.sources[self._first] if self._first else None

    @property
    def _is_outrun(self) -> bool:
        return bool(self._meter.tip and self._meter.tip.outdated_at is not None)

    def _may_have_been_late(self, solution: Solution, refusal: Outcome) -> bool:
        if not solution.work.job.prevhash:
            # Nothing shows when such a job became void, so only another reason counts.
            return meaning_of(refusal.code, refusal.text) in (None, Cause.STALE)
        # The pool may have the newer block that another has, and not yet have sent its job.
        return self._is_outrun

    def _is_too_easy(self, block: Solution) -> bool:
        """On a test network a block may miss the pool's difficulty, and be rightly refused."""
        target = target_of(block.work.difficulty, self._algorithm.multiplier)
        return int.from_bytes(block.value) > target

    def _admit(self, source: AuditedSource) -> None:
        self._first, pool = self._first or source, source.pool
        self.sources[source] = self._accounts.join(account_in(pool.user)) if pool else None
        if pool and pool.greeting_seconds is not None:
            self._meter.note_greeting(pool.greeting_seconds)

    def _measure(self, work: Work, now: float) -> None:
        coinbase = read_job(work, self._algorithm).coinbase
        height, reward = (coinbase.height, coinbase.reward) if coinbase else (None, 0)
        self._meter.note_job(work.job, height, reward, now)
        self._has_new_job = True

    def _compare_with(self, node: AuditNode) -> None:
        """The pool may have been on its old tip since before anyone was seen to leave that."""
        tip = self._meter.tip
        if tip and node.tip and self.charges.shows(Cause.OLD_TIP):
            tip.note_outdated(node.tip.first_seen)

    def _take_new_job(self) -> JobSummary | None:
        account, is_new, self._has_new_job = self._first_account, self._has_new_job, False
        # The node's template may come later than the job with which it is compared.
        if account and (is_new or self.node) and shows_coinbase(self._algorithm):
            return account.audit.summary(self._now())
        return None

    def _keep_evidence(self, cause: Cause, claim: str, exhibits: Iterable[Exhibit]) -> Path:
        return self._context.evidence.keep(cause, self._address, self._algorithm, claim, exhibits)
