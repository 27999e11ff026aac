"""Puts the public's answers together, from the daemon's present and the ledger's past."""

import math
import time
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import asdict

from assay_proxy.config.names import address_in
from assay_proxy.ledger.records import DAY, BestShare, Block
from assay_proxy.ledger.report import Report
from assay_proxy.snapshot import AccountState, PoolState, PortState, Snapshot
from assay_proxy.web.archive import Archive, history_of
from assay_proxy.web.history import Sample
from assay_proxy.web.public.shapes import (
    Address,
    AddressOnPort,
    Advice,
    Best,
    Pool,
    PublicBlock,
    PublicPort,
    Rig,
)
from assay_stratum.text import natural

BEST_SHARES_SHOWN = 10
BLOCKS_SHOWN = 50
RIGS_SHOWN = 200
FINDINGS_SHOWN = 50


class _Past(Struct):
    blocks: list[Block] = []
    best_shares: list[BestShare] = []
    history: dict[str, list[Sample]] = {}


async def of_pool(snapshot: Snapshot, archive: Archive) -> Pool:
    past = await archive.read(lambda it: _Past(it.blocks(), it.best_shares())) or _Past()
    ports = [_port(port, port.pool, past.best_shares) for port in snapshot.ports if port.pool]
    return Pool(time.time(), ports, _blocks(past.blocks, snapshot))


async def of_address(
    address: str, snapshot: Snapshot, accounts: list[AccountState], archive: Archive
) -> Address:
    def is_own(worker: str) -> bool:
        return address_in(worker) == address

    def read(ledger: Report) -> _Past:
        blocks = [block for block in ledger.blocks() if is_own(block.worker)]
        return _Past(
            blocks, ledger.best_shares(is_own), history_of(ledger, is_own, "day", time.time())
        )

    past = await archive.read(read) or _Past()
    pools = {port.name: port.pool for port in snapshot.ports if port.pool}
    present = {account.port: account for account in accounts}
    on_ports = [
        _on_port(present.get(name) or AccountState(name, [], None, []), pool, past)
        for name, pool in pools.items()
    ]
    findings = [
        Advice(it.worker, it.cause, it.message, it.fix)
        for it in snapshot.findings
        if it.port in pools and is_own(it.worker)
    ]
    return Address(
        time=time.time(),
        address=address,
        ports=[it for it in on_ports if it.rigs],
        findings=findings[:FINDINGS_SHOWN],
        blocks=_blocks(past.blocks, snapshot),
    )


def _port(port: PortState, pool: PoolState, best_shares: list[BestShare]) -> PublicPort:
    by_address: dict[str, Best] = {}
    for best in best_shares:
        if best.port == port.name and len(by_address) < BEST_SHARES_SHOWN:
            address = address_in(best.worker)
            by_address.setdefault(address, Best(_ends_of(address), best.difficulty, best.time))
    return PublicPort(
        **asdict(pool),
        name=port.name,
        number=int(port.listen.rpartition(":")[2]),
        algorithm=port.algorithm,
        ready=port.ready,
        hashrate=port.hashrate,
        connections=port.connections,
        merged={chain.name: chain.ready for chain in port.merged},
        best_shares=list(by_address.values()),
    )


def _on_port(account: AccountState, pool: PoolState, past: _Past) -> AddressOnPort:
    best: dict[str, float] = {}
    for it in past.best_shares:
        if it.port == account.port:
            best.setdefault(it.worker, it.difficulty)
    rigs = {name: Rig(name, connections=0, best_share=best[name]) for name in best}
    for worker in account.workers:
        shown = {name: it for name, it in asdict(worker).items() if name in Rig.__struct_fields__}
        rigs[worker.worker] = Rig(**shown, best_share=best.get(worker.worker))
    hashrate = sum(worker.hashrate for worker in account.workers)
    seconds = pool.hashes_per_block / hashrate if hashrate and pool.hashes_per_block else None
    in_order = sorted(rigs.values(), key=lambda rig: (not rig.connections, natural(rig.worker)))
    return AddressOnPort(
        port=account.port,
        hashrate=hashrate,
        best_share=max(best.values(), default=None),
        daily_odds=-math.expm1(-DAY / seconds) if seconds else None,
        seconds_per_block=seconds,
        rigs=in_order[:RIGS_SHOWN],
        history=past.history.get(account.port, []),
        coinbase=account.coinbase,
        merged=account.merged,
    )


def _blocks(blocks: Iterable[Block], snapshot: Snapshot) -> list[PublicBlock]:
    """Those that reached a chain, the newest first."""
    ports = {port.name for port in snapshot.ports if port.pool}
    shown = [it for it in blocks if it.id and it.accepted and it.port in ports][-BLOCKS_SHOWN:]
    return [
        PublicBlock(
            it.time,
            it.id,
            it.chain,
            it.height,
            it.reward,
            it.state,
            _ends_of(address_in(it.worker)),
        )
        for it in reversed(shown)
    ]


def _ends_of(address: str) -> str:
    """Enough for its owner to know it, and too little for anyone else to look it up."""
    return f"{address[:6]}…{address[-4:]}" if len(address) > 20 else f"{address[:2]}…"
