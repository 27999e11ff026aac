"""Turns a node's template into a stratum job, and a solved job into a block. No I/O."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Annotated

from msgspec import Meta, Struct

from assay_kernels import Algorithm
from assay_kernels.layouts import DIGEST_SIZE, HEADER_SIZE, sha256d
from assay_stratum.difficulty import difficulty_of, network_target
from assay_stratum.job import USUAL_VERSION_MASK, Job, Work, swap_words

# Drawn at random by each source, which keeps apart any number that know nothing of each other.
EXTRANONCE1_SIZE = 8
EXTRANONCE2_SIZE = 8
# Each job's number is in its coinbase, so that an unchanged template is still new work.
SERIAL_SIZE = 4
# What fits a coinbase script of 100 bytes beside the height and the three above.
LONGEST_TAG = 64
SUPPORTED_RULES = ("segwit", "mweb")

_Word = Annotated[int, Meta(ge=0, lt=2**32)]
_Hash = Annotated[str, Meta(pattern="^[0-9a-fA-F]{64}$")]
_OP_0, _OP_1 = 0x00, 0x51
_COINBASE_VERSION = (1).to_bytes(4, "little")
_SPENDS_NOTHING = bytes(DIGEST_SIZE) + b"\xff" * 4
# This sequence, and a lock time of the height less one, are valid with and without BIP 54.
_SEQUENCE = (0xFFFFFFFE).to_bytes(4, "little")
_WITNESS_FLAG = b"\x00\x01"
_WITNESS = b"\x01\x20" + bytes(32)


class Transaction(Struct):
    data: str
    txid: _Hash | None = None
    hash: _Hash | None = None
    """The id, on a node older than segwit."""


class BlockTemplate(Struct):
    """The reply to getblocktemplate (BIP 22)."""

    version: _Word
    previousblockhash: _Hash
    transactions: list[Transaction]
    coinbasevalue: Annotated[int, Meta(ge=0, le=2**63 - 1)]
    curtime: _Word
    bits: Annotated[str, Meta(pattern="^[0-9a-fA-F]{8}$")]
    height: Annotated[int, Meta(ge=1, lt=2**31)]
    rules: list[str] = []
    vbavailable: dict[str, Annotated[int, Meta(ge=0, lt=32)]] = {}
    longpollid: str | None = None
    default_witness_commitment: str | None = None
    mweb: str | None = None
    pow_algo: str | None = None
    """Only on a chain of several algorithms, such as DigiByte."""

    @property
    def version_mask(self) -> int:
        # Other versions than BIP 9's may hold a chain id in these bits, as Dogecoin's does.
        if self.version >> 29 != 0b001:
            return 0
        # Rolling the bit of a pending soft fork would cast a vote.
        votes = sum({1 << bit for bit in self.vbavailable.values()})
        return USUAL_VERSION_MASK & ~self.version & ~votes

    @property
    def unsupported_rules(self) -> list[str]:
        required = (rule[1:] for rule in self.rules if rule.startswith("!"))
        return [rule for rule in required if rule not in SUPPORTED_RULES]


@dataclass(frozen=True, slots=True, kw_only=True)
class BlockWork(Work):
    """Work that carries the rest of its block, for exactly as long as anyone can solve it."""

    height: int
    has_witness: bool
    transaction_count: int
    after_coinbase: bytes = field(repr=False, compare=False)

    def block(self, header: bytes, coinbase: bytes) -> bytes:
        if self.has_witness:
            version, middle, lock_time = coinbase[:4], coinbase[4:-4], coinbase[-4:]
            coinbase = version + _WITNESS_FLAG + middle + _WITNESS + lock_time
        return header + compact_size(self.transaction_count) + coinbase + self.after_coinbase

    def unsolved_block(self, algorithm: Algorithm) -> bytes:
        job, extranonce = self.job, self.extranonce1 + bytes(self.extranonce2_size)
        template = job.template(algorithm, len(extranonce))
        row = extranonce + job.version.to_bytes(4) + job.ntime.to_bytes(4) + bytes(4)
        return self.block(template.header_of(row), template.coinbase(row))


@dataclass(frozen=True, slots=True)
class WorkMaker:
    algorithm: Algorithm
    payout_script: bytes
    tag: bytes
    extranonce1: bytes

    def work(self, template: BlockTemplate, serial: int, *, clean: bool) -> BlockWork:
        """Raises `ValueError` if some of the template's hex is not hex."""
        transactions = template.transactions
        ids = [bytes.fromhex(each.txid or each.hash or "")[::-1] for each in transactions]
        if not all(ids):
            raise ValueError("a transaction has no txid")
        parts = [bytes.fromhex(each.data) for each in transactions]
        if template.mweb:
            parts += [b"\x01", bytes.fromhex(template.mweb)]
        job = Job(
            f"{serial:x}",
            swap_words(bytes.fromhex(template.previousblockhash)[::-1]),
            self._coinbase_start(template, serial),
            self._coinbase_end(template),
            merkle_branches(ids),
            template.version,
            int(template.bits, 16),
            template.curtime,
            clean,
        )
        return BlockWork(
            job,
            self.extranonce1,
            EXTRANONCE2_SIZE,
            difficulty_of(network_target(job.nbits), self.algorithm.multiplier),
            template.version_mask,
            height=template.height,
            has_witness=has_witness(template),
            transaction_count=1 + len(transactions),
            after_coinbase=b"".join(parts),
        )

    def _coinbase_start(self, template: BlockTemplate, serial: int) -> bytes:
        extranonce_size = len(self.extranonce1) + EXTRANONCE2_SIZE
        script = (
            script_number(template.height)
            + _sized(self.tag)
            + bytes([SERIAL_SIZE + extranonce_size])
            + (serial % (1 << 8 * SERIAL_SIZE)).to_bytes(SERIAL_SIZE)
        )
        script_size = compact_size(len(script) + extranonce_size)
        return _COINBASE_VERSION + compact_size(1) + _SPENDS_NOTHING + script_size + script

    def _coinbase_end(self, template: BlockTemplate) -> bytes:
        outputs = [_output(template.coinbasevalue, self.payout_script)]
        if template.default_witness_commitment:
            outputs.append(_output(0, bytes.fromhex(template.default_witness_commitment)))
        lock_time = (template.height - 1).to_bytes(4, "little")
        return _SEQUENCE + compact_size(len(outputs)) + b"".join(outputs) + lock_time


