"""How each chain's headers are built and hashed, written from its own description.

Kaspa, Decred and Ethash keep their headers, but SHA-256 stands in for their hashes, in the daemon
and in the models. The kernels have tests of their own, and Ethash would take milliseconds a share.
"""

import asyncio
import struct
from collections import namedtuple
from hashlib import sha256
from unittest.mock import patch

from assay_kernels import Algorithm
from assay_kernels.algorithms.registry import BY_NAME_OR_ALIAS
from assay_validator import Validator

SLOW_HASH_SECONDS = 0.02

Chain = namedtuple("Chain", "algorithm difficulty_one value")
"""`value` gives a header's hash as a number."""


def sha256d(data):
    return sha256(sha256(data).digest()).digest()


def _bitcoin_value(header):
    return int.from_bytes(sha256(sha256(header).digest()).digest(), "little")


def _stand_in_value(header):
    return int.from_bytes(sha256(header).digest())


BITCOIN = Chain("sha256d", 0xFFFF << 208, _bitcoin_value)
SLOW = BITCOIN._replace(algorithm="slow")
KASPA = Chain("kheavyhash", 2**224, _stand_in_value)
DECRED = Chain("blake3-decred", 2**224, _stand_in_value)
ETHASH = Chain("etchash", 0xFFFF << 208, _stand_in_value)
# Decred's difficulties are whole numbers, so its port has a unit in which 1 is one hash.
DECRED_MULTIPLIER = 2**256 / BITCOIN.difficulty_one


def difficulty_for(chain, hashes):
    """That which one in so many hashes meets."""
    return hashes if chain is DECRED else hashes / 2**32


def target_for(chain, difficulty):
    return int((2**256 if chain is DECRED else chain.difficulty_one) / difficulty)


def merkle_root(coinbase, branches):
    root = sha256d(coinbase)
    for branch in branches:
        root = sha256d(root + branch)
    return root


def swap_words(data):
    return struct.pack("<8I", *struct.unpack(">8I", data))


def bitcoin_start(version, previous, root, ntime, nbits):
    """All of a header but its nonce."""
    return struct.pack("<I32s32sII", version, previous, root, ntime, nbits)


def kaspa_header(content, nonce):
    return content + bytes(32) + nonce.to_bytes(8, "little")


def ethash_header(content, nonce):
    return content + nonce.to_bytes(8, "little") + bytes(12)


def ethash_mix(header):
    return sha256(b"mix" + header).digest()


def decred_header(content, ntime, nonce, extranonce):
    return content[:136] + (ntime + nonce + extranonce).ljust(44, b"\0")


def _slow_hash(header):
    asyncio.get_running_loop().busy_seconds += SLOW_HASH_SECONDS
    return sha256d(header)


class _StandInHasher:
    name, fallbacks = "stand-in", 0

    def prepare(self, _template):
        pass

    def is_slow(self, template, _count):
        return template.algorithm.hash.costly

    def hash_shares(self, template, rows):
        size, has_mix = template.row_size, bool(template.algorithm.epochs)
        headers = [template.header_of(rows[at : at + size]) for at in range(0, len(rows), size)]
        return [sha256(it).digest() + (ethash_mix(it) if has_mix else b"") for it in headers]

    def hash_several(self, jobs):
        return [value for job in jobs for value in self.hash_shares(*job)]


def validator(algorithm, device, **options):
    made = Validator(algorithm, device, **options)
    if algorithm.name in (KASPA.algorithm, DECRED.algorithm, ETHASH.algorithm):
        made.hasher = _StandInHasher()
    return made


def with_slow_algorithm():
    """The settings can name it for as long as this context lasts."""
    return patch.dict(BY_NAME_OR_ALIAS, slow=Algorithm(SLOW.algorithm, _slow_hash))
