"""Neighbours, votes and ranking measures."""

from refimpl.retrieval.description import SearchDescription, search_description
from refimpl.retrieval.measures import average_precision, mean_average_precision, precision_at_one
from refimpl.retrieval.neighbours import l1_distances, nearest_l1, nearest_l1_within
from refimpl.retrieval.search_parameters import SearchParameters
from refimpl.retrieval.verification import Verification, verify_match
from refimpl.retrieval.votes import category_scores, vote_scores
from refimpl.retrieval.weighing import adaptive_votes

__all__ = [
    "SearchDescription",
    "SearchParameters",
    "Verification",
    "adaptive_votes",
    "average_precision",
    "category_scores",
    "l1_distances",
    "mean_average_precision",
    "nearest_l1",
    "nearest_l1_within",
    "precision_at_one",
    "search_description",
    "verify_match",
    "vote_scores",
]
