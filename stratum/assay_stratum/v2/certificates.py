"""An authority's word that a server's static key is its own, for a time."""

import struct
from datetime import UTC, datetime
from hashlib import sha256
from random import Random

from btclib_secp256k1 import ellswift, keys, ssa, xonly

from assay_stratum.backoff import SYSTEM_RANDOM
from assay_stratum.errors import CertificateError
from assay_stratum.key_text import KEY_SIZE

# A certificate is good for this many seconds on either side of its making, so that a miner's
# clock may be wrong by a whole time zone.
VALIDITY = 48 * 3600
RENEWAL_SECONDS = 3600
# SRI's servers do not backdate theirs, and its clients allow this many seconds.
CLOCK_TOLERANCE = 10

_TERMS = struct.Struct("<HII")


class KeyPair:
    def __init__(self, secret: bytes | None = None, noise: bytes | None = None) -> None:
        """`noise` picks one of the public key's encodings. Without them, both are random."""
        self.secret = secret or new_secret()
        self.encoded = ellswift.create(self.secret, noise)

    @classmethod
    def drawn_from(cls, random: Random) -> "KeyPair":
        return cls(new_secret(random), random.randbytes(KEY_SIZE))


def new_secret(random: Random = SYSTEM_RANDOM) -> bytes:
    while not is_secret(secret := random.randbytes(KEY_SIZE)):
        pass
    return secret


def is_secret(key: bytes) -> bool:
    return keys.prvkey_verify(key)


def public_key(secret: bytes) -> bytes:
    return xonly.from_prvkey(secret)[0]


class Identity:
    """A server's static key, and a certificate for it that is always fresh."""

    def __init__(self, authority_secret: bytes, static: KeyPair | None = None) -> None:
        self.authority = public_key(authority_secret)
        self.static = static or KeyPair()
        self._authority_secret = authority_secret
        self._certificate = b""
        self._made_at = 0

    def certificate(self, now: float) -> bytes:
        if not self._certificate or abs(now - self._made_at) > RENEWAL_SECONDS:
            self._made_at = int(now)
            terms = _TERMS.pack(0, max(self._made_at - VALIDITY, 0), self._made_at + VALIDITY)
            # BIP 340 is sound without fresh randomness, and a handshake can then be replayed.
            digest, no_randomness = _signed(terms, self.static.encoded), bytes(32)
            self._certificate = terms + ssa.sign(digest, self._authority_secret, no_randomness)
        return self._certificate


def verify(certificate: bytes, static_key: bytes, authority: bytes, now: float) -> None:
    """Raises `CertificateError`."""
    terms, signature = certificate[: _TERMS.size], certificate[_TERMS.size :]
    try:
        is_signed = ssa.verify(_signed(terms, static_key), authority, signature)
    except ValueError:
        is_signed = False
    if not is_signed:
        raise CertificateError(
            "its certificate is not signed by the authority key in its URL",
            "Copy the key again from the pool's own site. If it is right, "
            "something else is answering at that address.",
        )
    _, start, end = _TERMS.unpack(terms)
    if not start - CLOCK_TOLERANCE <= now <= end + CLOCK_TOLERANCE:
        raise CertificateError(
            f"its certificate is good from {_moment(start)} to {_moment(end)}, "
            f"and this machine's clock is {'behind' if now < start else 'past'} that",
            "Set this machine's clock, with NTP. If it is right, tell the pool.",
        )


def _signed(terms: bytes, static_key: bytes) -> bytes:
    x_coordinate = ellswift.decode(static_key)[1:]
    return sha256(terms + x_coordinate).digest()


def _moment(time: int) -> str:
    return f"{datetime.fromtimestamp(time, UTC):%Y-%m-%d %H:%M:%S} UTC"
