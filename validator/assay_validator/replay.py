"""Follows a recorded conversation from both sides, judging and diagnosing each share in it."""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from msgspec.structs import replace

from assay_kernels import Algorithm
from assay_stratum import Job, MalformedError, Submit, fields
from assay_stratum.job import USUAL_VERSION_MASK
from assay_stratum.messages import Message
from assay_validator.diagnosis import (
    Cause,
    Finding,
    History,
    Investigation,
    UpstreamAnswer,
    UpstreamRejects,
    has_missed,
    with_newest,
)
from assay_validator.shares import OpenJob, Reason, Share, Terms, Verdict
from assay_validator.transcript import TO_POOL, read_message
from assay_validator.validator import Validator

# Jobs and unanswered requests that are remembered; the oldest make room.
MOST_JOBS = 256
MOST_UNANSWERED = 4096

_VAGUE = (Cause.HARDWARE, Cause.UNKNOWN)


class UnreadableError(ValueError):
    """The input holds no conversation whose shares can be judged."""


@dataclass
class Explanation:
    findings: list[Finding] = field(default_factory=list)
    """Each that was made, even if the miner recovered later."""
    good: int = 0
    bad: Counter[Reason] = field(default_factory=Counter)
    unjudged: int = 0
    """Shares whose job or extranonce1 came before the recording began."""
    rejected_by_pool: int = 0
    warning: str = ""

    @property
    def all_well(self) -> bool:
        return not (self.findings or self.bad or self.rejected_by_pool)


def explain(lines: Iterable[str], algorithm: Algorithm) -> Explanation:
    """Diagnose a transcript or a `-P` dump, taking the pool to run `algorithm`."""
    replay = _Replay(algorithm)
    heard, damaged, first_damage = False, 0, ""
    for number, line in enumerate(lines, 1):
        try:
            sent = read_message(line)
        except MalformedError as error:
            damaged, first_damage = damaged + 1, first_damage or f"line {number}: {error}"
            continue
        if sent:
            heard = True
            (replay.hear_miner if sent[0] == TO_POOL else replay.hear_pool)(sent[1])
    if not heard:
        raise UnreadableError(
            first_damage
            or "no stratum messages: expected a transcript or a miner's output with -P, in UTF-8"
        )
    damage = f"passed over {damaged} damaged line(s), the first being {first_damage}"
    return replay.conclude(damage if damaged else "")


class _Worker:
    def __init__(self, name: str, algorithm: Algorithm, history: History) -> None:
        self.investigation = Investigation(history)
        self.dispute = UpstreamRejects(algorithm, worker=name)
        self.findings: dict[object, Finding] = {}
        self.missed = self.missed_but_accepted = 0
        self._latest: Finding | None = None

    def note(self, finding: Finding | None) -> None:
        if finding and self._latest and self._latest.cause in _VAGUE:
            self.findings.pop(self._latest.kind, None)
        if finding:
            self.findings[finding.kind] = finding
        self._latest = finding

    def note_dispute(self) -> None:
        if self.dispute.finding:
            self.findings[UpstreamRejects] = self.dispute.finding

    def conclude(self) -> list[Finding]:
        self.note(self.investigation.conclude())
        findings = list(self.findings.values())
        if 2 * self.missed_but_accepted <= self.missed:
            return findings
        return [_blame_the_question(finding) for finding in findings]


def _blame_the_question(finding: Finding) -> Finding:
    """The pool was content with the shares, so it is our idea of the pool that is wrong."""
    if finding.miner_algorithm:
        fix = f"The pool seems to run {finding.miner_algorithm} too: check --algorithm."
    else:
        fix = "Check --algorithm and --multiplier, or whether the pool checks shares at all."
    return replace(finding, message=f"{finding.message} The pool accepted these shares.", fix=fix)


