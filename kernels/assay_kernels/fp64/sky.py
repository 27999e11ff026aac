"""The star-density integral of MilkyWay@home's separation search, and its value by NumPy.

Distances are in kiloparsecs and angles in radians.
"""

import math
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from numpy.typing import NDArray

Doubles = NDArray[np.float64]


@dataclass(frozen=True)
class Stream:
    """A cylinder of stars whose density falls off as a Gaussian about its axis."""

    centre: tuple[float, float, float]
    axis: tuple[float, float, float]
    """A unit vector."""
    width: float


SUN_DISTANCE = 8.5
FLATTENING = 0.57
CORE_RADIUS = 12.3
# Made-up streams that cross the wedge. The last is so thin that exp underflows far from it.
STREAMS = (
    Stream((-14.0, -9.0, 19.0), (2 / 7, 3 / 7, 6 / 7), 2.9),
    Stream((-4.0, -22.0, 31.0), (-8 / 9, 4 / 9, 1 / 9), 5.5),
    Stream((-12.0, -4.0, 9.0), (2 / 3, -2 / 3, 1 / 3), 0.6),
)


@dataclass(frozen=True, eq=False)
class Sky:
    """A wedge of sky, cut into cells by direction and radial bin."""

    longitudes: Doubles
    latitudes: Doubles
    solid_angles: Doubles
    bin_volumes: Doubles
    """A cell's volume is this times its direction's solid angle."""
    distances: Doubles
    """A row of convolution points for each bin."""
    weights: Doubles

    @property
    def points(self) -> int:
        """How many times one integration evaluates the model."""
        return self.longitudes.size * self.distances.size

    @property
    def unit_vectors(self) -> Doubles:
        across = np.cos(self.latitudes)
        x, y = across * np.cos(self.longitudes), across * np.sin(self.longitudes)
        return np.column_stack([x, y, np.sin(self.latitudes)])

    @cached_property
    def reference_integrals(self) -> Doubles:
        """The background's integral, then each stream's."""
        p = self.unit_vectors[:, None, None, :] * self.distances[..., None]
        p[..., 0] -= SUN_DISTANCE
        g = np.sqrt(p[..., 0] ** 2 + p[..., 1] ** 2 + p[..., 2] ** 2 / FLATTENING**2)
        densities = [1 / (g * (g + CORE_RADIUS) ** 3)]
        for stream in STREAMS:
            offset = p - stream.centre
            offset -= np.sum(offset * stream.axis, axis=-1, keepdims=True) * stream.axis
            densities.append(np.exp(-np.sum(offset**2, axis=-1) / (2 * stream.width**2)))
        volumes = np.outer(self.solid_angles, self.bin_volumes)[..., None]
        return np.array([math.fsum((volumes * self.weights * d).flat) for d in densities])


@cache
def sample_sky(longitudes: int = 32, latitudes: int = 8, bins: int = 16, points: int = 64) -> Sky:
    """A wedge of the northern galactic sky from 2 to 50 kiloparsecs."""
    l_edges = np.radians(np.linspace(180, 300, longitudes + 1))
    b_edges = np.radians(np.linspace(45, 65, latitudes + 1))
    r_edges = np.geomspace(2, 50, bins + 1)
    l_grid, b_grid = np.meshgrid(_midpoints(l_edges), _midpoints(b_edges))
    # Stars differ in brightness, which blurs distance: a Gaussian in its logarithm, to 3 sigma.
    nodes, node_weights = np.polynomial.legendre.leggauss(points)
    spread = 10 ** (0.36 * nodes)
    weights = node_weights * 3 * np.exp(-((3 * nodes) ** 2) / 2) / math.sqrt(2 * math.pi)
    return Sky(
        longitudes=l_grid.ravel(),
        latitudes=b_grid.ravel(),
        solid_angles=np.outer(np.diff(np.sin(b_edges)), np.diff(l_edges)).ravel(),
        bin_volumes=np.diff(r_edges**3) / 3,
        distances=np.outer(_midpoints(r_edges), spread),
        weights=np.tile(weights * spread**3, (bins, 1)),
    )


def _midpoints(edges: Doubles) -> Doubles:
    return (edges[:-1] + edges[1:]) / 2
