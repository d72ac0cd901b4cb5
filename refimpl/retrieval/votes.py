"""The vote of Bosilj et al. 2016, Eq. 5."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Float64s
from refimpl._common.checks import checked_number
from refimpl._common.retrieval import MAX_W_CAT, checked_categories, checked_votes
from refimpl.retrieval.neighbours import nearest_l1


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
        From 0 to 4. At 0 a category's size is ignored; at 1 its votes are divided by it. The default is
        ours: the paper picks the best value for each experiment.

    Returns
    -------
    (categories,) float64 array

    Examples
    --------
    >>> vote_scores([[0.4, 0.9]], [[1, 0]], sizes=[4, 1])
    array([0.5, 2. ])
    """
    distances, owners, sizes = checked_votes(distances, owners, sizes)
    w_cat = checked_number(w_cat, "w_cat", 0, MAX_W_CAT)
    totals = np.bincount(owners.ravel(), weights=1 / (distances.ravel() + 0.1), minlength=len(sizes))
    # All of a category's votes share the factor |cat|^w_cat. An empty category has no votes to divide.
    return totals / np.maximum(sizes, 1).astype(np.float64) ** w_cat


def category_scores(
    queries: ArrayLike, descriptors: ArrayLike, categories: ArrayLike, k: int = 7, w_cat: float = 0.5
) -> Float64s:
    """The paper's retrieval for one query image: find each descriptor's neighbours, and let them vote.

    score(c) = the sum of vote(cat(d)) over each query descriptor's k nearest d with cat(d) = c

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
    categories = checked_categories(categories, descriptors)
    distances, neighbours = nearest_l1(queries, descriptors, k)
    return vote_scores(distances, categories[neighbours], np.bincount(categories), w_cat)
