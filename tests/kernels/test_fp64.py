"""The double-precision workload, against decimal arithmetic and the formula written out plainly."""

import itertools
import math
import random
from decimal import Decimal, localcontext

import numpy as np
import pytest

from assay_kernels import DeviceError, cpu_device, fp64
from assay_kernels.fp64 import integrator, sky

SMALL_SKY = sky.sample_sky(longitudes=5, latitudes=3, bins=7, points=9)
EXACT = {"divide": Decimal.__truediv__, "sqrt": Decimal.sqrt, "exp": Decimal.exp}


@pytest.fixture(params=fp64.FORMS)
def program(request, opencl):
    return fp64.Fp64Program(opencl, request.param)


@pytest.fixture
def fast(opencl):
    return fp64.Fp64Program(opencl, "fast")


def worst_ulp(program, function, cases):
    results = program.apply(function, *np.array(cases, dtype=float).T)
    with localcontext(prec=40):
        truths = [EXACT[function](*map(Decimal, case)) for case in cases]
        return max(
            abs(Decimal(result) - truth) / Decimal(math.ulp(truth))
            for result, truth in zip(results, truths, strict=True)
        )


def magnitudes(count):
    """Random numbers over the stated range, after its ends and the neighbours of powers of two."""
    rng = random.Random(3)
    edges = [2.0**-120, 2.0**120, 1.0, *(math.nextafter(x, y) for x in (1, 2) for y in (0, 9))]
    return edges + [rng.uniform(1, 2) * 2.0 ** rng.randrange(-120, 120) for _ in range(count)]


def test_division_is_within_two_ulp(fast):
    values = magnitudes(40)
    signed = values + [-value for value in values]
    assert worst_ulp(fast, "divide", [*itertools.product([0.0, *values], signed)]) <= 2


def test_square_root_is_within_two_ulp(fast):
    assert worst_ulp(fast, "sqrt", [(x,) for x in magnitudes(3000)]) <= 2


def test_exp_is_within_two_ulp_down_through_the_subnormals(fast):
    rng = random.Random(4)
    widest_remainders = [(n + 0.5) * math.log(2) for n in range(-1076, 1022)]
    anywhere = [rng.uniform(-746, 709) for _ in range(2000)]
    cases = [0.0, 1e-300, -1e-17, 709.0, *widest_remainders, *anywhere]
    assert worst_ulp(fast, "exp", [(x,) for x in cases]) <= 2


def test_exp_underflows_to_zero(program):
    results = program.apply("exp", np.array([-745.2, -746, -1500, -3e9, -1e300, -math.inf]))
    assert results.tobytes() == bytes(results.nbytes)


def test_the_measure_of_ulps_sees_three(fast, monkeypatch):
    assert max(fp64.ulp_errors(fast).values()) <= 2
    apply = fast.apply
    monkeypatch.setattr(fast, "apply", lambda *args: (x := apply(*args)) + 3 * np.spacing(x))
    assert all(3 <= error <= 8 for error in fp64.ulp_errors(fast).values())


def integrals_by_the_formula(wedge):
    terms = []
    for lon, lat, angle in zip(wedge.longitudes, wedge.latitudes, wedge.solid_angles, strict=True):
        for (radial_bin, j), r in np.ndenumerate(wedge.distances):
            x = r * math.cos(lat) * math.cos(lon) - sky.SUN_DISTANCE
            y, z = r * math.cos(lat) * math.sin(lon), r * math.sin(lat)
            g = math.hypot(x, y, z / sky.FLATTENING)
            densities = [1 / (g * (g + sky.CORE_RADIUS) ** 3)]
            for stream in sky.STREAMS:
                distance = math.hypot(*np.cross(np.subtract((x, y, z), stream.centre), stream.axis))
                densities.append(math.exp(-(distance**2) / (2 * stream.width**2)))
            weight = angle * wedge.bin_volumes[radial_bin] * wedge.weights[radial_bin, j]
            terms.append([weight * density for density in densities])
    return [math.fsum(column) for column in zip(*terms, strict=True)]


def test_the_reference_follows_the_formula():
    expected = integrals_by_the_formula(SMALL_SKY)
    np.testing.assert_allclose(SMALL_SKY.reference_integrals, expected, rtol=1e-13)


@pytest.mark.parametrize("wedge", [SMALL_SKY, sky.sample_sky()], ids=["small", "sample"])
def test_every_copy_of_the_integrals_matches_the_reference(program, wedge):
    integrals = fp64.Integrator(program, wedge).integrals(copies=3)
    np.testing.assert_allclose(integrals, [wedge.reference_integrals] * 3, rtol=1e-12)


def test_totals_keep_terms_that_a_plain_sum_would_lose(fast):
    terms = fast.upload(np.array([1.0] + [2.0**-54] * 1024))
    total = fast.download(fast.run("add_rows", (1,), 1, terms, np.uint32(1025)))
    assert total.tolist() == [1 + 2.0**-44]


def test_rates_are_given_for_both_forms_only_where_there_is_fp64(opencl):
    assert [*fp64.integration_rates(opencl)] == ["fast", "plain"]
    assert fp64.integration_rates(cpu_device()) == {}


def test_a_wrong_integral_gets_no_rate(opencl, monkeypatch):
    monkeypatch.setattr(integrator, "CORE_RADIUS", sky.CORE_RADIUS + 1e-9)
    with pytest.raises(DeviceError, match="wrong integral"):
        fp64.integration_rates(opencl)