def has_witness(template: BlockTemplate) -> bool:
    # Some nodes offer a commitment before segwit is active, when a witness voids the block.
    active = "segwit" in template.rules or "!segwit" in template.rules
    return active and bool(template.default_witness_commitment)


def block_id(block: bytes) -> str:
    return sha256d(block[:HEADER_SIZE])[::-1].hex()


def height_of(block: bytes) -> int:
    """Of a block that `BlockWork` made. The height starts the script of the first input."""
    script = block.index(_SPENDS_NOTHING, HEADER_SIZE) + len(_SPENDS_NOTHING) + 1
    opcode = block[script]
    if opcode >= _OP_1:
        return opcode - _OP_1 + 1
    return int.from_bytes(block[script + 1 : script + 1 + opcode], "little")


def compact_size(number: int) -> bytes:
    if number < 0xFD:
        return bytes([number])
    if number <= 0xFFFF:
        return b"\xfd" + number.to_bytes(2, "little")
    return b"\xfe" + number.to_bytes(4, "little")


def script_number(number: int) -> bytes:
    """The shortest script that pushes `number`, which is the only one that BIP 34 allows."""
    if number <= 16:
        return bytes([_OP_1 + number - 1 if number else _OP_0])
    # The top bit is a sign, so 128 already takes two bytes.
    return _sized(number.to_bytes(number.bit_length() // 8 + 1, "little"))


def merkle_branches(ids: Sequence[bytes]) -> tuple[bytes, ...]:
    """The path to the root from a coinbase that stands before the transactions with these ids."""
    branches = []
    while ids:
        branch, *rest = ids
        branches.append(branch)
        if len(rest) % 2:
            rest.append(rest[-1])
        ids = [sha256d(left + right) for left, right in zip(rest[::2], rest[1::2], strict=True)]
    return tuple(branches)


def _sized(data: bytes) -> bytes:
    return compact_size(len(data)) + data


def _output(value: int, script: bytes) -> bytes:
    return value.to_bytes(8, "little") + _sized(script)
