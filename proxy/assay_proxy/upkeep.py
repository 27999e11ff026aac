"""Keeps one failing piece of the regular work from stopping the rest."""

from collections.abc import Iterator
from contextlib import contextmanager

import structlog

log = structlog.get_logger()


@contextmanager
def upkeep(of: str) -> Iterator[None]:
    """Failover and every time limit depend on what comes after it."""
    try:
        yield
    except Exception:
        log.exception("upkeep failed", of=of)
