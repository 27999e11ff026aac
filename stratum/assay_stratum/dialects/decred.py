"""Decred, as dcrpool speaks it: Bitcoin's messages, whose fields are all header bytes."""

from collections.abc import Sequence
from typing import Any

from assay_kernels import Algorithm
from assay_kernels.layouts import DECRED, DIGEST_SIZE
from assay_stratum import fields
from assay_stratum.dialects.bitcoin import Extranonce
from assay_stratum.dialects.no_coinbase import NoCoinbase
from assay_stratum.errors import MalformedError
from assay_stratum.fields import hex_bytes
from assay_stratum.firmware import Division, Firmware, Rounding
from assay_stratum.job import Job, field_hex
from assay_stratum.messages import Submit
from assay_stratum.outbox import Pace

_NOTIFY_FIELDS = ("job_id", "prevhash", "header", "coinb2", "branches", "version", "nbits", "ntime")
_REST = 4 + DIGEST_SIZE
"""Where the part begins that is sent in the place of coinb1."""
_BITS = slice(116, 120)
_TESTNET_MULTIPLIER = 256


class Decred(NoCoinbase):
    # Three bytes of extranonce2 last an ASIC for minutes, and two only for seconds.
    firmware = Firmware("decred", Division.NONCE_PREFIX, 5, rounding=Rounding.WHOLE)
    first_extranonce = (bytes(4), 4)
    # dcrpool's miner writes its own clock's time, and the pool takes any.
    takes_earlier_time = True
    # dcrpool checks its own target first, which on simnet is far harder than a block's.
    takes_every_block = False
    # dcrpool's miner exits on a null.
    refusal_result = False
    # dcrpool hangs up on any method that it does not know, and off mainnet after 30 quiet seconds.
    ping = "mining.extranonce.subscribe"
    ping_seconds = 15
    # dcrpool refuses more than five requests in a second. It sleeps for one after each login, and
    # must not find more than that waiting.
    pace = Pace(most_unread=400, most_in_a_second=4)

    def read_job(self, params: Sequence[Any], algorithm: Algorithm) -> Job:
        job_id, prevhash, rest, _, _, version, _, ntime = fields.of_notify(params, _NOTIFY_FIELDS)
        previous = hex_bytes("prevhash", prevhash, DIGEST_SIZE)
        header = bytearray(hex_bytes("version", version, 4) + previous)
        header += hex_bytes("header", rest, DECRED.size - _REST)
        header[DECRED.time] = bytes(DECRED.time_size)
        return Job.of_header(
            job_id,
            bytes(header),
            clean=fields.flag(params, len(_NOTIFY_FIELDS)),
            prevhash=previous,
            nbits=int.from_bytes(header[_BITS], "little"),
            ntime=fields.hex_number("ntime", ntime, order="little"),
        )

    def job_params(self, job: Job, algorithm: Algorithm, target: int) -> list[Any]:
        header = bytearray(job.header)
        header[DECRED.time] = job.ntime.to_bytes(DECRED.time_size, "little")
        return [
            *(job.id, job.prevhash.hex(), header[_REST:].hex(), "", []),
            *(header[:4].hex(), header[_BITS].hex(), field_hex(job.ntime, DECRED), job.clean),
        ]

    def made_up_header(self, job: Job, algorithm: Algorithm) -> bytes:
        header = bytearray((bytes(4) + job.prevhash).ljust(DECRED.size, b"\0"))
        header[_BITS] = job.nbits.to_bytes(4, "little")
        return bytes(header)

    def row_of(
        self,
        submit: Submit,
        job: Job,
        extranonce1: bytes,
        extranonce2_size: int,
        version_mask: int = 0,
    ) -> bytes:
        return (
            extranonce1
            + hex_bytes("extranonce2", submit.extranonce2, extranonce2_size)
            + hex_bytes("ntime", submit.ntime, DECRED.time_size)
            + hex_bytes("nonce", submit.nonce, DECRED.field_size)
        )

    def extranonce2_size_of(self, submit: Submit, extranonce1: bytes) -> int:
        return min(len(submit.extranonce2) // 2, DECRED.extranonce_size - len(extranonce1))

    def agent_for(self, algorithm: Algorithm) -> str:
        """dcrpool serves only the miners that it knows, and sets the difficulty by that name.

        On mainnet it refuses a CPU's shares, and elsewhere a GPU's difficulty is out of reach.
        """
        is_mainnet = algorithm.multiplier < _TESTNET_MULTIPLIER
        return "decred-gominer/2.1.0" if is_mainnet else "cpuminer/1.0.0"

    def read_extranonce(self, extranonce1: object, size: object = None) -> Extranonce:
        first, second_size = fields.extranonce(extranonce1, size)
        if len(first) + second_size > DECRED.extranonce_size:
            raise MalformedError(f"the header has {DECRED.extranonce_size} bytes for extranonces")
        return first, second_size
