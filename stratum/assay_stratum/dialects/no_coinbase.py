"""What the dialects have in common whose pools send a header, and no coinbase."""

from abc import ABC, abstractmethod
from dataclasses import replace

from assay_kernels import Algorithm
from assay_stratum.dialects.bitcoin import Dialect
from assay_stratum.difficulty import difficulty_for
from assay_stratum.fields import number_256
from assay_stratum.job import Job, Work
from assay_stratum.messages import Message, Submit


class NoCoinbase(Dialect, ABC):
    has_usual_submit = False

    @abstractmethod
    def row_of(
        self,
        submit: Submit,
        job: Job,
        extranonce1: bytes,
        extranonce2_size: int,
        version_mask: int = 0,
    ) -> bytes: ...

    @abstractmethod
    def made_up_header(self, job: Job, algorithm: Algorithm) -> bytes: ...

    def blank_header(self, job: Job, algorithm: Algorithm) -> bytes:
        return job.header

    def made_up_work(self, outline: Job, algorithm: Algorithm, difficulty: float) -> Work:
        job = replace(
            outline,
            header=self.made_up_header(outline, algorithm),
            ntime=outline.ntime if algorithm.layout.time_size else 0,
        )
        return Work(job, *self.first_extranonce, difficulty)

    def from_pool(self, message: Message, algorithm: Algorithm) -> Message:
        if message.method == "mining.set_target":
            target = number_256("target", [*message.arguments, None][0])
            difficulty = difficulty_for(target, algorithm.multiplier)
            return Message(method="mining.set_difficulty", params=[difficulty])
        if message.method == "set_extranonce":
            return Message(message.id, "mining.set_extranonce", message.params)
        return message
