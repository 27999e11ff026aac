"""Follows a recorded conversation from both sides, judging and diagnosing each share in it.

The miner's lines are read by the proxy's own codec, and the pool's by the state machine that the
proxy and the miner follow a live pool with.
"""

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, field

from cachetools import FIFOCache
from msgspec.structs import replace

from assay_kernels import Algorithm
from assay_stratum import MalformedError, Submit
from assay_stratum.conversation import SUBMIT, Conversation, Handshake
from assay_stratum.events import Amended
from assay_stratum.job import USUAL_VERSION_MASK, Work
from assay_stratum.messages import Message
from assay_stratum.server import ServerCodec
from assay_stratum.server_events import SubmitRequest, Subscribe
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
        self.rejects = UpstreamRejects(algorithm, worker=name)
        self.findings: dict[object, Finding] = {}
        self.missed = 0
        self.missed_but_accepted = 0
        self._latest: Finding | None = None

    def note(self, finding: Finding | None) -> None:
        if finding and self._latest and self._latest.cause in _VAGUE:
            self.findings.pop(self._latest.kind, None)
        if finding:
            self.findings[finding.kind] = finding
        self._latest = finding

    def note_rejects(self) -> None:
        if self.rejects.finding:
            self.findings[UpstreamRejects] = self.rejects.finding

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
        self._algorithm = algorithm
        self._validator = Validator(algorithm, "cpu")
        self._codec = ServerCodec(algorithm)
        self._explanation = Explanation()
        self._history = History()
        self._workers: dict[str, _Worker] = {}
        self._obstacle = "the jobs that its shares name are missing"
        self._connect(version_mask=0)

    def _connect(self, version_mask: int) -> None:
        # A log may lack the login, and a mask may be agreed before the subscribe.
        self._conversation = Conversation(
            self._algorithm, handshake=Handshake.AUTHORIZED, granted_mask=version_mask
        )
        self._jobs: FIFOCache[str, tuple[OpenJob, Terms]] = FIFOCache(MOST_JOBS)
        # Ids are not unique: some miners give every submit the same one.
        self._unanswered: deque[tuple[object, Verdict | None]] = deque(maxlen=MOST_UNANSWERED)

    def hear_miner(self, message: Message) -> None:
        try:
            request = self._codec.request_in(message)
        except MalformedError:
            request = None
        if isinstance(request, Subscribe):
            self._connect(self._conversation.version_mask)
            self._history.agent = request.agent
        elif isinstance(request, SubmitRequest):
            self._unanswered.append((message.id, self._judge(request.submit)))
        elif message.method == SUBMIT:
            self._explanation.bad[Reason.MALFORMED] += 1
            self._unanswered.append((message.id, None))
        self._conversation.hear_miner(message)

    def hear_pool(self, message: Message) -> None:
        if message.method is None and self._hear_answer(message):
            return
        conversation, difficulty = self._conversation, self._conversation.difficulty
        try:
            events = conversation.hear_pool(message)
        except MalformedError as error:
            self._obstacle = f"as {self._algorithm.name}, the pool's {error}"
            return
        for event in events:
            if isinstance(event, Work):
                self._open(event)
            elif isinstance(event, Amended) and conversation.difficulty != difficulty:
                self._change_difficulty(event.work.difficulty, is_first=difficulty is None)
        if conversation.difficulty and conversation.difficulty != difficulty:
            history = self._history
            history.difficulties = with_newest(conversation.difficulty, history.difficulties)

    def conclude(self, warning: str) -> Explanation:
        explanation = self._explanation
        explanation.warning = warning
        if explanation.unjudged and not (explanation.good or explanation.bad):
            if Handshake.SUBSCRIBED not in self._conversation.handshake:
                self._obstacle = "the reply to mining.subscribe is missing; record from the start"
            aside = f" ({warning})" if warning else ""
            raise UnreadableError(f"no share can be judged: {self._obstacle}{aside}")
        for worker in self._workers.values():
            explanation.findings += worker.conclude()
        return explanation

    def _open(self, work: Work) -> None:
        job = work.job
        if job.clean:
            for earlier, _ in self._jobs.values():
                earlier.stale = True
        opened = self._validator.open(job, len(work.extranonce1) + work.extranonce2_size)
        self._jobs[job.id] = opened, Terms(self._algorithm, work.extranonce1, work.difficulty)
        self._history.note(job, work.extranonce1, work.difficulty)

    def _change_difficulty(self, difficulty: float, *, is_first: bool) -> None:
        """It applies from the next job, but some miners take it up at once, and pools allow it."""
        for job_id, (job, terms) in list(self._jobs.items()):
            changed = Terms(self._algorithm, bytes.fromhex(terms.extranonce1_hex), difficulty)
            if is_first:
                self._jobs[job_id] = job, changed
            elif difficulty < (terms.easier or terms).difficulty:
                terms.easier = changed

    def _judge(self, submit: Submit) -> Verdict | None:
        explanation = self._explanation
        if submit.job_id not in self._jobs:
            explanation.unjudged += 1
            return None
        job, terms = self._jobs[submit.job_id]
        # Some pools take version bits that were never negotiated.
        unagreed_mask = USUAL_VERSION_MASK if submit.version_bits else 0
        terms.version_mask = self._conversation.version_mask or unagreed_mask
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

    def _hear_answer(self, reply: Message) -> bool:
        """False if the reply is not to a submit."""
        request = next((each for each in self._unanswered if each[0] == reply.id), None)
        if request is None or isinstance(reply.result, list | dict):
            return False
        self._unanswered.remove(request)
        accepted, verdict = reply.result is True and not reply.error, request[1]
        self._explanation.rejected_by_pool += not accepted
        if verdict is not None:
            self._compare(verdict, reply, accepted=accepted)
        return True

    def _compare(self, verdict: Verdict, reply: Message, *, accepted: bool) -> None:
        submit, worker = verdict.share.submit, self._workers[verdict.share.submit.worker]
        if verdict.accepted:
            terms = verdict.share.terms
            met = verdict.credit or (terms.easier or terms).difficulty
            excess = (verdict.share_difficulty or 0) / met
            rolled = bool((submit.version_bits or "").strip("0"))
            worker.rejects.hear(UpstreamAnswer(accepted, excess, rolled, *reply.refusal()))
            worker.note_rejects()
        elif has_missed(verdict):
            worker.missed += 1
            worker.missed_but_accepted += accepted
