"""Tells the operator when an upstream keeps miners from getting what they were meant to."""

import structlog

from assay_proxy.config.live import PortConfig
from assay_proxy.jobs.job import IssuedJob

log = structlog.get_logger()


class PortWarnings:
    """Each warning is logged when it becomes true, and not again while it stays so."""

    def __init__(self, config: PortConfig) -> None:
        self._config = config
        self._logged: dict[str, object] = {}

    def check_job(self, job: IssuedJob) -> None:
        port = self._config.port
        is_overridden = job.ceiling < (port.min_difficulty or 0)
        self._warn(
            "the upstream's difficulty is below min_difficulty, and miners get the lower one",
            job.ceiling if is_overridden else None,
            upstream=job.connection.upstream.name,
            difficulty=job.ceiling,
            min_difficulty=port.min_difficulty,
        )

    def check_limit(self, waiting: int) -> None:
        """`waiting` counts the miners for which no connection may be opened."""
        self._warn(
            "miners are waiting for an upstream connection: raise limits.upstream_connections",
            waiting > 0,
            upstream_connections=self._config.limits.upstream_connections,
        )

    def _warn(self, text: str, state: object, **details: object) -> None:
        """The warning is true if `state` is, and is logged again if that changes."""
        if state and state != self._logged.get(text):
            log.warning(text, port=self._config.name, **details)
        self._logged[text] = state
