"""The tests that a kernel passes on a device before it is given work."""

import random
from collections.abc import Callable

from assay_kernels.algorithms import (
    ALGORITHMS,
    ORDER_PLACE,
    TYPICAL_HEADER,
    Algorithm,
    HashFunction,
)
from assay_kernels.device import DeviceError, Scanner
from assay_kernels.epochs import Epoch, epoch_header
from assay_kernels.layouts import DIGEST_SIZE
from assay_kernels.template import Template

_COPIES = 19
"""Enough to fill the widest vector and leave an odd remainder."""
_FEW_COPIES = 3
"""For the hashes that take a CPU milliseconds, and use no wide vectors."""

HashHeaders = Callable[[HashFunction, bytes], list[bytes]]


def _copies(function: HashFunction) -> int:
    return _FEW_COPIES if function.cpu_only or function.has_epochs else _COPIES


def _wrong(device: str, what: str) -> DeviceError:
    return DeviceError(
        f"{device} gave a wrong answer for {what}; suspect its driver or compiler, or overclocking"
    )


def algorithms_of(function: HashFunction) -> list[Algorithm]:
    return [each for each in ALGORITHMS.values() if each.hash == function]


def stand_ins(function: HashFunction) -> list[HashFunction]:
    """The function, or if no algorithm has its known answer, those that run the same kernel."""
    if algorithms_of(function):
        return [function]
    return [each.hash for each in ALGORITHMS.values() if each.hash.kernel == function.kernel]


def check_hash(device: str, function: HashFunction, run: HashHeaders) -> None:
    for algorithm in algorithms_of(function):
        copies = _copies(algorithm.hash)
        expected = [bytes.fromhex(algorithm.known_answer)] * copies
        if run(algorithm.hash, function.known_header * copies) != expected:
            raise _wrong(device, algorithm.name)


def check_agreement(
    device: str, function: HashFunction, run: HashHeaders, referee: HashHeaders
) -> None:
    """This reaches what has no known answer: a user's chain, and each way for X16R to begin."""
    headers = function.known_header
    if function.choices:
        digits = TYPICAL_HEADER[ORDER_PLACE].hex()
        orders = (bytes.fromhex(digits[turn:] + digits[:turn]) for turn in range(len(digits)))
        before, after = TYPICAL_HEADER[: ORDER_PLACE.start], TYPICAL_HEADER[ORDER_PLACE.stop :]
        headers = b"".join(before + order + after for order in orders)
    if run(function, headers) != referee(function, headers):
        raise _wrong(device, function.description)


def check_epoch(
    device: str,
    function: HashFunction,
    epoch: Epoch,
    run: Callable[[bytes], list[bytes]],
    referee: HashHeaders,
) -> None:
    """Sample a dataset that has just been built. Each header reads 64 rows from all over it."""
    fill = random.Random(0).randbytes
    headers = b"".join(epoch_header(fill(DIGEST_SIZE), epoch, 3 * at) for at in range(_FEW_COPIES))
    if run(headers) != referee(function, headers):
        raise _wrong(device, f"{function.description} in epoch {epoch.number}")


def check_scan(device: str, algorithm: Algorithm, scanner: Scanner, referee_digest: bytes) -> None:
    """The known header's own nonce must meet a target of just its value, and no lower top word."""
    value = algorithm.value_of(referee_digest)
    header = algorithm.hash.known_header
    nonce = int.from_bytes(header[algorithm.layout.nonce][:4], "little")
    count = _copies(algorithm.hash)
    for target, expected in ((value, True), (max(value - 2**224, 0), False)):
        winners = scanner.launch(header, target, nonce - count // 2, count).winners()
        if (nonce in winners) != expected:
            raise _wrong(device, f"a scan of {algorithm.name}")


def sample_shares(algorithm: Algorithm, count: int) -> tuple[Template, bytes]:
    """A typical job, with a 211-byte coinbase and 12 branches, and rows for it."""
    fill = random.Random(0).randbytes
    header = algorithm.hash.typical_header
    if algorithm.layout.has_coinbase:
        branches = tuple(fill(DIGEST_SIZE) for _ in range(12))
        template = Template(algorithm, header, fill(100), fill(103), branches, 8)
    else:
        template = Template(algorithm, header, b"", b"", (), algorithm.layout.extranonce_size)
    return template, fill(count * template.row_size)


def check_shares(
    device: str,
    algorithm: Algorithm,
    run: Callable[[Template, bytes], list[bytes]],
    referee: HashHeaders,
) -> None:
    """Compare whole shares with headers that hashlib built."""
    template, rows = sample_shares(algorithm, _copies(algorithm.hash))
    digests = referee(algorithm.hash, template.headers_of(rows))
    if run(template, rows) != algorithm.as_values(digests):
        raise _wrong(device, f"shares of {algorithm.name}")
