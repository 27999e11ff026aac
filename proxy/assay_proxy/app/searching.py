"""Finds the pool's blocks on the chain again, after its ledger was restored from a backup.

The ledger notes how high each chain was while it was being kept. After a start, every later block
is read until the chain has one that is newer than the start, since the node may be catching up.
A restore cannot be told from a restart, after which this finds nothing.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import takewhile
from math import inf
from pathlib import Path
from typing import NamedTuple, NoReturn

import msgspec
import structlog
from msgspec.structs import replace

from assay_kernels import Algorithm, DeviceError
from assay_proxy.blocks.marks import is_marked, is_signed
from assay_proxy.blocks.template import Network
from assay_proxy.config.live import LiveSettings
from assay_proxy.config.settings import UpstreamSettings
from assay_proxy.ledger import Ledger, LedgerError, report
from assay_proxy.ledger.pots import PPLNS, SOLO, pot_of
from assay_proxy.ledger.records import HOUR, MINUTE, Batch, Block, ChainAddresses, Search
from assay_proxy.ledger.units import ledger_chain
from assay_proxy.ledger.windows import StandIn
from assay_proxy.pplns.standing import NoStandingError, Query
from assay_proxy.pplns.window import Addresses, hash_of
from assay_proxy.shares.blocks import KnownBlocks
from assay_proxy.upstream.node import search
from assay_proxy.upstream.node.merged import usual_maturity
from assay_proxy.upstream.node.network import identify
from assay_proxy.upstream.node.proof import nbits_of, proof_of_work
from assay_proxy.upstream.node.rpc import CallRefusedError, Node, connect
from assay_proxy.upstream.node.search import Body, Header
from assay_proxy.upstream.source import USUAL_MATURITY, SourceError
from assay_proxy.world import World
from assay_validator.bitcoin.addresses import AddressError, possible_scripts
from assay_validator.bitcoin.coinbase import ParsedCoinbase
from assay_validator.bitcoin.window_commitment import committed_hash, committed_hashes

log = structlog.get_logger()

# Seconds between looks: while some node has yet to be reached, and afterwards.
RETRY_SECONDS, LOOK_SECONDS = 5.0, 60.0
# So many blocks below the noted height are read too, since they may have been replaced.
REORGANISATION = 6
# Another miner's block may bear a time that is this much too early.
EARLIEST_STAMP = 2 * HOUR
# One of ours bears the time of its job, which is at most this much before it was found.
OLDEST_JOB = 2 * MINUTE
FOUND_AGAIN = "found on the chain after a restore"


class _Site(NamedTuple):
    """One way in which the settings can bring a block about."""

    port: str
    algorithm: Algorithm
    pot: str
    parent: UpstreamSettings
    """The node that gives the jobs."""
    name: str
    node: UpstreamSettings
    """The node that takes the block, which for a merged chain is another."""

    @property
    def is_merged(self) -> bool:
        return self.node != self.parent


class _Past(NamedTuple):
    marks: list[bytes]
    searches: dict[str, Search]
    ids: set[str]


class ChainSearch:
    def __init__(
        self, world: World, ledger: Ledger, blocks: KnownBlocks, live: LiveSettings
    ) -> None:
        self._world = world
        self._ledger = ledger
        self._blocks = blocks
        self._live = live
        self._networks: dict[UpstreamSettings, Network] = {}
        self._searches: dict[str, Search] = {}
        """By chain, as last noted by this process."""
        self._caught_up: set[str] = set()
        self._read_ids: set[str] = set()
        self._complaints: set[str] = set()
        self._was_refused = False
        """Whether this look has met a fault that is not likely to pass soon."""

    async def run(self) -> NoReturn:
        while True:
            sites, looked_at = list(self._sites()), set()
            self._was_refused = False
            nodes = dict.fromkeys(it.node for it in sites)
            for settings in nodes:
                if settings not in self._networks:
                    await self._ask(settings, partial(self._identify, settings))
            for settings in nodes:
                if (chain := self._chain_of(settings)) and chain not in looked_at:
                    look = partial(self._look, chain, self._sharing(settings, sites))
                    looked_at |= {chain} if await self._ask(settings, look) else set()
            is_done = looked_at.issuperset(map(self._chain_of, nodes))
            await asyncio.sleep(LOOK_SECONDS if is_done or self._was_refused else RETRY_SECONDS)

    async def _ask(
        self, settings: UpstreamSettings, use: Callable[[Node], Awaitable[None]]
    ) -> bool:
        """False if it has failed."""
        try:
            async with connect(self._world, settings) as node:
                await use(node)
        except Exception as error:  # No fault here may end the search for good.
            # Whatever mines on a node reports that it is down.
            if isinstance(error, CallRefusedError) or not isinstance(error, SourceError):
                self._complain(error)
            return False
        return True

    def _complain(self, error: Exception) -> None:
        self._was_refused |= not isinstance(error, NoStandingError)
        if str(error) not in self._complaints:
            self._complaints.add(str(error))
            is_expected = isinstance(
                error, SourceError | LedgerError | DeviceError | NoStandingError
            )
            log.warning(
                "cannot look for blocks that the ledger may lack",
                cause=str(error),
                exc_info=None if is_expected else error,
            )

    def _sites(self) -> Iterator[_Site]:
        for config in self._live.ports.values():
            port = config.port
            for route in port.routes if config.is_pool else ():
                for name, node in zip(route.upstream_names, route.upstream, strict=True):
                    if node.is_node:
                        origin = (
                            config.name,
                            port.resolved_algorithm,
                            pot_of(node, route.name),
                            node,
                        )
                        yield _Site(*origin, name, node)
                        yield from (_Site(*origin, it.name, it.upstream) for it in port.merge)

    def _chain_of(self, settings: UpstreamSettings) -> str:
        """Empty until the node has been reached."""
        return network.chain if (network := self._networks.get(settings)) else ""

    def _sharing(self, node: UpstreamSettings, sites: list[_Site]) -> list[_Site]:
        """Those on the node's chain, and then those that may be, since their node is down."""
        chain, own = self._chain_of(node), next(it for it in sites if it.node == node)
        alike = (
            it
            for it in sites
            if (it.algorithm.name, it.is_merged) == (own.algorithm.name, own.is_merged)
            and (self._chain_of(it.node) or it.node.chain or chain) == chain
        )
        return sorted(alike, key=lambda it: not self._chain_of(it.parent))

    async def _identify(self, settings: UpstreamSettings, node: Node) -> None:
        network = self._networks[settings] = await identify(node, settings.chain)
        if network.addresses.key_versions:
            note = ChainAddresses(network.chain, Addresses.of(network.addresses))
            self._ledger.tell(Batch(notes=[note]))

    async def _look(self, chain: str, sites: list[_Site], node: Node) -> None:
        tip, found = await search.tip_of(node), []
        reached = Search(chain, tip.height)
        if chain not in self._caught_up:
            past = await asyncio.to_thread(_past_in, self._live.current.data_dir)
            since = self._searches.get(chain) or past.searches.get(chain)
            if not since and self._ledger.latest_at_start:
                since = Search(chain, 0, self._ledger.latest_at_start)
            found = await self._search(node, tip, since, past, sites) if since else []
            if since and (tip.time < self._ledger.started.time or tip.height < since.height):
                reached = replace(since, height=max(since.height, tip.height))
            else:
                self._caught_up.add(chain)
        if found or reached != self._searches.get(chain):
            self._searches[chain] = reached
            self._ledger.tell(Batch(blocks=found, notes=[reached]))
            self._blocks.recall(found)

    async def _search(
        self, node: Node, tip: Header, since: Search, past: _Past, sites: list[_Site]
    ) -> list[Block]:
        ours: list[tuple[Header, Body, _Site]] = []
        headers = await self._unknown_headers(node, tip, since, past)
        for header in headers:
            if body := await search.body_of(node, header.hash, is_merged=sites[0].is_merged):
                site = _site_of(body.mined, sites)
                may_lack_mark = header.time > (since.unmarked_since or inf) - OLDEST_JOB
                if is_marked(body.mined.note, past.marks) or (
                    may_lack_mark and _is_like_ours(body.mined, site.parent)
                ):
                    ours.append((header, body, site))
        # A process of this daemon may have found one of them just now.
        known = (await asyncio.to_thread(_past_in, self._live.current.data_dir)).ids if ours else ()
        lost = [it for it in ours if it[0].hash not in known]
        found = [
            await self._block(node, since.chain, *it, order) for order, it in enumerate(lost, 1)
        ]
        for block in found:
            log.warning(f"block {FOUND_AGAIN}", chain=block.chain, height=block.height, id=block.id)
        self._read_ids.update(header.hash for header in headers)
        return found

    async def _unknown_headers(
        self, node: Node, header: Header, since: Search, past: _Past
    ) -> list[Header]:
        """Up to `header`, the earliest first."""
        found = []
        while (
            header.previousblockhash
            and header.height > since.height - REORGANISATION
            and header.time > since.unmarked_since - EARLIEST_STAMP
        ):
            if header.hash not in past.ids and header.hash not in self._read_ids:
                found.append(header)
            header = await search.parent_of(node, header)
        return found[::-1]

    async def _block(
        self, node: Node, chain: str, at: Header, body: Body, site: _Site, order: int
    ) -> Block:
        reward, first = body.own.reward, body.own.outputs[0]
        if site.is_merged:
            if not self._chain_of(site.parent):
                raise SourceError("the node of a merged block's parent chain is down")
            name, maturity = at.hash, usual_maturity(int.from_bytes(body.header[2:4], "little"))
            owed = 0 if site.pot == SOLO else reward
            kept = reward if site.pot == SOLO and first.script in _scripts(site.node.payout) else 0
        else:
            name = (await asyncio.to_thread(proof_of_work, site.algorithm, body.header)).hex()
            maturity, owed = USUAL_MATURITY, 0 if site.node.pays_in_coinbase else first.satoshis
            fee_scripts = _scripts(site.node.fee_payout)
            kept = sum(it.satoshis for it in body.own.outputs[1:] if it.script in fee_scripts)
        maturity = site.node.maturity or maturity
        lost = committed_hashes(body.own)
        window = await self._stand_in(node, chain, lost[0], at, body.own, site) if lost else ""
        return Block(
            time=at.time,
            hash=name,
            algorithm=site.algorithm.name,
            network_difficulty=ledger_chain(site.algorithm).network_difficulty(
                nbits_of(body.header)
            ),
            worker="",
            port=site.port,
            upstream=site.name,
            accepted=True,
            detail=FOUND_AGAIN,
            # Blocks that bear one time keep the chain's order.
            steady_time=self._steady_time(at.time) + order * 1e-6,
            id=at.hash,
            chain=chain,
            parent_chain=self._chain_of(site.parent) if site.is_merged else "",
            height=at.height,
            paid=await search.paid_by(node, body.own.outputs),
            owed=owed,
            maturity=maturity,
            state="mature" if at.confirmations > maturity else "pending",
            pot=site.pot,
            kept=kept,
            window=window,
        )

    async def _stand_in(
        self, node: Node, chain: str, lost: str, at: Header, coinbase: ParsedCoinbase, site: _Site
    ) -> str:
        """Records one for a PPLNS block's document, and returns its hash."""
        terms = site.node
        query = Query(chain, site.algorithm.name, terms.pplns_window, terms.pplns_days, at.height)
        weights = (await self._ledger.standings.ask(query)).weights
        # The miners' outputs are those before the commitment.
        miners = takewhile(lambda it: not committed_hash(it.script), coinbase.outputs)
        paid = await search.paid_by(node, miners)
        text = msgspec.json.encode(StandIn(lost, chain, weights, paid))
        self._ledger.record_window(window := hash_of(text), text)
        return window

    def _steady_time(self, stamp: float) -> float:
        """The block came after all that the backup holds, and before this start."""
        backup_ends = self._ledger.latest_at_start
        earliest = backup_ends if stamp > backup_ends - OLDEST_JOB else stamp
        return min(max(stamp, earliest), self._ledger.started.steady_time)


