"""A share's way from the miner's socket to the pool."""

import itertools
import random
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import wire
from tests.support.daemon import wait_for
from tests.support.miner import ScriptedMiner
from tests.support.wire import ANY_HASH, line


def submit_line(miner, request_id, share):
    return line(id=request_id, method="mining.submit", params=[miner.worker, *share])


def test_only_shares_that_meet_the_pools_target_are_forwarded(farm):
    pool = farm.pool(2**-26)
    daemon = farm.serve("--difficulty", 2**-30, pools=[pool])
    for miner in [farm.miner(f"rig{number}") for number in range(5)]:
        assert miner.accepts(miner.find(2**-30, below=2**-26))
        assert miner.error_code(miner.find(below=2**-30)) == 23
        assert miner.accepts(miner.find(2**-26))
    wait_for(lambda: daemon.metric("assay_upstream_shares_total", outcome="accepted") == 5)
    assert (pool.verdicts, len(pool.sessions)) == ({"good": 5}, 1)
    assert daemon.metric("assay_shares_total", verdict="accepted") == 10
    assert daemon.metric("assay_shares_total", verdict="low-difficulty") == 5


@pytest.mark.parametrize(("algorithm", "rules"), [("sia", wire.SIA), ("scrypt", wire.SCRYPT)])
def test_other_dialects_and_multipliers(farm, algorithm, rules):
    difficulty = 2**-30 * rules.multiplier
    pool = farm.pool(difficulty, rules=rules)
    farm.serve("--algorithm", algorithm, "--difficulty", 1e6, pools=[pool])
    miner = farm.miner(rules=rules)
    assert miner.difficulty == difficulty
    assert miner.accepts()
    assert miner.error_code(miner.find(difficulty / 8, below=difficulty)) == 23
    assert wait_for(lambda: pool.verdicts) == {"good": 1}


def test_a_pool_with_its_own_multiplier(farm):
    pool = farm.pool(2**-20, rules=wire.SHA256D._replace(multiplier=256))
    farm.serve(config=f'upstream = [{{url = "{pool.url}", multiplier = 256}}]')
    miner = farm.miner()
    assert miner.difficulty == 2**-28
    assert miner.accepts()
    assert wait_for(lambda: pool.verdicts) == {"good": 1}


def test_a_duplicate_is_known_in_any_spelling(shared_farm):
    miner = shared_farm.miner()
    job, extranonce2, ntime, nonce = miner.find()
    assert miner.accepts([job, extranonce2.upper(), ntime.upper(), nonce.lstrip("0")])
    assert miner.error_code([job, extranonce2, ntime, nonce]) == 22


def test_the_pool_is_sent_padded_lower_case_fields(shared_farm):
    miner, pool = shared_farm.miner(), shared_farm.upstream
    job, extranonce2, ntime, nonce = miner.find(2**-26)
    assert miner.accepts([job, extranonce2, ntime.upper(), nonce.lstrip("0").upper()])
    wait_for(
        lambda: any(
            share.params[2].endswith(miner.extranonce1 + extranonce2) for share in pool.shares
        )
    )
    assert pool.bad == 0


def test_a_share_under_a_name_never_authorized_is_not_lost(shared_farm):
    miner = shared_farm.miner("owner")
    assert miner.call("mining.submit", "author's address", *miner.find())["result"] is True


@pytest.mark.parametrize(
    ("index", "value", "named"),
    [
        (1, "00", "extranonce2"),
        (1, "0000000g", "extranonce2"),
        (1, "00 00 00", "extranonce2"),
        (2, 5, "ntime"),
        (2, "00000001", "ntime"),
        (3, "123456789", "nonce"),
        (3, "0x123456", "nonce"),
        (3, None, "nonce"),
        (4, "00002000", "version_bits"),
    ],
)
def test_a_bad_field_is_named_and_the_miner_carries_on(shared_farm, index, value, named):
    miner = shared_farm.miner()
    share = miner.find()
    code, text, _ = miner.submit([*share[:index], value, *share[index + 1 :]])["error"]
    assert code == 20 and named in text
    assert miner.accepts(share)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=12),
    lambda inner: st.lists(inner, max_size=7) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=8,
)
METHODS = [
    "mining.subscribe",
    "mining.authorize",
    "mining.configure",
    "mining.submit",
    "mining.suggest_difficulty",
    "mining.suggest_target",
]


@given(
    st.lists(st.tuples(JSON, st.sampled_from(METHODS) | JSON, st.lists(JSON) | JSON), max_size=9)
)
def test_no_json_in_any_field_ends_the_connection(shared_farm, requests):
    with ScriptedMiner(shared_farm.daemon.port) as miner:
        miner.sock.sendall(b"".join(line(id=i, method=m, params=p) for i, m, p in requests))
        miner.sock.sendall(submit_line(miner, "the last", miner.find()))
        assert miner.read_until(lambda message: message["id"] == "the last")["result"] is True


