from refimpl._common.arrays import Array

def shapes(
    parent: Array, node_of_pixel: Array, zeros: Array, noncompactness: bool, area: Array, shape: Array
) -> None: ...
def wide_shapes(
    parent: Array,
    node_of_pixel: Array,
    every_node: Array,
    tables: object,
    noncompactness: bool,
    area: Array,
    shape: Array,
) -> None: ...
def measure(
    parent: Array,
    node_of_pixel: Array,
    nodes: Array,
    tables: object,
    whole: bool,
    owners: Array | None,
    area: Array,
    centroid: Array,
    central: Array,
    box: Array | None,
) -> None: ...
