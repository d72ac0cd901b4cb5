"""One score from votes, palettes and verification.

The weights are fixed, and nothing is standardised over the index, so one image scores as 100,000 do.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from refimpl.arrays import Array, Bytes, Floats, Singles

NEIGHBOURS = 20
PALETTE_WEIGHT = 0.06
VERIFIED_BONUS = 1.0
PATIENCE = 16  # verification stops once so many candidates in a row have failed
MOST_CANDIDATES = 100


def centrality(frames: Singles, shape: Array) -> Floats:
    """4 sqrt(y (1 - y) x (1 - x)), for centres (y, x) in a unit square: a subject tends to be mid-picture."""
    y, x = ((frames[:, :2].astype(np.float64) + 0.5) / shape).T
    return np.minimum(4 * np.sqrt(y * (1 - y) * x * (1 - x)), 1)


def palette_likeness(
    l1_distances: Callable[[ArrayLike, ArrayLike], Array], query: Bytes, stored: Bytes
) -> Floats:
    """1 - |p - s| / (|p| + |s|) under L1, for each stored palette s: 1 if equal, 0 with no bin in common."""
    apart, size = l1_distances(np.stack([query, np.zeros_like(query)]), stored)
    return 1 - apart / np.maximum(size + int(query.sum()), 1)


def first_scores(votes: Floats, likeness: Floats) -> Floats:
    """The scores before verification."""
    return np.sqrt(votes) + PALETTE_WEIGHT * likeness
