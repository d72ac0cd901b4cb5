from refimpl._common.arrays import Int64s, Uint8s
from refimpl._common.component_tree import ComponentTree
from refimpl._common.regions import Limits, Regions

class Detection:
    rejected: list[int]
    def __init__(
        self,
        tree: ComponentTree,
        steps: Uint8s | None,
        ticks: Int64s | None,
        parameters: Limits,
        tables: object,
    ) -> None: ...
    def __len__(self) -> int: ...
    def write(self, regions: Regions, first: int) -> None: ...
