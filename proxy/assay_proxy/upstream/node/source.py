"""A coin node as a work source."""

import asyncio
import itertools
import secrets
from pathlib import Path
from typing import NoReturn

from msgspec import Struct

from assay_kernels import Algorithm
from assay_kernels.layouts import BITCOIN
from assay_proxy.config.settings import UpstreamSettings
from assay_proxy.upstream.node.blocks import (
    EXTRANONCE1_SIZE,
    EXTRANONCE2_SIZE,
    LONGEST_TAG,
    BlockTemplate,
    BlockWork,
    WorkMaker,
)
from assay_proxy.upstream.node.pending import PendingBlocks
from assay_proxy.upstream.node.proof import check_algorithm
from assay_proxy.upstream.node.rpc import CallRefusedError, Node, connect
from assay_proxy.upstream.node.submitter import BlockSubmitter
from assay_proxy.upstream.node.templates import TemplatePoller, first_template
from assay_proxy.upstream.source import (
    Outcome,
    SavedBlock,
    Solution,
    SourceError,
    SourceListener,
    UnusableSourceError,
)
from assay_stratum.client import Login
from assay_stratum.job import Work
from assay_stratum.text import printable


class _Address(Struct, rename={"script": "scriptPubKey"}):
    isvalid: bool
    script: str = ""
    ismweb: bool = False


class NodeSource:
    def __init__(self, settings: UpstreamSettings, algorithm: Algorithm, data_dir: Path) -> None:
        self._settings = settings
        self._algorithm = algorithm
        self._extranonce1 = secrets.token_bytes(EXTRANONCE1_SIZE)
        self._serials = itertools.count(1)
        pending = PendingBlocks(data_dir / "blocks" / algorithm.name)
        self._submitter = BlockSubmitter(settings, algorithm, pending, self._answer)
        self._tip_moved = asyncio.Event()
        self._listener: SourceListener | None = None

    async def run(self, listener: SourceListener) -> NoReturn:
        self._listener = listener
        async with connect(self._settings) as node:
            maker = await self._work_maker(node)
            self._submitter.resubmit_saved()
            listener.subscribed(self._extranonce1, EXTRANONCE2_SIZE)
            template = await first_template(node, self._algorithm.name)
            await check_algorithm(node, self._algorithm, template)
            work = await self._work(maker, template, clean=True)
            await self._propose(node, work)
            poller = TemplatePoller(node, template, self._tip_moved)
            long_poll = asyncio.create_task(poller.long_poll())
            try:
                while True:
                    listener.offered(work)
                    tip, template = template.previousblockhash, await poller.next_template()
                    clean = template.previousblockhash != tip
                    work = await self._work(maker, template, clean=clean)
                    self._submitter.resubmit_saved()
            finally:
                long_poll.cancel()

    def wants(self, work: Work) -> bool:
        return self._submitter.wants(work.job.prevhash)

    def submit(self, solution: Solution) -> None:
        if solution.is_block:
            self._submitter.send(solution)
        else:
            # A difficulty is a float, so its target may lie a hair above the network's.
            short = Outcome(False, "not submitted: just short of a block", excused=True)
            self._answer(solution, short)

    def log_in(self, login: Login) -> None:
        """A node knows no workers."""

    async def drain(self) -> None:
        await self._submitter.drain()
        await asyncio.sleep(0)  # For the answers that are on their way to the listener.

    def _answer(self, solution: Solution | SavedBlock, outcome: Outcome) -> None:
        if outcome.accepted:
            self._tip_moved.set()
        assert self._listener, "a solution is for work that was offered"
        # Never from inside `submit`, whose caller has yet to note the block.
        asyncio.get_running_loop().call_soon(self._listener.answered, solution, outcome)

    async def _work_maker(self, node: Node) -> WorkMaker:
        algorithm, tag = self._algorithm, self._settings.coinbase_tag.encode(errors="replace")
        if algorithm.layout is not BITCOIN:
            raise UnusableSourceError(f"{algorithm.name} has no getblocktemplate: use a pool")
        if len(tag) > LONGEST_TAG:
            raise UnusableSourceError(f"coinbase_tag must be at most {LONGEST_TAG} bytes long")
        return WorkMaker(algorithm, await self._payout_script(node), tag, self._extranonce1)

    async def _payout_script(self, node: Node) -> bytes:
        payout = (self._settings.payout or "").strip()
        if not payout:
            raise UnusableSourceError("a node needs a payout address")
        address = await node.call(_Address, "validateaddress", payout)
        named = f"the payout address {printable(payout)}"
        if not address.isvalid:
            raise UnusableSourceError(f"{named} is not valid on the node's network")
        if address.ismweb:
            raise UnusableSourceError(f"{named} is an MWEB address, which a coinbase cannot pay")
        try:
            script = bytes.fromhex(address.script)
        except ValueError:
            script = b""
        # Anyone could spend a reward paid to an empty script.
        if not script:
            raise UnusableSourceError(f"the node gives no script for {named}: it is too old")
        return script

    async def _work(self, maker: WorkMaker, template: BlockTemplate, *, clean: bool) -> BlockWork:
        if rules := template.unsupported_rules:
            raise UnusableSourceError(f"Assay cannot follow the node's rule {printable(rules[0])}")
        try:
            # Thousands of transactions take long enough to delay miners' replies.
            work = await asyncio.to_thread(maker.work, template, next(self._serials), clean=clean)
        except ValueError as error:
            raise SourceError(f"the node's template cannot be read: {error}") from None
        self._submitter.reopen(work.job.prevhash)
        return work

    async def _propose(self, node: Node, work: BlockWork) -> None:
        """Have the node check all but the proof of work, before any hashing is spent on it."""
        request = {"mode": "proposal", "data": work.unsolved_block(self._algorithm).hex()}
        try:
            objection = await node.call(object, "getblocktemplate", request)
        except CallRefusedError:
            return  # Proposals are optional (BIP 23).
        if isinstance(objection, str) and not objection.startswith("inconclusive"):
            raise SourceError(
                f"the node would refuse Assay's {self._algorithm.name} blocks: "
                f"{printable(objection)}"
            )
