"""The three dialects of Ethash and Etchash: EthereumStratum, eth-proxy, and plain stratum."""

import re
from collections.abc import Sequence
from types import MappingProxyType
from typing import Any

from assay_kernels import Algorithm
from assay_kernels.epochs import epoch_header, epoch_in
from assay_kernels.layouts import DIGEST_SIZE
from assay_stratum import fields
from assay_stratum.dialects.bitcoin import Dialect, Extranonce, Reader
from assay_stratum.dialects.mix import (
    LONGEST_PREFIX,
    WHOLE_SUBMIT,
    WithMix,
    epoch_of_seed,
    hash_bytes,
    header_hash_of,
    whole_params,
    whole_submit,
)
from assay_stratum.dialects.requests import first_two, read_authorize
from assay_stratum.firmware import Division, Firmware
from assay_stratum.job import Job
from assay_stratum.messages import Message, Submit, encode, reply
from assay_stratum.server_events import GetWork, Join, SubmitRequest

PROTOCOL = "EthereumStratum/1.0.0"
_PROXY_METHODS = {
    "mining.authorize": "eth_submitLogin",
    "mining.submit": "eth_submitWork",
    "mining.ping": "eth_getWork",
}


# open-etc-pool takes nothing after an address, whereas rental sites want the login whole.
_is_address = re.compile("0x[0-9a-fA-F]{40}").fullmatch


def _is_plain_job(params: Sequence[Any]) -> bool:
    """Its fourth parameter is a target, where the others have a flag, a height or nothing."""
    return len(params) > 3 and isinstance(params[3], str) and len(params[3]) > DIGEST_SIZE


def _is_proxy_job(params: Sequence[Any]) -> bool:
    """In eth-proxy's jobs every hash has 0x, and the header's stands for the id."""
    match params:
        case [str(header_hash), str(), str(target), *_] if not isinstance(params[-1], bool):
            return len(header_hash) == 2 + 2 * DIGEST_SIZE and target.startswith("0x")
    return False


class EthereumStratum(WithMix):
    firmware = Firmware("ethereum-stratum", Division.NONCE_PREFIX, LONGEST_PREFIX)
    answers = MappingProxyType(
        {**WithMix.answers, "eth_submitHashrate": True, "mining.hashrate": True}
    )

    def read_job(self, params: Sequence[Any], algorithm: Algorithm) -> Job:
        if _is_plain_job(params):
            job_id, header_hash, seed = fields.of_notify(params, ("job_id", "header_hash", "seed"))
        elif _is_proxy_job(params):
            job_id, seed, header_hash = params[0][2:].lower(), params[1], params[0]
        else:
            job_id, seed, header_hash = fields.of_notify(params, ("job_id", "seed", "header_hash"))
        epoch = epoch_of_seed(seed, algorithm)
        header = epoch_header(hash_bytes("header_hash", header_hash), epoch)
        return Job.of_header(job_id, header, clean=params[-1] is True)

    def job_params(self, job: Job, algorithm: Algorithm, target: int) -> list[Any]:
        return [job.id, epoch_in(job.header).seed.hex(), header_hash_of(job), job.clean]

    def other_name_of(self, job: Job) -> str:
        return header_hash_of(job)

    def target_in(self, notify: Sequence[Any]) -> int | None:
        if _is_plain_job(notify):
            return fields.number_256("target", notify[3])
        return fields.number_256("target", notify[2]) if _is_proxy_job(notify) else None

    def read_submit(self, params: Sequence[Any]) -> Submit:
        """eth-proxy's has the header's hash where the other has the job's id."""
        if len(params) == 3 and len(str(params[2])) >= 2 * DIGEST_SIZE:
            nonce, header_hash, mix = fields.of_submit(params, ("nonce", "header_hash", "mix"))
            return whole_submit("", fields.without_0x(header_hash).lower(), nonce, header_hash, mix)
        if len(params) >= 5:
            return whole_submit(*fields.of_submit(params, WHOLE_SUBMIT))
        worker, job_id, suffix = fields.of_submit(params, ("worker", "job_id", "nonce"))
        return Submit(worker, job_id, fields.without_0x(suffix), "", "")

    def submit_params(self, submit: Submit) -> list[str]:
        return [submit.worker, submit.job_id, submit.extranonce2]

    def subscribe_reply(self, request_id: object, extranonce: Extranonce) -> bytes:
        prefix = extranonce[0].hex()
        return reply(request_id, (("mining.notify", prefix, PROTOCOL), prefix))

    def subscription(self, agent: str) -> list[Any]:
        return [agent, PROTOCOL]

    def firmware_for(self, protocol: object) -> Firmware:
        is_named = isinstance(protocol, str) and protocol.lower().startswith("ethereumstratum")
        return EthereumStratum.firmware if is_named else EthashStratum.firmware

    def chosen_by(self, subscribe_result: object) -> Dialect:
        """A pool that knows only one of the two kinds of subscription answers both in its own."""
        return EthashStratum() if subscribe_result is True else EthereumStratum()


