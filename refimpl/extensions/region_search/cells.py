"""Where a patch is sampled and pooled. Both packages use these same tables."""

from functools import cache

import numpy as np

from refimpl._common.arrays import Float32s, Int64s, Uint8s
from refimpl.extensions.region_search.parameters import SearchParameters


@cache
def sample_steps(samples: int, border: int = 0) -> Float32s:
    """The centres of `samples` equal parts of -1..1, and of `border` more beyond each end."""
    return ((2 * np.arange(-border, samples + border) + 1) / samples - 1).astype(np.float32)


@cache
def unit_vectors(count: int) -> Float32s:
    """(v, u) at equal angles. They are rounded, so that no library's sine can change a bit."""
    angles = np.arange(count) * 2 * np.pi / count
    return (np.rint(np.column_stack([np.cos(angles), np.sin(angles)]) * 4096) / 4096 + 0).astype(np.float32)


@cache
def window(samples: int, radius: float, v: float = 0, u: float = 0) -> Float32s:
    """The bump (1 - r^2 / radius^2)^2 around (v, u), scaled to sum to 1."""
    steps = sample_steps(samples).astype(np.float64)
    bump = np.maximum(1 - ((steps[:, None] - v) ** 2 + (steps - u) ** 2) / radius**2, 0) ** 2
    return (bump / bump.sum()).astype(np.float32)


@cache
def cell_windows(samples: int, parameters: SearchParameters) -> Float32s:
    """A window on the centre, then a ring of them."""
    centres = [(0, 0), *(parameters.ring_radius * unit_vectors(parameters.ring_cells)).tolist()]
    return np.stack([window(samples, parameters.cell_radius, v, u) for v, u in centres])


@cache
def mirror_order(parameters: SearchParameters) -> Int64s:
    """The order in which a descriptor's values describe its patch seen in a mirror.

    Flipping u reverses every angle, so it only reverses the ring of cells and the directions.
    """
    cells = np.append(0, 1 + -np.arange(parameters.ring_cells) % parameters.ring_cells)
    directions = -np.arange(parameters.directions) % parameters.directions
    gradients = (cells[:, None] * parameters.directions + directions).ravel()
    return np.concatenate([gradients, len(gradients) + cells, len(gradients) + len(cells) + cells])


def mirrored_layout(layout: Uint8s, parameters: SearchParameters) -> Uint8s:
    """The layout of the picture's mirror image."""
    side, length = parameters.layout_side, parameters.shape_length
    return layout.reshape(side, side, length)[:, ::-1, mirror_order(parameters)[:length]].reshape(-1, length)
