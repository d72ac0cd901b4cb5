"""Re-ranking: the true distances of the few rows that an inverted file proposes."""

from typing import TypeAlias

import numpy as np

from refimpl._common.arrays import Array, Int64s, Uint8s
from refimpl._common.checks import checked_integer
from refimpl._common.retrieval import MAX_LENGTH, checked_exactly
from refimpl.extensions.inverted_file.packing import checked_levels, unpacked_values

Levels: TypeAlias = tuple[Uint8s, Uint8s] | None

NO_ROW = 2**32 - 1


def nearest_candidates(
    queries: Uint8s, stored: Uint8s, candidates: Array, k: int, levels: Levels = None
) -> tuple[Int64s, Int64s]:
    """The `k` of each query's own candidates that are nearest to it under L1.

    Parameters
    ----------
    queries : (q, length) uint8 array
    stored : (n, length) uint8 array, or (n, length / 2) with `levels`
    candidates : (q, c) uint32 array
        Rows of `stored`. A number beyond its last row, such as NO_ROW, is passed over.
    k : int
    levels : (lowest, steps), optional
        Those with which `packed_values` made `stored`.

    Returns
    -------
    distances, places : (q, k) int64 arrays
        A place is a column of `candidates`. They are ordered by (distance, place), and filled up with -1.

    Examples
    --------
    >>> nearest_candidates(np.uint8([[5]]), np.uint8([[9], [5], [4]]), np.uint32([[0, NO_ROW, 2]]), k=3)
    (array([[ 1,  4, -1]]), array([[ 2,  0, -1]]))
    """
    queries, stored, candidates, levels = checked_candidates(queries, stored, candidates, levels)
    distances, places = np.full((2, len(queries), checked_integer(k, "k", 1)), -1)
    for number, (query, rows) in enumerate(zip(queries, candidates, strict=True)):
        present = np.flatnonzero(rows < len(stored))
        vectors = stored[rows[present]] if levels is None else unpacked_values(stored[rows[present]], *levels)
        totals = abs(vectors.astype(np.int64) - query).sum(axis=1)
        best = np.argsort(totals, kind="stable")[:k]
        distances[number, : len(best)], places[number, : len(best)] = totals[best], present[best]
    return distances, places


def checked_candidates(
    queries: Uint8s, stored: Uint8s, candidates: Array, levels: Levels
) -> tuple[Uint8s, Uint8s, Array, Levels]:
    levels = levels and checked_levels(*levels)
    queries = checked_exactly(queries, "queries", np.uint8, (None, levels and len(levels[0])))
    length = checked_integer(queries.shape[1], "the length of a query", 1, MAX_LENGTH)
    stored = checked_exactly(stored, "stored", np.uint8, (None, length // 2 if levels else length))
    return queries, stored, checked_exactly(candidates, "candidates", np.uint32, (len(queries), None)), levels
