"""Tells the operator when an upstream keeps miners from getting what they were meant to."""

import structlog

from assay_proxy.config.live import PortConfig
from assay_proxy.jobs.job import IssuedJob
from assay_proxy.jobs.spaces import SearchSpace
from assay_proxy.routing.upstreams import UpstreamSet

log = structlog.get_logger()


class PortWarnings:
    """Each warning is logged when it becomes true, and not again while it stays so."""

    def __init__(self, config: PortConfig, upstreams: UpstreamSet) -> None:
        self._config = config
        self._upstreams = upstreams
        self._logged: dict[str, object] = {}

    def check_job(self, job: IssuedJob, space: SearchSpace) -> None:
        port, size = self._config.port, job.layout.extranonce2_size
        is_overridden = job.ceiling < (port.min_difficulty or 0)
        self._warn(
            "the upstream's difficulty is below min_difficulty, and miners get the lower one",
            job.ceiling if is_overridden else None,
            upstream=job.connection.upstream.name,
            difficulty=job.ceiling,
            min_difficulty=port.min_difficulty,
        )
        is_configured = port.extranonce2_size is not None
        misfits = job.dialect.firmware_that_cannot_use(size, is_configured=is_configured)
        self._warn(
            "some firmware cannot use this extranonce2_size",
            misfits,
            extranonce2_size=size,
            firmware=misfits,
        )
        if space.travels:
            self._check_backups(job, space.layout_for(job.work, port, ()).extranonce2_size)

    def _check_backups(self, job: IssuedJob, size_without: int) -> None:
        size = job.layout.extranonce2_size
        smaller = [
            upstream.name
            for upstream in self._upstreams.all
            if upstream.last_work and size < upstream.last_work.extranonce2_size
            if upstream.last_work.extranonce2_size < job.work.extranonce2_size
        ]
        self._warn(
            "a backup's small extranonce2 cuts the size that its route's miners get",
            smaller if size < size_without else None,
            backup=", ".join(smaller),
            extranonce2_size=size,
            without_it=size_without,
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
