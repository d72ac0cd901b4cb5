from refimpl.arrays import Array, Bytes, Counts

SPARE_BINS: int

class Grids:
    def __init__(self, counts: Counts, levels: Counts, shape: tuple[int, ...]) -> None: ...

def count_codes(codes: Array, top: int, grids: Grids) -> None: ...

class Band:
    def __init__(
        self,
        maps: list[tuple[Bytes, float, tuple[Counts, ...]]],
        base: int,
        mask: Bytes | None,
        top: int,
        bottom: int,
        width: int,
    ) -> None: ...
    def write_columns(self, out: Array) -> None: ...
    def write_codes(self, out: Bytes) -> None: ...
    def count(self, grids: Grids) -> None: ...
