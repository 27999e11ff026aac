"""Takes a request's records to the queue, and their results back."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from http import HTTPStatus

import msgspec
from aiohttp import web

from assay_kernels import DeviceError
from assay_proxy.config.algorithms import algorithms_of
from assay_proxy.config.live import LiveSettings
from assay_proxy.config.settings import Settings
from assay_proxy.web.bodies import RETRY_SOON, TIMEOUT_SECONDS
from assay_proxy.web.metrics import ValidationFigures
from assay_proxy.web.routes import Route
from assay_proxy.web.validation import memory
from assay_proxy.web.validation.examinations import Examinations
from assay_proxy.web.validation.intake import Intake, Room, bad_body
from assay_proxy.web.validation.queue import RecordQueue
from assay_proxy.web.wire import RefusalError, query_of
from assay_proxy.world import World
from assay_stratum.text import printable
from assay_validator.recorded import Checker, CheckResult, ShareRecord
from assay_validator.recorded.checker import Checked
from assay_validator.recorded.framing import Text

_encoder = msgspec.json.Encoder()


class ValidateQuery(msgspec.Struct):
    wait_for_diagnosis: bool = False


class Validation:
    def __init__(self, world: World, settings: LiveSettings) -> None:
        self._world = world
        self._settings = settings
        self._adopted = settings.current
        self._starting = asyncio.Lock()
        self._started: tuple[RecordQueue, Examinations] | None = None
        self._room = Room()

    def route(self) -> Route:
        summary = "Judge shares. JSON Lines are taken too, and are answered in kind."
        answer, body = list[CheckResult], list[ShareRecord]
        return Route("POST", "validate", self._validate, summary, answer, ValidateQuery, body)

    def figures(self) -> ValidationFigures:
        if self._started is None:
            return ValidationFigures({}, 0.0)
        queue, examinations = self._started
        return ValidationFigures(dict(queue.checker.counts), examinations.budget.seconds)

    async def close(self) -> None:
        if self._started:
            (queue, examinations), self._started = self._started, None
            queue.close()
            examinations.close()
            data_dir = self._adopted.data_dir
            await asyncio.to_thread(memory.keep, queue.checker, self._world.disk, data_dir)

    async def _validate(self, request: web.Request) -> web.Response:
        waits = bool(request.query_string) and query_of(request, ValidateQuery).wait_for_diagnosis
        intake = Intake(self._room)
        try:
            await intake.read(request)
            results = await self._judge(intake.records, waits) if intake.records else []
        finally:
            intake.release()
        if results and results[0].unreadable and all(result.unreadable for result in results):
            raise bad_body(f"record 1: {printable(results[0].detail)}")
        if intake.framer.is_array:
            return web.Response(body=_encoder.encode(results), content_type="application/json")
        lines = _encoder.encode_lines(results)
        return web.Response(body=lines, content_type="application/x-ndjson")

    async def _judge(self, records: Sequence[Text], waits: bool) -> list[CheckResult]:
        try:
            queue, examinations = self._started or await self._start()
            if self._settings.current is not self._adopted:
                self._adopt(self._settings.current, queue.checker, examinations)
            checked = await queue.judge(records)
        except DeviceError as error:
            raise RefusalError(HTTPStatus.SERVICE_UNAVAILABLE, printable(error)) from None
        except TimeoutError:
            reason = f"hashing took over {TIMEOUT_SECONDS} s"
            raise RefusalError(HTTPStatus.SERVICE_UNAVAILABLE, reason, RETRY_SOON) from None
        if waits:
            await _add_findings(checked, examinations)
        return checked.results

    async def _start(self) -> tuple[RecordQueue, Examinations]:
        """Not before the first request, since opening a GPU takes seconds and much memory."""
        async with self._starting:
            if self._started is None:
                clock, settings = self._world.clock, self._adopted
                checker = await asyncio.to_thread(_checker_for, settings)
                examinations = Examinations(
                    clock, lambda: self._settings.current.limits.diagnosis_cpu, checker.other_epochs
                )
                self._adopt(settings, checker, examinations)
                self._started = RecordQueue(checker), examinations
            return self._started

    def _adopt(self, settings: Settings, checker: Checker, examinations: Examinations) -> None:
        if settings.algorithms != self._adopted.algorithms:
            checker.define(algorithms_of(settings.algorithms))
        checker.examiner = examinations.offer if settings.limits.diagnosis_cpu else None
        self._adopted = settings


def _checker_for(settings: Settings) -> Checker:
    # Glibc keeps twice as much free memory as the largest block that it has seen freed. Without
    # this one, each large request pays a fifth more to fault its pages in again.
    bytes(4 * 1024 * 1024)
    checker = Checker(
        settings.device,
        algorithms_of(settings.algorithms),
        retries=True,
        remembered_shares=settings.limits.remembered_shares,
    )
    memory.recall(checker, settings.data_dir)
    return checker


async def _add_findings(checked: Checked, examinations: Examinations) -> None:
    with suppress(TimeoutError):
        async with asyncio.timeout(TIMEOUT_SECONDS):
            for investigation in dict.fromkeys(filter(None, checked.investigations)):
                await examinations.finish(investigation)
    for result, its in zip(checked.results, checked.investigations, strict=True):
        result.diagnosis = its.finding if its else result.diagnosis
