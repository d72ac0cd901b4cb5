"""The tables with which the tree kernels link each pixel to its neighbours; see _links.pxd."""

from array import array
from functools import cache
from itertools import product
from typing import NamedTuple, TypeAlias

Step: TypeAlias = tuple[int, ...]
Rule: TypeAlias = tuple[list[Step], Step]

_STAY = (0, 0, 0)
# An image is a volume with one row in each plane, so that strips are runs of planes in both.
_FORWARDS: list[Step] = [(0, 0, 1), (1, 0, 1), (1, 0, 0), (1, 0, -1)]
_RING = _FORWARDS + [tuple(-length for length in step) for step in _FORWARDS]


class Neighbourhood(NamedTuple):
    """Each pixel around the centre has a bit. Each group of eight is four steps forwards, then back."""

    steps: bytes  # int8 (plane, row, column) for each of 32 bits
    rules: bytes  # uint32 pairs: if all of these pixels are earlier, the link of that bit is redundant
    neighbours: int  # the bits of the pixels that are adjacent to the centre
    groups: int


def as_planes(shape: tuple[int, ...]) -> tuple[int, ...]:
    return shape if len(shape) == 3 else (shape[0], 1, shape[1])


@cache
def neighbourhood(axes: int, connectivity: int) -> Neighbourhood:
    steps = _RING if axes == 2 else _cube()
    neighbours = [step for step in steps if _adjacent(step, _STAY, connectivity)]
    rules = _ring_rules(connectivity) if axes == 2 else _cube_rules(neighbours, connectivity)

    def bits(chosen: list[Step]) -> int:
        return sum(1 << steps.index(step) for step in chosen)

    return Neighbourhood(
        array("b", [length for step in steps for length in step]).tobytes().ljust(32 * 3, b"\0"),
        array("I", [mask for needed, step in rules for mask in (bits(needed), bits([step]))]).tobytes(),
        bits(neighbours),
        1 if axes == 2 else 4 if connectivity == 3 else 3,
    )


def _length(step: Step) -> int:
    return sum(map(abs, step))


def _adjacent(one: Step, other: Step, connectivity: int) -> bool:
    gaps = [abs(a - b) for a, b in zip(one, other, strict=True)]
    return max(gaps) == 1 and sum(gaps) <= connectivity


def _cube() -> list[Step]:
    """The 26 steps, shortest first."""
    forwards = sorted((step for step in product((-1, 0, 1), repeat=3) if step > _STAY), key=_length)
    steps: list[Step] = []
    for start in range(0, len(forwards), 4):
        group = [*forwards[start : start + 4], _STAY, _STAY, _STAY][:4]
        steps += group + [tuple(-length for length in step) for step in group]
    return steps


def _ring_rules(connectivity: int) -> list[Rule]:
    """Leave one link for each connected arc of the ring."""
    rules: list[Rule] = []
    for position in range(0, 8, 2):
        previous, corner, side = _RING[position - 2], _RING[position - 1], _RING[position]
        if connectivity == 1:
            rules += [([previous, corner], side)]
        else:
            rules += [([previous], side), ([previous], corner), ([side], corner)]
    return rules


def _cube_rules(neighbours: list[Step], connectivity: int) -> list[Rule]:
    """Drop a link in favour of one with a lower bit that touches it, or shares an edge voxel with it."""
    rules: list[Rule] = []
    for position, step in enumerate(neighbours):
        for other in neighbours[:position]:
            between = tuple(a + b for a, b in zip(step, other, strict=True))
            if _adjacent(step, other, connectivity):
                rules.append(([other], step))
            elif connectivity == 1 and between != _STAY:
                rules.append(([other, between], step))
    return rules
