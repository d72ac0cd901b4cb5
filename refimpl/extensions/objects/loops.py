"""The parts of a package on which `find_objects` runs."""

from collections.abc import Callable, Sequence
from types import ModuleType
from typing import NamedTuple

from refimpl._common.arrays import Array, Bools, Float64s, Int64s
from refimpl._common.component_tree import ComponentTree


class Loops(NamedTuple):
    """A package's `morphology`, its `passes.paint`, and the functions of its `outlines`."""

    morphology: ModuleType
    paint: Callable[[ComponentTree, Array, float], Array]
    smoothed: Callable[[Array, Bools, Sequence[int]], Array]
    outline_sums: Callable[[ComponentTree], Int64s]
    outscore_their_parts: Callable[[ComponentTree, Float64s], Bools]
    shapes: Callable[[ComponentTree, Int64s], tuple[Int64s, Float64s, Float64s, Int64s]]
