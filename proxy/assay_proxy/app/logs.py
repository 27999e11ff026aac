"""The daemon's log: text or JSON on standard error, with no event able to flood it."""

import structlog
from structlog.typing import EventDict, Processor

from assay_proxy.world import REAL_WORLD, World
from assay_stratum.clock import Clock
from assay_stratum.text import printable

# Each kind of event may be logged this often in a burst, and then once a second.
BURST = 100
LONGEST_VALUE = 1000


class RateLimit:
    """Drops the excess of each kind of event. The next line let through says how many."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._kinds: dict[str, tuple[float, float, int]] = {}

    def __call__(self, _logger: object, _level: str, event: EventDict) -> EventDict:
        kind, now = event["event"], self._clock.monotonic()
        allowance, last, dropped = self._kinds.get(kind, (BURST, now, 0))
        allowance = min(allowance + now - last, BURST)
        if allowance < 1:
            self._kinds[kind] = allowance, now, dropped + 1
            raise structlog.DropEvent
        self._kinds[kind] = allowance - 1, now, 0
        return {**event, "suppressed": dropped} if dropped else event


def _escape(_logger: object, _level: str, event: EventDict) -> EventDict:
    return {
        key: printable(value, LONGEST_VALUE) if isinstance(value, str) else value
        for key, value in event.items()
    }


class _StandardError(structlog.WriteLogger):
    """A full disk or a closed pipe must not fail the share that was being logged."""

    def msg(self, message: str) -> None:
        try:
            super().msg(message)
        except OSError:
            return

    debug = info = warning = error = critical = exception = msg


def configure(log_format: str, level: str, world: World = REAL_WORLD, **always: object) -> None:
    """`always` is added to every line."""
    stream = world.log_stream()
    renderer: Processor = (
        structlog.processors.JSONRenderer()
        if log_format == "json"
        else structlog.dev.ConsoleRenderer(
            colors=stream.isatty(),
            sort_keys=False,
            # The other formatters show local variables, passwords among them.
            exception_formatter=structlog.dev.plain_traceback,
        )
    )
    structlog.configure(
        processors=[
            RateLimit(world.clock),
            lambda _logger, _level, event: {**event, **always},
            _escape,
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper(fmt="iso"),
            structlog.processors.format_exc_info,
            renderer,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=lambda *_: _StandardError(stream),
    )
