"""Follows a process's blocks, and those that the ledger has left open, to their fate."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn

import structlog

from assay_proxy.config.settings import Settings, UpstreamSettings
from assay_proxy.ledger import LedgerError, report
from assay_proxy.ledger.records import Block
from assay_proxy.shares.blocks import KnownBlocks

log = structlog.get_logger()

LOOK_SECONDS = 1.0
# The pause after a failure, such as a ledger that cannot be read.
RETRY_SECONDS = 60.0


async def follow_blocks(blocks: KnownBlocks, settings: Callable[[], Settings]) -> NoReturn:
    while not _nodes(settings()):
        await asyncio.sleep(LOOK_SECONDS)
    # A proxy without nodes is spared the import of an HTTP client.
    from assay_proxy.upstream.node.follower import BlockFollower

    follower, must_recall = BlockFollower(blocks.note_fate), settings().ledger
    while True:
        await asyncio.sleep(LOOK_SECONDS)
        try:
            await follower.look(_nodes(settings()), blocks.open_by_chain())
            if must_recall:
                blocks.recall(await asyncio.to_thread(_stored_blocks, settings().data_dir))
                must_recall = False
        except Exception as error:  # Without this loop, no block would ever mature.
            crash = None if isinstance(error, LedgerError) else error
            log.error("cannot follow blocks", cause=str(error), exc_info=crash)
            await asyncio.sleep(RETRY_SECONDS)


def _nodes(settings: Settings) -> list[UpstreamSettings]:
    return [
        node
        for port in settings.port
        for node in (*port.nodes, *(merge.upstream for merge in port.merge))
    ]


def _stored_blocks(data_dir: Path) -> list[Block]:
    with report.read(data_dir) as ledger:
        return ledger.blocks()
