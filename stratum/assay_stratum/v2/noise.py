"""The Noise NX handshake, after which each side has a key to send with and one to receive with."""

from hashlib import sha256
from typing import NamedTuple

from btclib_secp256k1 import ellswift
from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import ChaCha20Poly1305
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from assay_stratum.errors import MalformedError
from assay_stratum.greetings import ANSWER_SIZE, GREETING_SIZE
from assay_stratum.v2 import certificates
from assay_stratum.v2.certificates import Identity, KeyPair

_PROTOCOL = b"Noise_NX_Secp256k1+EllSwift_ChaChaPoly_SHA256"
_FIRST_NONCE = bytes(12)
_CERTIFICATE_AT = 2 * GREETING_SIZE + 16
_CLIENT, _SERVER = 0, 1


class SessionKeys(NamedTuple):
    sending: bytes
    receiving: bytes


class _Transcript:
    """What both sides work out alike, from the two ephemeral keys on."""

    def __init__(self, client_key: bytes, server_key: bytes) -> None:
        self._client_key = client_key
        self._chaining_key = sha256(_PROTOCOL).digest()
        self._hash = sha256(self._chaining_key).digest()
        self._key = b""
        # The greeting has an empty payload, which is mixed in too.
        for data in (client_key, b"", server_key):
            self._mix(data)

    def agree(self, server_key: bytes, secret: bytes, party: int) -> None:
        shared = ellswift.xdh(self._client_key, server_key, secret, party)
        self._chaining_key, self._key = self._derive(shared)

    def encrypt(self, data: bytes) -> bytes:
        sealed = ChaCha20Poly1305(self._key).encrypt(_FIRST_NONCE, data, self._hash)
        self._mix(sealed)
        return sealed

    def decrypt(self, sealed: bytes) -> bytes:
        data = ChaCha20Poly1305(self._key).decrypt(_FIRST_NONCE, sealed, self._hash)
        self._mix(sealed)
        return data

    def split(self) -> tuple[bytes, bytes]:
        """The client's sending key, and the server's."""
        return self._derive(b"")

    def _mix(self, data: bytes) -> None:
        self._hash = sha256(self._hash + data).digest()

    def _derive(self, secret: bytes) -> tuple[bytes, bytes]:
        both = HKDF(SHA256(), 64, salt=self._chaining_key, info=b"").derive(secret)
        return both[:32], both[32:]


def respond(
    greeting: bytes, identity: Identity, now: float, ephemeral: KeyPair
) -> tuple[bytes, SessionKeys]:
    """The server's whole part. Any `GREETING_SIZE` bytes are a valid key."""
    static, transcript = identity.static, _Transcript(greeting, ephemeral.encoded)
    transcript.agree(ephemeral.encoded, ephemeral.secret, _SERVER)
    sealed_key = transcript.encrypt(static.encoded)
    transcript.agree(static.encoded, static.secret, _SERVER)
    answer = ephemeral.encoded + sealed_key + transcript.encrypt(identity.certificate(now))
    receiving, sending = transcript.split()
    return answer, SessionKeys(sending, receiving)


def conclude(answer: bytes, ephemeral: KeyPair, authority: bytes, now: float) -> SessionKeys:
    """The client's part, whose greeting was `ephemeral.encoded`.

    Raises `MalformedError` if this is no answer to it, and `CertificateError`.
    """
    theirs = answer[:GREETING_SIZE]
    transcript = _Transcript(ephemeral.encoded, theirs)
    try:
        transcript.agree(theirs, ephemeral.secret, _CLIENT)
        static_key = transcript.decrypt(answer[GREETING_SIZE:_CERTIFICATE_AT])
        transcript.agree(static_key, ephemeral.secret, _CLIENT)
        certificate = transcript.decrypt(answer[_CERTIFICATE_AT:ANSWER_SIZE])
    except InvalidTag:
        raise MalformedError("handshake does not decrypt") from None
    certificates.verify(certificate, static_key, authority, now)
    return SessionKeys(*transcript.split())
