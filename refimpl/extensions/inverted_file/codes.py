"""Product quantisation of residuals (Jegou, Douze and Schmid 2011), in whole numbers and under L1.

A vector's values are dealt to 16 parts in turn, like cards. Each part is replaced by the number of the
nearest of its 16 codewords, so a vector of any length takes 8 bytes.
"""

import numpy as np

from refimpl._common.arrays import Array, Int64s, Uint8s
from refimpl._common.checks import checked_integer
from refimpl._common.retrieval import checked_exactly

PARTS = 16
WORDS = 16
BLOCK_ROWS = 64
MOST_LENGTH = 1024


def residuals(vectors: Uint8s, centroids: Uint8s, groups: Int64s) -> Uint8s:
    """What is left of each vector once its group's centroid is taken away: 128 + x - c, cut off at 0 and 255.

    Parameters
    ----------
    vectors, centroids : (n, length) and (c, length) uint8 arrays
    groups : (n,) integer array
        Each vector's row of `centroids`.

    Returns
    -------
    (n, length) uint8 array

    Examples
    --------
    >>> residuals(np.uint8([[10, 250]]), np.uint8([[13, 20]]), [0])
    array([[125, 255]], dtype=uint8)
    """
    vectors, centroids, groups = checked_groups(vectors, centroids, groups)
    return np.clip(128 + vectors.astype(np.int16) - centroids[groups], 0, 255).astype(np.uint8)


def group_means(vectors: Uint8s, centroids: Uint8s, groups: Int64s) -> Uint8s:
    """The second half of a round of k-means: each centroid moves to the mean of its group, rounded.

    Parameters
    ----------
    vectors, centroids, groups
        As for `residuals`. A centroid with no vectors stays where it is.

    Returns
    -------
    (c, length) uint8 array

    Examples
    --------
    >>> group_means(np.uint8([[1], [4], [4]]), np.uint8([[0], [9]]), [0, 0, 0]).ravel().tolist()
    [3, 9]
    """
    vectors, centroids, groups = checked_groups(vectors, centroids, groups)
    sums = np.zeros(centroids.shape, np.int64)
    np.add.at(sums, groups, vectors)
    sizes = np.bincount(groups, minlength=len(centroids))[:, np.newaxis]
    return np.where(sizes > 0, np.rint(sums / np.maximum(sizes, 1)), centroids).astype(np.uint8)


def product_codes(vectors: Uint8s, codebook: Uint8s) -> Uint8s:
    """The nearest codeword for each part of each vector. Of equally near ones, the first is taken.

    Parameters
    ----------
    vectors : (n, length) uint8 array
        The length is a multiple of 16. Part p is `vector[p::16]`.
    codebook : (length, 16) uint8 array
        Codeword w of part p is `codebook[p::16, w]`.

    Returns
    -------
    (n, 16) uint8 array, of numbers from 0 to 15

    Examples
    --------
    >>> tens = np.tile(np.arange(0, 160, 10, dtype=np.uint8), (16, 1))
    >>> product_codes(np.uint8([[0, 14, 16, 255] * 4]), tens)[0, :4].tolist()
    [0, 1, 2, 15]
    """
    vectors, codebook = checked_codebook(vectors, codebook)
    return part_distances(vectors, codebook).argmin(axis=2).astype(np.uint8)


def nearest_codes(
    queries: Uint8s, probes: Int64s, centroids: Uint8s, codebooks: Uint8s, blocks: Uint8s, k: int
) -> tuple[Int64s, Int64s]:
    """The `k` rows of some inverted lists that are nearest to each query, going by their codes.

    A row's distance is the sum, over the parts, of the distance from the query's residual to the row's
    codeword. The query itself is not quantised.

    Parameters
    ----------
    queries : (q, length) uint8 array
    probes : (q, lists, 4) integer array
        The lists that each query searches, which share no row: for each, its row of `centroids`, its number
        in `codebooks`, and the start and stop of its rows.
    centroids : (c, length) uint8 array
    codebooks : (b, length, 16) uint8 array
    blocks : uint8 array
        The `product_codes` of all rows' `residuals`, from `in_blocks`.
    k : int

    Returns
    -------
    distances, rows : (q, k) int64 arrays
        Ordered by (distance, row), and filled up with -1 where the lists hold fewer than `k` rows.

    Examples
    --------
    >>> codebook = np.tile(np.arange(120, 136, dtype=np.uint8), (16, 1))
    >>> vectors, centroid = np.uint8([[50] * 16, [53] * 16]), np.uint8([[51] * 16])
    >>> blocks = in_blocks(product_codes(residuals(vectors, centroid, [0, 0]), codebook))
    >>> nearest_codes(np.uint8([[54] * 16]), [[(0, 0, 0, 2)]], centroid, codebook[None], blocks, k=3)
    (array([[16, 64, -1]]), array([[ 1,  0, -1]]))
    """
    queries, probes, centroids, codebooks, blocks = checked_probes(
        queries, probes, centroids, codebooks, blocks
    )
    distances, rows = np.full((2, len(queries), checked_integer(k, "k", 1)), -1)
    for number, (query, lists) in enumerate(zip(queries, probes, strict=True)):
        found: list[tuple[int, int]] = []
        for centroid, codebook, start, stop in lists:
            residual = residuals(query[np.newaxis], centroids, np.array([centroid]))
            (table,) = part_distances(residual, codebooks[codebook])
            members = np.arange(start, stop)
            totals = table[np.arange(PARTS), codes_at(blocks, members)].sum(axis=1)
            found += zip(totals.tolist(), members.tolist(), strict=True)
        for rank, neighbour in enumerate(sorted(found)[:k]):
            distances[number, rank], rows[number, rank] = neighbour
    return distances, rows


