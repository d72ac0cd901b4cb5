from collections.abc import Callable

from fastimpl.morphology.neighbourhoods import Neighbourhood
from refimpl.arrays import Array

class Strips:
    def __init__(
        self,
        image: Array,
        flip: int,
        shape: tuple[int, ...],
        neighbourhood: Neighbourhood,
        count: int,
        pixels: Array,
        allocate: Callable[[int], Array],
    ) -> None: ...
    def build(self, first: int, stop: int) -> int: ...
    def join(self, index: int) -> int: ...
    def number(self, level: Array) -> None: ...
    def finish(self, first: int, stop: int, final_parent: Array) -> None: ...
