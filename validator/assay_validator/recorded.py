"""Judges recorded shares: lines of JSON, each a submit with the job and terms it was made on."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import lru_cache, partial
from itertools import islice
from typing import Annotated, Any, NamedTuple

import msgspec

from assay_kernels import Algorithm, ShareHasher, UnknownAlgorithmError, algorithm_named
from assay_stratum import Job, MalformedError, dialect_of, difficulty_of, fields
from assay_stratum.job import USUAL_VERSION_MASK
from assay_stratum.messages import UNDECODABLE
from assay_validator.batch import judge
from assay_validator.diagnosis import (
    Cause,
    Finding,
    Investigation,
    OtherEpochs,
    has_missed,
    jobs_remembered,
    symptoms,
)
from assay_validator.diagnosis.symptoms import Symptom
from assay_validator.duplicates import RecentShares
from assay_validator.shares import OpenJob, Reason, Share, Terms, Verdict

# Enough to fill a GPU's lanes, and a few megabytes of lines.
BATCH_LINES = 4096
# Jobs and terms that are kept ready. One that drops out is only read again.
KEPT_READY = 256
# Workers whose evidence is kept. The one longest unheard of makes room.
MOST_WORKERS = 10_000

# A duplicate is known as long as no more than this many shares were accepted in between.
REMEMBERED_RECORDS = 1_000_000
_WITH_DETAIL = (Reason.MALFORMED, Reason.NONCE_PREFIX, Reason.INVALID_PROOF, Reason.HASH_FAILED)


class CheckResult(msgspec.Struct, omit_defaults=True, gc=False):
    accepted: bool
    reason: Reason | None
    digest: str | None
    """As the hash function emits it; None if the share could not be hashed."""
    share_difficulty: float | None
    diagnosis: Finding | None
    is_block: bool
    header: str | None
    credit: float
    """The difficulty that it is worth: nothing, unless it is accepted."""
    detail: str = ""
    """Of a malformed share, which field is at fault; of a bad proof or a failed hash, how."""
    unreadable: bool = False
    """Whether the line was no record of a share at all."""


def _schema(**keywords: object) -> msgspec.Meta:
    """For a field that is read by hand, so that a wrong one is a malformed share."""
    return msgspec.Meta(extra_json_schema=keywords)


class ShareRecord(msgspec.Struct, gc=False):
    """A submit, with the job and the terms that it was made on."""

    algorithm: str
    extranonce1: Annotated[Any, _schema(type="string")]
    notify: Annotated[msgspec.Raw, _schema(type="array")]
    submit: list[Any]
    difficulty: Annotated[Any, _schema(type=["number", "null"])] = msgspec.UNSET
    target: Annotated[Any, _schema(type=["string", "null"])] = None
    """In the place of `difficulty`. A job that brings its own target needs neither."""
    version_mask: Annotated[Any, _schema(type=["string", "null"])] = None
    multiplier: Annotated[Any, _schema(type=["number", "null"])] = None


_decode_record = msgspec.json.Decoder(ShareRecord).decode
_decode_params = msgspec.json.Decoder(list[Any]).decode


def record_in(line: bytes) -> bytes:
    """Empty if the line is blank."""
    return line.removeprefix(BOM_UTF8).strip()


def records_of_array(text: bytes) -> list[bytes] | None:
    """None if the text is no JSON array. Raises `MalformedError` for a broken one."""
    if not (text := text.removeprefix(BOM_UTF8).lstrip()).startswith(b"["):
        return None
    try:
        return [bytes(record) for record in msgspec.json.decode(text, type=list[msgspec.Raw])]
    except UNDECODABLE as error:
        raise MalformedError(str(error)) from None


def _malformed(error: Exception, *, unreadable: bool = False) -> CheckResult:
    return CheckResult(
        False, Reason.MALFORMED, None, None, None, False, None, 0.0, str(error), unreadable
    )


def _params_of(notify: bytes) -> list[Any]:
    try:
        return _decode_params(notify)
    except msgspec.ValidationError:
        raise MalformedError("notify must be a list of parameters") from None


def _with_originals_first(verdicts: list[Verdict]) -> list[Verdict]:
    """A batch is settled job by job, so of one share under two ids it may accept the later."""
    repeats = {it.value: it for it in reversed(verdicts) if it.reason is Reason.DUPLICATE}
    earlier: set[bytes] = set()
    for verdict in verdicts if repeats else ():
        if verdict.reason is Reason.DUPLICATE:
            earlier.add(verdict.value)
        elif verdict.accepted and verdict.value in earlier:
            first = repeats[verdict.value]
            verdict.reason, verdict.credit = Reason.DUPLICATE, 0.0
            first.reason, first.credit = None, first.share.terms.difficulty
    return verdicts


def _symptom_of(verdict: Verdict) -> Symptom | None:
    """Only where that says more than the reason does."""
    if verdict.reason is Reason.NONCE_PREFIX:
        return symptoms.outside_prefix(verdict.share, agent="")
    if verdict.reason is Reason.MALFORMED:
        symptom = symptoms.malformed(verdict.detail, agent="")
        return None if symptom.cause is Cause.MALFORMED else symptom
    return None


class _Evidence(NamedTuple):
    """About one worker."""

    investigation: Investigation
    most_jobs: int
    symptoms: Counter[Cause]


class Checker:
    """Remembers accepted shares and each worker's evidence from call to call. Not thread-safe."""

    def __init__(self, device: str = "auto", defined: Iterable[Algorithm] = ()) -> None:
        """Raises `DeviceError` if there is no such device, as does `check` if it fails.

        `defined` are the user's own algorithms, which records may then name.
        """
        self._defined = tuple(defined)
        self._device = device
        self.device_name = ShareHasher(device, []).name
        self._hashers: dict[str, ShareHasher] = {}
        self._seen = RecentShares(REMEMBERED_RECORDS)
        self._open = lru_cache(KEPT_READY)(self._open_job)
        self._terms = lru_cache(KEPT_READY)(self._make_terms)
        self._target_in = lru_cache(KEPT_READY)(self._read_target)
        self._other_epochs = OtherEpochs()
        self._evidence = lru_cache(MOST_WORKERS)(self._new_evidence)
        self._named = lru_cache(KEPT_READY)(partial(algorithm_named, defined=self._defined))

    def check(self, lines: Iterable[bytes]) -> Iterator[CheckResult]:
        """One result for each line that is not blank, in order."""
        records = filter(None, map(record_in, lines))
        while batch := [self._read(line) for line in islice(records, BATCH_LINES)]:
            verdicts = self._judge([item for item in batch if not isinstance(item, CheckResult)])
            for item in batch:
                if isinstance(item, CheckResult):
                    yield item
                else:
                    yield self._result(next(verdicts[item[0]]))

    def _read(self, line: bytes) -> tuple[str, Share] | CheckResult:
        """A share and its algorithm's name, or why the line holds none."""
        try:
            record = _decode_record(line)
            algorithm = self._named(record.algorithm)
            return algorithm.name, self._share(record, algorithm)
        except MalformedError as error:
            return _malformed(error)
        except (*UNDECODABLE, UnknownAlgorithmError) as error:
            return _malformed(error, unreadable=True)

    def _share(self, record: ShareRecord, algorithm: Algorithm) -> Share:
        dialect = dialect_of(algorithm)
        submit = dialect.read_submit(record.submit)
        given = fields.hex_bytes("extranonce1", fields.without_0x(record.extranonce1))
        size = dialect.extranonce2_size_of(submit, given)
        extranonce1, extranonce2_size = dialect.read_extranonce(record.extranonce1, size)
        if record.version_mask is not None:
            mask = fields.hex_number("version_mask", record.version_mask)
        else:
            mask = 0 if submit.version_bits is None else USUAL_VERSION_MASK
        multiplier = algorithm.multiplier
        if record.multiplier is not None:
            multiplier = fields.positive_number("multiplier", record.multiplier)
        target = None if record.target is None else fields.number_256("target", record.target)
        if target is None and record.difficulty in (None, msgspec.UNSET):
            target = self._target_in(algorithm.name, bytes(record.notify))
        if target:
            difficulty = difficulty_of(target, multiplier)
        elif record.difficulty is msgspec.UNSET:
            raise msgspec.ValidationError("Object missing required field `difficulty`")
        else:
            difficulty = fields.positive_number("difficulty", record.difficulty)
        size = len(extranonce1) + extranonce2_size
        job = self._open(algorithm.name, multiplier, bytes(record.notify), size)
        terms = self._terms(algorithm.name, multiplier, extranonce1, difficulty, mask, target)
        return Share(submit, job if job.job.id == submit.job_id else None, terms)

    def _open_job(
        self, name: str, multiplier: float, notify: bytes, extranonce_size: int
    ) -> OpenJob:
        algorithm = replace(self._named(name), multiplier=multiplier)
        job = Job.from_params(_params_of(notify), algorithm)
        return OpenJob(algorithm, job, extranonce_size, self._seen)

    def _read_target(self, name: str, notify: bytes) -> int | None:
        algorithm, params = self._named(name), _params_of(notify)
        dialect = dialect_of(algorithm)
        dialect.read_job(params, algorithm)  # A broken job is refused for its own fault.
        return dialect.target_in(params)

    def _new_evidence(self, _worker: str, algorithm: Algorithm) -> _Evidence:
        investigation = Investigation(defined=self._defined, other_epochs=self._other_epochs)
        return _Evidence(investigation, jobs_remembered(algorithm), Counter())

    def _make_terms(
        self,
        name: str,
        multiplier: float,
        extranonce1: bytes,
        difficulty: float,
        mask: int,
        target: int | None,
    ) -> Terms:
        algorithm = replace(self._named(name), multiplier=multiplier)
        return Terms(algorithm, extranonce1, difficulty, mask, target=target)

    def _hasher_for(self, algorithm: Algorithm) -> ShareHasher:
        # A function is not tried beforehand: if it is broken, only its own records should fail.
        if algorithm.hash.python:
            return ShareHasher("cpu", [])
        return ShareHasher(self._device, [algorithm])

    def _judge(self, shares: list[tuple[str, Share]]) -> dict[str, Iterator[Verdict]]:
        verdicts = {}
        for name in dict.fromkeys(name for name, _ in shares):
            if name not in self._hashers:
                self._hashers[name] = self._hasher_for(self._named(name))
            own = (share for its, share in shares if its == name)
            verdicts[name] = iter(_with_originals_first(judge(self._hashers[name], own)))
        return verdicts

    def _result(self, verdict: Verdict) -> CheckResult:
        digest, header = verdict.digest, verdict.header
        return CheckResult(
            verdict.accepted,
            verdict.reason,
            digest.hex() if digest else None,
            verdict.share_difficulty,
            self._diagnose(verdict),
            verdict.is_block,
            header.hex() if header else None,
            verdict.credit,
            verdict.detail if verdict.reason in _WITH_DETAIL else "",
        )

    def _diagnose(self, verdict: Verdict) -> Finding | None:
        job, terms = verdict.share.job, verdict.share.terms
        if job is None:
            return None
        worker = verdict.share.submit.worker
        investigation, most_jobs, counts = self._evidence(worker, job.algorithm)
        extranonce1 = terms.extranonce1
        investigation.history.note(job.job, extranonce1, terms.difficulty, most_jobs)
        investigation.hear(verdict)
        if verdict.accepted:
            return investigation.silent_finding
        if symptom := _symptom_of(verdict):
            counts[symptom.cause] += 1
            return symptom.finding(worker, counts[symptom.cause])
        return investigation.finding if has_missed(verdict) else None
