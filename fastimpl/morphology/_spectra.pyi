from collections.abc import Iterable

from refimpl._common.arrays import Array

def add_to_bins(axes: Iterable[tuple[Array, Array]], area: Array, contrast: Array, sums: Array) -> None: ...
