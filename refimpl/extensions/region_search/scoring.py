"""One score from votes, whole-picture histograms and verification.

The weights are fixed, and nothing is standardised over the index, so one image scores as 100,000 do.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float32s, Float64s, Uint8s

NEIGHBOURS = 20
SIMILARITY_WEIGHT = 0.05
EXPANSION_WEIGHT = 0.5
EXPANDED_REGIONS = 400
VERIFIED_BONUS = 1.0
PATIENCE = 16  # verification stops once so many candidates in a row have failed
MOST_CANDIDATES = 100


def centrality(frames: Float32s, shape: Array) -> Float64s:
    """4 sqrt(y (1 - y) x (1 - x)), for centres (y, x) in a unit square: a subject tends to be mid-picture."""
    y, x = ((frames[:, :2].astype(np.float64) + 0.5) / shape).T
    return np.minimum(4 * np.sqrt(y * (1 - y) * x * (1 - x)), 1)


def bray_curtis_similarity(
    l1_distances: Callable[[ArrayLike, ArrayLike], Array], query: Uint8s, stored: Uint8s
) -> Float64s:
    """1 - |p - s| / (|p| + |s|) under L1, for each stored row s: 1 if equal, 0 if they share no bin."""
    apart, size = l1_distances(np.stack([query, np.zeros_like(query)]), stored)
    return 1 - apart / np.maximum(size + int(query.sum()), 1)


def first_scores(votes: Float64s, colour_similarity: Float64s, spectrum_similarity: Float64s) -> Float64s:
    return np.sqrt(votes) + SIMILARITY_WEIGHT * (colour_similarity + spectrum_similarity)


def expansion_scores(query_for_best: float, best_for_each: Float64s) -> Float64s:
    """Query expansion: each image gains through the best match, by the weaker of the two links' votes."""
    return EXPANSION_WEIGHT * np.sqrt(np.minimum(query_for_best, best_for_each))