def part_distances(vectors: Uint8s, codebook: Uint8s) -> Array:
    """(n, parts, words): the L1 distance from each part to each of its codewords, cut off at 255."""
    gaps = np.abs(vectors[:, :, np.newaxis].astype(np.int16) - codebook)
    return np.minimum(gaps.reshape(len(vectors), len(codebook) // PARTS, PARTS, WORDS).sum(axis=1), 255)


def in_blocks(codes: Uint8s) -> Uint8s:
    """Codes as they are stored: (blocks, 8, 64). Byte [b, j, i] holds parts 2j and 2j + 1 of row 64 b + i."""
    pairs = np.zeros((PARTS // 2, len(codes) + -len(codes) % BLOCK_ROWS), np.uint8)
    pairs[:, : len(codes)] = codes.T[0::2] + 16 * codes.T[1::2]
    return np.ascontiguousarray(pairs.reshape(PARTS // 2, -1, BLOCK_ROWS).transpose(1, 0, 2))


def codes_at(blocks: Uint8s, rows: Int64s) -> Uint8s:
    pairs = blocks[rows // BLOCK_ROWS, :, rows % BLOCK_ROWS]
    return np.stack([pairs % 16, pairs // 16], axis=-1).reshape(len(rows), PARTS)


def checked_groups(vectors: Uint8s, centroids: Uint8s, groups: Int64s) -> tuple[Uint8s, Uint8s, Int64s]:
    vectors = checked_exactly(vectors, "vectors", np.uint8, (None, None))
    centroids = checked_exactly(centroids, "centroids", np.uint8, (None, vectors.shape[1]))
    groups = checked_exactly(groups, "groups", np.int64, (len(vectors),))
    _check_below(groups, "groups", len(centroids))
    return vectors, centroids, groups


def checked_codebook(vectors: Uint8s, codebook: Uint8s) -> tuple[Uint8s, Uint8s]:
    vectors = _checked_parts(vectors, "vectors")
    return vectors, checked_exactly(codebook, "codebook", np.uint8, (vectors.shape[1], WORDS))


def checked_probes(
    queries: Uint8s, probes: Int64s, centroids: Uint8s, codebooks: Uint8s, blocks: Uint8s
) -> tuple[Uint8s, Int64s, Uint8s, Uint8s, Uint8s]:
    queries = _checked_parts(queries, "queries")
    probes = checked_exactly(probes, "probes", np.int64, (len(queries), None, 4))
    centroids = checked_exactly(centroids, "centroids", np.uint8, (None, queries.shape[1]))
    codebooks = checked_exactly(codebooks, "codebooks", np.uint8, (None, queries.shape[1], WORDS))
    blocks = checked_exactly(blocks, "blocks", np.uint8, (None, PARTS // 2, BLOCK_ROWS))
    rows = checked_integer(len(blocks) * BLOCK_ROWS, "the number of rows", 0, 2**32 - 1)
    _check_below(probes[..., 0], "the probes' centroids", len(centroids))
    _check_below(probes[..., 1], "the probes' codebooks", len(codebooks))
    _check_below(probes[..., 2], "the probes' starts", rows + 1)
    _check_below(probes[..., 3], "the probes' stops", rows + 1)
    _check_below(probes[..., 3] - probes[..., 2], "the probes' lengths", rows + 1)
    return queries, probes, centroids, codebooks, blocks


def _checked_parts(vectors: Uint8s, name: str) -> Uint8s:
    vectors = checked_exactly(vectors, name, np.uint8, (None, None))
    if checked_integer(vectors.shape[1], f"the length of {name}", PARTS, MOST_LENGTH) % PARTS:
        raise ValueError(f"the length of {name} must be a multiple of {PARTS}, not {vectors.shape[1]}")
    return vectors


def _check_below(numbers: Int64s, name: str, count: int) -> None:
    if numbers.size and not 0 <= numbers.min() <= numbers.max() < count:
        raise ValueError(f"{name} must lie from 0 to {count - 1}")
