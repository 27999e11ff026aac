"""Watches a port's verdicts, has a sample of the bad shares examined, and delivers the findings."""

import asyncio
from collections.abc import Collection, Hashable
from functools import partial

import structlog
from cachetools import LRUCache
from msgspec.structs import replace

from assay_kernels import Algorithm
from assay_proxy.config.live import PortConfig
from assay_proxy.jobs.job import IssuedJob
from assay_proxy.shares.diagnosis.budget import CpuBudget
from assay_proxy.shares.diagnosis.consensus import consensus, doubting_the_port
from assay_proxy.shares.diagnosis.findings import OpenFindings
from assay_proxy.shares.diagnosis.rejections import PersistentRejections
from assay_proxy.shares.verdicts import Assignment, Sender, VerdictBatch
from assay_proxy.shares.workers import Worker
from assay_stratum.clock import Clock
from assay_stratum.server_events import ShowMessage
from assay_validator import Cause, Finding, History, Investigation, Reason, Verdict
from assay_validator.chain import Chain
from assay_validator.diagnosis import (
    OtherEpochs,
    has_missed,
    is_far_too_hard,
    is_slow,
    jobs_remembered,
    with_newest,
)

log = structlog.get_logger()

# Worker names whose last extranonces are kept, in case one is used again after a reconnect.
MOST_DEPARTED = 10_000
# cpuminer-opt quits after eleven rejects, which may be before any has had its turn. So the shares
# of this many miners that have gone are still examined, for this long.
MOST_OWED, OWED_SECONDS = 100, 60
# Other epochs' caches are dropped this often, which frees their memory and makes room for the next
# epoch's. It is also how seldom a miner that sends garbage can have them built again.
OTHER_EPOCHS_SECONDS = 1800

_NOT_OF_HASHES = (
    Cause.LOGIN,
    Cause.STALE,
    Cause.DUPLICATE,
    Cause.MALFORMED,
    Cause.PROTOCOL,
    Cause.CERTIFICATE,
)


class WorkerDiagnosis(Investigation):
    """One worker on one connection, for as long as something may be wrong with it."""

    __slots__ = ("_shown", "doubts_the_port")

    def __init__(
        self, agent: str, defined: tuple[Algorithm, ...], other_epochs: OtherEpochs
    ) -> None:
        super().__init__(History(agent), defined=defined, other_epochs=other_epochs)
        self.doubts_the_port: bool | None = None
        """It is settled at the first finding, since other words would make that a new one."""
        self._shown: tuple[Hashable, ...] = ()

    def take_message(self, finding: Finding | None) -> str | None:
        """What to tell the miner, once for each kind of finding."""
        if finding is None or finding.kind in self._shown:
            return None
        self._shown += (finding.kind,)
        return f"Assay: {finding.message} {finding.fix}"


