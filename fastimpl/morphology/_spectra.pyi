from collections.abc import Iterable

from refimpl._common.arrays import Array

def add_to_bins(axes: Iterable[tuple[Array, Array]], area: Array, contrast: Array, sums: Array) -> None: ...
def add_by_size_and_shape(
    parent: Array, node_of_pixel: Array, level: Array, area_edges: Array, shape_edges: Array, sums: Array
) -> None: ...
