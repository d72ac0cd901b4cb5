import numpy as np
from numpy.typing import NDArray

from refimpl.arrays import Array, Bytes, Counts, Singles
from refimpl.texture.recipe import Tables

def count_pixels(
    image: Array,
    tables: Tables,
    four_axes: Singles,
    heading_axes: Singles,
    top: int,
    bottom: int,
    headings: Bytes,
    counts: NDArray[np.int32],
) -> None: ...
def count_edges(headings: Bytes, along: Counts, top: int, bottom: int, counts: NDArray[np.int32]) -> None: ...
