"""Runs batches of headers or shares through one hash on one device."""

import threading

import pyopencl as cl

from assay_kernels import _native
from assay_kernels.algorithms import HashFunction
from assay_kernels.layouts import DIGEST_SIZE, HEADER_SIZE, SIA
from assay_kernels.opencl import waiting
from assay_kernels.opencl.kernels import Program, Runner
from assay_kernels.opencl.programs import source_of
from assay_kernels.shuffling import hash_by_order
from assay_kernels.template import LEAF_HASHES, Template

_MAX_BATCH = 65536
"""A larger batch goes in pieces, which bounds the device's memory."""


class Hasher:
    def __init__(self, kernels: Runner) -> None:
        self._kernels = kernels
        self._queue = kernels.queue
        self._piece = min(_MAX_BATCH, kernels.max_count)
        self._buffers: dict[str, cl.Buffer] = {}
        self._builders: dict[tuple[int, bool], Program] = {}
        self._lock = threading.Lock()

    def hash(self, function: HashFunction, headers: bytes) -> list[bytes]:
        if function.choices:
            return hash_by_order(self.hash, function, headers)
        size = function.header_size
        if len(headers) % size:
            raise ValueError(f"headers are {size} bytes each")
        digests = []
        with self._lock:
            for piece in self._pieces(headers, size):
                sent_headers = self._buffer("headers", len(piece))
                cl.enqueue_copy(self._queue, sent_headers, piece)
                digests += self._finish(function, sent_headers, len(piece) // size, reverse=False)
        return digests

    def hash_shares(self, template: Template, rows: bytes) -> list[bytes]:
        if len(rows) % template.row_size:
            raise ValueError("the rows are not of the template's row size")
        algorithm = template.algorithm
        function = algorithm.hash.for_header(template.header)
        values = []
        with self._lock:
            builder = self._builder(template)
            for piece in self._pieces(rows, template.row_size):
                count = len(piece) // template.row_size
                job, job_sent = self._send("job", memoryview(template.packed))
                sent_rows, rows_sent = self._send("rows", piece)
                kernel = builder.kernel("build_headers")
                headers = self._buffer("headers", count * HEADER_SIZE)
                arguments = (job, sent_rows, headers, count)
                builder.run(kernel, count, *arguments, wait_for=[job_sent, rows_sent])
                values += self._finish(function, headers, count, algorithm.digest_order == "little")
        return values

    def _pieces(self, items: bytes, item_size: int) -> list[memoryview]:
        size = self._piece * item_size
        return [memoryview(items)[at : at + size] for at in range(0, len(items), size)]

    def _buffer(self, purpose: str, size: int) -> cl.Buffer:
        """One of at least this size. It has room to spare, so that it is seldom made again."""
        if purpose not in self._buffers or self._buffers[purpose].size < size:
            self._buffers[purpose] = self._kernels.buffer(2 * size)
        return self._buffers[purpose]

    def _send(self, purpose: str, data: memoryview) -> tuple[cl.Buffer, cl.Event]:
        """Start an upload. Dropping the event waits for it."""
        buffer = self._buffer(purpose, len(data))
        return buffer, cl.enqueue_copy(self._queue, buffer, data, is_blocking=False)

    def _builder(self, template: Template) -> Program:
        algorithm = template.algorithm
        kind = (LEAF_HASHES.index(algorithm.coinbase_hash), algorithm.layout is SIA)
        if kind not in self._builders:
            macros = {"WIDTH": 1, "GROUP_SIZE": 32, "LEAF_HASH": kind[0], "SIA_TREE": +kind[1]}
            self._builders[kind] = Program(self._queue, source_of("common/headers.cl"), macros)
        return self._builders[kind]

    def _finish(
        self, function: HashFunction, headers: cl.Buffer, count: int, reverse: bool
    ) -> list[bytes]:
        digests = bytearray(count * (DIGEST_SIZE + function.witness_size))
        written = self._buffer("digests", len(digests))
        self._kernels.hash(headers, written, count, function)
        waiting.read(self._queue, digests, written)
        return _native.split_digests(digests, reverse, function.witness_size)
