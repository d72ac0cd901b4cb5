"""Votes that weigh each neighbour against the farthest one found."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.checks import checked_array
from refimpl._common.retrieval import checked_counts


def adaptive_votes(
    distances: ArrayLike, images: ArrayLike, rows: ArrayLike, counts: ArrayLike, say: ArrayLike | None = None
) -> Float64s:
    """How strongly a query's descriptors point to each stored image, from 0 to 1.

    A neighbour at distance d weighs (1 - d / d_k)^2. A query descriptor votes once for an image, and a stored
    descriptor is voted for once. An image's sum is divided by sqrt(its descriptors x the query's).

    Parameters
    ----------
    distances : (q, k) array
        From each query descriptor to its neighbours, nearest first.
    images, rows : (q, k) integer arrays
        The image of each neighbour, and its row within that image.
    counts : (n,) integer array
        How many descriptors each image has.
    say : (q,) array, optional
        From 0 to 1: a factor on each query descriptor's votes.

    Returns
    -------
    (n,) float64 array

    Examples
    --------
    >>> adaptive_votes([[10, 20, 40]], images=[[1, 1, 0]], rows=[[0, 1, 0]], counts=[1, 4])  # (3/4)^2 / 2
    array([0.     , 0.28125])
    """
    distances, images, rows, counts = _checked(distances, images, rows, counts)
    say = _checked_say(say, len(distances))
    if not distances.size:
        return np.zeros(len(counts))
    voters = np.arange(len(distances))[:, None]
    weights = (match_weights(distances) * say[:, None]).ravel()
    votes = first_of_each((voters * len(counts) + images).ravel())
    votes = votes[np.argsort(-weights[votes], kind="stable")]
    votes = votes[first_of_each((images * counts.max() + rows).ravel()[votes])]
    total = np.bincount(images.ravel()[votes], weights[votes], len(counts))
    return total / np.sqrt(np.maximum(counts, 1) * len(distances))


def match_weights(distances: Array) -> Float64s:
    """(1 - d / d_k)^2. Where all k are equally near, as among many copies of a picture, they share a vote."""
    farthest = distances[:, -1:]
    weights = (1 - distances / np.where(farthest > 0, farthest, 1)) ** 2
    return np.where(distances[:, :1] == farthest, 1 / distances.shape[1], weights)


def first_of_each(keys: Int64s) -> Int64s:
    """The position at which each key first appears, in rising order."""
    order = np.argsort(keys)  # several times as fast as the stable sort in `np.unique`
    is_new = np.ones(len(keys), bool)
    is_new[1:] = np.diff(keys[order])
    return np.sort(np.minimum.reduceat(order, np.flatnonzero(is_new)))


def _checked(
    distances: ArrayLike, images: ArrayLike, rows: ArrayLike, counts: ArrayLike
) -> tuple[Float64s, Int64s, Int64s, Int64s]:
    distances = checked_array(distances, "distances", (2,)).astype(np.float64)
    images, rows = checked_counts(images, "images", 2), checked_counts(rows, "rows", 2)
    counts = checked_counts(counts, "counts", 1)
    if not distances.shape == images.shape == rows.shape:
        raise ValueError(
            f"distances, images and rows differ: {distances.shape}, {images.shape}, {rows.shape}"
        )
    if (np.diff(distances, axis=1, prepend=0) < 0).any():
        raise ValueError("distances must not be negative, and each row must be in rising order")
    if (images >= len(counts)).any() or (rows >= counts[images]).any():
        raise ValueError("each image must be a position in counts, and each row below that image's count")
    return distances, images, rows, counts


def _checked_say(say: ArrayLike | None, voters: int) -> Array:
    say = np.ones(voters) if say is None else checked_array(say, "say", (1,))
    if len(say) != voters or ((say < 0) | (say > 1)).any():
        raise ValueError(f"say must hold a number from 0 to 1 for each of the {voters} query descriptors")
    return say
