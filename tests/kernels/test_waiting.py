"""A thread sleeps until the device is done, and only then makes a call that blocks."""

from types import SimpleNamespace

import pyopencl as cl
import pytest

from assay_kernels import ALGORITHMS, cpu_device
from assay_kernels.known_answers import sample_shares
from assay_kernels.opencl import waiting

WAKING_SECONDS = 50e-6


class TimedEvent:
    """An event that ends at a set time, and the clock by which it does."""

    def __init__(self, seconds, failure=None):
        self.now, self.pauses = 0.0, 0
        self._end, self._failure = seconds, failure

    def perf_counter(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds + WAKING_SECONDS
        self.pauses += 1

    @property
    def command_execution_status(self):
        if self.now < self._end:
            return cl.command_execution_status.RUNNING
        return -5 if self._failure else cl.command_execution_status.COMPLETE

    def wait(self):
        assert self.now >= self._end, "this wait would spin"
        if self._failure:
            raise self._failure


@pytest.mark.parametrize(("seconds", "most_pauses"), [(0, 0), (1e-4, 2), (0.004, 32), (1, 1024)])
def test_a_wait_has_few_pauses_and_ends_soon_after_the_work(monkeypatch, seconds, most_pauses):
    event = TimedEvent(seconds)
    monkeypatch.setattr(waiting, "time", event)
    waiting.wait_for(event)
    assert event.pauses <= most_pauses
    assert 0 <= event.now - seconds <= min(seconds / 16, 0.001) + WAKING_SECONDS


def test_a_failed_command_ends_the_wait_with_its_error(monkeypatch):
    event = TimedEvent(0.01, OSError("it fell off the bus"))
    monkeypatch.setattr(waiting, "time", event)
    with pytest.raises(OSError, match="fell off"):
        waiting.wait_for(event)


def test_shares_are_awaited_asleep(opencl, monkeypatch):
    template, rows = sample_shares(ALGORITHMS["sha256d"], 3)
    opencl.hash_shares(template, rows)
    gate, calls = cl.UserEvent(opencl.context), []
    launch, copy = cl.enqueue_nd_range_kernel, cl.enqueue_copy

    def note(call):
        """The kernels are held back until the thread first waits, in one way or the other."""
        if not calls:
            gate.set_status(cl.command_execution_status.COMPLETE)
        calls.append(call)

    def gated_launch(*arguments, wait_for):
        return launch(*arguments, wait_for=[*(wait_for or ()), gate])

    def noted_copy(*arguments, is_blocking=True):
        if is_blocking:
            note("block")
        return copy(*arguments, is_blocking=is_blocking)

    clock = SimpleNamespace(perf_counter=float, sleep=lambda _: note("sleep"))
    monkeypatch.setattr(cl, "enqueue_nd_range_kernel", gated_launch)
    monkeypatch.setattr(cl, "enqueue_copy", noted_copy)
    monkeypatch.setattr(waiting, "time", clock)
    assert opencl.hash_shares(template, rows) == cpu_device().hash_shares(template, rows)
    assert calls[0] == "sleep"
