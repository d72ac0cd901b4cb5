"""The vote of Bosilj et al. 2016, Eq. 5, on the kernel's neighbours."""

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.retrieval.neighbours import nearest_l1
from refimpl._common.arrays import Float64s
from refimpl._common.retrieval import checked_categories
from refimpl.retrieval import votes as oracle


@twin_of(oracle.category_scores)
def category_scores(
    queries: ArrayLike, descriptors: ArrayLike, categories: ArrayLike, k: int = 7, w_cat: float = 0.5
) -> Float64s:
    categories = checked_categories(categories, descriptors)
    distances, neighbours = nearest_l1(queries, descriptors, k)
    return oracle.vote_scores(distances, categories[neighbours], np.bincount(categories), w_cat)
