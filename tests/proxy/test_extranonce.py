import pytest

from assay_proxy.jobs.spaces import SpaceRules, space_for
from assay_stratum import Job
from assay_stratum.firmware import Firmware
from assay_stratum.job import Work
from assay_stratum.known_firmware import firmware_of


def work(size):
    job = Job("1", bytes(32), b"start", b"end", (), 1, 0x1D00FFFF, 0, clean=False)
    return Work(job, b"pool", size, 1)


@pytest.mark.parametrize(
    ("agent", "override", "rooms", "prefix", "extranonce2"),
    [
        ("unknown", None, [8], 2, 4),
        ("unknown", None, [6], 1, 4),
        ("unknown", None, [4], 0, 4),
        ("unknown", None, [8, 4], 2, 4),
        ("bitaxe/BM1370/v2.9.0", None, [8], 2, 4),
        ("bitaxe/BM1370/v2.9.0", None, [4], 1, 2),
        ("bitaxe/BM1370/v2.9.0", None, [3], 1, 2),
        ("bitaxe/BM1370/v2.9.0", None, [2], 0, 2),
        ("bitaxe/BM1370/v2.9.0", None, [8, 4], 1, 2),
        ("bitaxe/BM1370/v2.9.0", None, [8, 2], 2, 4),
        ("cgminer/4.11.1", None, [4], 1, 3),
        ("cgminer/4.11.1", None, [3], 0, 3),
        ("cgminer/4.11.1", 2, [8], 2, 4),
        ("NerdQAxe++/BM1370/v1.0.37", None, [4], 0, 4),
        ("NerdMinerV2/V1.8.3", None, [3], 1, 2),
        ("NerdMinerV2/V1.8.3", 7, [8], 2, 4),
        ("unknown", 7, [8, 4], 1, 7),
        ("unknown", 8, [8], 0, 8),
    ],
)
def test_the_layout(agent, override, rooms, prefix, extranonce2):
    firmware, works = firmware_of(agent, Firmware("bitcoin")), list(map(work, rooms))
    space = space_for(firmware, SpaceRules(False, override, False), frozenset(rooms))
    layout = space.layout_for(works[0], works)
    assert (layout.prefix_size, layout.extranonce2_size) == (prefix, extranonce2)
    assert layout.fits(works[0])
    assert firmware.objection_to(*layout.sample) is None
