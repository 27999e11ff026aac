"""Difficulties and targets, converted exactly."""

from fractions import Fraction
from functools import lru_cache
from math import nextafter

DIFFICULTY_ONE = 0xFFFF << 208
EASIEST_TARGET = 2**256 - 1


@lru_cache(maxsize=1024)
def target_of(difficulty: float, multiplier: float = 1) -> int:
    """The largest value that a share may have."""
    return min(DIFFICULTY_ONE * Fraction(multiplier) // Fraction(difficulty), EASIEST_TARGET)


def difficulty_of(value: int, multiplier: float = 1) -> float:
    """The highest difficulty that a digest's value, or a target, meets."""
    return DIFFICULTY_ONE / max(value, 1) * multiplier


@lru_cache(maxsize=1024)
def difficulty_for(target: int, multiplier: float = 1) -> float:
    """The difficulty that stands for a pool's target. Every value that meets the one meets it."""
    difficulty = difficulty_of(target, multiplier)
    while target_of(difficulty, multiplier) < target:
        difficulty = nextafter(difficulty, 0)
    return difficulty


def network_target(bits: int) -> int:
    """The target that a header's compact `nbits` stands for."""
    return min((bits & 0xFFFFFF) << 8 * (bits >> 24) >> 24, EASIEST_TARGET)


@lru_cache(maxsize=1024)
def network_difficulty(bits: int, multiplier: float = 1) -> float:
    return difficulty_of(network_target(bits), multiplier)


def expected_hashes(work: float, multiplier: float = 1) -> float:
    """How many hashes it takes, on average, to find shares whose difficulties add up to `work`."""
    return work * 2**32 / multiplier
