"""The default search's description, on the kernels."""

from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.extensions.region_search import descriptors, planes
from fastimpl.morphology.spectra import pattern_spectrum
from fastimpl.morphology.stable_regions import mser
from refimpl.extensions.region_search import description as oracle
from refimpl.extensions.region_search.description import SearchDescription
from refimpl.extensions.region_search.parameters import DEFAULTS, SearchParameters

LOOPS = oracle.Loops(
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
    return oracle.description_with(LOOPS, grey, colour, parameters)
