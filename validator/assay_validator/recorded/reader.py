"""Reads records into columns."""

from collections.abc import Sequence
from typing import Any

import msgspec
from msgspec import UNSET, Raw

from assay_kernels import Algorithm, UnknownAlgorithmError
from assay_stratum import MalformedError, fields
from assay_stratum.messages import UNDECODABLE
from assay_stratum.server import read_submit, submit_pattern
from assay_validator.batch import STALE
from assay_validator.duplicates import SeenShares
from assay_validator.form import read_row
from assay_validator.recorded.framing import LONGEST_RECORD, Text, record_in
from assay_validator.recorded.jobs import (
    BareHeaders,
    NamedJobs,
    Notify,
    UnknownJobError,
    nbits_in,
    weight_of,
)
from assay_validator.recorded.recent import Recent
from assay_validator.recorded.shapes import CheckResult, Name, ShareRecord
from assay_validator.recorded.terms import Coin, StatedTerms, missing
from assay_validator.shares import NTIME_ROLL, OpenJob, Reason, Rejection

# What is kept ready. Whatever drops out is only read again.
KEPT_COINS = 256
KEPT_TERMS = 50_000
KEPT_JOB_BYTES = 8 * 1024 * 1024

_FAULTS = (MalformedError, UnknownAlgorithmError, UnknownJobError, *UNDECODABLE)
_SUBMIT = b'{"id":0,"method":"mining.submit","params":'
# A record's notify is a view of its whole line, which a large batch should not keep in memory.
_READ = Raw()

_Form = tuple[Coin, int, int, int, int]
"""What miners must have in common for one pattern to fit them all: their coin, the sizes of
extranonce1 and extranonce2, their version mask, and how far they may roll the time."""


class _Pattern(msgspec.Struct, gc=False):
    form: _Form
    notify: Raw
    job: OpenJob
    packed: bytes
    """For `read_submit`, which then leaves extranonce1 out of the row."""


class _Outline(msgspec.Struct):
    """What can still be read of a record that has a field of the wrong type."""

    id: Any = None
    submit: Any = None


# Some languages write every number as 4.0, or as "4".
_decode = msgspec.json.Decoder(ShareRecord, strict=False).decode
_decode_outline = msgspec.json.Decoder(_Outline).decode
_encode = msgspec.json.encode


class Columns(msgspec.Struct, gc=False):
    """A share is one index into each list."""

    records: list[ShareRecord] = []
    workers: list[str | None] = []
    """None for a bare header, and for a share that names another job than its record's."""
    jobs: list[OpenJob | None] = []
    terms: list[StatedTerms] = []
    rows: list[bytes] = []
    rejections: dict[int, Rejection] = {}
    others: list[tuple[int, CheckResult]] = []
    """The results of the records that hold no share to judge, each with its place among all."""

    @property
    def count(self) -> int:
        return len(self.rows) + len(self.others)


