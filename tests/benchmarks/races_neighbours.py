"""Exact L1 neighbours beside FAISS. The inputs are vectors, so `sides` and `kinds` do not apply."""

from functools import partial

import numpy as np

import fastimpl
from tests.benchmarks.timing import Race

# Queries, stored vectors, length and k: the paper's search, one query of it, and one image against another.
CASES = (
    (1, 200_000, 66, 7),
    (16, 200_000, 66, 7),
    (260, 200_000, 66, 7),
    (1000, 20_000, 66, 7),
    (1500, 1500, 64, 2),
)
FAISS_BLOCK = 2048


def blocked_faiss(queries, vectors, k):
    """Blocks keep the vectors in cache for the next query, so a single query is quicker without them."""
    import faiss

    if len(queries) == 1 or len(vectors) <= FAISS_BLOCK:
        return faiss.knn(queries, vectors, k, metric=faiss.METRIC_L1)
    heap = faiss.ResultHeap(len(queries), k)
    for start in range(0, len(vectors), FAISS_BLOCK):
        distances, indices = faiss.knn(
            queries, vectors[start : start + FAISS_BLOCK], k, metric=faiss.METRIC_L1
        )
        heap.add_result(distances, indices + start)
    heap.finalize()
    return heap.D, heap.I


def same_distances(ours, theirs):
    np.testing.assert_array_equal(ours[0], theirs[0])  # whole numbers, which float32 sums exactly


def races(sides, kinds):
    random = np.random.default_rng(0)
    for count, stored, length, k in CASES:
        as_bytes = [random.integers(256, size=(rows, length), dtype=np.uint8) for rows in (count, stored)]
        as_floats = [array.astype(np.float32) for array in as_bytes]
        for (queries, vectors), target in ((as_bytes, 6), (as_floats, 2)):
            yield Race(
                f"Exact L1 neighbours, {queries.dtype}",
                f"{count:,} against {stored:,} x {length}, k = {k}",
                partial(fastimpl.nearest_l1, queries, vectors, k),
                partial(blocked_faiss, *as_floats, k),
                "FAISS",
                target,
                same_distances,
                units=count * stored,
                unit="pair",
                floor=vectors.view(np.uint8).max if count == 1 else None,  # one pass over memory
            )
