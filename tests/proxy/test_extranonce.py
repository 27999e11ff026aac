import pytest

from assay_proxy.jobs.extranonce import ExtranonceLayout
from assay_stratum import Job
from assay_stratum.job import Work


def work(size):
    job = Job("1", bytes(32), b"start", b"end", (), 1, 0x1D00FFFF, 0, clean=False)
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
def test_the_layout(size, wanted, others, prefix, extranonce2):
    layout = ExtranonceLayout.plan(work(size), wanted, others)
    assert (layout.prefix_size, layout.extranonce2_size) == (prefix, extranonce2)
    assert layout.fits(work(size))
