from refimpl.arrays import Bytes, Counts, Floats
from refimpl.morphology.component_tree import Nodes

def measurement_regions(link: Nodes, area: Counts, by_area: Counts, growth: float, nodes: Nodes) -> None: ...
def subtree_volumes(
    parent: Nodes,
    area: Counts,
    noncompactness: Floats,
    steps: Bytes | None,
    ticks: Counts | None,
    regions: Nodes,
    area_edges: Counts,
    shape_edges: Floats,
    first_power: Counts | None,
    owner: Nodes,
    links: Nodes,
    volumes: Counts,
) -> None: ...
