"""The vote of Bosilj et al. 2016, Eq. 5."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.checks import checked_array, checked_number
from refimpl.retrieval.neighbours import nearest_l1

MAX_W_CAT = 4


def vote_scores(distances: ArrayLike, owners: ArrayLike, sizes: ArrayLike, w_cat: float = 0.5) -> Float64s:
    """The total vote of a query's neighbours for each category.

    vote(cat(d)) = 1 / ((L1(d, q) + 0.1) |cat(d)|^w_cat)        Bosilj et al. 2016, Eq. 5

    Parameters
    ----------
    distances : (q, k) array
        From each query descriptor to its neighbours.
    owners : (q, k) integer array
        The category of each neighbour. To vote by image, make each image a category.
    sizes : (categories,) integer array
        How many stored descriptors each category has.
    w_cat : float
        From 0 to 4. At 0 a category's size is ignored; at 1 its votes are divided by it.

    Returns
    -------
    (categories,) float64 array

    Examples
    --------
    >>> vote_scores([[0.4, 0.9]], [[1, 0]], sizes=[4, 1])
    array([0.5, 2. ])
    """
    distances = checked_array(distances, "distances", (2,)).astype(np.float64)
    sizes = checked_counts(sizes, "sizes", 1)
    owners = checked_counts(owners, "owners", 2)
    w_cat = checked_number(w_cat, "w_cat", 0, MAX_W_CAT)
    if owners.shape != distances.shape:
        raise ValueError(f"owners has shape {owners.shape}, but distances has shape {distances.shape}")
    if (distances < 0).any():
        raise ValueError("distances must not be negative")
    if (owners >= len(sizes)).any() or not sizes[owners].all():
        raise ValueError("each owner must be a position in sizes, with a size of at least 1")
    votes = np.bincount(owners.ravel(), 1 / (distances.ravel() + 0.1), minlength=len(sizes))
    return votes / np.maximum(sizes, 1).astype(np.float64) ** w_cat


def category_scores(
    queries: ArrayLike, descriptors: ArrayLike, categories: ArrayLike, k: int = 7, w_cat: float = 0.5
) -> Float64s:
    """The paper's retrieval for one query image: find each descriptor's neighbours, and let them vote.

    Parameters
    ----------
    queries : (q, length) array
        The query image's descriptors.
    descriptors : (n, length) array
        The descriptors of all stored images.
    categories : (n,) integer array
        The category, or the image, of each stored descriptor, counted from 0.
    k : int
        Neighbours for each query descriptor.
    w_cat : float
        As for `vote_scores`.

    Returns
    -------
    float64 array : a score for each category up to the highest

    Examples
    --------
    >>> category_scores([[0.0]], [[0.4], [0.9], [5.0]], categories=[1, 0, 0], k=2, w_cat=1).round(3)
    array([0.5, 2. ])
    """
    return category_scores_with(nearest_l1, queries, descriptors, categories, k, w_cat)


def category_scores_with(
    nearest: Callable[[ArrayLike, ArrayLike, int], tuple[Array, Int64s]],
    queries: ArrayLike,
    descriptors: ArrayLike,
    categories: ArrayLike,
    k: int,
    w_cat: float,
) -> Float64s:
    categories = checked_counts(categories, "categories", 1)
    if categories.shape != np.shape(descriptors)[:1]:
        raise ValueError(f"there are {len(categories)} categories for descriptors of {np.shape(descriptors)}")
    distances, indices = nearest(queries, descriptors, k)
    return vote_scores(distances, categories[indices], np.bincount(categories), w_cat)


def checked_counts(values: ArrayLike, name: str, axes: int) -> Int64s:
    array = checked_array(values, name, (axes,))
    if array.size and array.dtype.kind == "f":
        raise TypeError(f"{name} must hold whole numbers, not {array.dtype}")
    array = array.astype(np.int64, copy=False)
    if (array < 0).any():
        raise ValueError(f"{name} must not be negative")
    return array
