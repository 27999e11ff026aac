"""Judges one job's shares as NumPy arrays, with no object for a share unless it is rejected.

NumPy only picks out the shares that may break a rule. The rules themselves are those of `Batch`.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from assay_kernels import Algorithm, ShareHasher
from assay_kernels.layouts import DIGEST_SIZE
from assay_stratum import MalformedError, difficulty_of
from assay_stratum.fields import positive_number
from assay_validator.batch import Batch
from assay_validator.form import check_time, check_whole_version
from assay_validator.shares import OpenJob, Terms

_WORD_WEIGHTS = np.array([2.0**192, 2.0**128, 2.0**64, 1.0])


@dataclass(frozen=True, kw_only=True)
class ShareColumns:
    """A share is one index into each array. One number in an array's place holds for them all."""

    extranonce: ArrayLike
    """Bytes, a row for each share: extranonce1 and then extranonce2."""
    nonce: ArrayLike
    difficulty: ArrayLike
    ntime: ArrayLike | None = None
    """By default the job's."""
    version: ArrayLike | None = None
    """The whole version that was hashed; by default the job's."""
    version_mask: ArrayLike = 0
    """The bits in which it may differ from the job's."""
    proof: ArrayLike | None = None
    """Bytes, a row for each share: Equihash's solution, or the mix that is claimed."""


@dataclass(frozen=True)
class VerdictColumns:
    accepted: NDArray[np.bool_]
    reason: NDArray[np.object_]
    """A `Reason`, or None where the share is accepted."""
    credit: NDArray[np.float64]
    is_block: NDArray[np.bool_]
    detail: dict[int, str]
    """Each rejected share's reason in words, by its index."""
    _algorithm: Algorithm
    _values: NDArray[np.uint8]

    @property
    def digest(self) -> NDArray[np.uint8]:
        """In the order that the hash function emits it; zeros if the share showed no work."""
        return self._values if self._algorithm.digest_order == "big" else self._values[:, ::-1]

    @cached_property
    def share_difficulty(self) -> NDArray[np.float64]:
        """0 where the digest is zeros."""
        numbers = self._values.view(">u8") @ _WORD_WEIGHTS
        highest = difficulty_of(1, self._algorithm.multiplier)
        return highest / np.where(numbers, numbers, np.inf)


def judge_columns(hasher: ShareHasher, job: OpenJob, shares: ShareColumns) -> VerdictColumns:
    """Raises `MalformedError`, and judges none, if a column does not fit the job."""
    rows = _rows_of(job, shares)
    count = len(rows)
    difficulties = _column("difficulty", shares.difficulty, count, "iuf")
    distinct, places = np.unique(difficulties, return_inverse=True)
    terms = [
        Terms(job.algorithm, b"", positive_number("difficulty", it)) for it in distinct.tolist()
    ]
    masks = _numbers("version_mask", shares.version_mask, count, 4)

    batch = _ColumnBatch(hasher, job, rows, terms, places)
    batch.check_form(masks)
    batch.hash()
    values = batch.settle_values()

    rejected = list(batch.rejections)
    accepted, reason = np.ones(count, bool), np.empty(count, object)
    accepted[rejected] = False
    reason[rejected] = [it.reason for it in batch.rejections.values()]
    is_block = _tops(values) <= _top_of(job.network_target)
    is_block[is_block] = [job.is_block(batch.values[i]) for i in _indexes(is_block)]
    detail = {index: it.detail for index, it in batch.rejections.items()}
    credit = np.where(accepted, difficulties, 0.0)
    return VerdictColumns(accepted, reason, credit, is_block, detail, job.algorithm, values)


