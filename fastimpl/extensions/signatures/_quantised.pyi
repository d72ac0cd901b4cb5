import numpy as np
from numpy.typing import NDArray

from refimpl._common.arrays import Array, Float32s, Uint8s
from refimpl.extensions.signatures.recipe import Tables

def count_band(
    image: Array,
    inside: Uint8s | None,
    tables: Tables,
    four_axes: Float32s,
    orientation_axes: Float32s,
    top: int,
    bottom: int,
    counts: NDArray[np.int32],
) -> None: ...
