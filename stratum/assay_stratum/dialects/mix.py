"""What Ethash's dialects and KawPow's have in common: epochs, and a mix beside the nonce."""

from abc import ABC

from msgspec.structs import replace

from assay_kernels import Algorithm
from assay_kernels.epochs import Epoch, epoch_header
from assay_kernels.layouts import DIGEST_SIZE
from assay_stratum.dialects.bitcoin import Choices
from assay_stratum.dialects.long_nonce import LongNonce
from assay_stratum.errors import MalformedError
from assay_stratum.fields import hex_bytes, without_0x
from assay_stratum.job import Job, Work
from assay_stratum.messages import Submit

# The most that NiceHash's description allows. An ASIC takes minutes over what is left.
LONGEST_PREFIX = 3
WHOLE_SUBMIT = ("worker", "job_id", "nonce", "header_hash", "mix")
NO_MIX = bytes(DIGEST_SIZE)
"""In a row, this says that the miner claimed none."""


def hash_bytes(name: str, text: object) -> bytes:
    return hex_bytes(name, without_0x(text), DIGEST_SIZE)


def header_hash_of(job: Job) -> str:
    return job.header[:DIGEST_SIZE].hex()


def epoch_of_seed(seed: object, algorithm: Algorithm) -> Epoch:
    assert algorithm.epochs
    try:
        return algorithm.epochs.of_seed(hash_bytes("seed", seed))
    except ValueError as error:
        raise MalformedError(str(error)) from None


class WithMix(LongNonce, ABC):
    job_has_target = True
    # ethminer and kawpowminer take only the first job of each read.
    job_gap = 0.25

    def row_of(
        self,
        submit: Submit,
        job: Job,
        extranonce1: bytes,
        extranonce2_size: int,
        version_mask: int = 0,
    ) -> bytes:
        nonce = super().row_of(submit, job, extranonce1, extranonce2_size)
        if submit.proof is None:
            return nonce + NO_MIX
        if submit.header_hash != header_hash_of(job):
            raise MalformedError("header_hash is not that of the job")
        if (mix := hash_bytes("mix", submit.proof)) == NO_MIX:
            raise MalformedError("mix is all zeros")
        return nonce + mix

    def submit_of(self, user: str, work: Work, found: Choices, algorithm: Algorithm) -> Submit:
        submit = super().submit_of(user, work, found, algorithm)
        return replace(submit, proof=found.proof.hex(), header_hash=header_hash_of(work.job))

    def made_up_header(self, job: Job, algorithm: Algorithm) -> bytes:
        return epoch_header(job.prevhash, Epoch(0, 0))


def whole_submit(worker: str, job_id: str, nonce: str, header_hash: str, mix: str) -> Submit:
    header_hash = without_0x(header_hash).lower()
    return Submit(worker, job_id, "", "", without_0x(nonce), proof=mix, header_hash=header_hash)


def whole_params(submit: Submit) -> list[str]:
    return [f"0x{field}" for field in (submit.nonce, submit.header_hash, submit.proof)]
