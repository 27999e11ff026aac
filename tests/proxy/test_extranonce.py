from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_kernels import ALGORITHMS
from assay_proxy.extranonce import Seats, Split
from assay_proxy.jobs import JobBook
from assay_stratum import Job
from assay_stratum.job import Work
from assay_validator import Validator

FEED = SimpleNamespace()


def work(size, number=0):
    job = Job("1", bytes(32), b"%d" % number, b"end", (), 1, 0x1D00FFFF, 0, clean=False)
    return Work(job, b"pool", size, 1)


@pytest.mark.parametrize(
    ("size", "wanted", "others", "prefix", "extranonce2"),
    [
        (8, None, [], 2, 4),
        (6, None, [], 1, 4),
        (4, None, [], 1, 2),
        (3, None, [], 1, 2),
        (2, None, [], 0, 2),
        (8, None, [4], 1, 2),
        (8, None, [2], 2, 4),
        (8, 7, [4], 1, 7),
        (8, 8, [], 0, 8),
    ],
)
def test_the_split(size, wanted, others, prefix, extranonce2):
    split = Split.plan(work(size), wanted, others)
    assert (split.prefix_size, split.extranonce2_size) == (prefix, extranonce2)
    assert split.fits(work(size))


STEPS = st.tuples(st.sampled_from(["join", "leave", "retarget", "job"]), st.integers(0, 999))


@given(st.integers(2, 9), st.lists(STEPS, max_size=150))
def test_no_search_space_is_ever_given_out_twice(size, steps):
    split = Split.plan(work(size), None)
    seats, book = Seats(split), JobBook(Validator(ALGORITHMS["sha256d"], "cpu"))
    seated, given_out = [], set()

    def give(seat, job):
        seat.last_job = job.serial
        space = job.job.coinb1 + seat.extranonce1
        assert space not in given_out
        given_out.add(space)

    book.issue(FEED, work(size), split, limit=4)
    for number, (step, choice) in enumerate(steps, 1):
        if step == "join" and (seat := seats.take(book.has_unseen)):
            seated.append(seat)
            give(seat, book.unseen(seat))
        elif step == "leave" and seated:
            seats.vacate(seated.pop(choice % len(seated)))
        elif step == "retarget" and seated:
            if job := book.unseen(seat := seated[choice % len(seated)]):
                give(seat, job)
        elif step == "job":
            again = choice % 2 and book.has_unused_salt()
            job = book.issue(FEED, book.current.work if again else work(size, number), split, 4)
            for seat in seated:
                give(seat, job)
