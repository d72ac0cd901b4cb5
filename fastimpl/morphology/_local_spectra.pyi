from refimpl.arrays import Bytes, Counts, Floats
from refimpl.morphology.component_tree import Nodes

def measurement_regions(
    parent: Nodes,
    area: Counts,
    nodes: Nodes,
    by_area: Counts,
    growth: float,
    region_of: Counts,
    owners: Nodes,
    links: Nodes,
) -> int: ...
def subtree_volumes(
    parent: Nodes,
    area: Counts,
    noncompactness: Floats,
    steps: Bytes | None,
    ticks: Counts | None,
    owners: Nodes,
    links: Nodes,
    area_edges: Counts,
    shape_edges: Floats,
    first_power: Counts | None,
    volumes: Counts,
) -> None: ...
def five_moments(
    node_of_pixel: Nodes, owners: Nodes, links: Nodes, moments: Floats, unmasked: bool
) -> None: ...
