"""Turns a node's template into a stratum job, and a solved job into a block."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from math import inf
from typing import Annotated, NamedTuple

from msgspec import Meta, Struct

from assay_kernels import Algorithm
from assay_kernels.layouts import HEADER_SIZE, sha256d
from assay_proxy.blocks.coinbase import EXTRANONCE2_SIZE, Coinbase
from assay_proxy.blocks.shared_coinbase import SharedCoinbase, size_without_miners
from assay_proxy.pplns.division import LONGEST_OUTPUT
from assay_proxy.pplns.standing import EMPTY, Standing
from assay_proxy.pplns.window import Addresses, Window
from assay_stratum.difficulty import network_difficulty
from assay_stratum.job import USUAL_VERSION_MASK, Job, Work, swap_words
from assay_validator.bitcoin.addresses import AddressFormats, Payee
from assay_validator.bitcoin.encoding import OP_1, OP_16, Bits, Hash, Height, Satoshis, compact_size

SUPPORTED_RULES = ("segwit", "mweb", "signet", "consensuscleanup")

_Word = Annotated[int, Meta(ge=0, lt=2**32)]
_WITNESS_FLAG = b"\x00\x01"
_WITNESS = b"\x01\x20" + bytes(32)
# OP_RETURN. It stands in for each miner's own script, in the block that the node is asked to check.
_NOBODY = b"\x6a"
# The header, the count of transactions, and the coinbase's witness at a quarter of its size.
_BLOCK_OVERHEAD = HEADER_SIZE + 5 + 9
# An output to a key's hash has 34 bytes, and counts as four signature checks.
_BYTES_PER_SIGOP = 34 / 4


@dataclass(frozen=True, slots=True)
class Network:
    """What stays the same on a node's chain."""

    chain: str
    """Its name in the ledger."""
    addresses: AddressFormats
    names_blocks_by_proof: bool = False

    def block_id(self, header: bytes, proof_of_work: bytes) -> str:
        return proof_of_work.hex() if self.names_blocks_by_proof else block_id(header)


@dataclass(frozen=True, slots=True)
class Payout:
    payee: Payee | None
    """With None, the miners are paid: those of a window if there is one, or else the finder."""
    fee: Fraction = Fraction(0)
    fee_payee: Payee | None = None
    smallest: int = 1
    longest_coinbase: int = 0
    """This and the smallest payout apply to a window."""


class Transaction(Struct):
    data: str
    txid: Hash | None = None
    hash: Hash | None = None
    """The id, on a node older than segwit."""
    fee: int | None = None
    weight: int | None = None
    sigops: int = 0


class BlockTemplate(Struct):
    """The reply to getblocktemplate (BIP 22)."""

    version: _Word
    previousblockhash: Hash
    transactions: list[Transaction]
    coinbasevalue: Satoshis
    curtime: _Word
    bits: Bits
    height: Height
    rules: list[str] = []
    vbavailable: dict[str, Annotated[int, Meta(ge=0, lt=32)]] = {}
    longpollid: str | None = None
    default_witness_commitment: str | None = None
    mweb: str | None = None
    signet_challenge: Annotated[str, Meta(pattern="^([0-9a-fA-F]{2})*$")] | None = None
    pow_algo: str | None = None
    """Only on a chain of several algorithms, such as DigiByte."""
    weightlimit: int | None = None
    sizelimit: int | None = None
    sigoplimit: int | None = None

    @property
    def prevhash(self) -> bytes:
        """As a job has it."""
        return swap_words(bytes.fromhex(self.previousblockhash)[::-1])

    @property
    def version_mask(self) -> int:
        # Other versions than BIP 9's may hold a chain id in these bits, as Dogecoin's does.
        if self.version >> 29 != 0b001:
            return 0
        # Rolling the bit of a pending soft fork would cast a vote.
        votes = sum({1 << bit for bit in self.vbavailable.values()})
        return USUAL_VERSION_MASK & ~self.version & ~votes

    @property
    def subsidy(self) -> int | None:
        fees = [it.fee for it in self.transactions if it.fee is not None]
        return self.coinbasevalue - sum(fees) if len(fees) == len(self.transactions) else None

    @property
    def longest_coinbase(self) -> float:
        """What the block's limits leave. A node keeps back only enough for a few dozen outputs."""
        size = sum((it.weight or 2 * len(it.data)) / 4 for it in self.transactions)
        most = self.weightlimit / 4 if self.weightlimit else self.sizelimit or inf
        checks = (self.sigoplimit or inf) - sum(it.sigops for it in self.transactions)
        return min(most - size - _BLOCK_OVERHEAD, checks * _BYTES_PER_SIGOP)

    @property
    def unsupported_rules(self) -> list[str]:
        required = (rule[1:] for rule in self.rules if rule.startswith("!"))
        return [rule for rule in required if rule not in SUPPORTED_RULES]

    @property
    def needs_signature(self) -> bool:
        """A signet's blocks do (BIP 325), unless its challenge only pushes a value."""
        if not self.signet_challenge:
            return False
        opcode, size = int(self.signet_challenge[:2], 16), len(self.signet_challenge) // 2
        return not (OP_1 <= opcode <= OP_16 if size == 1 else 2 <= opcode == size - 1 <= 75)


