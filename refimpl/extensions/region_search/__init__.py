"""The default search: descriptors of regions, their votes, and geometric verification."""

from refimpl.extensions.region_search.consensus import largest_agreement
from refimpl.extensions.region_search.description import SearchDescription, search_description
from refimpl.extensions.region_search.parameters import SearchParameters
from refimpl.extensions.region_search.verification import Verification, verify_match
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