class Reader:
    def __init__(self, defined: tuple[Algorithm, ...], seen: SeenShares, named: NamedJobs) -> None:
        self._named = named
        self._coins = Recent[tuple[str | None, object], Coin](
            KEPT_COINS, lambda key: Coin.named(*key, defined)
        )
        self._terms = Recent[tuple[Any, ...], StatedTerms](KEPT_TERMS, lambda it: StatedTerms(*it))
        self._notifies = Recent[tuple[Coin, bytes], Notify](
            KEPT_JOB_BYTES,
            lambda key: Notify(key[0].algorithm, key[1], seen),
            lambda it: weight_of(it.text),
        )
        self._jobs_for_headers = Recent[tuple[Coin, int], OpenJob](
            KEPT_COINS, lambda key: BareHeaders(key[0].algorithm, key[1], seen)
        )
        self._usual_terms = Recent[tuple[object, ...], tuple[StatedTerms, _Form]](KEPT_TERMS)
        self._patterns = Recent[tuple[_Form, bytes], _Pattern](
            KEPT_JOB_BYTES, self._make_pattern, lambda it: weight_of(it.notify)
        )

    def read(self, lines: Sequence[Text], into: Columns) -> None:
        """Blank lines are left out.

        A usual submit, on terms that have been read before, takes the daemon's own short cut. That
        passes nothing which `_read_any` would treat otherwise.
        """
        records: Sequence[ShareRecord | CheckResult]
        try:
            records = list(map(_decode, lines))
        except UNDECODABLE:
            records = [_record_or_fault(it) for it in map(record_in, lines) if it]
        usual_terms = self._usual_terms
        # By the job's id. To compare a notify takes a tenth of the time that it takes to hash one.
        at_hand: dict[str, _Pattern] = {}
        for record in records:
            if isinstance(record, CheckResult):
                into.others.append((into.count, record))
                continue
            try:
                if record.job is not None and self._read_name(record.job, record, into):
                    continue
                submit = record.submit or []
                stated = (
                    record.algorithm,
                    record.multiplier,
                    record.difficulty,
                    record.target,
                    record.extranonce1,
                    record.extranonce2_size,
                    record.version_mask,
                    record.ntime_roll,
                    len(submit),
                )
                if (usual := usual_terms.get(stated)) and not record.stale:
                    terms, form = usual
                    pattern = at_hand.get(job_id := f"{submit[1]}")
                    if not pattern or pattern.notify != record.notify or pattern.form != form:
                        pattern = at_hand[job_id] = self._patterns[form, bytes(record.notify)]
                    # With no worker's name in it, one pattern serves all the workers on a job.
                    worker, submit[0] = submit[0], ""
                    line, submit[0] = _SUBMIT + _encode(submit) + b"}\n", worker
                    if (found := read_submit(line, pattern.packed)) and type(worker) is str:
                        record.notify = _READ
                        into.records.append(record)
                        into.workers.append(worker)
                        into.jobs.append(pattern.job)
                        into.terms.append(terms)
                        into.rows.append(terms.extranonce1 + found[1])
                        continue
                self._read_any(record, stated, into)
            except _FAULTS as error:
                into.others.append((into.count, _result_of(error, record)))

    def _read_name(self, name: Name, record: ShareRecord, into: Columns) -> bool:
        """Returns whether the record is about its job alone."""
        is_alone = record.submit is None and record.header is None
        if record.notify:
            # A job that cannot be read is refused now, and not with each of its shares.
            self._notify_of(self._coins[record.algorithm, record.multiplier], record.notify)
            self._named.define(name, record)
        if is_alone:
            job = self._named.named(name)
            job.stale = job.stale or record.stale
            into.others.append((into.count, CheckResult.unhashed(None, record.id, job=name)))
        else:
            self._named.fill_in(name, record)
        return is_alone

    def _read_any(self, record: ShareRecord, stated: tuple[object, ...], into: Columns) -> None:
        coin = self._coins[record.algorithm, record.multiplier]
        if record.submit is None:
            self._read_header(record, coin, into)
            return
        if record.extranonce1 is None:
            raise missing("extranonce1")
        submit = coin.dialect.read_submit(record.submit)
        if (size := record.extranonce2_size) is None:
            given = fields.hex_bytes("extranonce1", fields.without_0x(record.extranonce1))
            size = coin.dialect.extranonce2_size_of(submit, given)
        notify = self._notify_of(coin, record.notify)
        is_stated = record.target is not None or record.difficulty not in (None, UNSET)
        terms = self._terms[
            coin,
            record.difficulty,
            record.target if is_stated else notify.target,
            record.extranonce1,
            size,
            record.version_mask,
            submit.version_bits is not None,
        ]
        sizes = len(terms.extranonce1), terms.extranonce2_size
        roll = NTIME_ROLL if record.ntime_roll is None else record.ntime_roll
        job = notify.opened[sum(sizes), roll] if notify.job.id == submit.job_id else None
        row, rejection = read_row(submit, job, terms)
        _add(into, record, submit.worker if job else None, job, terms, row, rejection)
        if coin.dialect.has_usual_submit and is_stated and None not in record.submit:
            self._usual_terms.put(stated, (terms, (coin, *sizes, terms.version_mask, roll)))

    def _read_header(self, record: ShareRecord, coin: Coin, into: Columns) -> None:
        algorithm = coin.algorithm
        if record.header is None:
            raise missing("submit")
        if algorithm.epochs:
            raise MalformedError(f"header: a share of {algorithm.name} needs its notify and submit")
        header = fields.hex_bytes("header", record.header, algorithm.layout.size)
        job = self._jobs_for_headers[coin, nbits_in(header, algorithm)]
        terms = self._terms[coin, record.difficulty, record.target]
        _add(into, record, None, job, terms, header, None)

    def _notify_of(self, coin: Coin, text: Raw) -> Notify:
        if not text:
            raise missing("notify")
        return self._notifies[coin, bytes(text)]

    def _make_pattern(self, key: tuple[_Form, bytes]) -> _Pattern:
        form, text = key[0], Raw(key[1])
        coin, extranonce1_size, extranonce2_size, mask, roll = form
        notify = self._notify_of(coin, text)
        job = notify.opened[extranonce1_size + extranonce2_size, roll]
        packed = submit_pattern(
            "",
            job.job,
            b"",
            extranonce2_size,
            granted_bits=mask,
            rollable_bits=job.rollable,
            times=job.times,
            longest_line=LONGEST_RECORD,
        )
        return _Pattern(form, text, job, packed)


def _add(
    into: Columns,
    record: ShareRecord,
    worker: str | None,
    job: OpenJob | None,
    terms: StatedTerms,
    row: bytes,
    rejection: Rejection | None,
) -> None:
    if rejection := STALE if record.stale and row else rejection:
        into.rejections[len(into.rows)] = rejection
    record.notify = _READ
    into.records.append(record)
    into.workers.append(worker)
    into.jobs.append(job)
    into.terms.append(terms)
    into.rows.append(row)


def _record_or_fault(text: bytes) -> ShareRecord | CheckResult:
    try:
        return _decode(text)
    except UNDECODABLE as error:
        result = CheckResult.unhashed(Reason.MALFORMED, None, detail=str(error), unreadable=True)
    try:
        outline = _decode_outline(text)
    except UNDECODABLE:
        return result
    result.id = outline.id if type(outline.id) in (str, int) else None
    result.unreadable = not isinstance(outline.submit, list)
    return result


def _result_of(error: Exception, record: ShareRecord) -> CheckResult:
    if isinstance(error, UnknownJobError):
        detail = "no job of that name is known: send the record again with its notify"
        return CheckResult.unhashed(Reason.STALE, record.id, detail=detail, unknown_job=True)
    unreadable = not isinstance(error, MalformedError)
    return CheckResult.unhashed(
        Reason.MALFORMED, record.id, detail=str(error), unreadable=unreadable
    )
