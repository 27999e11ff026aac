"""A share that shows no work, taken apart so that its header can be rebuilt in other ways."""

from collections.abc import Collection, Iterable

from assay_kernels import HashFunction, cpu_device
from assay_kernels.epochs import EPOCH_PLACE, Epoch, epoch_header, epoch_in
from assay_kernels.layouts import DIGEST_SIZE, CoinbaseHash
from assay_stratum import Job, target_of
from assay_stratum.dialects.mix import hash_bytes
from assay_validator.diagnosis.history import History
from assay_validator.diagnosis.other_epochs import OtherEpochs
from assay_validator.shares import Reason, Verdict

# A share with a bad ntime or bad version bits may have missed for that very reason.
_WORTH_A_LOOK = (Reason.LOW_DIFFICULTY, Reason.NTIME, Reason.VERSION_BITS)
_VALID_SOLUTION = b"\0"


def has_missed(verdict: Verdict) -> bool:
    """Whether a share was rejected with a hash, a solution or a mix that shows no work."""
    terms = verdict.share.terms
    if verdict.share.submit.proof and _has_invalid_proof(verdict):
        return True
    return verdict.reason in _WORTH_A_LOOK and verdict.value > (terms.easier or terms).target


def _has_invalid_proof(verdict: Verdict) -> bool:
    """A bad ntime is found first, and then only the lack of a value tells of a bad solution."""
    reason = verdict.reason
    return reason is Reason.INVALID_PROOF or (reason is Reason.NTIME and not verdict.value)


