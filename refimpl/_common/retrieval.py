"""Input checks for neighbours, votes and rankings."""

from collections.abc import Hashable, Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.checks import checked_array, checked_integer

Items: TypeAlias = Iterable[Hashable]

MAX_LENGTH = 8_000_000  # keeps every uint8 distance below 2^31
MAX_VECTORS = 2**32 - 1
MAX_W_CAT = 4


def checked_vectors(queries: ArrayLike, vectors: ArrayLike) -> tuple[Array, Array]:
    """Both as contiguous uint8, or both as contiguous float32."""
    arrays = checked_array(queries, "queries", (2,)), checked_array(vectors, "vectors", (2,))
    length, other_length = (array.shape[1] for array in arrays)
    if length != other_length:
        raise ValueError(f"queries have {length} values each, but vectors have {other_length}")
    checked_integer(length, "the length of a vector", 1, MAX_LENGTH)
    checked_integer(len(arrays[1]), "the number of vectors", 0, MAX_VECTORS)
    if arrays[0].dtype == arrays[1].dtype == np.uint8:
        return arrays
    return _as_float32(arrays[0], "queries"), _as_float32(arrays[1], "vectors")


def empty_neighbours(queries: Array, vectors: Array, k: int) -> tuple[Array, Int64s]:
    """Room for the distances and the indices, with `k` checked and clamped."""
    shape = len(queries), min(checked_integer(k, "k", 1), len(vectors))
    return np.empty(shape, distance_dtype(queries)), np.empty(shape, np.int64)


def distance_dtype(queries: Array) -> type[np.generic]:
    return np.int64 if queries.dtype == np.uint8 else np.float32


def checked_ranges(ranges: ArrayLike, queries: Array, vectors: Array) -> Int64s:
    ranges = checked_array(ranges, "ranges", (3,))
    if ranges.dtype.kind not in "iu" or ranges.shape[::2] != (len(queries), 2):
        raise ValueError(
            f"ranges must be integers of shape ({len(queries)}, r, 2), not {ranges.dtype}{ranges.shape}"
        )
    bounds = ranges.astype(np.int64).reshape(len(queries), 2 * ranges.shape[1])
    if (bounds < 0).any() or (bounds > len(vectors)).any() or (bounds[:, 1:] < bounds[:, :-1]).any():
        raise ValueError(f"each query's ranges must rise from 0 to at most {len(vectors)}, without overlap")
    return bounds.reshape(ranges.shape)


def checked_counts(values: ArrayLike, name: str, axes: int) -> Int64s:
    array = checked_array(values, name, (axes,))
    if array.size and array.dtype.kind == "f":
        raise TypeError(f"{name} must hold whole numbers, not {array.dtype}")
    array = array.astype(np.int64, copy=False)
    if (array < 0).any():
        raise ValueError(f"{name} must not be negative")
    return array


def checked_exactly(array: Array, name: str, dtype: type[np.generic], shape: tuple[int | None, ...]) -> Array:
    """An array that needs no converting. None in `shape` stands for any length."""
    array = np.ascontiguousarray(array)
    fits = array.ndim == len(shape) and all(side in (None, array.shape[at]) for at, side in enumerate(shape))
    if array.dtype != dtype or not fits:
        raise ValueError(
            f"{name} must be {np.dtype(dtype)} of shape {shape}, not {array.dtype} {array.shape}"
        )
    return array


def checked_votes(
    distances: ArrayLike, owners: ArrayLike, sizes: ArrayLike
) -> tuple[Float64s, Int64s, Int64s]:
    distances = checked_array(distances, "distances", (2,)).astype(np.float64)
    sizes = checked_counts(sizes, "sizes", 1)
    owners = checked_counts(owners, "owners", 2)
    if owners.shape != distances.shape:
        raise ValueError(f"owners has shape {owners.shape}, but distances has shape {distances.shape}")
    if (distances < 0).any():
        raise ValueError("distances must not be negative")
    if (owners >= len(sizes)).any() or not sizes[owners].all():
        raise ValueError("each owner must be a position in sizes, with a size of at least 1")
    return distances, owners, sizes


def checked_categories(categories: ArrayLike, descriptors: ArrayLike) -> Int64s:
    categories = checked_counts(categories, "categories", 1)
    if categories.shape != np.shape(descriptors)[:1]:
        raise ValueError(f"there are {len(categories)} categories for descriptors of {np.shape(descriptors)}")
    return categories


def checked_ranking(ranking: Items, relevant: Items) -> tuple[list[Hashable], set[Hashable]]:
    ranking, relevant = list(ranking), set(relevant)
    if len(set(ranking)) != len(ranking):
        raise ValueError("a ranking must not list an item twice")
    if not relevant:
        raise ValueError("a query must have at least one relevant item")
    return ranking, relevant


def checked_rankings(
    rankings: Iterable[Items], relevant: Iterable[Items]
) -> list[tuple[list[Hashable], set[Hashable]]]:
    rankings, relevant = list(rankings), list(relevant)
    if len(rankings) != len(relevant) or not rankings:
        raise ValueError(
            f"there are {len(rankings)} rankings and {len(relevant)} sets of relevant items; "
            "give one of each for every query, and at least one query"
        )
    return list(map(checked_ranking, rankings, relevant))


def _as_float32(array: Array, name: str) -> Array:
    if array.dtype == np.float32:
        return array
    with np.errstate(over="ignore"):
        return checked_array(array.astype(np.float32), f"{name}, as float32,", (2,))
