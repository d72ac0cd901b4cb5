from refimpl._common.arrays import Array, Int64s, Uint8s

SPARE_BINS: int

class Grids:
    def __init__(self, counts: Int64s, levels: Int64s, shape: tuple[int, ...]) -> None: ...

def count_codes(codes: Array, top: int, grids: Grids) -> None: ...

class Band:
    def __init__(
        self,
        maps: list[tuple[Uint8s, float, tuple[Int64s, ...]]],
        base: int,
        mask: Uint8s | None,
        top: int,
        bottom: int,
        width: int,
    ) -> None: ...
    def write_columns(self, out: Array) -> None: ...
    def write_codes(self, out: Uint8s) -> None: ...
    def count(self, grids: Grids) -> None: ...
