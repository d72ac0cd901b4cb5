"""The default search: descriptors of regions, their votes, and geometric verification."""

from fastimpl.extensions.region_search.description import search_description
from fastimpl.extensions.region_search.verification import largest_agreement, verify_match
from refimpl.extensions.region_search.description import SearchDescription
from refimpl.extensions.region_search.parameters import SearchParameters
from refimpl.extensions.region_search.verification import Verification
from refimpl.extensions.region_search.votes import adaptive_votes

__all__ = [
    "SearchDescription",
    "SearchParameters",
    "Verification",
    "adaptive_votes",
    "largest_agreement",
    "search_description",
    "verify_match",
]
