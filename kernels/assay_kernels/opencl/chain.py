"""Chains on OpenCL: a program for each stage, which every chain with that stage shares."""

import struct

import pyopencl as cl

from assay_kernels.algorithms import HashFunction
from assay_kernels.algorithms.primitives import PRIMITIVES, Table
from assay_kernels.opencl.kernels import FOUND_CAPACITY, Form, Program, is_cpu, is_nvidia
from assay_kernels.opencl.pieces import NO_BUFFER
from assay_kernels.opencl.programs import source_of
from assay_kernels.opencl.stages import Stage, stages_of

_ORDER = struct.Struct("<8I80s")
"""The `Order` of chain/stage.cl."""
_BANKED = "BANKED_"
_STATE_SIZE = 64
_MAX_BRANCHES = 3
_LENGTHS_SIZE = 4 * 2 * _MAX_BRANCHES
_MOST_ITEMS = 2**24
"""A launch of the fastest cards fits, so they pay only once for the gaps between stages."""
_SCRATCH_STEP = 2**16
"""Scratch grows by this many items, so that batches of varying size seldom allocate."""


def stage_source(names: tuple[str, ...]) -> str:
    calls, size = [], "size"
    for name in names:
        primitive = PRIMITIVES[name]
        calls.append(f"run_{name}(state, {size}{', table' * (primitive.table is not Table.NONE)})")
        size = str(primitive.digest_size)
    steps = "".join(source_of(f"steps/{name}.h") for name in names)
    definition = f"#define RUN_STEPS(state, size) {', '.join(calls)}\n"
    return steps + definition + source_of("chain/stage.cl")


def stage_macros(stage: Stage, form: Form) -> dict[str, int]:
    """Only those that concern the stage, so that forms share the programs that they agree on."""
    macros = {"MAX_BRANCHES": _MAX_BRANCHES, "FOUND_CAPACITY": FOUND_CAPACITY}
    macros |= {name: form[name] for name in form if not name.startswith((_BANKED, "MOST_STEPS"))}
    if stage.first.table is Table.BANKED:
        macros |= {name.removeprefix(_BANKED): form[name] for name in form if _BANKED in name}
    if "BANK_BYTES" in macros or not any(PRIMITIVES[it].hoards_registers for it in stage.names):
        macros.pop("MOST_REGISTERS", None)
    if form.get("FULLY_UNROLLED"):
        macros["SIZE"] = stage.size
    return macros


class ChainKernels:
    """One form of a chain. MOST_STEPS is how many steps a stage may have, and a macro that begins
    with BANKED_ holds, without that word, in stages that have a banked table. Of the others,
    those with a step that hoards registers have MOST_REGISTERS.
    """

    @staticmethod
    def forms(device: cl.Device) -> list[Form]:
        common = {"WIDTH": 1, "MOST_STEPS": 1}
        if is_cpu(device):
            return [{**common, "GROUP_SIZE": 16, "GROUPS_PER_UNIT": 8}]
        # Small groups spread a small batch over the whole device. A banked table takes 32 KB.
        small = common | {"FULLY_UNROLLED": 1, "GROUP_SIZE": 128, "GROUPS_PER_UNIT": 32}
        small |= {"BANKED_TABLE_TURNS": 1, "BANKED_BANK_BYTES": 128}
        if not is_nvidia(device):
            return [small, small | {"BANKED_BANK_BYTES": 32}]
        # One large group fills a unit, and shares 128 KB of tables. It has no more than 384
        # threads, so that Groestl and the step after it fit in their registers.
        small |= {"MULTIPLY_ADD": 1}
        large = {"BANKED_GROUP_SIZE": 384, "BANKED_GROUPS_PER_UNIT": 1, "BANKED_TABLE_TURNS": 4}
        # The other stages have many brief groups, two at a time on a unit, which end together.
        large |= {"GROUP_SIZE": 256, "GROUPS_PER_UNIT": 128, "MOST_REGISTERS": 128}
        # A banked table's look-ups already keep the multiplier busy.
        large |= {"MULTIPLY_ROTATE": 1, "BANKED_MULTIPLY_ROTATE": 0}
        return [small, small | large | {"MOST_STEPS": 2}]

    def __init__(self, queue: cl.CommandQueue, function: HashFunction, form: Form) -> None:
        self.queue = queue
        self.form = form
        self.max_count = min(_MOST_ITEMS, queue.device.max_mem_alloc_size // (2 * _STATE_SIZE))
        self._units = queue.device.max_compute_units
        self.launch_step = self._units * form.get("BANKED_GROUP_SIZE", form["GROUP_SIZE"])
        self._function = function
        # Each new order would bring new stages, and the miner would wait for the compiler.
        self._most_steps = 1 if function.choices else form["MOST_STEPS"]
        self._programs: dict[tuple[tuple[str, ...], int], tuple[Program, int]] = {}
        self._capacity = 0

    def buffer(self, size: int) -> cl.Buffer:
        return cl.Buffer(self.queue.context, cl.mem_flags.READ_WRITE, size)

    def hash(
        self, headers: cl.Buffer, digests: cl.Buffer, count: int, function: HashFunction
    ) -> None:
        stages = stages_of(function.steps, self._most_steps, exhaustive=True)
        self._run(stages, count, (0, 0, b""), (headers, digests, NO_BUFFER))

    def scan(
        self, header: bytes, first: int, count: int, top: int, found: cl.Buffer, exhaustive: bool
    ) -> None:
        stages = stages_of(self._function.for_header(header).steps, self._most_steps, exhaustive)
        self._run(stages, count, (first, top, header), (NO_BUFFER, NO_BUFFER, found))

    def _reserve(self, count: int) -> None:
        if count > self._capacity:
            capacity = count + -count % _SCRATCH_STEP
            self._states = self.buffer(_STATE_SIZE * capacity)
            self._lists = self.buffer(_LENGTHS_SIZE + 4 * _MAX_BRANCHES * capacity)
            self._capacity = capacity

    def _run(
        self,
        stages: tuple[Stage, ...],
        count: int,
        search: tuple[int, int, bytes],
        ends: tuple[cl.Buffer, ...],
    ) -> None:
        self._reserve(count)
        cl.enqueue_fill_buffer(self.queue, self._lists, bytes(4), 0, _LENGTHS_SIZE)
        # A branch's sides could run at once, but only one queue at a time may write a buffer.
        for stage in stages:
            program, most_threads = self._program(stage)
            place = (stage.size, stage.items, stage.next_branch, stage.abandons, stage.is_last)
            order, threads = _ORDER.pack(count, *place, *search), min(count, most_threads)
            program.run(program.kernel("stage"), threads, order, *ends, self._states, self._lists)

    def _program(self, stage: Stage) -> tuple[Program, int]:
        """The stage's program, and the most threads to launch it with."""
        key = (stage.names, stage.size)
        if key not in self._programs:
            macros = stage_macros(stage, self.form)
            threads = macros.pop("GROUPS_PER_UNIT") * macros["GROUP_SIZE"]
            most_threads = self._units * (stage.first.threads_per_unit or threads)
            program = Program(self.queue, stage_source(stage.names), macros)
            self._programs[key] = (program, most_threads)
        return self._programs[key]