class RejectedShare:
    """Its methods return the header as it would be with one thing changed."""

    def __init__(
        self, verdict: Verdict, history: History, likely_bits: list[int], other_epochs: OtherEpochs
    ) -> None:
        opened, terms = verdict.share.job, verdict.share.terms
        assert opened is not None
        self.worker = verdict.share.submit.worker
        self.history = history
        self.likely_bits = likely_bits
        self.algorithm = opened.algorithm
        self.job = opened.job
        self.layout = opened.algorithm.layout
        self.value = int.from_bytes(verdict.value)
        self.difficulty = (terms.easier or terms).difficulty
        self.target = int.from_bytes((terms.easier or terms).target)
        self.mask = terms.version_mask
        bits = verdict.share.submit.version_bits
        self.bits = int(bits, 16) if bits and self.layout.version_size else None
        self._template = opened.template
        self._row = verdict.row
        self.header = opened.template.header_of(verdict.row)
        self.coinbase = opened.template.coinbase(verdict.row)
        self.extranonce1 = terms.extranonce1
        self.extranonce2 = verdict.row[len(self.extranonce1) : opened.template.extranonce_size]
        proof = verdict.share.submit.proof
        self.has_proof = proof is not None
        self.mix = verdict.row[-DIGEST_SIZE:] if self.algorithm.epochs else b""
        self.claimed_mix = hash_bytes("mix", proof) if self.mix and proof else b""
        self.has_wrong_proof = self.has_proof and (
            not verdict.value or self.claimed_mix != self.mix
        )
        self._other_epochs = other_epochs
        self._by_coinbase_hash = {self.algorithm.coinbase_hash: self.header}
        self._device = cpu_device()
        self._hashed_ahead: dict[bytes, bytes] = {}
        self._hashed_alone: dict[tuple[HashFunction, bytes], list[bytes]] = {}

    def hash_ahead(self, headers: list[bytes]) -> None:
        """With the pool's function, in one call: a call's lanes cost as much empty as full."""
        self._hashed_ahead = dict(
            zip(headers, self.hash(self.algorithm.hash, headers), strict=True)
        )

    def hash(self, function: HashFunction, headers: Collection[bytes]) -> list[bytes]:
        if function.has_epochs:
            return [self._hash_in_its_epoch(function, header) for header in headers]
        ahead = self._hashed_ahead
        if ahead and function == self.algorithm.hash and all(each in ahead for each in headers):
            return [ahead[header] for header in headers]
        joined = b"".join(headers)
        if len(headers) > 1:
            return self._device.hash(function, joined)
        # Another algorithm is tried with several multipliers, for which one hash serves.
        if (function, joined) not in self._hashed_alone:
            self._hashed_alone[function, joined] = self._device.hash(function, joined)
        return self._hashed_alone[function, joined]

    def is_proved_by(self, digest: bytes) -> bool:
        """Whether the witness after a digest bears out the share's mix or solution."""
        return digest[DIGEST_SIZE:] == (self.claimed_mix or _VALID_SOLUTION)

    def target_of(self, difficulty: float) -> int:
        return target_of(difficulty, self.algorithm.multiplier)

    def field(self, name: str) -> bytes:
        return bytes(self.header[getattr(self.layout, name)])

    def with_fields(self, **fields: bytes) -> bytes:
        header = bytearray(self.header)
        for name, value in fields.items():
            header[getattr(self.layout, name)] = value
        return bytes(header)

    def with_versions(self, versions: Iterable[int]) -> list[bytes]:
        if not self.layout.version_size:
            return []
        rest = self.header[self.layout.version.stop :]
        return [version.to_bytes(4, "little") + rest for version in versions]

    def with_coinbase_hash(self, function: CoinbaseHash) -> bytes:
        if function not in self._by_coinbase_hash:
            leaf = function(self.coinbase)
            self._by_coinbase_hash[function] = self._with_leaf(leaf, self.job.branches)
        return self._by_coinbase_hash[function]

    def with_later_time(self, seconds: int) -> bytes:
        place, size = self.layout.time, self.layout.field_size
        time: int = (int.from_bytes(self.header[place], "little") + seconds) % 256**size
        return (
            self.header[: place.start] + time.to_bytes(size, "little") + self.header[place.stop :]
        )

    def with_coinbase_cut_to(self, length: int) -> bytes:
        leaf = self.algorithm.coinbase_hash(self.coinbase[:length])
        return self._with_leaf(leaf, self.job.branches)

    def with_extranonce(self, extranonce: bytes) -> bytes:
        """With no coinbase, it must be as long as the share's own."""
        if not self.layout.has_coinbase:
            return self._template.header_of(extranonce + self._row[len(extranonce) :])
        return self._with_leaf(self._leaf(self.job, extranonce), self.job.branches)

    @property
    def long_nonce(self) -> bytes:
        """The extranonce and the nonce as the wire has them, on a chain where they are one."""
        nonce = self.field("nonce")
        is_reversed = self.layout.field_order == "big"
        return self.extranonce1 + self.extranonce2 + (nonce[::-1] if is_reversed else nonce)

    def with_long_nonce(self, long_nonce: bytes) -> bytes:
        size = self._template.extranonce_size
        time = self._row[size : size + self.layout.time_size]
        proof = self._row[len(long_nonce) + len(time) :]
        return self._template.header_of(long_nonce[:size] + time + long_nonce[size:] + proof)

    def in_epoch(self, epoch: Epoch) -> bytes:
        """Raises `ValueError` if there is no such epoch."""
        header = bytearray(self.header)
        header[EPOCH_PLACE] = epoch_header(bytes(DIGEST_SIZE), epoch)[EPOCH_PLACE]
        return bytes(header)

    def with_branches(self, branches: Iterable[bytes]) -> bytes:
        return self._with_leaf(self._leaf(self.job, self.extranonce1 + self.extranonce2), branches)

    def on_job(self, job: Job) -> list[bytes]:
        """With the ntime that was submitted, and with that job's own."""
        layout = self.layout
        other = job.template(self.algorithm, self._template.extranonce_size)
        header = bytearray(other.header_of(self._row))
        if self.algorithm.epochs:
            # A miner has one dataset at a time.
            header[EPOCH_PLACE] = self.header[EPOCH_PLACE]
        if not layout.time_size:
            return [bytes(header)]
        if layout.version_size:
            version = job.version if self.bits is None else job.version & ~self.mask | self.bits
            header[layout.version] = version.to_bytes(4, "little")
        as_submitted = bytes(header)
        header[layout.time] = job.ntime.to_bytes(layout.field_size, "little")
        return [as_submitted, bytes(header)]

    def _hash_in_its_epoch(self, function: HashFunction, header: bytes) -> bytes:
        if epoch_in(header) == epoch_in(self.header):
            return self._device.hash(function, header)[0]
        return self._other_epochs.hash(function, header)

    def _leaf(self, job: Job, extranonce: bytes) -> bytes:
        return self.algorithm.coinbase_hash(job.coinb1 + extranonce + job.coinb2)

    def _with_leaf(self, leaf: bytes, branches: Iterable[bytes]) -> bytes:
        return self.with_fields(root=self.layout.merkle_root(leaf, branches))
