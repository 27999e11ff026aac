"""Hashes batches of headers against a dataset."""

import threading

import numpy as np
import numpy.typing as npt
import pyopencl as cl

from assay_kernels.ethash.light import PROOF_SIZE
from assay_kernels.layouts import ETHASH
from assay_kernels.opencl import waiting
from assay_kernels.opencl.kernels import Program
from assay_kernels.template import Template

_MAX_BATCH = 65536
"""A larger batch is divided, which bounds the device's memory."""

Headers = npt.NDArray[np.uint8]
"""One in each row."""


def as_array(headers: bytes) -> Headers:
    return np.frombuffer(headers, np.uint8).reshape(-1, ETHASH.size)


def headers_of(template: Template, rows: bytes) -> Headers:
    """What the template's own method gives, which would take far longer than the hashes."""
    if len(rows) % template.row_size:
        raise ValueError("the rows are not of the template's row size")
    size, start = template.extranonce_size + ETHASH.field_size, ETHASH.nonce.start
    nonces = np.frombuffer(rows, np.uint8).reshape(-1, template.row_size)[:, size - 1 :: -1]
    headers = as_array(template.header).repeat(len(nonces), axis=0)
    headers[:, start : start + size] = nonces
    return headers


class Hasher:
    """One for each function and split on a device, whatever the epoch. Any thread may use it."""

    def __init__(self, program: Program, team_size: int) -> None:
        self._program = program
        self._team_size = team_size
        self._headers = program.buffer(_MAX_BATCH * ETHASH.size)
        self._proofs = program.buffer(_MAX_BATCH * PROOF_SIZE)
        self._lock = threading.Lock()

    def hash(self, pieces: tuple[cl.Buffer, ...], sizes: bytes, headers: Headers) -> list[bytes]:
        program, queue = self._program, self._program.queue
        proofs = np.empty(len(headers), f"V{PROOF_SIZE}")
        with self._lock:
            for at in range(0, len(headers), _MAX_BATCH):
                batch = headers[at : at + _MAX_BATCH]
                sent = cl.enqueue_copy(queue, self._headers, batch, is_blocking=False)
                arguments = (sizes, self._headers, self._proofs, len(batch))
                threads = len(batch) * self._team_size
                program.run(program.kernel("hash"), threads, *pieces, *arguments, wait_for=[sent])
                waiting.read(queue, proofs[at : at + _MAX_BATCH].data, self._proofs)
        listed: list[bytes] = proofs.tolist()
        return listed
