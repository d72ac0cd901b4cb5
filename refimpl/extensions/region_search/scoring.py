"""One score from votes, whole-picture histograms and verification.

The weights are fixed, and nothing is standardised over the index, so one image scores as 100,000 do.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float32s, Float64s, Uint8s

NEIGHBOURS = 20  # how many stored descriptors each of the query's votes for
EXPANSION_WEIGHT = 0.5
VERIFIED_BONUS = 1.0


class Weights(NamedTuple):
    """The numbers of a score that differ between formats, since an index goes on scoring as it did."""

    listed_neighbours: int
    """Takes the place of NEIGHBOURS in a quick search of an inverted file, which misses farther ones."""
    centrality_power: int
    similarity: float


WEIGHTS, WEIGHTS_OF_FORMAT_1 = Weights(10, 2, 0.04), Weights(20, 1, 0.05)


def centrality(frames: Float32s, shape: Array) -> Float64s:
    """4 sqrt(y (1 - y) x (1 - x)), for centres (y, x) in a unit square: a subject tends to be mid-picture."""
    y, x = ((frames[:, :2].astype(np.float64) + 0.5) / shape).T
    return np.minimum(4 * np.sqrt(y * (1 - y) * x * (1 - x)), 1)


def bray_curtis_similarity(
    l1_distances: Callable[[ArrayLike, ArrayLike], Array], queries: Uint8s, stored: Uint8s, zero: float = 0
) -> Float64s:
    """1 - |p - s| / (|p| + |s|) under L1, as (stored s, queries p): 1 if equal, 0 if they share no bin.

    `zero` is the byte that stands for 0.
    """
    queries, stored = queries.reshape(len(queries), -1), stored.reshape(len(stored), -1)
    blank = np.full((1, queries.shape[1]), round(zero), np.uint8)
    distances = l1_distances(np.vstack([queries, blank]), stored).T
    return 1 - distances[:, :-1] / np.maximum(distances[:, -1:] + l1_distances(blank, queries), 1)


def first_scores(votes: Float64s, similarities: Sequence[Float64s], weights: Weights) -> Float64s:
    """The root of the votes, and a little for the similarity of each whole-picture histogram."""
    return np.sqrt(votes) + weights.similarity * sum(similarities)


def expansion_scores(query_for_best: float, best_for_each: Float64s) -> Float64s:
    """Query expansion: each image gains through the best match, by the weaker of the two links' votes."""
    return EXPANSION_WEIGHT * np.sqrt(np.minimum(query_for_best, best_for_each))
