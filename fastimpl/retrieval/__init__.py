"""Neighbours, votes and ranking measures."""

from fastimpl.retrieval.neighbours import l1_distances, nearest_l1
from fastimpl.retrieval.votes import category_scores
from refimpl.retrieval.measures import average_precision, mean_average_precision, precision_at_one
from refimpl.retrieval.votes import vote_scores

__all__ = [
    "average_precision",
    "category_scores",
    "l1_distances",
    "mean_average_precision",
    "nearest_l1",
    "precision_at_one",
    "vote_scores",
]
