"""The output by which the coinbase of Assay's own PPLNS pool commits to its window."""

from assay_validator.bitcoin.coinbase import ParsedCoinbase
from assay_validator.bitcoin.encoding import sized

_OP_RETURN, _MARK = b"\x6a", b"PPLN"
_HASH_SIZE = 32


def commitment(window_hash: str) -> bytes:
    """The output's script."""
    return _OP_RETURN + sized(_MARK + bytes.fromhex(window_hash))


def committed_hashes(coinbase: ParsedCoinbase) -> list[str]:
    """A block of Assay's has at most one."""
    return list(filter(None, (committed_hash(it.script) for it in coinbase.outputs)))


def committed_hash(script: bytes) -> str | None:
    window_hash = script[-_HASH_SIZE:].hex()
    return window_hash if script == commitment(window_hash) else None
