"""Reads a chain's latest blocks, to find those that a restored ledger lacks."""

import asyncio
import re
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from assay_kernels.layouts import HEADER_SIZE
from assay_proxy.upstream.node.network import address_of
from assay_proxy.upstream.node.rpc import Node
from assay_validator.bitcoin.coinbase import Output, ParsedCoinbase, parse_coinbase

# A transaction's version, and then its only input, which spends nothing.
_COINBASE = re.compile(rb".{4}\x01\x00{32}\xff{4}", re.DOTALL)


class Header(Struct):
    hash: str
    height: int
    time: int
    confirmations: int
    previousblockhash: str = ""


class Body(NamedTuple):
    header: bytes
    mined: ParsedCoinbase
    """The coinbase on which the work was done, which for a merged block is its parent's."""
    own: ParsedCoinbase


async def tip_of(node: Node) -> Header:
    return await node.call(Header, "getblockheader", await node.call(str, "getbestblockhash"))


async def parent_of(node: Node, header: Header) -> Header:
    return await node.call(Header, "getblockheader", header.previousblockhash)


async def body_of(node: Node, block: str, *, is_merged: bool) -> Body | None:
    """None if Assay cannot have built it."""
    text = await node.call(str, "getblock", block, False)
    # A block may have megabytes, for which miners must not wait.
    return await asyncio.to_thread(_read, text, is_merged)


def _read(text: str, is_merged: bool) -> Body | None:
    try:
        data = bytes.fromhex(text)
        places = _COINBASE.finditer(data, HEADER_SIZE)
        mined = parse_coinbase(data[next(places).start() :])
        own = parse_coinbase(data[next(places).start() :]) if is_merged else mined
    except (ValueError, StopIteration):
        return None
    return Body(data[:HEADER_SIZE], mined, own)


async def paid_by(node: Node, outputs: Iterable[Output]) -> dict[str, int]:
    paid: Counter[str] = Counter()
    for output in outputs:
        if output.satoshis:
            paid[await address_of(node, output.script)] += output.satoshis
    return dict(paid)