class _Replay:
    def __init__(self, algorithm: Algorithm) -> None:
        self._algorithm, self._validator = algorithm, Validator(algorithm, "cpu")
        self._explanation = Explanation()
        self._history = History()
        self._workers: dict[str, _Worker] = {}
        self._obstacle = "the jobs that its shares name are missing"
        # Not a connection's own, since it may be agreed before the subscribe that marks a new one.
        self._mask = 0
        self._connect()

    def _connect(self) -> None:
        self._jobs: dict[str, tuple[OpenJob, Terms]] = {}
        self._early_jobs: deque[Job] = deque(maxlen=MOST_JOBS)
        # Ids are not unique: some miners give every submit the same one.
        self._unanswered: deque[tuple[object, Verdict | None]] = deque(maxlen=MOST_UNANSWERED)
        self._extranonce: tuple[bytes, int] | None = None
        self._difficulty: float | None = None

    def hear_miner(self, message: Message) -> None:
        if message.method == "mining.subscribe":
            self._connect()
            match message.params:
                case [str(agent), *_]:
                    self._history.agent = agent
        elif message.method == "mining.submit":
            self._unanswered.append((message.id, self._judge(message)))

    def hear_pool(self, message: Message) -> None:
        try:
            match message.method, message.params, message.result:
                case "mining.notify", list(params), _:
                    self._open(Job.from_params(params, self._algorithm))
                case "mining.set_difficulty", [difficulty, *_], _:
                    self._set_difficulty(fields.positive_number("difficulty", difficulty))
                case ("mining.set_extranonce", [first, size, *_], _) | (
                    None,
                    _,
                    [_, first, size, *_],
                ):
                    self._extranonce = fields.extranonce(first, size)
                    while self._early_jobs:
                        self._open(self._early_jobs.popleft())
                case ("mining.set_version_mask", [mask, *_], _) | (
                    None,
                    _,
                    {"version-rolling": True, "version-rolling.mask": mask},
                ):
                    self._mask = fields.hex_number("version mask", mask)
                case None, _, _:
                    self._hear_answer(message)
        except MalformedError as error:
            self._obstacle = f"as {self._algorithm.name}, the pool's {error}"

    def conclude(self, warning: str) -> Explanation:
        explanation = self._explanation
        explanation.warning = warning
        if explanation.unjudged and not (explanation.good or explanation.bad):
            if self._extranonce is None:
                self._obstacle = "the reply to mining.subscribe is missing; record from the start"
            aside = f" ({warning})" if warning else ""
            raise UnreadableError(f"no share can be judged: {self._obstacle}{aside}")
        for worker in self._workers.values():
            explanation.findings += worker.conclude()
        return explanation

    def _open(self, job: Job) -> None:
        if self._extranonce is None:
            self._early_jobs.append(job)
            return
        extranonce1, extranonce2_size = self._extranonce
        if job.clean:
            for earlier, _ in self._jobs.values():
                earlier.stale = True
        difficulty = self._difficulty or 1
        opened = self._validator.open(job, len(extranonce1) + extranonce2_size)
        self._jobs.pop(job.id, None)
        self._jobs[job.id] = opened, Terms(self._algorithm, extranonce1, difficulty)
        if len(self._jobs) > MOST_JOBS:
            del self._jobs[next(iter(self._jobs))]
        self._history.note(job, extranonce1, difficulty)

    def _set_difficulty(self, difficulty: float) -> None:
        """It applies from the next job, but some miners take it up at once, and pools allow it."""
        is_first, self._difficulty = self._difficulty is None, difficulty
        for job_id, (job, terms) in self._jobs.items():
            changed = Terms(self._algorithm, bytes.fromhex(terms.extranonce1_hex), difficulty)
            if is_first:
                self._jobs[job_id] = job, changed
            elif difficulty < (terms.easier or terms).difficulty:
                terms.easier = changed
        self._history.difficulties = with_newest(difficulty, self._history.difficulties)

    def _judge(self, message: Message) -> Verdict | None:
        explanation = self._explanation
        try:
            submit = Submit.from_params(message.arguments)
        except MalformedError:
            explanation.bad[Reason.MALFORMED] += 1
            return None
        if submit.job_id not in self._jobs:
            explanation.unjudged += 1
            return None
        job, terms = self._jobs[submit.job_id]
        # Some pools take version bits that were never negotiated.
        terms.version_mask = self._mask or (USUAL_VERSION_MASK if submit.version_bits else 0)
        (verdict,) = self._validator.judge([Share(submit, job, terms)])
        if verdict.reason is None:
            explanation.good += 1
        else:
            explanation.bad[verdict.reason] += 1
        if submit.worker not in self._workers:
            self._workers[submit.worker] = _Worker(submit.worker, self._algorithm, self._history)
        worker = self._workers[submit.worker]
        worker.investigation.hear(verdict)
        worker.note(worker.investigation.finding)
        return verdict

    def _hear_answer(self, reply: Message) -> None:
        request = next((each for each in self._unanswered if each[0] == reply.id), None)
        if request is None:
            return
        self._unanswered.remove(request)
        accepted, verdict = reply.result is True and not reply.error, request[1]
        self._explanation.rejected_by_pool += not accepted
        if verdict is None:
            return
        submit, worker = verdict.share.submit, self._workers[verdict.share.submit.worker]
        if verdict.accepted:
            surplus = (verdict.share_difficulty or 0) / (
                verdict.credit or (verdict.share.terms.easier or verdict.share.terms).difficulty
            )
            rolled = bool((submit.version_bits or "").strip("0"))
            worker.dispute.hear(UpstreamAnswer(accepted, surplus, rolled, *reply.refusal()))
            worker.note_dispute()
        elif has_missed(verdict):
            worker.missed += 1
            worker.missed_but_accepted += accepted
