"""What the kernels should give, worked out in other ways."""

import hashlib

from assay_kernels import ALGORITHMS, cpu_device

HASHLIB = {
    "sha256d": lambda header: hashlib.sha256(hashlib.sha256(header).digest()).digest(),
    "scrypt": lambda header: hashlib.scrypt(header, salt=header, n=1024, r=1, p=1, dklen=32),
    "sia": lambda header: hashlib.blake2b(header, digest_size=32).digest(),
}

ONE_FOR_EACH_HASH = sorted({record.hash: name for name, record in ALGORITHMS.items()}.values())


def values_of(algorithm, headers):
    """By hashlib where it has the function, else by the portable code that the vectors pin down."""
    if algorithm.name in HASHLIB:
        digests = map(HASHLIB[algorithm.name], headers)
    else:
        digests = cpu_device("portable").hash(algorithm.hash, b"".join(headers))
    return [int.from_bytes(digest, algorithm.digest_order) for digest in digests]


def values_by_nonce(algorithm, header, first, count):
    at = 32 if algorithm.name == "sia" else 76
    nonces = range(first, first + count)
    headers = [header[:at] + nonce.to_bytes(4, "little") + header[at + 4 :] for nonce in nonces]
    return dict(zip(nonces, values_of(algorithm, headers), strict=True))
