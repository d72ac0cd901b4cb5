"""Where a patch is sampled and pooled. Both packages use these same tables."""

from functools import cache

import numpy as np

from refimpl._common.arrays import Float32s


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
def cell_windows(samples: int, ring_cells: int, ring_radius: float, cell_radius: float) -> Float32s:
    """A window on the centre, then a ring of them."""
    centres = [(0, 0), *(ring_radius * unit_vectors(ring_cells)).tolist()]
    return np.stack([window(samples, cell_radius, v, u) for v, u in centres])
