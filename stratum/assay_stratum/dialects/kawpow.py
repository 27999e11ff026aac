"""Ravencoin, as its own pool speaks. Each job brings its target and its height."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

from assay_kernels import Algorithm
from assay_kernels.epochs import epoch_header, epoch_in, height_in
from assay_stratum import fields
from assay_stratum.dialects.bitcoin import Extranonce
from assay_stratum.dialects.mix import (
    LONGEST_PREFIX,
    WHOLE_SUBMIT,
    WithMix,
    hash_bytes,
    header_hash_of,
    whole_params,
    whole_submit,
)
from assay_stratum.difficulty import target_of
from assay_stratum.errors import MalformedError
from assay_stratum.firmware import Division, Firmware
from assay_stratum.job import Job
from assay_stratum.messages import Submit, notification, reply

_NOTIFY_FIELDS = ("job_id", "header_hash", "seed", "target", "clean", "height")


class KawPow(WithMix):
    firmware = Firmware("kawpow", Division.NONCE_PREFIX, LONGEST_PREFIX)
    sets_target = True
    answers = MappingProxyType({**WithMix.answers, "eth_submitHashrate": True})

    def read_job(self, params: Sequence[Any], algorithm: Algorithm) -> Job:
        job_id, header_hash, seed, _, clean, height = fields.of_notify(params, _NOTIFY_FIELDS)
        if type(height) is not int:
            raise MalformedError("height must be a whole number")
        assert algorithm.epochs
        try:
            epoch = algorithm.epochs.at_height(height)
        except ValueError as error:
            raise MalformedError(str(error)) from None
        if hash_bytes("seed", seed) != epoch.seed:
            raise MalformedError(f"seed is not that of height {height}: is this another coin?")
        bits = params[len(_NOTIFY_FIELDS) : len(_NOTIFY_FIELDS) + 1]
        return Job.of_header(
            job_id,
            epoch_header(hash_bytes("header_hash", header_hash), epoch, height),
            clean=bool(clean),
            nbits=fields.hex_number("bits", fields.without_0x(bits[0])) if bits else 0,
        )

    def job_params(self, job: Job, algorithm: Algorithm, target: int) -> list[Any]:
        seed, height = epoch_in(job.header).seed, height_in(job.header)
        return [
            *(job.id, header_hash_of(job), seed.hex(), f"{target:064x}"),
            *(job.clean, height, f"{job.nbits:08x}"),
        ]

    def target_in(self, notify: Sequence[Any]) -> int | None:
        return fields.number_256("target", notify[3])

    def read_submit(self, params: Sequence[Any]) -> Submit:
        return whole_submit(*fields.of_submit(params, WHOLE_SUBMIT))

    def submit_params(self, submit: Submit) -> list[str]:
        return [submit.worker, submit.job_id, *whole_params(submit)]

    def subscribe_reply(self, request_id: object, extranonce: Extranonce) -> bytes:
        return reply(request_id, (None, extranonce[0].hex()))

    def difficulty_line(self, difficulty: float, algorithm: Algorithm) -> bytes:
        target = target_of(difficulty, algorithm.multiplier)
        return notification("mining.set_target", f"{target:064x}")
