"""The primitives of which chains are made. Each is the file of its name in hashes/steps."""

from collections.abc import Mapping
from enum import Enum, auto
from typing import NamedTuple


class Table(Enum):
    """What a primitive keeps in a GPU's local memory."""

    NONE = auto()
    SMALL = auto()
    BANKED = auto()
    """One that is repeated for each bank, and so takes most of that memory."""


class Primitive(NamedTuple):
    digest_size: int
    microseconds: float
    """Roughly how long a CPU takes over a vector of messages."""
    table: Table = Table.NONE
    runs_alone: bool = False
    """Whether it cannot share a GPU's kernel with other primitives."""
    threads_per_unit: int | None = None
    """For one whose state is so large that more threads would crowd each other out of the cache."""
    hoards_registers: bool = False
    """Whether NVIDIA's compiler gives it so many that a second group has no room on a unit."""


PRIMITIVES: Mapping[str, Primitive] = {
    "blake256": Primitive(32, 1),
    "blake512": Primitive(64, 0.5, hoards_registers=True),
    "bmw256": Primitive(32, 0.5, runs_alone=True),
    "bmw512": Primitive(64, 0.5, hoards_registers=True),
    "cubehash256": Primitive(32, 3),
    "cubehash512": Primitive(64, 3),
    "echo512": Primitive(64, 0.5, Table.BANKED),
    "fugue512": Primitive(64, 3, Table.BANKED),
    "groestl512": Primitive(64, 1.5, Table.BANKED),
    "hamsi512": Primitive(64, 3.5, Table.SMALL),
    "haval256_5": Primitive(32, 0.5),
    "jh512": Primitive(64, 1.5),
    "keccak256": Primitive(32, 0.5),
    "keccak512": Primitive(64, 0.5),
    "luffa512": Primitive(64, 2),
    "lyra2": Primitive(32, 2, runs_alone=True, threads_per_unit=256),
    "sha256": Primitive(32, 0.5),
    "sha3_512": Primitive(64, 0.5),
    "sha512": Primitive(64, 0.5),
    "shabal512": Primitive(64, 1),
    "shavite512": Primitive(64, 0.5, Table.BANKED),
    "simd512": Primitive(64, 3, Table.SMALL, runs_alone=True, threads_per_unit=256),
    "skein256": Primitive(32, 0.5),
    "skein512": Primitive(64, 0.5),
    "tiger": Primitive(64, 0.5, Table.SMALL),
    "whirlpool": Primitive(64, 1, Table.BANKED),
}
