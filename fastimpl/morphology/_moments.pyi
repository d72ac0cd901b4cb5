from refimpl._common.arrays import Array

def shapes(
    parent: Array, node_of_pixel: Array, zeros: Array, corrected: bool, area: Array, shape: Array
) -> None: ...
def wide_shapes(raw: Array, corrected: bool, area: Array, shape: Array) -> None: ...
def contract(parent: Array, chosen: Array, slots: Array, slot_parent: Array) -> None: ...
def raw_moments(
    node_of_pixel: Array,
    slots: Array,
    slot_parent: Array,
    terms: Array,
    workspace: Array,
    starts: Array,
    raw: Array,
) -> None: ...
def about_centroids(raw: Array, term_10: int, steps: Array, result: Array) -> None: ...
