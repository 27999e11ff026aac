"""Stratum arithmetic in plain hashlib, so that tests do not check Assay against itself."""

import hashlib
import json
from collections import namedtuple
from fractions import Fraction

DIFFICULTY_ONE = 0xFFFF << 208
ANY_HASH = 2e-10
"""A difficulty that every hash meets."""

Job = namedtuple("Job", "id prevhash coinb1 coinb2 branches version nbits ntime clean")
Rules = namedtuple("Rules", "pow_hash coinbase_hash multiplier sia", defaults=(1, False))


def sha256(data):
    return hashlib.sha256(data).digest()


def sha256d(data):
    return sha256(sha256(data))


def blake2b(data):
    return hashlib.blake2b(data, digest_size=32).digest()


def scrypt(data):
    return hashlib.scrypt(data, salt=data, n=1024, r=1, p=1, dklen=32)


SHA256D = Rules(sha256d, sha256d)
SCRYPT = Rules(scrypt, sha256d, 65536)
SIA = Rules(blake2b, lambda coinbase: blake2b(b"\0" + coinbase), sia=True)


def line(**message):
    return json.dumps(message, separators=(",", ":")).encode() + b"\n"


def target(difficulty, rules=SHA256D):
    return int(DIFFICULTY_ONE * rules.multiplier / Fraction(difficulty))


def header(job, extranonce, ntime, nonce, version=None, rules=SHA256D):
    """All fields but `version` are hex, as on the wire."""
    root = rules.coinbase_hash(bytes.fromhex(job.coinb1 + extranonce + job.coinb2))
    for branch in map(bytes.fromhex, job.branches):
        root = blake2b(b"\1" + branch + root) if rules.sia else sha256d(root + branch)
    if rules.sia:
        return bytes.fromhex(job.prevhash + nonce + ntime) + root
    version = job.version if version is None else f"{version:08x}"
    words = bytes.fromhex(version + job.prevhash + ntime + job.nbits + nonce)
    words = b"".join(words[start : start + 4][::-1] for start in range(0, len(words), 4))
    return words[:36] + root + words[36:]


def value(block_header, rules=SHA256D):
    return int.from_bytes(rules.pow_hash(block_header), "big" if rules.sia else "little")


def real_coinbase(extranonce_size):
    """Its two halves, for a peer that reads them as a transaction."""
    start = f"0200000001{'00' * 32}ffffffff{4 + extranonce_size:02x}03a0bb0d"
    return start, f"ffffffff01205fa01200000000160014{'11' * 20}00000000"
