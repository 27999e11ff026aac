"""Tells from a chain's own headers whether it is mined with a given algorithm."""

import asyncio

import structlog

from assay_kernels import ALGORITHMS, Algorithm, DeviceError
from assay_kernels.cpu import cpu_device
from assay_kernels.layouts import BITCOIN, HEADER_SIZE
from assay_proxy.blocks.template import BlockTemplate
from assay_proxy.upstream.node.rpc import CallRefusedError, Node
from assay_proxy.upstream.source import SourceError, UnusableSourceError
from assay_stratum.difficulty import network_target

log = structlog.get_logger()

# A chain may have blocks of several algorithms, or of proof of stake, between those that are ours.
HEADERS_TRIED = 64
# No hash meets a target below this by chance. Only private test chains have easier ones.
REAL_TARGET = 2**240


def proof_of_work(algorithm: Algorithm, header: bytes) -> bytes:
    """The header's hash, most significant byte first."""
    (digest,) = cpu_device().hash(algorithm.hash, header)
    return digest[::-1] if algorithm.digest_order == "little" else digest


def nbits_of(header: bytes) -> int:
    return int.from_bytes(header[BITCOIN.bits], "little")


def is_mined_with(algorithm: Algorithm, headers: list[bytes]) -> bool:
    if any(map(_has_real_target, headers)):
        return any(_proves(algorithm, header) for header in headers)
    return all(_meets_target(algorithm, header) for header in headers)


async def check_algorithm(node: Node, algorithm: Algorithm, template: BlockTemplate) -> None:
    """Raises `UnusableSourceError` if the node would refuse every block for its proof of work."""
    if template.pow_algo is not None:
        if template.pow_algo not in (algorithm.name, *algorithm.aliases):
            raise UnusableSourceError(f"the node's chain is not mined with {algorithm.name}")
        return
    try:
        headers = await _recent_headers(node, algorithm, template)
        # These hashes may take milliseconds each, for which miners must not wait.
        is_right = await asyncio.to_thread(is_mined_with, algorithm, headers)
    except (CallRefusedError, DeviceError) as error:
        log.warning("cannot check the algorithm of the node's chain", cause=str(error))
        return
    if not is_right:
        fitting = await asyncio.to_thread(_algorithms_fitting, headers)
        advice = f": its blocks fit {' or '.join(fitting)}" if fitting else ""
        raise UnusableSourceError(f"the node's chain is not mined with {algorithm.name}{advice}")


def _algorithms_fitting(headers: list[bytes]) -> list[str]:
    others = (other for other in ALGORITHMS.values() if other.layout.has_coinbase)
    return [other.name for other in others if is_mined_with(other, headers)]


async def _recent_headers(node: Node, algorithm: Algorithm, template: BlockTemplate) -> list[bytes]:
    """Stops at the first one that proves the algorithm right, and before the genesis block."""
    headers: list[bytes] = []
    block = template.previousblockhash
    for _ in range(min(HEADERS_TRIED, template.height - 1)):
        header = await _fetch_header(node, block)
        headers.append(header)
        if await asyncio.to_thread(_proves, algorithm, header):
            break
        block = header[BITCOIN.previous][::-1].hex()
    return headers


async def _fetch_header(node: Node, block: str) -> bytes:
    try:
        header = bytes.fromhex(await node.call(str, "getblockheader", block, False))
    except ValueError:
        header = b""
    if len(header) < HEADER_SIZE:
        raise SourceError("the node's reply to getblockheader is not a header")
    return header


def _has_real_target(header: bytes) -> bool:
    return network_target(nbits_of(header)) < REAL_TARGET


def _meets_target(algorithm: Algorithm, header: bytes) -> bool:
    # A merge-mined header ends with that of the parent chain, on which the work was done.
    value = proof_of_work(algorithm, header[-HEADER_SIZE:])
    return int.from_bytes(value) <= network_target(nbits_of(header))


def _proves(algorithm: Algorithm, header: bytes) -> bool:
    return _has_real_target(header) and _meets_target(algorithm, header)
