from refimpl.arrays import Bytes, Counts, Floats
from refimpl.morphology.component_tree import Nodes
from refimpl.morphology.regions import Rules

def select(
    parent: Nodes,
    node_of_pixel: Nodes,
    steps: Bytes | None,
    ticks: Counts | None,
    limits: Rules,
    scratch: Nodes,
    variations: Floats,
) -> tuple[int, list[int]]: ...
def measure(
    parent: Nodes,
    node_of_pixel: Nodes,
    scratch: Nodes,
    area: Counts,
    box: Counts,
    centroid: Floats,
    covariance: Floats,
) -> None: ...
