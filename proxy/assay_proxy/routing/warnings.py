"""Tells the operator when an upstream keeps miners from getting what they were meant to."""

import structlog

from assay_proxy.config.live import PortConfig
from assay_proxy.jobs.extranonce import ExtranonceLayout
from assay_proxy.jobs.job import IssuedJob
from assay_proxy.routing.upstreams import PortUpstreams

log = structlog.get_logger()


class PortWarnings:
    """Each warning is logged when it becomes true, and not again while it stays so."""

    def __init__(self, config: PortConfig, upstreams: PortUpstreams) -> None:
        self._config = config
        self._upstreams = upstreams
        self._logged: dict[str, object] = {}

    def check_job(self, job: IssuedJob) -> None:
        port, size = self._config.port, job.layout.extranonce2_size
        is_overridden = job.ceiling < (port.min_difficulty or 0)
        self._warn(
            "the upstream's difficulty is below min_difficulty, and miners get the lower one",
            job.ceiling if is_overridden else None,
            upstream=job.destination.upstream.name,
            difficulty=job.ceiling,
            min_difficulty=port.min_difficulty,
        )
        if not job.job.has_coinbase:
            return
        misfits = _firmware_that_cannot_use(size, is_configured=port.extranonce2_size is not None)
        self._warn(
            "some firmware cannot use this extranonce2_size",
            misfits,
            extranonce2_size=size,
            firmware=misfits,
        )

    def check_layout(self, job: IssuedJob) -> None:
        if not job.job.has_coinbase:
            return
        size = job.layout.extranonce2_size
        alone = ExtranonceLayout.plan(job.work, self._config.port.extranonce2_size)
        smaller = [
            upstream.name
            for upstream in self._upstreams.all
            if upstream.last_work and size < upstream.last_work.extranonce2_size
            if upstream.last_work.extranonce2_size < job.work.extranonce2_size
        ]
        self._warn(
            "a backup's small extranonce2 cuts the size that every miner gets",
            smaller if size < alone.extranonce2_size else None,
            backup=", ".join(smaller),
            extranonce2_size=size,
            without_it=alone.extranonce2_size,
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


def _firmware_that_cannot_use(size: int, *, is_configured: bool) -> str:
    misfits = {
        "ccminer, bmminer": size < 2,
        # Two bytes are all that many pools leave, and only a choice of them is worth a warning.
        "NiceHash": size < 4 and is_configured,
        "NerdMiner": size not in (2, 4, 8),
        "cgminer, Whatsminer": size > 8,
    }
    return ", ".join(name for name, is_misfit in misfits.items() if is_misfit)
