"""Divides a chain into the stages that a device launches. hashes/chain/stage.cl runs each."""

from dataclasses import dataclass, replace
from functools import lru_cache

from assay_kernels.algorithms.primitives import PRIMITIVES, Primitive, Table
from assay_kernels.algorithms.record import Step
from assay_kernels.layouts import HEADER_SIZE

NONE = 2**32 - 1
"""In place of the number of a list or of a branch."""


@dataclass(frozen=True, slots=True)
class Stage:
    names: tuple[str, ...]
    size: int
    """Of the first step's message."""
    items: int = NONE
    """The list that it takes: twice a branch's number, plus a side."""
    next_branch: int = NONE
    abandons: bool = False
    is_last: bool = False

    @property
    def first(self) -> Primitive:
        """Only this step may have a table, or ask for few threads."""
        return PRIMITIVES[self.names[0]]

    def has_room_for(self, name: str, most_steps: int) -> bool:
        primitive = PRIMITIVES[name]
        return (
            len(self.names) < most_steps
            and primitive.table is Table.NONE
            and not (primitive.runs_alone or self.first.runs_alone)
        )


@lru_cache(maxsize=256)
def stages_of(steps: tuple[Step, ...], most_steps: int, exhaustive: bool) -> tuple[Stage, ...]:
    """Up to `most_steps` share a stage, so that some threads compute while others read a table.

    A scan that is not `exhaustive` follows only the first side of the first branch. In Quark the
    other is Groestl, which costs a GPU more than starting afresh.
    """
    # Each entry is one stage, or the two sides of a branch.
    plan: list[list[Stage]] = []
    size, items, branch = HEADER_SIZE, NONE, 0
    for step in steps:
        if isinstance(step, str):
            if plan and all(stage.has_room_for(step, most_steps) for stage in plan[-1]):
                plan[-1] = [replace(stage, names=(*stage.names, step)) for stage in plan[-1]]
            else:
                plan.append([Stage((step,), size, items)])
            size = PRIMITIVES[step].digest_size
            continue
        plan[-1] = [replace(stage, next_branch=branch) for stage in plan[-1]]
        sides = [Stage((name,), size, 2 * branch + side) for side, name in enumerate(step)]
        if branch == 0 and not exhaustive:
            sides = [replace(sides[0], abandons=True)]
            items = sides[0].items
        plan.append(sides)
        size = PRIMITIVES[step[0]].digest_size
        branch += 1
    plan[-1] = [replace(stage, is_last=True) for stage in plan[-1]]
    return tuple(stage for entry in plan for stage in entry)
