"""An array in as many buffers as it needs, since a driver may refuse one above its stated limit.

hashes/common/pieces.cl is the kernels' side.
"""

from typing import NamedTuple, Self, cast

import pyopencl as cl

from assay_kernels.opencl.programs import is_nvidia

NO_BUFFER = cast("cl.Buffer", None)
"""A kernel gets a null pointer for this."""
_ELEMENT_SIZE = 16
"""Kernels index the array as uint4."""


def largest_buffer(device: cl.Device) -> int:
    """NVIDIA's driver states a quarter of the card's memory, but allows all of it."""
    return device.global_mem_size if is_nvidia(device) else device.max_mem_alloc_size


class Split(NamedTuple):
    """How an array is cut. A program is compiled for one of these."""

    pieces: int = 1
    piece_size: int = 0
    """Of each piece but the last. An array in one piece has none, so one program suits them all."""

    @classmethod
    def of(cls, device: cl.Device, size: int, unit: int) -> Self:
        """No `unit` of bytes is cut in two."""
        piece_size = max(largest_buffer(device) // unit, 1) * unit
        return cls() if size <= piece_size else cls(-(-size // piece_size), piece_size)

    @property
    def definitions(self) -> str:
        """What must come before the source of such a program."""
        each = " ".join(f"f({number})" for number in range(self.pieces))
        length = self.piece_size // _ELEMENT_SIZE
        return f"#define EACH_PIECE(f) {each}\n#define PIECE_LENGTH {length}ul\n"

    def allocate(self, context: cl.Context, size: int) -> tuple[cl.Buffer, ...]:
        """A buffer for each piece, or `NO_BUFFER` for those beyond the first `size` bytes."""
        most = self.piece_size or size
        sizes = (min(size - number * most, most) for number in range(self.pieces))
        flags = cl.mem_flags.READ_WRITE
        return tuple(cl.Buffer(context, flags, size) if size > 0 else NO_BUFFER for size in sizes)
