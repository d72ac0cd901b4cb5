"""Neighbours, votes and ranking measures."""

from fastimpl.retrieval.description import search_description, verify_match
from fastimpl.retrieval.neighbours import l1_distances, nearest_l1, nearest_l1_within
from fastimpl.retrieval.votes import category_scores
from refimpl.retrieval.description import SearchDescription
from refimpl.retrieval.measures import average_precision, mean_average_precision, precision_at_one
from refimpl.retrieval.search_parameters import SearchParameters
from refimpl.retrieval.verification import Verification
from refimpl.retrieval.votes import vote_scores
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
