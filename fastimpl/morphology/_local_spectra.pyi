from refimpl._common.arrays import Float64s, Int64s, Uint8s
from refimpl._common.component_tree import Nodes

def measurement_regions(
    parent: Nodes,
    area: Int64s,
    nodes: Nodes,
    by_area: Int64s,
    growth: float,
    region_of: Int64s,
    owners: Nodes,
    links: Nodes,
) -> int: ...
def filled_bins(
    parent: Nodes,
    area: Int64s,
    noncompactness: Float64s,
    steps: Uint8s | None,
    ticks: Int64s | None,
    owners: Nodes,
    links: Nodes,
    m: Int64s,
    area_edges: Int64s,
    shape_edges: Float64s,
    first_power: Int64s | None,
    kept: Uint8s,
    row_length: int,
) -> tuple[Int64s, Float64s]: ...
def rescale_edges(reference: Float64s, m: Int64s, scale: float, slack: float, edges: Int64s) -> None: ...