class PortDiagnosis:
    def __init__(
        self,
        clock: Clock,
        config: PortConfig,
        chain: Chain,
        budget: CpuBudget,
        findings: OpenFindings,
    ) -> None:
        """The budget and the findings are shared with the other ports."""
        self._clock = clock
        self._config = config
        self._chain = chain
        self._budget = budget
        self._findings = findings
        self._trusted: set[Sender] = set()
        """The miners whose accepted shares need not be looked at."""
        self._has_had_good_miner = False
        self._cleared_at: dict[Sender, int] = {}
        """For those that were under investigation: their count of accepted shares at its end."""
        self._open: dict[Sender, dict[Worker, WorkerDiagnosis]] = {}
        self._owed_until: dict[Sender, float] = {}
        self._rejections = PersistentRejections(clock, config.name, findings)
        self._last_extranonces: LRUCache[str, tuple[bytes, ...]] = LRUCache(MOST_DEPARTED)
        self._other_epochs = OtherEpochs()
        self._other_epochs_until = self._clock.monotonic() + OTHER_EPOCHS_SECONDS

    def observe(self, batch: VerdictBatch) -> None:
        """Called with each batch, before its replies."""
        trusted, rejections = self._trusted, batch.rejections
        if self._config.limits.diagnosis_cpu:
            self._rejections.observe(batch)
        if not rejections and trusted.issuperset(batch.senders):
            return
        for index, sender in enumerate(batch.senders):
            if index in rejections or sender not in trusted:
                self._look_at(batch, index)

    def explain(self, batch: VerdictBatch, index: int) -> str:
        assignment, rejection = batch.assignments[index], batch.rejections[index]
        diagnosis = self._open.get(assignment.sender, {}).get(assignment.worker)
        finding = None
        if diagnosis and has_missed(batch.verdict(index)):
            finding = self._finding_of(diagnosis)
        finding = finding or self._rejections.finding_for(assignment.worker, rejection.reason)
        return (
            f"{rejection.detail}. {finding.message} {finding.fix}" if finding else rejection.detail
        )

    def forget(self, sender: Sender) -> None:
        """The miner has gone, and all its shares have been observed."""
        self._rejections.forget(sender)
        self._trusted.discard(sender)
        self._cleared_at.pop(sender, None)
        is_undecided = any(not it.finding for it in self._open.get(sender, {}).values())
        if is_undecided and self._budget.may_owe(sender) and len(self._owed_until) < MOST_OWED:
            self._owed_until[sender] = self._clock.monotonic() + OWED_SECONDS
        else:
            self._end_investigations(sender)
        session = sender.session
        if session.worker is not None and session.is_mining and session.feed.told_extranonce:
            earlier = self._last_extranonces.get(session.worker, ())
            latest = session.feed.told_extranonce[0]
            self._last_extranonces[session.worker] = with_newest(latest, earlier)

    def review(self, miners: Collection[Sender]) -> None:
        """Bring the findings up to date that no single share decides."""
        self._rejections.review()
        if self._clock.monotonic() > self._other_epochs_until:
            self._other_epochs.clear()
            self._other_epochs_until = self._clock.monotonic() + OTHER_EPOCHS_SECONDS
        for sender, until in list(self._owed_until.items()):
            if self._clock.monotonic() > until or not self._budget.may_owe(sender):
                self._end_investigations(sender)
        name, finding = self._config.name, None
        if not self._trusted and self._findings.has_any(name):
            found = [it for it in self._findings.lingering(name) if it.cause not in _NOT_OF_HASHES]
            undecided = 0
            for miner in miners:
                own = [it.finding for it in self._open.get(miner, {}).values() if it.finding]
                found += own
                undecided += miner.session.is_mining and not own
            finding = consensus(self._chain.algorithm.name, self._config.defined, found, undecided)
        self._findings.post(self, name, finding)

    def close(self) -> None:
        self._rejections.close()
        self._other_epochs.close()
        for sender in list(self._owed_until):
            self._end_investigations(sender)
        self._findings.post(self, self._config.name, None)

    def _end_investigations(self, sender: Sender) -> None:
        self._budget.withdraw(sender)
        self._owed_until.pop(sender, None)
        for worker, diagnosis in self._open.pop(sender, {}).items():
            self._findings.depart(diagnosis, worker.accepted_shares)

    def _look_at(self, batch: VerdictBatch, index: int) -> None:
        assignment = batch.assignments[index]
        sender, rejection = assignment.sender, batch.rejections.get(index)
        diagnosis = self._open.get(sender, {}).get(assignment.worker)
        if diagnosis is None and rejection and rejection.reason is Reason.DUPLICATE:
            return
        verdict = batch.verdict(index)
        diagnosis = diagnosis or self._open_if_suspicious(batch, index, verdict)
        if diagnosis is None:
            if verdict.accepted and sender not in self._open:
                self._trust(sender)
        elif diagnosis.count(verdict):
            self._budget.offer(sender, partial(self._examine, diagnosis, assignment, verdict))
        elif verdict.accepted:
            self._deliver(diagnosis, assignment)
            if not diagnosis.is_open:
                self._close(assignment)

    def _open_if_suspicious(
        self, batch: VerdictBatch, index: int, verdict: Verdict
    ) -> WorkerDiagnosis | None:
        is_suspicious = is_far_too_hard(verdict) if verdict.accepted else has_missed(verdict)
        if not (is_suspicious and self._config.limits.diagnosis_cpu):
            return None
        assignment = batch.assignments[index]
        sender, session = assignment.sender, assignment.sender.session
        diagnosis = WorkerDiagnosis(session.agent, self._config.defined, self._other_epochs)
        # The good shares so far count only if it is known whose they were, and how hard.
        if (
            sender in self._trusted
            and not session.other_workers
            and sum(len(seat.changes) for seat in session.feed.seats) == 1
        ):
            unanswered = sum(
                other is sender and earlier not in batch.rejections
                for earlier, other in enumerate(batch.senders[:index])
            )
            passes = sender.accepted + unanswered - self._cleared_at.get(sender, 0)
            diagnosis.count_earlier_passes(passes, assignment.told)
        self._trusted.discard(sender)
        self._open.setdefault(sender, {})[assignment.worker] = diagnosis
        return diagnosis

    def _close(self, assignment: Assignment) -> None:
        sender = assignment.sender
        del self._open[sender][assignment.worker]
        if not self._open[sender]:
            del self._open[sender]
            self._trust(sender)
            self._cleared_at[sender] = sender.accepted

    def _trust(self, sender: Sender) -> None:
        self._trusted.add(sender)
        self._has_had_good_miner = True

    def _examine(
        self, diagnosis: WorkerDiagnosis, assignment: Assignment, verdict: Verdict
    ) -> asyncio.Future[float] | None:
        if not diagnosis.is_open:
            return None
        if assignment.job:
            self._recall(diagnosis.history, assignment, assignment.job)
        if not is_slow(self._chain.algorithm.hash):
            self._examine_timed(diagnosis, verdict)
            self._deliver(diagnosis, assignment)
            return None

        def deliver_unless_closed(_: object) -> None:
            if self._open.get(assignment.sender, {}).get(assignment.worker) is diagnosis:
                self._deliver(diagnosis, assignment)

        # Dozens of such hashes would hold up every port's replies.
        examining = asyncio.get_running_loop().run_in_executor(
            None, self._examine_timed, diagnosis, verdict
        )
        examining.add_done_callback(deliver_unless_closed)
        return examining

    def _recall(self, history: History, assignment: Assignment, job: IssuedJob) -> None:
        """Nothing is noted as jobs are sent, since the session and the job store have it all."""
        seats = assignment.sender.session.feed.seats
        history.extranonces = self._last_extranonces.get(assignment.worker.name, ())
        history.difficulties = ()
        for seat in reversed(seats):
            for change in reversed(seat.changes):
                history.extranonces = with_newest(seat.slot.extranonce1, history.extranonces)
                history.difficulties = with_newest(change.difficulty, history.difficulties)
        known = seats[0].jobs.all if seats else []
        nearest = sorted(known, key=lambda other: abs(other.serial - job.serial))
        history.jobs = tuple(other.job for other in nearest[: jobs_remembered(job.algorithm) + 1])

    def _finding_of(self, diagnosis: WorkerDiagnosis) -> Finding | None:
        if (finding := diagnosis.finding) is None:
            return None
        if diagnosis.doubts_the_port is None:
            diagnosis.doubts_the_port = not self._has_had_good_miner
        if not diagnosis.doubts_the_port:
            return finding
        return doubting_the_port(finding, self._chain.algorithm.name, self._config.defined)

    def _deliver(self, diagnosis: WorkerDiagnosis, assignment: Assignment) -> None:
        finding, worker = self._finding_of(diagnosis), assignment.worker.name
        if finding and finding.worker != worker:
            finding = replace(finding, worker=worker)
        self._findings.post(diagnosis, self._config.name, finding)
        is_connected = assignment.sender not in self._owed_until
        if is_connected and (message := diagnosis.take_message(finding)):
            assignment.sender.tell(ShowMessage(message))

    def _examine_timed(self, diagnosis: WorkerDiagnosis, verdict: Verdict) -> float:
        """Returns the CPU time that it took, but for building caches.

        Those have a bound of their own. Paying for one would hold up all diagnosis for a minute.
        """
        started = self._clock.thread_time() - self._other_epochs.building_seconds
        try:
            diagnosis.examine(verdict)
        except Exception:  # The batch that brought this share must still be answered.
            log.exception("diagnosis failed", worker=verdict.share.submit.worker)
        return self._clock.thread_time() - self._other_epochs.building_seconds - started
