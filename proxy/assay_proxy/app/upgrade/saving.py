"""Writes down the state of ports that are at rest."""

from collections.abc import Hashable, Mapping
from dataclasses import astuple
from hashlib import sha256
from typing import TypeVar

from assay_proxy.app.port import Port, Services
from assay_proxy.app.upgrade import node_work, state
from assay_proxy.app.upgrade.state import copy_as
from assay_proxy.blocks.template import BlockWork
from assay_proxy.config.settings import UpstreamSettings
from assay_proxy.downstream.v1 import V1Connection
from assay_proxy.jobs.family import JobFamily
from assay_proxy.jobs.records import WorkRecord
from assay_proxy.jobs.slots import Slots
from assay_proxy.jobs.store import JobStore
from assay_proxy.routing.group import UpstreamGroup
from assay_proxy.session.feed import Feed
from assay_proxy.session.seat import Seat
from assay_proxy.session.session import Session
from assay_proxy.upstream.pool import PoolSource
from assay_stratum.job import Work
from assay_validator.duplicates import SeenShares

T = TypeVar("T", bound=Hashable)

# Of a group's jobs from nodes. Each may have megabytes of transactions, for which miners wait.
BLOCK_FAMILIES_SAVED = 8


def digest(upstream: UpstreamSettings) -> str:
    """A connection is taken over only if it is still to the same account at the same pool."""
    password = upstream.password.reveal if upstream.password else None
    account = (upstream.user, upstream.connection_user, password)
    return sha256(repr((str(upstream.address), account)).encode()).hexdigest()


class _Places(dict[T, int]):
    """Gives each new thing the next place in a list."""

    def __missing__(self, thing: T) -> int:
        self[thing] = len(self)
        return self[thing]


class Saving:
    def __init__(self, services: Services) -> None:
        self._services = services
        self._seen: _Places[SeenShares] = _Places()
        self._transactions: _Places[bytes] = _Places()
        self._records = _Places(
            {it: n for n, it in enumerate(services.records.by_identity.values())}
        )
        self._slots = _Places({it: n for n, it in enumerate(services.machine.slots)})

    def handover(self, ports: Mapping[str, Port]) -> state.Handover:
        saved_ports = {listen: self._port(port) for listen, port in ports.items()}
        records = list(map(self._record, self._records))
        return state.Handover(
            ports=saved_ports,
            last_job=self._services.serials.latest,
            seen=[copy_as(state.SavedSeen, it.save()) for it in self._seen],
            records=records,
            transactions=list(self._transactions),
            slots=list(map(self._used_slots, self._slots)),
        )

    def _port(self, port: Port) -> state.SavedPort:
        groups: dict[JobStore, state.SavedGroup] = {}
        for name, route in port.routes.by_name.items():
            for group in route.router.groups:
                pool = self._pool(group)
                if group.slots:
                    login = astuple(group.login) if group.login else None
                    is_first, slots = group is route.router.first, self._slots[group.slots]
                    groups[group.jobs] = state.SavedGroup(
                        name, is_first, slots, login, pool, self._block_families(group)
                    )
        places = {jobs: place for place, jobs in enumerate(groups)}
        miners = []
        for miner in port.miners:
            carrier = miner.output.carrier
            if isinstance(carrier, V1Connection) and (descriptor := carrier.descriptor) is not None:
                login = (it.worker, it.password) if (it := miner.waiting_login) else None
                session = _session(miner.session, places)
                miners.append(
                    state.SavedMiner(descriptor, miner.address, session, carrier.unread, login)
                )
        return state.SavedPort(port.listener.descriptor, list(groups.values()), miners)

    def _pool(self, group: UpstreamGroup) -> state.SavedPool | None:
        """Only the active connection is handed over, but each must give up its open shares."""
        pools = {
            it: it.source.save() for it in group.connections if isinstance(it.source, PoolSource)
        }
        if not ((active := group.active) and (pool := pools.get(active))):
            return None
        client, terms = pool.client, pool.client.terms
        return state.SavedPool(
            descriptor=pool.descriptor,
            upstream=digest(active.upstream.settings),
            dialect=client.dialect,
            next_id=client.next_id,
            unfinished_line=client.unfinished_line,
            names=pool.names,
            work=_work(terms.work),
            difficulty=terms.difficulty,
            extranonce=terms.extranonce,
            families=[self._family(it) for it in group.jobs.families if it.connection is active],
        )

    def _block_families(self, group: UpstreamGroup) -> list[state.SavedBlockFamily]:
        return [
            node_work.save(
                it.work,
                it.merged,
                upstream=digest(it.connection.upstream.settings),
                family=self._family(it),
                after_coinbase=self._transactions[it.work.after_coinbase],
                document=self._transactions[it.work.coinbase.document],
            )
            for it in list(group.jobs.families)[-BLOCK_FAMILIES_SAVED:]
            if isinstance(it.work, BlockWork)
        ]

    def _family(self, family: JobFamily) -> state.SavedFamily:
        return state.SavedFamily(
            work=_work(family.work),
            record=self._records[family.record],
            slots=self._slots[family.slots],
            is_void=family.is_void,
            variants=[
                copy_as(state.SavedVariant, job.variant, seen=self._seen[job.seen])
                for job in family
            ],
        )

    def _record(self, record: WorkRecord) -> state.SavedRecord:
        tariff = record.tariff and copy_as(state.SavedTariff, record.tariff)
        seen = record.seen and self._seen[record.seen]
        return copy_as(state.SavedRecord, record, tariff=tariff, seen=seen)

    def _used_slots(self, slots: Slots) -> state.SavedSlots:
        clock = self._services.world.clock.monotonic
        used = [*slots.vacant.values(), *(slot.vacated(clock) for slot in slots.held.values())]
        layout = copy_as(state.SavedLayout, slots.layout)
        return state.SavedSlots(slots.id, layout, [copy_as(state.SavedSlot, it) for it in used])


def _work(work: Work) -> state.SavedWork:
    return copy_as(state.SavedWork, work, job=copy_as(state.SavedJob, work.job))


def _session(session: Session, places: Mapping[JobStore, int]) -> state.SavedSession:
    return copy_as(
        state.SavedSession,
        session,
        dialect=session.firmware.dialect,
        handshake=session.handshake.name,
        payee=session.payee and copy_as(state.SavedPayee, session.payee),
        feed=_feed(session.feed, places),
    )


def _feed(feed: Feed, places: Mapping[JobStore, int]) -> state.SavedFeed:
    vardiff = feed.policy.vardiff and copy_as(state.SavedVardiff, feed.policy.vardiff)
    return copy_as(
        state.SavedFeed,
        feed,
        policy=copy_as(state.SavedPolicy, feed.policy, vardiff=vardiff),
        seat=feed.seat and _seat(feed.seat, places[feed.seat.jobs]),
        earlier_seats=[
            _seat(it, places[it.jobs]) for it in feed.earlier_seats if it.jobs in places
        ],
        rate=feed.rate and copy_as(state.SavedRate, feed.rate),
    )


def _seat(seat: Seat, group: int) -> state.SavedSeat:
    changes = [copy_as(state.SavedChange, it) for it in seat.changes]
    return state.SavedSeat(group, copy_as(state.SavedSlot, seat.slot), seat.route, changes)
