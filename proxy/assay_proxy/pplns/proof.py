"""Checks a real coinbase against the window that it claims to pay."""

from collections import Counter
from collections.abc import Iterator

from assay_proxy.pplns.division import Division, script_of
from assay_proxy.pplns.window import Window, hash_of
from assay_stratum.text import printable
from assay_validator.bitcoin.coinbase import ParsedCoinbase
from assay_validator.bitcoin.window_commitment import committed_hashes


def faults(window: Window, division: Division, coinbase: ParsedCoinbase) -> Iterator[str]:
    """Each is a sentence. There are none if the coinbase pays what the window says, and no more."""
    hashes = set(committed_hashes(coinbase))
    if hashes != {hash_of(window.document)}:
        named = f"the window {', '.join(sorted(hashes))}" if hashes else "no window"
        yield f"The coinbase commits to {named}, so this is not its document."
        return
    if coinbase.height != window.height:
        yield f"The window is for height {window.height}, and the coinbase for {coinbase.height}."
    # Assay takes no login that it cannot pay. With other formats, a pool could pass anyone over.
    formats = window.addresses.formats
    if unpayable := [it for it in window.weights if not script_of(formats, it)]:
        yield f"The window's address formats keep '{printable(unpayable[0], 200)}' from being paid."
    unexplained: Counter[bytes] = Counter()
    for output in coinbase.outputs:
        unexplained[output.script] += output.satoshis
    for address, satoshis, script in division.outputs:
        if (got := unexplained[script]) < satoshis:
            yield f"{address} is paid {got:,} satoshis, and is due {satoshis:,}."
        unexplained[script] -= satoshis
    # Only the operator's node has checked the fee's address, which may be of any kind.
    if (rest := (+unexplained).total()) != window.fee:
        yield f"The coinbase pays {rest:,} satoshis besides, and the fee is {window.fee:,}."