class _ColumnBatch(Batch):
    __slots__ = ("_array", "_job", "_target_tops")

    def __init__(
        self,
        hasher: ShareHasher,
        job: OpenJob,
        rows: NDArray[np.void],
        terms: list[Terms],
        places: NDArray[np.intp],
    ) -> None:
        """`places` says which of the `terms` each share has."""
        count, function = len(rows), job.algorithm.hash
        each_terms = cast(list[Terms], np.broadcast_to(np.array(terms, object)[places], count))
        # `Batch` looks at single rows only for a proof, or for a user's function.
        needs_rows = function.witness_size or function.python
        each_row = rows.view(f"V{job.row_size}").tolist() if needs_rows else [b""] * count
        super().__init__(hasher, [job] * count, each_terms, each_row, {})
        self._job = job
        self._array = rows
        self._target_tops = np.array([_top_of(it.target) for it in terms], np.uint64)[places]

    def check_form(self, masks: NDArray[Any]) -> None:
        job, rows, layout = self._job, self._array, self._job.algorithm.layout
        suspect = np.zeros(len(rows), bool)
        if layout.time_size:
            ntime = rows["ntime"].astype(np.uint64)
            suspect |= (ntime < max(job.times[0], 0)) | (ntime > min(job.times[-1], 2**64 - 1))
        if layout.version_size:
            allowed = masks.astype(np.uint32) & job.rollable
            suspect |= (rows["version"] ^ np.uint32(job.job.version)) & ~allowed != 0
        each_mask = np.broadcast_to(masks, len(rows))
        for index in _indexes(suspect):
            row, mask = rows[index].tobytes(), int(each_mask[index])
            if rejection := check_time(job, row) or check_whole_version(job, row, mask):
                self.rejections.setdefault(index, rejection)

    def _hash_together(self) -> None:
        if self.values:
            self.values = self._hasher.hash_shares(self._job.template, self._array.tobytes())

    def settle_values(self) -> NDArray[np.uint8]:
        """As `settle`. Returns the values, with zeros for any that is missing."""
        job, everyone = self._job, range(len(self.values))
        if job.algorithm.hash.witness_size or job.algorithm.hash.python:
            self._judge_values(job, everyone)
            values = _as_array([value or bytes(DIGEST_SIZE) for value in self.values])
        else:
            values = _as_array(self.values)
            self._judge_values(job, _indexes(_tops(values) >= self._target_tops))
        self._judge_repeats(job.seen, everyone)
        return values


def _rows_of(job: OpenJob, shares: ShareColumns) -> NDArray[np.void]:
    """As `Template` takes them."""
    layout, size = job.algorithm.layout, job.template.extranonce_size
    count = np.size(shares.nonce)
    numbers = {
        "version": (layout.version_size, shares.version, job.job.version),
        "ntime": (layout.time_size, shares.ntime, job.job.ntime),
        "nonce": (layout.field_size, shares.nonce, 0),
    }
    order = ">" if layout.field_order == "big" else "<"
    fields = [(name, f"{order}u{width}") for name, (width, _, _) in numbers.items() if width]
    rows = np.zeros(
        count, [("extranonce", f"V{size}"), *fields, ("proof", f"V{layout.proof_size}")]
    )
    _fill(rows, "extranonce", shares.extranonce, size)
    for name, (width, given, usual) in numbers.items():
        if width:
            rows[name] = _numbers(name, usual if given is None else given, count, width)
    if shares.proof is not None:
        _fill(rows, "proof", shares.proof, layout.proof_size)
    return rows


def _fill(rows: NDArray[np.void], name: str, given: ArrayLike, size: int) -> None:
    column = np.ascontiguousarray(given)
    if column.dtype != np.uint8 or column.shape != (len(rows), size):
        raise MalformedError(f"{name} must be an array of uint8, of shape ({len(rows)}, {size})")
    if size:
        rows[name] = column.view(f"V{size}")[:, 0]


def _column(name: str, given: ArrayLike, count: int, kinds: str) -> NDArray[Any]:
    column = np.asarray(given)
    if column.shape not in ((), (count,)) or (column.size and column.dtype.kind not in kinds):
        numbers = "number" if "f" in kinds else "integer"
        raise MalformedError(f"{name} must be one {numbers}, or an array of {count}")
    return column


def _numbers(name: str, given: ArrayLike, count: int, width: int) -> NDArray[Any]:
    """NumPy would cut one that is too large down to size, in silence."""
    column = _column(name, given, count, "iu")
    may_overflow = column.size and not np.can_cast(column.dtype, f"u{width}")
    if may_overflow and not 0 <= int(column.min()) <= int(column.max()) < 256**width:
        raise MalformedError(f"{name} must fit {width} bytes, unsigned")
    return column


def _as_array(values: list[bytes]) -> NDArray[np.uint8]:
    return np.frombuffer(b"".join(values), np.uint8).reshape(-1, DIGEST_SIZE)


def _tops(values: NDArray[np.uint8]) -> NDArray[np.uint64]:
    return values.view(">u8")[:, 0]


def _top_of(target: bytes) -> np.uint64:
    return np.uint64(int.from_bytes(target[:8]))


def _indexes(mask: NDArray[np.bool_]) -> list[int]:
    return np.flatnonzero(mask).tolist()