@dataclass(frozen=True, slots=True, kw_only=True)
class BlockWork(Work):
    """Work that carries the rest of its block, for exactly as long as anyone can solve it."""

    network: Network
    network_hashrate: float | None
    coinbase: Coinbase
    payee: Payee | None
    """None if the coinbase pays miners."""
    has_witness: bool
    transaction_count: int
    after_coinbase: bytes = field(repr=False, compare=False)

    @property
    def height(self) -> int:
        return self.coinbase.height

    @property
    def pays_finder(self) -> bool:
        """Whether each miner is given a coinbase of its own."""
        return self.payee is None and not self.coinbase.window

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
    network: Network
    payout: Payout
    tag: bytes
    extranonce1: bytes

    def work(
        self,
        template: BlockTemplate,
        serial: int,
        *,
        clean: bool,
        hashrate: float | None = None,
        standing: Standing = EMPTY,
    ) -> BlockWork:
        """Raises `ValueError` if some of the template's hex is not hex, or nobody can be paid."""
        body, payout = body_of(template), self.payout
        coinbase = Coinbase(
            height=template.height,
            tag=self.tag,
            serial=serial,
            reward=template.coinbasevalue,
            fee=int(template.coinbasevalue * payout.fee),
            fee_payee=payout.fee_payee,
            witness_commitment=bytes.fromhex(template.default_witness_commitment or ""),
        )
        if standing.weights:
            coinbase = SharedCoinbase.of(coinbase, self._window(template, coinbase, standing))
        job = Job(
            f"{serial:x}",
            template.prevhash,
            coinbase.start(),
            coinbase.end(payout.payee.script if payout.payee else _NOBODY),
            body.branches,
            template.version,
            int(template.bits, 16),
            template.curtime,
            clean,
        )
        return BlockWork(
            job,
            self.extranonce1,
            EXTRANONCE2_SIZE,
            network_difficulty(job.nbits, self.algorithm.multiplier),
            template.version_mask,
            network=self.network,
            network_hashrate=hashrate,
            coinbase=coinbase,
            payee=payout.payee,
            has_witness=has_witness(template),
            transaction_count=body.transaction_count,
            after_coinbase=body.data,
        )

    def _window(self, template: BlockTemplate, plain: Coinbase, standing: Standing) -> Window:
        longest = int(min(self.payout.longest_coinbase, template.longest_coinbase))
        return Window(
            chain=self.network.chain,
            height=plain.height,
            reward=plain.reward,
            fee=plain.fee,
            fee_address=plain.fee_payee.address if plain.fee_payee else None,
            smallest_payout=self.payout.smallest,
            room=max(longest - size_without_miners(plain), LONGEST_OUTPUT),
            addresses=Addresses.of(self.network.addresses),
            work=f"{standing.work:.6g}",
            weights=standing.weights,
            balances=standing.balances,
        )


class Body(NamedTuple):
    """What a block holds besides its header and coinbase."""

    branches: tuple[bytes, ...]
    transaction_count: int
    """With the coinbase."""
    data: bytes


def body_of(template: BlockTemplate) -> Body:
    """Raises `ValueError` if some of the template's hex is not hex."""
    transactions = template.transactions
    ids = [bytes.fromhex(each.txid or each.hash or "")[::-1] for each in transactions]
    if not all(ids):
        raise ValueError("a transaction has no txid")
    parts = [bytes.fromhex(each.data) for each in transactions]
    if template.mweb:
        parts += [b"\x01", bytes.fromhex(template.mweb)]
    return Body(merkle_branches(ids), 1 + len(transactions), b"".join(parts))


def has_witness(template: BlockTemplate) -> bool:
    # Some nodes offer a commitment before segwit is active, when a witness voids the block.
    active = "segwit" in template.rules or "!segwit" in template.rules
    return active and bool(template.default_witness_commitment)


def block_id(block: bytes) -> str:
    return sha256d(block[:HEADER_SIZE])[::-1].hex()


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
