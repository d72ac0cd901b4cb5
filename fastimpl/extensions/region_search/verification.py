"""Verifying a match, on the kernels."""

from typing import TYPE_CHECKING

import numpy as np

from fastimpl.documentation import twin_of
from fastimpl.extensions.region_search.descriptors import gradient_descriptors
from fastimpl.extensions.region_search.planes import pyramid
from fastimpl.instruction_sets import Kernel
from fastimpl.retrieval.neighbours import l1_distances, nearest_l1
from refimpl._common.arrays import Bools, Float32s
from refimpl.extensions.region_search import consensus
from refimpl.extensions.region_search import verification as oracle
from refimpl.extensions.region_search.description import SearchDescription
from refimpl.extensions.region_search.parameters import DEFAULTS, SearchParameters
from refimpl.extensions.region_search.verification import Verification

if TYPE_CHECKING:
    from fastimpl.extensions.region_search import _consensus
else:
    _consensus = Kernel("fastimpl.extensions.region_search._consensus")


@twin_of(consensus.largest_agreement)
def largest_agreement(source: Float32s, target: Float32s) -> Bools:
    source, target = consensus.checked_pairs(source, target)
    agreeing = np.zeros(len(source), np.uint8)
    if len(source):
        _consensus.mark_largest_agreement(
            np.vstack([source.T, target.T]).copy(), consensus.SLACK**2, agreeing
        )
    return agreeing.view(bool)


_LOOPS = oracle.Loops(pyramid, gradient_descriptors, l1_distances, nearest_l1, largest_agreement)


@twin_of(oracle.verify_match)
def verify_match(
    query: SearchDescription,
    stored: SearchDescription,
    parameters: SearchParameters = DEFAULTS,
    *,
    mirrored: bool | None = None,
) -> Verification:
    return oracle.verification_with(_LOOPS, query, stored, parameters, mirrored)
