"""From the class scores of single cells to a map: their surroundings, and then the borders.

Scores are (classes, rows, columns). The equations are those of docs/methods/surfaces.md.
"""

from types import ModuleType

import numpy as np

from refimpl._common.arrays import Float32s, Uint8s
from refimpl.extensions.surfaces.description import at_pixels, cell_means

CONTEXT_RADII = (2, 5, 12, 32)  # cells
ROUNDS = 12
NEIGHBOUR_WEIGHT = 3
BORDER_RADIUS = 2  # cells
FAINT_CONTRAST = 8  # grey levels


def context(impl: ModuleType, scores: Float32s) -> Float32s:
    """Each cell's scores and their means over ever wider surroundings: what a second network is shown."""
    shares = np.clip(scores, 0, 1)
    return np.concatenate([shares, *(impl.smoothed(shares, radius) for radius in CONTEXT_RADII)])


def voted(impl: ModuleType, scores: Float32s, radius: int) -> Float32s:
    """Start from the best class of each window, then weigh each cell's scores against the labels around it.

    The rounds (Eq. S15) remove specks, and the slivers of a third class where a window holds two.
    """
    support = impl.smoothed(scores, radius)
    own = np.maximum(scores - scores.max(axis=0), -1) / NEIGHBOUR_WEIGHT
    numbers = np.arange(len(scores), dtype=np.uint8)[:, np.newaxis, np.newaxis]
    for _ in range(ROUNDS):
        support = impl.smoothed((impl.greatest_plane(support) == numbers).astype(np.float32), radius)
        support += own
    return support


def along_borders(impl: ModuleType, scores: Float32s, grey: Uint8s, cell: int) -> Float32s:
    """The scores of pixels, which step where the picture does: He's guided filter (Eq. S16)."""
    levels = grey.astype(np.float32)[np.newaxis]
    level, square = (cell_means(impl, planes, cell) for planes in (levels, levels * levels))
    mean_level, mean_square, mean_score, mean_product = (
        impl.smoothed(planes, BORDER_RADIUS) for planes in (level, square, scores, scores * level)
    )
    slope = (mean_product - mean_score * mean_level) / (mean_square - mean_level**2 + FAINT_CONTRAST**2)
    intercept = mean_score - slope * mean_level
    pixels = at_pixels(impl, slope, cell, grey.shape)
    pixels *= levels
    pixels += at_pixels(impl, intercept, cell, grey.shape)
    return pixels