def _past_in(data_dir: Path) -> _Past:
    with report.read(data_dir) as ledger:
        db = ledger.books.db
        return _Past(
            [key for (key,) in db.execute("SELECT * FROM marks")],
            {row[0]: Search(*row) for row in db.execute("SELECT * FROM searches")},
            {block.id for block in ledger.blocks()},
        )


def _site_of(coinbase: ParsedCoinbase, sites: list[_Site]) -> _Site:
    """The one that is likeliest to have built it, although the settings may have changed since."""
    has_window = bool(committed_hashes(coinbase))

    def likelihood(site: _Site) -> tuple[bool, ...]:
        is_paid = coinbase.outputs[0].script in _scripts(site.parent.payout)
        return has_window and site.pot == PPLNS, is_paid, site.pot == SOLO, site.pot == PPLNS

    return max(sites, key=likelihood)


def _is_like_ours(coinbase: ParsedCoinbase, settings: UpstreamSettings) -> bool:
    tag = settings.coinbase_tag.encode(errors="replace")
    return is_signed(coinbase.note, tag) and coinbase.outputs[0].script in _scripts(settings.payout)


def _scripts(address: str | None) -> frozenset[bytes]:
    with suppress(AddressError):
        return possible_scripts((address or "").strip())
    return frozenset()
