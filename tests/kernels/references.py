"""What the kernels should give, worked out in other ways."""

import hashlib

from assay_kernels import cpu_device


def repeated(name, passes):
    def digest_of(message):
        for _ in range(passes):
            message = hashlib.new(name, message).digest()
        return message

    return digest_of


HASHLIB = {
    "sha256d": repeated("sha256", 2),
    "sha256t": repeated("sha256", 3),
    "sha512256d": repeated("sha512_256", 2),
    "sha3d": repeated("sha3_256", 2),
    "blake2s": repeated("blake2s", 1),
    "scrypt": lambda header: hashlib.scrypt(header, salt=header, n=1024, r=1, p=1, dklen=32),
    "sia": lambda header: hashlib.blake2b(header, digest_size=32).digest(),
}
NONCE_OFFSETS = {"sia": 32, "kaspa": 72, "decred": 140}


def values_of(algorithm, headers):
    """By hashlib where it has the function, else by the portable code that the vectors pin down."""
    if algorithm.name in HASHLIB:
        digests = map(HASHLIB[algorithm.name], headers)
    else:
        digests = cpu_device("portable").hash(algorithm.hash, b"".join(headers))
    return [int.from_bytes(digest[:32], algorithm.digest_order) for digest in digests]


def values_by_nonce(algorithm, header, first, count):
    at = NONCE_OFFSETS.get(algorithm.layout.name, 76)
    nonces = range(first, first + count)
    headers = [header[:at] + nonce.to_bytes(4, "little") + header[at + 4 :] for nonce in nonces]
    return dict(zip(nonces, values_of(algorithm, headers), strict=True))
