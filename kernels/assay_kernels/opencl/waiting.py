"""Waits for a device asleep. NVIDIA's driver spins in every blocking call, which costs a core."""

import time

import pyopencl as cl

_PAUSE_SHARE = 1 / 16
"""A pause is this share of the wait so far, so a long wait has few and a short one ends on time."""
_LONGEST_PAUSE = 0.001


def wait_for(event: cl.Event) -> None:
    """The event's queue must have been flushed."""
    start = time.perf_counter()
    while event.command_execution_status > cl.command_execution_status.COMPLETE:
        time.sleep(min(_PAUSE_SHARE * (time.perf_counter() - start), _LONGEST_PAUSE))
    event.wait()  # This raises the error of a command that failed.


def finish(queue: cl.CommandQueue) -> None:
    end = cl.enqueue_marker(queue)
    queue.flush()
    wait_for(end)


def read(queue: cl.CommandQueue, into: bytearray | memoryview, buffer: cl.Buffer) -> None:
    """Copy what the queued kernels will have written. Only the copy itself blocks."""
    finish(queue)
    cl.enqueue_copy(queue, into, buffer)