@pytest.mark.parametrize(
    ("algorithm", "rules"), [("sha256d", wire.SHA256D), ("scrypt", wire.SCRYPT)]
)
def test_replies_keep_their_order_however_the_bytes_are_cut(farm, algorithm, rules):
    config = "limits.queued_shares = 4"
    farm.serve("-a", algorithm, "--difficulty", ANY_HASH, pools=[farm.pool(1e9)], config=config)
    miner, chance = farm.miner(rules=rules), random.Random(1)
    stream, expected = b"", []
    for _ in range(400):
        share = miner.find()
        text, result = chance.choice(
            [
                (submit_line(miner, 4, share), True),
                (submit_line(miner, 4, share), True),
                (submit_line(miner, 4, ["gone", *share[1:]]), None),
                (line(id=4, method="mining.ping"), "pong"),
                (b"not JSON\n", None),
            ]
        )
        stream += text
        expected.append(result)
    while stream:
        size = chance.choice([1, 7, 100, 5000])
        miner.sock.sendall(stream[:size])
        stream = stream[size:]
    miner.sock.shutdown(socket.SHUT_WR)
    assert [miner.read_reply()["result"] for _ in expected] == expected
    miner.wait_until_closed()


def test_jobs_outlive_an_update_but_not_a_clean_job(farm):
    pool = farm.pool()
    farm.serve(pools=[pool])
    miner = farm.miner()
    first, second = miner.find(), miner.find()
    pool.push_job(clean=False)
    assert not miner.next_job().clean
    assert miner.accepts(first)
    assert wait_for(lambda: pool.verdicts) == {"good": 1}
    pool.push_job(clean=True)
    assert miner.next_job().clean
    assert miner.error_code(second) == 21


def test_a_stale_block_still_goes_upstream(farm):
    pool = farm.pool(1, nbits="2000ffff")
    daemon = farm.serve("--difficulty", 1, pools=[pool])
    miner = farm.miner()
    assert miner.difficulty == 2**-24, "the network's, being the lowest of the three"
    block = miner.find()
    pool.push_job()
    miner.next_job()
    assert miner.error_code(block) == 21
    assert wait_for(lambda: pool.shares)[0].params[-2] == block[-1]
    wait_for(lambda: "block rejected" in daemon.log)


def test_a_share_is_forwarded_by_the_difficulty_of_its_own_job(farm):
    pool = farm.pool(2**-30)
    farm.serve("--difficulty", ANY_HASH, pools=[pool])
    miner = farm.miner()
    old = miner.find(2**-30, below=2**-28)
    pool.set_difficulty(2**-28)
    pool.push_job(clean=False)
    miner.next_job()
    assert miner.accepts(miner.find(2**-30, below=2**-28)) and miner.accepts(old)
    assert wait_for(lambda: pool.verdicts) == {"good": 1}


@pytest.mark.parametrize("way", ["bip310", "xor"])
def test_rolled_versions_reach_the_pool_in_its_own_encoding(farm, way):
    combine = {"xor": {"combine": lambda version, bits, _: version ^ bits}}.get(way, {})
    pool = farm.pool(2**-28, version="20004000", **combine)
    farm.serve(pools=[pool], config=f'version_bits = "{way}"')
    rolling, plain = farm.miner(version_mask="ffffffff"), farm.miner()
    assert rolling.mask == 0x1FFFA000, "the job's own bit is left out"
    assert rolling.accepts(rolling.find(bits=0x10002000))
    assert rolling.accepts() and plain.accepts()
    assert rolling.error_code(rolling.find(bits=0x1000)) == 20
    wait_for(lambda: len(pool.shares) == 3)
    assert pool.verdicts == {"good": 3}


@pytest.mark.parametrize(
    ("refusal", "text"),
    [
        ({"result": None, "error": [23, "Low difficulty share", None]}, "Low difficulty share"),
        ({"result": False, "error": [26, "Low diff", None]}, "Low diff"),
        ({"result": False, "error": None, "reject-reason": "Above target"}, "Above target"),
        ({"error": "Invalid array size"}, "Invalid array size"),
        ({"error": {"code": 23, "message": "low difficulty share"}}, "low difficulty share"),
        ({"result": None, "error": [-2, "Job not found", "stack"]}, "Job not found"),
        ({"result": False, "error": [20, "two\nlines\x1b[2J", None]}, "lines"),
    ],
)
def test_each_shape_of_a_pools_refusal_is_counted_and_logged(shared_farm, refusal, text):
    daemon, pool, miner = shared_farm.daemon, shared_farm.upstream, shared_farm.miner()
    before = daemon.metric("assay_upstream_shares_total", outcome="rejected")
    pool.refusal = refusal
    try:
        assert miner.accepts(miner.find(2**-26))
        wait_for(lambda: daemon.metric("assay_upstream_shares_total", outcome="rejected") > before)
    finally:
        pool.refusal = None
    assert text in daemon.log and "\x1b" not in daemon.log and "\nlines" not in daemon.log


def test_a_miner_that_never_pauses_still_gets_replies_and_jobs(farm):
    pool = farm.pool(1e9)
    config = "limits.queued_shares = 100"
    farm.serve("-a", "scrypt", "--difficulty", ANY_HASH, pools=[pool], config=config)
    miner, served = farm.miner(rules=wire.SCRYPT), threading.Event()
    *fields, _ = miner.find()

    def flood():
        for start in itertools.takewhile(lambda _: not served.is_set(), itertools.count(0, 50)):
            nonces = (f"{nonce:08x}" for nonce in range(start, start + 50))
            miner.sock.sendall(b"".join(submit_line(miner, 4, [*fields, n]) for n in nonces))
            time.sleep(0.001)

    with ThreadPoolExecutor() as threads:
        threads.submit(flood)
        try:
            assert all(miner.read_reply()["result"] for _ in range(200))
            assert pool.push_job().prevhash == miner.next_job().prevhash
        finally:
            served.set()
            miner.sock.shutdown(socket.SHUT_RDWR)
