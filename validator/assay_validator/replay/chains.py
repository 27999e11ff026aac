"""Tells which chain a recording is of, from the form of its first job."""

from collections.abc import Iterable, Iterator
from itertools import chain, islice

from assay_kernels import ALGORITHMS, Algorithm
from assay_stratum.messages import Message
from assay_validator.reading.heard import Heard

# Messages that are held while a job is looked for. A farm that connects at once sends thousands.
MOST_HELD = 10_000

_USUAL = "sha256d"


def with_its_chain(recording: Iterable[Heard]) -> tuple[Algorithm, Iterator[Heard]]:
    """An algorithm that can read the recording's messages, and the recording from its start."""
    rest, held, name = iter(recording), [], None
    for heard in islice(rest, MOST_HELD):
        held.append(heard)
        if name := _chain_of(heard.message):
            break
    return ALGORITHMS[name or _USUAL], chain(held, rest)


def _chain_of(message: Message) -> str | None:
    if message.method in ("eth_submitLogin", "eth_submitWork"):
        return "ethash"
    match message.result:
        case [str(header_hash), str(), str(), *_] if header_hash.startswith("0x"):
            return "ethash"
    return _chain_of_job(message.params) if message.method == "mining.notify" else None


def _chain_of_job(params: object) -> str | None:
    """Etchash's jobs are read as Ethash's, which keeps each seed as it was sent."""
    name = None
    match params:
        case [_, _, str(header), str(coinb2), [], *_] if len(header) == 288 and len(coinb2) <= 8:
            name = "blake3-decred"
        case [_, _, _, _, list(), _, _, str(ntime), *_]:
            name = "sia" if len(ntime) == 16 else _USUAL
        case [_, str(version), _, _, str(), _, _, *_] if len(version) == 8:
            name = "equihash"
        case [_, str(), str(), str(), _, int(), *_]:
            name = "kawpow"
        case [_, str(), str()] | [_, str(), str(), bool() | int(), *_]:
            name = "ethash"
        case [_, [_, _, _, _], _] | [_, str()]:
            name = "kheavyhash"
    return name
