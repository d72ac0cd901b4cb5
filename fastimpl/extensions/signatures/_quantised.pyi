import numpy as np
from numpy.typing import NDArray

from refimpl._common.arrays import Array, Float32s, Int64s, Uint8s
from refimpl.extensions.signatures.recipe import Tables

def count_pixels(
    image: Array,
    tables: Tables,
    four_axes: Float32s,
    orientation_axes: Float32s,
    top: int,
    bottom: int,
    orientations: Uint8s,
    counts: NDArray[np.int32],
) -> None: ...
def count_turns(
    orientations: Uint8s, along: Int64s, top: int, bottom: int, counts: NDArray[np.int32]
) -> None: ...