class _WithoutPrefix(EthereumStratum):
    """A miner needs a pool that gives none, and a connection to itself. Jobs bring the target."""

    has_notices = False

    def job_params(self, job: Job, algorithm: Algorithm, target: int) -> list[Any]:
        seed = epoch_in(job.header).seed
        return [f"0x{header_hash_of(job)}", f"0x{seed.hex()}", f"0x{target:064x}"]

    def difficulty_line(self, difficulty: float, algorithm: Algorithm) -> bytes:
        return b""


class EthashStratum(_WithoutPrefix):
    """The plain stratum that came before NiceHash's."""

    firmware = Firmware("ethash-stratum", Division.OWN_NONCES)

    def job_params(self, job: Job, algorithm: Algorithm, target: int) -> list[Any]:
        return [job.id, *super().job_params(job, algorithm, target), job.clean]

    def submit_params(self, submit: Submit) -> list[str]:
        return [submit.worker, submit.job_id, *whole_params(submit)]

    def subscribe_reply(self, request_id: object, extranonce: Extranonce) -> bytes:
        return reply(request_id, True)

    def extranonce_line(self, extranonce: Extranonce) -> bytes:
        return b""

    def subscription(self, agent: str) -> list[Any]:
        return [agent]


class EthProxy(_WithoutPrefix):
    firmware = Firmware("eth-proxy", Division.OWN_NONCES)
    login_methods = ("eth_submitLogin",)
    submit_methods = ("eth_submitWork",)
    subscribes = False
    # Some pools push no jobs. Half of this time is lost of each block's thirteen seconds.
    is_polled = True
    ping_seconds = 0.5

    def submit_params(self, submit: Submit) -> list[str]:
        return whole_params(submit)

    def readers(self, algorithm: Algorithm) -> dict[str, Reader]:
        return {
            "eth_submitLogin": self._read_login,
            "eth_getWork": lambda it: GetWork(it.id),
            "eth_submitWork": lambda it: SubmitRequest(it.id, self.read_submit(it.arguments)),
        }

    def _read_login(self, message: Message) -> Join:
        login, password = first_two(message)
        if isinstance(login, str) and isinstance(message.worker, str) and "." not in login:
            login = f"{login}.{message.worker}" if message.worker else login
        return Join(read_authorize(message.id, login, password), "", self.firmware)

    def job_line(self, job: Job, algorithm: Algorithm, target: int) -> bytes:
        """A job comes as the answer to a request that was never made."""
        result = self.job_params(job, algorithm, target)
        return encode({"id": 0, "jsonrpc": "2.0", "result": result}) + b"\n"

    def from_pool(self, message: Message, algorithm: Algorithm) -> Message:
        if isinstance(message.result, list) and _is_proxy_job(message.result):
            return Message(method="mining.notify", params=message.result)
        return message

    def request_line(self, request_id: int, method: str, params: list[Any], user: str) -> bytes:
        account, _, worker = user.partition(".")
        if not _is_address(account):
            account, worker = user, ""
        if method == "mining.authorize":
            params = [account, *params[1:]]
        message = {"id": request_id, "jsonrpc": "2.0", "method": _PROXY_METHODS[method]}
        return (
            encode({**message, "params": params} | ({"worker": worker} if worker else {})) + b"\n"
        )
