"""Kaspa, in each form that its own bridge speaks. A job has no clean flag, and never turns void."""

import struct
from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from assay_kernels import Algorithm
from assay_kernels.layouts import DIGEST_SIZE, KASPA
from assay_stratum import fields
from assay_stratum.dialects.bitcoin import Extranonce
from assay_stratum.dialects.long_nonce import NONCE_SIZE, LongNonce
from assay_stratum.errors import MalformedError
from assay_stratum.firmware import Division, Firmware
from assay_stratum.job import Job
from assay_stratum.messages import Submit, encode, notification, reply
from assay_stratum.outbox import Pace

_WORDS = struct.Struct("<5Q")
"""The hash of the block's header, and its time in milliseconds."""


class Kaspa(LongNonce):
    # IceRiver's firmware takes no other length, and a longer one would soon exhaust any ASIC.
    firmware = Firmware("kaspa", Division.NONCE_PREFIX, 2, awaits_extranonce=True)
    has_notices = False
    # Ten come in a second, and the bridge takes shares for the last 300.
    wanted_jobs = 300
    has_fleeting_jobs = True
    # The bridge's are decimal, and some firmware sends them back as numbers.
    job_id_base = 10
    # The bridges in Go read 1,024 bytes at a time, and hang up if that ends in the midst of a line.
    pace = Pace(most_unread=960)
    # Bitmain's and IceRiver's firmware may name the wrong one, and the bridge looks for the right.
    forgives_wrong_job = True

    def read_job(self, params: Sequence[Any], algorithm: Algorithm) -> Job:
        job_id, content = fields.of_notify(params, ("job_id", "the header's hash"))
        if isinstance(content, str):
            start = fields.hex_bytes("the header's hash and time", content, _WORDS.size)
        else:
            try:
                start = _WORDS.pack(*content, *params[2:3])
            except (struct.error, TypeError):
                raise MalformedError("a job needs four 64-bit words, and then a time") from None
        return Job.of_header(job_id, start.ljust(KASPA.size, b"\0"))

    def job_params(self, job: Job, algorithm: Algorithm, target: int) -> list[Any]:
        *words, time = _WORDS.unpack_from(job.header)
        return [job.id, words, time]

    def made_up_header(self, job: Job, algorithm: Algorithm) -> bytes:
        # A hash of all zeros would give no matrix, and the first block's predecessor is one.
        start = bytes(byte ^ place for place, byte in enumerate(job.prevhash[:DIGEST_SIZE]))
        return (start + (1000 * job.ntime).to_bytes(8, "little")).ljust(KASPA.size, b"\0")

    def read_submit(self, params: Sequence[Any]) -> Submit:
        # In the form with Bitcoin's five parameters, the nonce is the last.
        if len(params) >= 5:
            params = [*params[:2], params[4]]
        if len(params) > 1 and type(params[1]) is int:
            params = [params[0], str(params[1]), *params[2:]]
        worker, job_id, nonce = fields.of_submit(params, ("worker", "job_id", "nonce"))
        return Submit(worker, job_id, "", "", fields.without_0x(nonce))

    def submit_params(self, submit: Submit) -> list[str]:
        return [submit.worker, submit.job_id, submit.nonce]

    def whole_nonce(self, digits: str, prefix: bytes) -> str:
        """It is a number, which some miners send without the prefix."""
        room = 2 * (NONCE_SIZE - len(prefix))
        if len(digits) <= room:
            return prefix.hex() + digits.rjust(room, "0")
        return super().whole_nonce(digits, prefix)

    def subscribe_reply(self, request_id: object, extranonce: Extranonce) -> bytes:
        return reply(request_id, (True, "EthereumStratum/1.0.0"))

    def extranonce_line(self, extranonce: Extranonce) -> bytes:
        return super().extranonce_line(extranonce) if extranonce[0] else b""


class _ByAgent(Kaspa):
    """A pool chooses these by the agent, so it never speaks them to Assay."""

    is_spoken_to_pools = False


class KaspaMiner(_ByAgent):
    """It reads a second prefix, but its CPU threads keep the first until it connects anew."""

    firmware = replace(Kaspa.firmware, dialect="kaspa-miner")

    def extranonce_line(self, extranonce: Extranonce) -> bytes:
        """It hangs up unless it is told the size too."""
        return _line_with_size(extranonce[0])


class BzMiner(_ByAgent):
    firmware = replace(Kaspa.firmware, dialect="bzminer")

    def job_params(self, job: Job, algorithm: Algorithm, target: int) -> list[Any]:
        return [job.id, job.header[: _WORDS.size].hex()]


class IceRiver(BzMiner):
    firmware = replace(Kaspa.firmware, dialect="iceriver")

    def job_line(self, job: Job, algorithm: Algorithm, target: int) -> bytes:
        params = self.job_params(job, algorithm, target)
        return encode({"method": "mining.notify", "params": params}) + b"\n"


class Bitmain(_ByAgent):
    firmware = replace(Kaspa.firmware, dialect="bitmain")

    def subscribe_reply(self, request_id: object, extranonce: Extranonce) -> bytes:
        prefix = extranonce[0]
        return reply(request_id, (None, prefix.hex(), NONCE_SIZE - len(prefix)))

    def extranonce_line(self, extranonce: Extranonce) -> bytes:
        return _line_with_size(extranonce[0])


class KaspaRental(_ByAgent):
    """NiceHash's, in which the prefix follows the subscription at once."""

    firmware = replace(Kaspa.firmware, dialect="kaspa-rental")

    def subscribe_reply(self, request_id: object, extranonce: Extranonce) -> bytes:
        return super().subscribe_reply(request_id, extranonce) + self.extranonce_line(extranonce)

    def extranonce_line(self, extranonce: Extranonce) -> bytes:
        return _line_with_size(extranonce[0], "set_extranonce")


def _line_with_size(prefix: bytes, method: str = "mining.set_extranonce") -> bytes:
    return notification(method, prefix.hex(), NONCE_SIZE - len(prefix))
