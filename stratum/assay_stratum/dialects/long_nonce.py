"""Dialects with a nonce of 8 bytes, of which the pool gives the top ones, the *prefix*.

To the rest of Assay the prefix is extranonce1, the low 4 bytes are the nonce, and what lies between
is extranonce2.
"""

from abc import ABC
from typing import Any

from assay_kernels import Algorithm
from assay_stratum.dialects.bitcoin import Choices, Extranonce
from assay_stratum.dialects.no_coinbase import NoCoinbase
from assay_stratum.errors import MalformedError, PrefixError
from assay_stratum.fields import hex_bytes, without_0x
from assay_stratum.job import Job, Work
from assay_stratum.messages import Submit, notification

NONCE_SIZE = 8
_LOW_SIZE = 4
_TOP_SIZE = NONCE_SIZE - _LOW_SIZE


class LongNonce(NoCoinbase, ABC):
    """A `Submit` has the whole nonce as `nonce`, or what follows the prefix as `extranonce2`."""

    first_extranonce = (b"", _TOP_SIZE)

    def row_of(
        self,
        submit: Submit,
        job: Job,
        extranonce1: bytes,
        extranonce2_size: int,
        version_mask: int = 0,
    ) -> bytes:
        if not submit.nonce:
            size = NONCE_SIZE - len(extranonce1)
            return extranonce1 + hex_bytes("nonce", submit.extranonce2, size)
        if len(digits := submit.nonce) < 2 * NONCE_SIZE:
            digits = self.whole_nonce(digits, extranonce1)
        nonce = hex_bytes("nonce", digits, NONCE_SIZE)
        if not nonce.startswith(extranonce1):
            raise PrefixError(f"nonce {nonce.hex()} lacks the prefix {extranonce1.hex()}")
        return nonce

    def whole_nonce(self, digits: str, prefix: bytes) -> str:
        return digits.rjust(2 * NONCE_SIZE, "0")

    def submit_of(self, user: str, work: Work, found: Choices, algorithm: Algorithm) -> Submit:
        suffix = (found.extranonce2 + found.nonce.to_bytes(_LOW_SIZE)).hex()
        return Submit(user, work.job.id, suffix, "", work.extranonce1.hex() + suffix)

    def extranonce2_size_of(self, submit: Submit, extranonce1: bytes) -> int:
        return self.read_extranonce(extranonce1.hex())[1]

    def extranonce_line(self, extranonce: Extranonce) -> bytes:
        return notification("mining.set_extranonce", extranonce[0].hex())

    def is_subscribed_by(self, result: object) -> bool:
        return result is True or (isinstance(result, list) and len(result) >= 2)

    def read_subscribe_result(self, result: Any) -> Extranonce:
        match result:
            case [None | str() | list(), str(prefix), *_]:
                return self.read_extranonce(prefix)
        return self.first_extranonce

    def read_extranonce(self, extranonce1: object, size: object = None) -> Extranonce:
        prefix = hex_bytes("the nonce's prefix", without_0x(extranonce1))
        if len(prefix) > _TOP_SIZE:
            raise MalformedError(f"the nonce's prefix is longer than {_TOP_SIZE} bytes")
        return prefix, _TOP_SIZE - len(prefix)
