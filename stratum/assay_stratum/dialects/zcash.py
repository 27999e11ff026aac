"""Zcash, as ZIP 301 has it. Every field is header bytes, with nothing reversed.

Its nonce has 32 bytes. To the rest of Assay the last 4 are the nonce, and the others extranonce.
"""

import struct
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from assay_kernels import Algorithm
from assay_kernels.layouts import ZCASH
from assay_stratum import fields
from assay_stratum.dialects.bitcoin import Choices, Extranonce
from assay_stratum.dialects.no_coinbase import NoCoinbase
from assay_stratum.difficulty import target_of
from assay_stratum.errors import MalformedError
from assay_stratum.fields import hex_bytes
from assay_stratum.firmware import Division, Firmware
from assay_stratum.job import Job, Work, field_hex
from assay_stratum.messages import Submit, notification, reply

_SIZES = {"version": 4, "prevhash": 32, "merkle_root": 32, "reserved": 32, "time": 4, "bits": 4}
_START = struct.Struct("".join(f"{size}s" for size in _SIZES.values()))
_LENGTH = "fd4005"
_OTHER_PARAMETERS = {101: "144,5", 403: "192,7", 53: "125,4", 69: "96,5", 1411: "210,9"}
"""Those of other coins, by the bytes in a solution and its length."""


class Zcash(NoCoinbase):
    # This leaves 12 bytes, so firmware can give each chip a part of its own.
    firmware = Firmware("zcash", Division.NONCE_PREFIX, 20)
    sets_target = True
    first_extranonce = (b"", ZCASH.extranonce_size)

    def read_job(self, params: Sequence[Any], algorithm: Algorithm) -> Job:
        job_id, *texts = fields.of_notify(params, ("job_id", *_SIZES))
        version, prevhash, root, reserved, time, bits = map(
            hex_bytes, _SIZES, texts, _SIZES.values()
        )
        return Job.of_header(
            job_id,
            _START.pack(version, prevhash, root, reserved, b"", bits).ljust(ZCASH.size, b"\0"),
            clean=fields.flag(params, 1 + len(_SIZES)),
            prevhash=prevhash,
            nbits=int.from_bytes(bits, "little"),
            ntime=int.from_bytes(time, "little"),
        )

    def job_params(self, job: Job, algorithm: Algorithm, target: int) -> list[Any]:
        *hashes, _, bits = (field.hex() for field in _START.unpack_from(job.header))
        return [job.id, *hashes, field_hex(job.ntime, ZCASH), bits, job.clean]

    def made_up_header(self, job: Job, algorithm: Algorithm) -> bytes:
        start = _START.pack(b"\x04", job.prevhash, b"", b"", b"", job.nbits.to_bytes(4, "little"))
        return start.ljust(ZCASH.size, b"\0")

    def read_submit(self, params: Sequence[Any]) -> Submit:
        names = ("worker", "job_id", "time", "nonce2", "solution")
        worker, job_id, time, nonce2, solution = fields.of_submit(params, names)
        return Submit(worker, job_id, nonce2, time, "", proof=solution)

    def submit_params(self, submit: Submit) -> list[str]:
        return [submit.worker, submit.job_id, submit.ntime, submit.extranonce2, submit.proof or ""]

    def submit_of(self, user: str, work: Work, found: Choices, algorithm: Algorithm) -> Submit:
        nonce2 = found.extranonce2.hex() + field_hex(found.nonce, ZCASH)
        time = field_hex(found.ntime, ZCASH)
        return Submit(user, work.job.id, nonce2, time, "", proof=found.proof.hex())

    def row_of(
        self,
        submit: Submit,
        job: Job,
        extranonce1: bytes,
        extranonce2_size: int,
        version_mask: int = 0,
    ) -> bytes:
        nonce2 = hex_bytes("nonce2", submit.extranonce2, extranonce2_size + ZCASH.field_size)
        time = hex_bytes("time", submit.ntime, ZCASH.time_size)
        top, nonce = nonce2[:extranonce2_size], nonce2[extranonce2_size:]
        return extranonce1 + top + time + nonce + _solution(submit.proof or "")

    def extranonce2_size_of(self, submit: Submit, extranonce1: bytes) -> int:
        return self.read_extranonce(extranonce1.hex())[1]

    def subscribe_reply(self, request_id: object, extranonce: Extranonce) -> bytes:
        return reply(request_id, (None, extranonce[0].hex()))

    def extranonce_line(self, extranonce: Extranonce) -> bytes:
        return notification("mining.set_extranonce", extranonce[0].hex())

    def difficulty_line(self, difficulty: float, algorithm: Algorithm) -> bytes:
        target = target_of(difficulty, algorithm.multiplier)
        return notification("mining.set_target", f"{target:064x}")

    def subscription(self, agent: str) -> list[Any]:
        return [agent, None, None, None]

    def is_subscribed_by(self, result: object) -> bool:
        return isinstance(result, list) and len(result) >= 2

    def read_extranonce(self, extranonce1: object, size: object = None) -> Extranonce:
        nonce1 = hex_bytes("nonce1", extranonce1)
        if len(nonce1) > ZCASH.extranonce_size:
            raise MalformedError(f"nonce1 is longer than {ZCASH.extranonce_size} bytes")
        return nonce1, ZCASH.extranonce_size - len(nonce1)


class NheqMiner(Zcash):
    firmware = replace(Zcash.firmware, dialect="nheqminer")
    is_spoken_to_pools = False

    def job_params(self, job: Job, algorithm: Algorithm, target: int) -> list[Any]:
        """It ignores a job that is not clean, and with it any new target or nonce1."""
        return [*super().job_params(job, algorithm, target)[:-1], True]


def _solution(text: str) -> bytes:
    if parameters := _OTHER_PARAMETERS.get(len(text) // 2):
        raise MalformedError(f"solution has the size of Equihash {parameters}, not of 200,9")
    if len(_LENGTH) + len(text) == 2 * ZCASH.proof_size:
        text = _LENGTH + text
    return hex_bytes("solution", text, ZCASH.proof_size)
