"""The default search's description and verification, on the kernels."""

from numpy.typing import ArrayLike

from fastimpl.extensions.region_search.patches import halved, pooled_gradients, sample_patches
from fastimpl.morphology.spectra import pattern_spectrum
from fastimpl.morphology.stable_regions import mser
from fastimpl.retrieval.neighbours import nearest_l1
from refimpl.extensions.region_search import description, verification
from refimpl.extensions.region_search.description import Loops, SearchDescription
from refimpl.extensions.region_search.search_parameters import DEFAULTS, SearchParameters
from refimpl.extensions.region_search.verification import Verification


def search_description(
    grey: ArrayLike, colour: ArrayLike | None = None, parameters: SearchParameters = DEFAULTS
) -> SearchDescription:
    loops = Loops(mser, pattern_spectrum, halved, sample_patches, pooled_gradients)
    return description.described(loops, grey, colour, parameters)


def verify_match(
    query: SearchDescription, stored: SearchDescription, parameters: SearchParameters = DEFAULTS
) -> Verification:
    return verification.verified_with(nearest_l1, query, stored, parameters)


search_description.__doc__ = description.search_description.__doc__
verify_match.__doc__ = verification.verify_match.__doc__
