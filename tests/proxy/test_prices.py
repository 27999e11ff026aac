"""A salt's first byte decides its price."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assay_proxy.config.settings import Endpoint, PortSettings
from assay_proxy.jobs.prices import RUNGS, tariff_for
from assay_proxy.jobs.records import WorkRecord

DIFFICULTIES = st.floats(2.0**-12, 2.0**40)


@given(
    st.lists(st.tuples(st.sampled_from([None, 0, 1, RUNGS - 1]), st.integers(0, 3)), max_size=40),
    st.integers(0, 3),
)
def test_no_salt_begins_with_another_and_a_first_byte_has_one_price(wishes, first):
    record, rungs = WorkRecord((), 0.0), {}
    salts = [(rung, record.take_salt(rung, size)) for rung, size in [(None, first), *wishes]]
    given = [(rung, salt) for rung, salt in salts if salt is not None]
    for place, (rung, salt) in enumerate(given):
        assert rungs.setdefault(salt[:1], rung) == rung
        for _, other in given[:place]:
            assert not (salt.startswith(other) or other.startswith(salt))


@given(DIFFICULTIES, DIFFICULTIES)
def test_the_first_rung_is_less_than_twice_what_is_wanted(ceiling, wanted):
    tariff = tariff_for(PortSettings(listen=Endpoint("1"), algorithm="sha256d"), ceiling)
    wanted = min(wanted, ceiling)
    assert wanted * (1 - 1e-8) <= tariff.price_of(tariff.rungs_for(wanted)[0]) < 2 * wanted


@pytest.mark.parametrize("exact", [3, 100, 5000, 6000.5])
def test_the_port_s_own_difficulties_are_rungs(exact):
    settings = {"min_difficulty": 3, "start_difficulty": 100, "max_difficulty": 5000}
    tariff = tariff_for(PortSettings(listen=Endpoint("1"), algorithm="sha256d", **settings), 6000.5)
    assert tariff.price_of(tariff.rungs_for(exact)[0]) == exact
