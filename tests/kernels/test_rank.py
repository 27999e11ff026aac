"""kHeavyHash's test of rank. No seed is known that draws a singular matrix, so these are built."""

import random

import pyopencl as cl
import pytest

from assay_kernels.opencl.kernels import Program
from assay_kernels.opencl.programs import source_of

KERNEL = """
KERNEL rank(GLOBAL const Matrix *given, GLOBAL u8 *is_full) {
    LOCAL Matrix matrix;
    LOCAL Row scratch[ORDER];
    matrix = *given;
    *is_full = has_full_rank(&matrix, scratch);
}
"""
FIRST_PRIME = 32749


@pytest.fixture(scope="module")
def has_full_rank(opencl):
    queue = cl.CommandQueue(opencl.context)
    program = Program(queue, source_of("kheavyhash/rank.h") + KERNEL, {"WIDTH": 1, "GROUP_SIZE": 1})
    given, written = program.buffer(64 * 64), program.buffer(1)

    def run(rows):
        cl.enqueue_copy(queue, given, b"".join(map(bytes, rows)))
        program.run(program.kernel("rank"), 1, given, written)
        cl.enqueue_copy(queue, answer := bytearray(1), written)
        return bool(answer[0])

    return run


def with_determinant(number):
    """Up to its sign. The last row holds the number's digits in base -15."""
    rows = [[0] * at + [15, 1] + [0] * (62 - at) for at in range(63)]
    digits = []
    for _ in range(64):
        digits.append(number % 15)
        number = -(number // 15)
    return [*rows, digits]


@pytest.mark.parametrize("determinant", [0, 1, 2**15, 2**16, 2**200, 2**16 * FIRST_PRIME])
def test_only_a_determinant_of_zero_is_singular(has_full_rank, determinant):
    assert has_full_rank(with_determinant(determinant)) == (determinant != 0)


def test_a_row_or_column_that_depends_on_others_is_found(has_full_rank):
    chance = random.Random(0)
    rows = [[chance.randrange(8) for _ in range(64)] for _ in range(64)]
    assert has_full_rank(rows)
    rows[40] = [a + b for a, b in zip(rows[3], rows[63], strict=True)]
    assert not has_full_rank(rows)
    assert not has_full_rank(zip(*rows, strict=True))
