"""Offers one block to every node of its chain at once, until one of them has decided on it."""

import asyncio
from collections.abc import Callable, Iterable
from contextlib import suppress

import structlog

from assay_proxy.config.settings import UpstreamSettings
from assay_proxy.upstream.node.delivery import Delivery
from assay_proxy.upstream.node.rpc import CallRefusedError, connect
from assay_proxy.upstream.source import Outcome, SourceError
from assay_proxy.world import World
from assay_stratum.backoff import Backoff

log = structlog.get_logger()

LONGEST_RETRY_PAUSE = 2.0
# Once a node has turned a block down, the others have so many seconds to accept it all the same.
SECOND_OPINION_SECONDS = 2.0

Nodes = Callable[[], Iterable[UpstreamSettings]]


class BlockOffers:
    def __init__(
        self, world: World, delivery: Delivery, own: UpstreamSettings, others: Nodes = tuple
    ) -> None:
        """`own` gave the work. `others` may list it again, and nodes of other chains."""
        self._world = world
        self.delivery = delivery
        self._own = own
        self._others = others
        self._attempts: set[asyncio.Task[Outcome | None]] = set()
        """A node that is slow is still given the block after another has accepted it."""

    async def own_node_has_parent(self, block: bytes) -> bool:
        with suppress(SourceError):
            async with connect(self._world, self._own) as node:
                await node.call(object, "getblockheader", self.delivery.parent(block))
            return True
        return False

    async def offer(self, block: bytes) -> Outcome:
        others = {it.url.reveal: it for it in self._others() if it.url != self._own.url}
        is_decided = asyncio.Event()
        attempts = [
            asyncio.create_task(self._keep_offering(node, block, is_decided))
            for node in (self._own, *others.values())
        ]
        for attempt in attempts:
            self._attempts.add(attempt)
            attempt.add_done_callback(self._attempts.discard)
        try:
            await asyncio.wait(attempts, return_when=asyncio.FIRST_COMPLETED)
        finally:
            is_decided.set()
        with suppress(TimeoutError):
            for answer in asyncio.as_completed(attempts, timeout=SECOND_OPINION_SECONDS):
                if (outcome := await answer) and outcome.accepted:
                    return outcome
        return next(filter(None, (it.result() for it in attempts if it.done())))

    async def _keep_offering(
        self, node: UpstreamSettings, block: bytes, is_decided: asyncio.Event
    ) -> Outcome | None:
        pauses = Backoff(self._world.random, longest=LONGEST_RETRY_PAUSE)
        while True:
            try:
                if outcome := await self._submit(node, block):
                    return outcome
            except SourceError as error:
                write = log.error if node is self._own else log.warning
                name, address = self.delivery.name(block), str(node.address)
                write("cannot submit a block yet", block=name, node=address, error=str(error))
            with suppress(TimeoutError):
                await asyncio.wait_for(is_decided.wait(), pauses.after(0))
                return None

    async def _submit(self, settings: UpstreamSettings, block: bytes) -> Outcome | None:
        """None if the node lacks the block's parent, since it is behind or of another chain."""
        async with connect(self._world, settings) as node:
            if settings is not self._own:
                try:
                    await node.call(object, "getblockheader", self.delivery.parent(block))
                except CallRefusedError:
                    return None
            return await self.delivery.submit(node, block)
