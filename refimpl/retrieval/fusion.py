"""One score from votes, palettes and verification.

The weights are fixed, and nothing is standardised over the index, so one image scores as 100,000 do.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from refimpl.arrays import Array, Bytes, Floats
from refimpl.retrieval.verification import Verification

NEIGHBOURS = 20
CANDIDATES = 16
_PALETTE_WEIGHT = 0.1
_HALF_SURE = 20  # places


def palette_likeness(
    l1_distances: Callable[[ArrayLike, ArrayLike], Array], query: Bytes, stored: Bytes
) -> Floats:
    """1 - |p - s| / (|p| + |s|) under L1, for each stored palette s: 1 if equal, 0 with no colour in common."""
    apart, size = l1_distances(np.stack([query, np.zeros_like(query)]), stored)
    return 1 - apart / np.maximum(size + int(query.sum()), 1)


def first_scores(votes: Floats, likeness: Floats) -> Floats:
    """The scores that choose the candidates."""
    return np.sqrt(votes) + _PALETTE_WEIGHT * likeness


def verification_bonus(verification: Verification) -> float:
    """What a candidate gains."""
    return verification.places / (verification.places + _HALF_SURE) if verification.verified else 0.0
