"""The vote of Bosilj et al. 2016, Eq. 5, on the kernel's neighbours."""

from numpy.typing import ArrayLike

from fastimpl.retrieval.neighbours import nearest_l1
from refimpl._common.arrays import Float64s
from refimpl.retrieval import votes as oracle


def category_scores(
    queries: ArrayLike, descriptors: ArrayLike, categories: ArrayLike, k: int = 7, w_cat: float = 0.5
) -> Float64s:
    return oracle.category_scores_with(nearest_l1, queries, descriptors, categories, k, w_cat)


category_scores.__doc__ = oracle.category_scores.__doc__
