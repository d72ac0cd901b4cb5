from fastimpl.extensions.region_search.descriptors import Tables
from refimpl._common.arrays import Float32s, Float64s, Int64s, Uint8s
from refimpl.extensions.region_search.parameters import SearchParameters

class Describer:
    def __init__(
        self, pixels: Uint8s, levels: Int64s, tables: Tables, parameters: SearchParameters
    ) -> None: ...
    def frames(self, frames: Float32s, faint: float, start: int, stop: int, descriptors: Uint8s) -> None: ...
    def regions(
        self,
        centroid: Float64s,
        covariance: Float64s,
        kept: Int64s,
        start: int,
        stop: int,
        descriptors: Uint8s,
        frames: Float32s,
    ) -> None: ...
