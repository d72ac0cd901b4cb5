"""Product quantisation of residuals."""

from typing import TYPE_CHECKING

import numpy as np

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.retrieval.neighbours import empty_heaps, neighbours_in
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Int64s, Uint8s
from refimpl._common.checks import checked_integer
from refimpl.extensions.inverted_file import codes as oracle

if TYPE_CHECKING:
    from fastimpl.extensions.inverted_file import _codes
else:
    _codes = Kernel("fastimpl.extensions.inverted_file._codes")

_NS_PER_LIST = 250


@twin_of(oracle.residuals)
def residuals(vectors: Uint8s, centroids: Uint8s, groups: Int64s) -> Uint8s:
    vectors, centroids, groups = oracle.checked_groups(vectors, centroids, groups)
    left = np.empty_like(vectors)
    _codes.residuals(vectors, centroids, groups, left)
    return left


@twin_of(oracle.group_means)
def group_means(vectors: Uint8s, centroids: Uint8s, groups: Int64s) -> Uint8s:
    vectors, centroids, groups = oracle.checked_groups(vectors, centroids, groups)
    means = centroids.copy()
    _codes.move_to_means(vectors, groups, np.zeros((len(means), means.shape[1] + 1), np.int64), means)
    return means


@twin_of(oracle.product_codes)
def product_codes(vectors: Uint8s, codebook: Uint8s) -> Uint8s:
    vectors, codebook = oracle.checked_codebook(vectors, codebook)
    codes = np.empty((oracle.PARTS, len(vectors) + -len(vectors) % oracle.BLOCK_ROWS), np.uint8)
    _codes.encode(vectors, codebook, codes)
    return codes.T[: len(vectors)]


@twin_of(oracle.nearest_codes)
def nearest_codes(
    queries: Uint8s, probes: Int64s, centroids: Uint8s, codebooks: Uint8s, blocks: Uint8s, k: int
) -> tuple[Int64s, Int64s]:
    queries, probes, centroids, codebooks, blocks = oracle.checked_probes(
        queries, probes, centroids, codebooks, blocks
    )
    best = empty_heaps(len(queries), checked_integer(k, "k", 1))
    most_rows = (probes[..., 3] - probes[..., 2]).sum(axis=1).max(initial=0)

    def search(start: int, stop: int) -> None:
        room, some = np.empty(most_rows, np.uint64), slice(start, stop)
        _codes.nearest(queries[some], probes[some], centroids, codebooks, blocks, room, best[some])

    if most_rows:
        in_chunks(search, len(queries), probes.shape[1] * _NS_PER_LIST)
    return neighbours_in(best, k, np.int64)
