from dataclasses import replace
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from assay_kernels import ALGORITHMS
from assay_miner.assignment import Assignment
from assay_miner.faults import HONEST, JobHistory
from assay_miner.search import NTIME_ROLL, WINNERS_PER_LAUNCH, Search
from assay_stratum.job import Job, Work

JOB = Job("a", bytes(32), b"before", b"after", (), 0x20000000, 0x1D00FFFF, 1000, clean=True)


def assignment(size=4, difficulty=1, extranonce1=b"\1", **changes):
    work = Work(replace(JOB, **changes), extranonce1, size, difficulty)
    return Assignment(ALGORITHMS["sha256d"], HONEST, JobHistory(work, work, work))


OFFERS = st.builds(
    assignment,
    size=st.integers(0, 1),
    extranonce1=st.sampled_from([b"\1", b"\2"]),
    id=st.sampled_from("ab"),
    ntime=st.integers(1000, 1002),
    difficulty=st.sampled_from([1e-12, 1, 5]),
)


@given(st.lists(st.tuples(OFFERS, st.integers(1, 2**32), st.sampled_from([1, 3, 300]))))
def test_no_header_is_dealt_twice_however_work_is_resent(offers):
    search, dealt = Search(), []
    for offer, most, times in offers:
        for nonces in filter(None, (search.take(offer, most) for _ in range(times))):
            assert 0 < nonces.count <= most
            assert nonces.first + nonces.count <= 2**32
            assert 0 <= nonces.ntime - offer.ntime <= NTIME_ROLL
            dealt.append((nonces.header, nonces.first, nonces.first + nonces.count))
    for (header, _, end), (next_header, start, _) in pairwise(sorted(dealt)):
        assert header != next_header or end <= start


def test_ntime_moves_only_once_extranonce2_is_spent():
    search, offer = Search(), assignment(size=1)
    ranges = [search.take(offer, 2**32) for _ in range(257)]
    assert len({nonces.extranonce2 for nonces in ranges[:256]}) == 256
    assert [nonces.ntime for nonces in ranges] == [1000] * 256 + [1001]


def test_a_job_runs_out_at_the_limit_of_ntime():
    for ntime, count in ((1000, NTIME_ROLL + 1), (2**32 - 2, 2)):
        search, offer = Search(), assignment(size=0, ntime=ntime)
        assert len(list(iter(lambda: search.take(offer, 2**32), None))) == count  # noqa: B023


def test_a_launch_shrinks_where_every_hash_is_a_share():
    assert Search().take(assignment(difficulty=1e-30), 2**30).count == WINNERS_PER_LAUNCH
    assert Search().take(assignment(difficulty=1e300), 2**30).count == 2**30
