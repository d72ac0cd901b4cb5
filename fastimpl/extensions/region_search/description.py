"""The default search's description and verification, on the kernels."""

from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.extensions.region_search import descriptors, planes
from fastimpl.morphology.spectra import pattern_spectrum
from fastimpl.morphology.stable_regions import mser
from fastimpl.retrieval.neighbours import nearest_l1
from refimpl.extensions.region_search import description as oracle
from refimpl.extensions.region_search import verification
from refimpl.extensions.region_search.description import SearchDescription
from refimpl.extensions.region_search.parameters import DEFAULTS, SearchParameters
from refimpl.extensions.region_search.verification import Verification

_LOOPS = oracle.Loops(
    mser,
    pattern_spectrum,
    planes.Pyramid,
    planes.chromas,
    planes.gradient_magnitude,
    planes.joint_histogram,
    descriptors.upright_descriptors,
    descriptors.gradient_descriptors,
    descriptors.colour_descriptors,
)


@twin_of(oracle.search_description)
def search_description(
    grey: ArrayLike, colour: ArrayLike | None = None, parameters: SearchParameters = DEFAULTS
) -> SearchDescription:
    return oracle.description_with(_LOOPS, grey, colour, parameters)


@twin_of(verification.verify_match)
def verify_match(
    query: SearchDescription, stored: SearchDescription, parameters: SearchParameters = DEFAULTS
) -> Verification:
    return verification.verified_with(nearest_l1, query, stored, parameters)
