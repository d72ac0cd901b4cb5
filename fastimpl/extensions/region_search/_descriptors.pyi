from fastimpl.extensions.region_search.descriptors import Tables
from fastimpl.extensions.region_search.planes import Pyramid
from refimpl._common.arrays import Float32s, Uint8s
from refimpl.extensions.region_search.parameters import SearchParameters

def describe_gradients(
    pyramid: Pyramid,
    frames: Float32s,
    tables: Tables,
    parameters: SearchParameters,
    faint: float,
    descriptors: Uint8s,
    dominant: Float32s | None,
) -> None: ...
def describe_colours(
    pyramid: Pyramid,
    frames: Float32s,
    steps: Float32s,
    windows: Float32s,
    parameters: SearchParameters,
    descriptors: Uint8s,
) -> None: ...
