"""Tells which chain a recording is of, from the forms of its messages.

A job settles it. Any other message only narrows it down, and the pool's count for more than the
miner's, since a miner may have been pointed at another chain's port.
"""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from itertools import chain, islice

from assay_kernels import ALGORITHMS, Algorithm
from assay_stratum import dialect_of
from assay_stratum.conversation import AUTHORIZE, CONFIGURE, SUBMIT, SUBSCRIBE
from assay_stratum.messages import Message
from assay_validator.diagnosis.software import software_of
from assay_validator.reading.heard import Heard

# Messages that are held while a job is looked for. A farm that connects at once sends thousands.
MOST_HELD = 10_000

Chains = tuple[str, ...]
"""Each goes by one of its algorithms. Etchash's jobs are read as Ethash's, with their own seeds."""

_CHAINS = ("sha256d", "ethash", "kheavyhash", "kawpow", "equihash", "blake3-decred", "sia")
"""Where the messages fit several, they are read as the first of those."""
BITCOIN, ETHASH, KASPA, KAWPOW, ZCASH, DECRED, SIA = ((name,) for name in _CHAINS)

# In hex digits.
_HASH, _LONG_NONCE, _LONGEST_PREFIX, _DECRED_HEADER = 64, 16, 8, 288


def with_its_chain(recording: Iterable[Heard]) -> tuple[list[Algorithm], Iterator[Heard]]:
    """An algorithm for each chain that it fits best, and the recording from its start."""
    rest, held = iter(recording), []
    pools: Counter[str] = Counter()
    miners: Counter[str] = Counter()
    latest: dict[Hashable, str | None] = {}
    for heard in islice(rest, MOST_HELD):
        held.append(heard)
        message = heard.message
        if names := chains_of_job(message):
            break
        pools.update(chains_of_pool(message))
        miners.update(_chains_of_miner(message))
        if message.result is True and latest.get(heard.connection) == SUBSCRIBE:
            # A careless pool of any chain might answer so, which makes it a weak sign.
            miners.update(ETHASH + KASPA)
        latest[heard.connection] = message.method
    else:
        best = max((pools[name], miners[name]) for name in _CHAINS)
        names = tuple(name for name in _CHAINS if (pools[name], miners[name]) == best)
    return [ALGORITHMS[name] for name in names], chain(held, rest)


def excludes(chains: Chains, algorithm: Algorithm) -> bool:
    """Nothing is known against an algorithm that brings a dialect of its own."""
    own = type(dialect_of(algorithm))
    fitting = {name for name in _CHAINS if type(dialect_of(ALGORITHMS[name])) is own}
    return bool(chains and fitting) and fitting.isdisjoint(chains)


def chains_of_job(message: Message) -> Chains:
    """Empty if it is no job, or none of any chain's form."""
    match message.result:
        case [str(header_hash), str(), str(), *_] if _are_hashes(header_hash):
            return ETHASH
    chains: Chains = ()
    match message.params if message.method == "mining.notify" else None:
        case [_, _, str(header), str(end), [], *_] if len(header) == _DECRED_HEADER and not end[8:]:
            chains = DECRED
        case [_, _, _, _, list(), _, _, str(ntime), *_]:
            chains = SIA if len(ntime) == 16 else BITCOIN
        case [_, str(version), previous, root, _, _, _, *_] if (
            _are_hashes(previous, root) and len(version) == 8
        ):
            chains = ZCASH
        case [_, header_hash, seed, str(), _, int(), *_] if _are_hashes(header_hash, seed):
            chains = KAWPOW + ETHASH if header_hash.startswith("0x") else KAWPOW
        case [_, one, other, *_] if _are_hashes(one, other):
            chains = ETHASH
        case [_, [_, _, _, _], _] | [_, str()] | [_, str(), int()]:
            chains = KASPA
    return chains


def chains_of_pool(message: Message) -> Chains:
    """For any message but a job. Empty if it tells nothing."""
    chains: Chains = ()
    match message.method, message.params if message.method else message.result:
        case (None, [True, str()]) | ("set_extranonce", _):
            chains = KASPA
        case (None, {"version-rolling": _}) | ("mining.set_version_mask", _):
            chains = BITCOIN
        case None, [[_, _, str(protocol)], str(), *_] if _is_nicehash(protocol):
            chains = ETHASH + KASPA
        case (None, [_, str(), int(), *_]) | ("mining.set_extranonce", [_, int()]):
            chains = BITCOIN + DECRED + SIA + KASPA
        case (None, [_, str(prefix)]) | ("mining.set_extranonce", [str(prefix)]):
            is_short = len(prefix.removeprefix("0x")) <= _LONGEST_PREFIX
            chains = ETHASH + KASPA + KAWPOW + ZCASH if is_short else ZCASH
        case "mining.set_target", _:
            chains = KAWPOW + ZCASH + ETHASH
    return chains


def _chains_of_miner(message: Message) -> Chains:
    method, chains = message.method, Chains()
    match message.params:
        case _ if method in ("eth_submitLogin", "eth_getWork", "eth_submitWork"):
            chains = ETHASH
        case _ if method == CONFIGURE:
            chains = BITCOIN
        case [str(agent), *rest] if method == SUBSCRIBE:
            if only := software_of(agent).only_algorithm:
                chains = (only,)
            elif any(map(_is_nicehash, rest)):
                chains = ETHASH + KASPA + KAWPOW
        case [str(login), *_] if method == AUTHORIZE and login.startswith(("kaspa:", "kaspatest:")):
            chains = KASPA
        case list(params) if method == SUBMIT:
            chains = _chains_of_submit(params)
    return chains


def _chains_of_submit(params: list[object]) -> Chains:
    chains: Chains = ()
    match params:
        case [_, _, str()]:
            chains = ETHASH + KASPA
        case [_, _, _, header_hash, mix] if _are_hashes(header_hash, mix):
            chains = KAWPOW + ETHASH
        case [_, _, _, _, str(solution)] if len(solution) > _HASH:
            chains = ZCASH
        case [_, _, _, str(ntime), str(nonce)] if len(nonce) >= _LONG_NONCE:
            chains = SIA if len(ntime) == len(nonce) else KASPA
        case [_, _, _, _, _, *_]:
            chains = BITCOIN + DECRED
    return chains


def _are_hashes(*fields: object) -> bool:
    return all(isinstance(it, str) and len(it.removeprefix("0x")) == _HASH for it in fields)


def _is_nicehash(protocol: object) -> bool:
    return isinstance(protocol, str) and protocol.startswith("EthereumStratum/")
