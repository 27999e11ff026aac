"""Gathers the records of concurrent requests into batches, and has them judged.

Each turn of the loop takes only a few, so miners never wait long, and requests take turns. A slow
batch is hashed in a thread, one at a time, while the next is read.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from msgspec import Struct

from assay_proxy.web.bodies import TIMEOUT_SECONDS
from assay_validator.recorded import BATCH_LINES, Checker
from assay_validator.recorded.batch import RecordBatch
from assay_validator.recorded.checker import Checked
from assay_validator.recorded.framing import Text
from assay_validator.recorded.reader import Columns

# About a millisecond's worth.
RECORDS_IN_A_TURN = 256
# A request waits until the loop's turn ends, for others to share its batch. If none came, this
# many that follow are taken to be alone too, and are spared the wait.
TAKEN_AS_ALONE = 30


class _Request(Struct, gc=False):
    records: Sequence[Text]
    answer: asyncio.Future[Checked]
    checked: Checked
    taken: int = 0


_Parts = list[tuple[_Request, int]]
"""Whose the records of a batch are, and how many each has there."""


class RecordQueue:
    def __init__(self, checker: Checker) -> None:
        self.checker = checker
        self._loop = asyncio.get_running_loop()
        self._largest_batch = (
            BATCH_LINES if checker.hasher.wants_large_batches else RECORDS_IN_A_TURN
        )
        self._waiting: deque[_Request] = deque()
        self._columns = Columns()
        self._parts: _Parts = []
        self._is_scheduled = False
        self._hashing: asyncio.Task[None] | None = None
        self._taken_as_alone = 0
        # A user's function that hangs must not use up the threads that the miners' shares need.
        self._thread = ThreadPoolExecutor(1, "assay-validation")

    def judge(self, records: Sequence[Text]) -> asyncio.Future[Checked]:
        """There must be some, and none may be blank. Cancel the future to give the rest up."""
        request = _Request(records, self._loop.create_future(), Checked([], []))
        self._waiting.append(request)
        if self._taken_as_alone and not self._is_scheduled:
            self._taken_as_alone -= 1
            self._take_turn()
        else:
            self._schedule()
        return request.answer

    def close(self) -> None:
        if self._hashing:
            self._hashing.cancel()
        self._waiting.clear()
        self._columns, self._parts = Columns(), []
        self._thread.shutdown(wait=False)

    def _schedule(self) -> None:
        if not self._is_scheduled:
            self._is_scheduled = True
            self._loop.call_soon(self._take_scheduled_turn)

    def _take_scheduled_turn(self) -> None:
        self._is_scheduled = False
        self._taken_as_alone = TAKEN_AS_ALONE if len(self._waiting) == 1 else 0
        self._take_turn()

    def _take_turn(self) -> None:
        try:
            self._read_some()
        except Exception as error:  # Whatever went wrong, no client may be left waiting.
            _fail(self._parts, error)
            self._columns, self._parts = Columns(), []
        has_room = self._columns.count < self._largest_batch
        if self._parts and not self._hashing and not (self._waiting and has_room):
            columns, parts, self._columns, self._parts = self._columns, self._parts, Columns(), []
            self._hash(self.checker.batch_of(columns), parts)
            has_room = True
        if self._waiting and has_room:
            self._schedule()

    def _read_some(self) -> None:
        room = min(RECORDS_IN_A_TURN, self._largest_batch - self._columns.count)
        while room and self._waiting:
            request = self._waiting.popleft()
            if request.answer.done():
                continue
            some = request.records[request.taken : request.taken + room]
            request.taken += len(some)
            room -= len(some)
            self._parts.append((request, len(some)))
            self.checker.read(some, self._columns)
            if request.taken < len(request.records):
                self._waiting.append(request)

    def _hash(self, batch: RecordBatch, parts: _Parts) -> None:
        try:
            if batch.is_slow():
                hashing = self._loop.run_in_executor(self._thread, batch.hash)
                self._hashing = self._loop.create_task(asyncio.wait_for(hashing, TIMEOUT_SECONDS))
                self._hashing.add_done_callback(partial(self._hashed, batch, parts))
            else:
                batch.hash()
                self._answer(batch, parts)
        except Exception as error:  # As above.
            _fail(parts, error)

    def _hashed(self, batch: RecordBatch, parts: _Parts, hashing: asyncio.Future[None]) -> None:
        self._hashing = None
        if hashing.cancelled():
            return
        self._schedule()
        try:
            hashing.result()
            self._answer(batch, parts)
        except Exception as error:  # As above.
            _fail(parts, error)

    def _answer(self, batch: RecordBatch, parts: _Parts) -> None:
        whole, start = self.checker.settle(batch), 0
        for request, count in parts:
            checked, end = request.checked, start + count
            checked.results.extend(whole.results[start:end])
            checked.investigations.extend(whole.investigations[start:end])
            start = end
            if len(checked.results) == len(request.records) and not request.answer.done():
                request.answer.set_result(checked)


def _fail(parts: _Parts, error: Exception) -> None:
    for request, _ in parts:
        if not request.answer.done():
            request.answer.set_exception(error)
