from refimpl._common.arrays import Float64s, Int64s, Uint8s
from refimpl._common.component_tree import Nodes
from refimpl._common.regions import Limits

def select(
    parent: Nodes,
    node_of_pixel: Nodes,
    steps: Uint8s | None,
    ticks: Int64s | None,
    parameters: Limits,
    scratch: Nodes,
    variations: Float64s,
) -> tuple[int, list[int]]: ...
