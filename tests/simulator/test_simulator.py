"""The simulator itself. `make simulate` is what runs it at length."""

import os
import subprocess
import sys

import pytest

from assay_proxy.app import searching
from assay_proxy.audit.blocks import FollowedBlock
from assay_proxy.audit.upstream import UpstreamAudit
from assay_proxy.config.owners import Owners
from assay_proxy.config.routes import tables
from assay_proxy.jobs.family import JobFamily
from assay_proxy.jobs.machine import OpenHeaders
from assay_proxy.jobs.slots import Slot
from assay_proxy.jobs.spaces import Coinbase, ShortCoinbase
from assay_proxy.ledger import notes, pots
from assay_proxy.routing import routes
from assay_proxy.session.feed import Feed
from assay_proxy.upstream import record
from assay_stratum.address import PoolAddress
from assay_stratum.dialects.decred import Decred
from assay_stratum.firmware import Firmware
from assay_stratum.outbox import Pace
from assay_validator.audit import chains as chain_checks
from assay_validator.duplicates import SeenShares
from tests.simulator import audited
from tests.simulator.seed import live

BUSY = ["pools", "routes", "split", "several processes", "upgrades", "crashes", "V2 pools", "cuts"]


def broken_kinds(seed, features, seconds=60):
    outcome = live(seed, features=features, rigs=6, seconds=seconds)
    assert outcome.shares > 20
    return {it.kind for it in outcome.breaches}


def test_a_seed_replays_byte_for_byte_in_another_process():
    call = f"live(3, features={BUSY}, rigs=6, seconds=60)"
    code = f"from tests.simulator.seed import live; print({call}.checksum)"
    environment = os.environ | {"PYTHONHASHSEED": "random"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert int(printed) == live(3, features=BUSY, rigs=6, seconds=60).checksum


@pytest.mark.parametrize("kind", ["pools", "audited", "node", "kaspa", "ethash", "decred"])
def test_a_quiet_farm_keeps_every_promise(kind):
    assert broken_kinds(1, [kind, "routes", "backups"]) == set()


def test_routes_change_through_the_api_among_the_machines_misfortunes():
    features = [*BUSY, "addresses", "API routes", "reloads", "restarts"]
    assert broken_kinds(1, features, 200) == set()


def price_by_wish(monkeypatch):
    """Each job is worth whatever its miner was told."""
    job_for = JobFamily.job_for
    prices = {}

    def wishful(family, slot, wanted, need):
        family.record.flat_price = wanted
        if offer := job_for(family, slot, wanted, need):
            prices[offer[0], slot.extranonce1] = wanted
        return offer

    monkeypatch.setattr(JobFamily, "job_for", wishful)
    monkeypatch.setattr(
        JobFamily, "price_of", lambda _, job, slot: prices.get((job, slot.extranonce1))
    )


def forget_slots(monkeypatch):
    monkeypatch.setattr(Slot, "vacated", lambda slot, _: Slot(slot.extranonce1))


def remember_shares_apart(monkeypatch):
    monkeypatch.setattr(OpenHeaders, "seen_at", lambda *_: SeenShares())


def give_everyone_two_bytes(monkeypatch):
    monkeypatch.setattr(routes, "space_for", lambda *_: Coinbase(2))
    monkeypatch.setattr(Firmware, "objection_to", lambda *_: None)


def keep_the_tag(monkeypatch):
    monkeypatch.setattr(ShortCoinbase, "settings_for", Coinbase.settings_for)
    monkeypatch.setattr(Firmware, "objection_to", lambda *_: None)


def never_refresh(monkeypatch):
    monkeypatch.setattr(Feed, "_is_running_out", lambda *_: False)


def withhold_nothing(monkeypatch):
    monkeypatch.setattr(UpstreamAudit, "hear_work", lambda *_: None)
    monkeypatch.setattr(audited, "CAUSES", {"steal": "payee"})


def allow_no_lag(monkeypatch):
    monkeypatch.setattr(chain_checks, "GRACE", 0.5)


def forget_hang_ups(monkeypatch):
    hear = FollowedBlock.hear_parent
    monkeypatch.setattr(FollowedBlock, "hear_parent", lambda block, it: it and hear(block, it))


def forget_customers(monkeypatch):
    monkeypatch.setattr(Owners, "_former_lists", lambda *_: (None, None))
    monkeypatch.setattr(Owners, "is_paused", lambda *_: False)


def keep_passwords_anywhere(monkeypatch):
    monkeypatch.setattr(tables, "_pool_at", lambda _: PoolAddress("any", 1))


def share_with_solo_miners(monkeypatch):
    monkeypatch.setattr(record, "pot_of", lambda *_: pots.BY_HAND)


def ignore_payments(monkeypatch):
    monkeypatch.setattr(notes, "_add_payment", lambda *_: None)


def never_search(monkeypatch):
    monkeypatch.setattr(searching, "is_marked", lambda *_: False)


def send_at_once(monkeypatch):
    monkeypatch.setattr(Decred, "pace", Pace())


@pytest.mark.parametrize(
    ("spoil", "features", "kind"),
    [
        (give_everyone_two_bytes, ["pools"], "unfit work"),
        (keep_the_tag, ["node", "merged", "long tag"], "unfit work"),
        (never_refresh, ["pools", "V2 port", "fast standard channels", "easy pool"], "dry rig"),
        (share_with_solo_miners, ["node", "second port"], "debt to a stranger"),
        (ignore_payments, ["node", "payments"], "owed twice"),
        (never_search, ["node", "merged", "restores"], "unlisted block"),
        (send_at_once, ["decred", "easy pool"], "request limit"),
        (forget_customers, ["pools", "routes", "addresses", "API routes"], "wrong pool"),
        (keep_passwords_anywhere, ["pools", "API routes"], "leaked secret"),
        (withhold_nothing, ["audited", "routes", "crooked pools"], "stolen job"),
        (allow_no_lag, ["audited", "routes", "races"], "false old-tip"),
        (forget_hang_ups, ["audited", "lost blocks"], "false missing-block"),
        (price_by_wish, ["pools", "late login"], "overpaid: LateLogin"),
        (price_by_wish, ["pools", "next salt"], "overpaid: NextSalt"),
        (price_by_wish, ["ethash", "ladder"], "overpaid: Ladder"),
        (forget_slots, ["pools", "replays"], "repeated work"),
        (remember_shares_apart, ["ethash", "ladder"], "credited twice"),
    ],
)
def test_a_fault_that_is_put_into_the_daemon_is_found(monkeypatch, spoil, features, kind):
    spoil(monkeypatch)
    assert any(kind in broken_kinds(seed, features, 200) for seed in range(1, 5))
