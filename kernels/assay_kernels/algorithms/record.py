"""What Assay knows about an algorithm, and about its hash."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from assay_kernels.algorithms.primitives import PRIMITIVES
from assay_kernels.epochs import EPOCH_PLACE, EpochRule
from assay_kernels.layouts import BITCOIN, DIGEST_SIZE, HEADER_SIZE, CoinbaseHash, Layout

KNOWN_HEADER = bytes(range(HEADER_SIZE))
ORDER_PLACE = slice(4, 12)
"""The bytes of the previous block's hash that put a shuffled chain in order."""
TYPICAL_HEADER = KNOWN_HEADER[:4] + bytes.fromhex("0123456789abcdef") + KNOWN_HEADER[12:]
"""For timing. A shuffled chain takes each of its choices once, which is what it does on average."""
MAX_STEPS = 32

Step = str | tuple[str, str]
"""A primitive, or a branch: the one to run if bit 3 of the digest so far is clear, and if set."""

_NUMBERS = sorted(PRIMITIVES)
"""The build numbers the primitives in this order."""
_COSTLY_MICROSECONDS = 100
_PYTHON_MICROSECONDS = 1000
"""A user's function may take any time, so it is reckoned among the slowest."""


def sides_of(step: Step) -> tuple[str, str]:
    return (step, step) if isinstance(step, str) else step


@dataclass(frozen=True)
class HashFunction:
    """A function from a header to a digest: a kernel and its parameters, or one in Python."""

    kernel: str
    variant: int = 0
    description: str = field(default="", compare=False)
    steps: tuple[Step, ...] = ()
    """Those of a chain, in order."""
    choices: tuple[tuple[str, ...], ...] = ()
    """For a shuffled chain: the steps that each hex digit of a header's order stands for."""
    python: Callable[[bytes], bytes] | None = None
    """A user's function, which runs in place of a kernel."""
    microseconds: float = field(default=1, compare=False)
    """Roughly how long a CPU takes over one header when it is given no others."""
    cpu_only: bool = field(default=False, compare=False)
    label: str = field(default="", compare=False)
    """What a finding calls a lookalike, which has no algorithm to be named after."""
    header_size: int = HEADER_SIZE
    witness_size: int = 0
    """Bytes that follow each digest, by which to judge a share's proof: Ethash's mix, or what is
    wrong with an Equihash solution."""
    can_scan: bool = field(default=True, compare=False)
    has_epochs: bool = field(default=False, compare=False)
    """Whether a header names the epoch whose dataset it is hashed with."""

    @cached_property
    def costly(self) -> bool:
        """Whether one hash takes so long that an event loop should not wait for it."""
        return self.microseconds >= _COSTLY_MICROSECONDS

    @cached_property
    def known_header(self) -> bytes:
        """Bytes that count up, but for an epoch and a height, which are zero."""
        counted = EPOCH_PLACE.start if self.has_epochs else self.header_size
        return bytes(at % 256 for at in range(counted)).ljust(self.header_size, b"\0")

    @cached_property
    def typical_header(self) -> bytes:
        return TYPICAL_HEADER if self.choices else self.known_header

    @cached_property
    def key(self) -> str:
        """Tells compiled functions apart, and is much quicker to look up than the record."""
        return repr((self.kernel, self.variant, self.steps, self.choices))

    @cached_property
    def primitives(self) -> list[str]:
        """All that a chain may run."""
        steps = (*map(sides_of, self.steps), *self.choices)
        return sorted({name for names in steps for name in names})

    def for_header(self, header: bytes) -> "HashFunction":
        """The plain chain that a shuffled one is for this header. Any other function is itself."""
        if not self.choices:
            return self
        digits = header[ORDER_PLACE][::-1].hex()
        steps = tuple(name for digit in digits for name in self.choices[int(digit, 16)])
        return replace(self, steps=steps, choices=())

    @cached_property
    def links(self) -> bytes:
        """The steps as the `Link`s of hashes/common/job.h."""
        links, size = bytearray(), HEADER_SIZE
        for sides in map(sides_of, self.steps):
            links += bytes((*map(_NUMBERS.index, sides), size, 0))
            size = PRIMITIVES[sides[0]].digest_size
        return bytes(links + bytes(4))


def python_hash(function: Callable[[bytes], bytes]) -> HashFunction:
    """Any function from a header's 80 bytes to its digest's 32, as an algorithm's `hash`."""
    name = getattr(function, "__qualname__", type(function).__name__)
    return HashFunction(
        "python",
        description=f"the Python function {name}",
        python=function,
        microseconds=_PYTHON_MICROSECONDS,
        cpu_only=True,
    )


@dataclass(frozen=True, slots=True)
class Algorithm:
    name: str
    hash: HashFunction
    known_answer: str = ""
    """The digest of the hash's `known_header`, in hex, by which a device tests a kernel."""
    coinbase_hash: CoinbaseHash = CoinbaseHash.SHA256D
    layout: Layout = BITCOIN
    digest_order: Literal["big", "little"] = "little"
    multiplier: float = 1
    aliases: tuple[str, ...] = ()
    lookalikes: tuple[HashFunction, ...] = ()
    """Functions that miners have been known to run in place of `hash`."""
    family: str = ""
    """Algorithms of one family are so alike, in name or in design, that people mix them up."""
    epochs: EpochRule | None = None

    def __post_init__(self) -> None:
        given: object = self.hash
        if callable(given):
            object.__setattr__(self, "hash", python_hash(given))

    def value_of(self, digest: bytes) -> int:
        return int.from_bytes(digest[:DIGEST_SIZE], self.digest_order)

    def as_values(self, digests: list[bytes]) -> list[bytes]:
        """Each with its most significant byte first, and then its witness."""
        if self.digest_order == "big":
            return digests
        if not self.hash.witness_size:
            return [digest[::-1] for digest in digests]
        return [digest[DIGEST_SIZE - 1 :: -1] + digest[DIGEST_SIZE:] for digest in digests]
