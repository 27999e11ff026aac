"""Reads a whole coinbase transaction, whoever wrote it.

Bitcoin's libraries do not say where each field lies, which decides what a miner's extranonce can
change, and they refuse the fields that other chains add.
"""

import re

from msgspec import Struct

from assay_kernels.layouts import HEADER_SIZE
from assay_validator.bitcoin.encoding import OP_1, OP_16

WITNESS_FLAG = b"\x00\x01"
MOST_SATOSHIS = 2**63 - 1
# Nodes allow the input's script no more than this.
LONGEST_SCRIPT = 100

_VERSION_SIZE = _SEQUENCE_SIZE = _LOCK_TIME_SIZE = _TIME_SIZE = 4
_AMOUNT_SIZE = 8
_LONGEST_HEIGHT = 4
# A count of one input, which spends nothing.
_INPUT = b"\x01" + bytes(32) + b"\xff" * 4
# What follows each of these marks of a length: its size, and the least that may be written so.
_LONG_LENGTHS = {0xFD: (2, 0xFD), 0xFE: (4, 2**16), 0xFF: (8, 2**32)}
_MERGED_MINING = re.compile(rb"\xfa\xbemm.{40}", re.DOTALL)
_TEXT = re.compile(rb"[ -~]{4,}")
# Most tags stand between slashes, beside a time or a nonce whose bytes may be printable too.
_BETWEEN_SLASHES = re.compile(rb"^[^/]{0,4}(/.+/)[^/]{0,4}$")
_WORD = re.compile(rb"[A-Za-z]{3}")


class CoinbaseError(ValueError):
    """The message completes "the coinbase ..."."""


class Output(Struct, frozen=True, order=True, gc=False):
    satoshis: int
    script: bytes
    has_extranonce: bool = False
    """If so, each share has another script here, and this is only one of them."""


class ParsedCoinbase(Struct, frozen=True, gc=False):
    height: int | None
    """None unless the input's script begins with one, as BIP 34 demands."""
    note: bytes
    """The rest of that script, which is the pool's to fill."""
    outputs: tuple[Output, ...]
    reward: int
    """What they add up to."""
    has_more: bool
    """Whether more than a lock time follows the outputs."""

    @property
    def tag(self) -> str:
        """The words by which a pool signs its blocks. They are printable ASCII."""
        texts = _TEXT.findall(_MERGED_MINING.sub(b"\x00", self.note[:LONGEST_SCRIPT]))
        # The length before a long text is itself a printable character.
        texts = [it[1:] if it[0] == len(it) - 1 else it for it in texts if _WORD.search(it)]
        return b" ".join(_BETWEEN_SLASHES.sub(rb"\1", it).strip() for it in texts).decode()

    def paid_to(self, scripts: frozenset[bytes]) -> int:
        """What these scripts get, whatever the extranonce."""
        paid = 0
        for output in self.outputs:
            if output.script in scripts and not output.has_extranonce:
                paid += output.satoshis
        return paid


def parse_coinbase(transaction: bytes, extranonce: range = range(0)) -> ParsedCoinbase:
    """`extranonce` is the places that differ from share to share. Raises `CoinbaseError`.

    What follows the outputs is not read: a witness, the lock time, or a payload such as Dash's.
    The time taken grows only with the transaction's length.
    """
    reader = _Reader(transaction, extranonce)
    reader.fixed(_start_of_input(transaction) + len(_INPUT), "its input")
    script_size = reader.length()
    fixed_size = extranonce.start - reader.place if reader.is_open(script_size) else script_size
    script = reader.take(script_size)
    reader.take(_SEQUENCE_SIZE)
    outputs = tuple([reader.output() for _ in range(reader.length())])
    reader.take(_LOCK_TIME_SIZE)
    if not outputs:
        raise CoinbaseError("has no output")
    if (reward := sum([it.satoshis for it in outputs])) > MOST_SATOSHIS:
        raise CoinbaseError("pays more than any chain can count")
    height, height_size = _height_in(script[:fixed_size])
    has_more = reader.place < len(transaction)
    return ParsedCoinbase(height, script[height_size:], outputs, reward, has_more)


def coinbase_of_block(block: bytes) -> ParsedCoinbase:
    """Raises `CoinbaseError`."""
    reader = _Reader(block, range(0))
    reader.take(HEADER_SIZE)
    reader.length()
    return parse_coinbase(block[reader.place :])


def _start_of_input(transaction: bytes) -> int:
    # Peercoin's descendants put a time after the version.
    for between in (0, len(WITNESS_FLAG), _TIME_SIZE):
        if transaction.startswith(_INPUT, _VERSION_SIZE + between):
            return _VERSION_SIZE + between
    raise CoinbaseError("does not begin as Bitcoin's does")


def _height_in(script: bytes) -> tuple[int | None, int]:
    """Also returns how many bytes it takes."""
    opcode = script[0] if script else 0
    if OP_1 <= opcode <= OP_16:
        return opcode - OP_1 + 1, 1
    if 1 <= opcode <= _LONGEST_HEIGHT and opcode < len(script):
        return int.from_bytes(script[1 : 1 + opcode], "little"), 1 + opcode
    return None, 0


class _Reader:
    def __init__(self, data: bytes, extranonce: range) -> None:
        self.place = 0
        self._data = data
        self._open_from = extranonce.start
        self._open_until = extranonce.stop if extranonce else 0

    def is_open(self, size: int) -> bool:
        """Whether the extranonce reaches into the next `size` bytes."""
        return self._open_from - size < self.place < self._open_until

    def take(self, size: int) -> bytes:
        start, self.place = self.place, self.place + size
        if self.place > len(self._data):
            raise CoinbaseError("ends too soon")
        return self._data[start : self.place]

    def fixed(self, size: int, what: str) -> int:
        if self.is_open(size):
            raise CoinbaseError(f"lets the miner's own bytes change {what}")
        return int.from_bytes(self.take(size), "little")

    def length(self) -> int:
        first = self.fixed(1, "where its fields lie")
        if first not in _LONG_LENGTHS:
            return first
        size, least = _LONG_LENGTHS[first]
        if (length := self.fixed(size, "where its fields lie")) < least:
            raise CoinbaseError("writes a length in a way that nodes refuse")
        return length

    def output(self) -> Output:
        satoshis, size = self.fixed(_AMOUNT_SIZE, "an amount"), self.length()
        has_extranonce = self.is_open(size)
        return Output(satoshis, self.take(size), has_extranonce)
