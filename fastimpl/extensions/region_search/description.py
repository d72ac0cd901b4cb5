"""The default search's description, in a few long calls that leave the GIL to other pictures' threads."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.extensions.region_search.descriptors import gradient_descriptors, region_descriptors
from fastimpl.extensions.region_search.planes import planes_and_histogram, roots_of_shares
from fastimpl.morphology.spectra import pattern_spectrum
from fastimpl.morphology.stable_regions import mser
from refimpl._common.tree_arguments import SHAPE_BINS, SIZE_BINS
from refimpl.extensions.region_search import description as oracle
from refimpl.extensions.region_search.description import FAINT, SearchDescription
from refimpl.extensions.region_search.frames import layout_frames, strongest
from refimpl.extensions.region_search.parameters import DEFAULTS, SearchParameters

_layout_frames = lru_cache(maxsize=64)(layout_frames)


@twin_of(oracle.search_description)
def search_description(
    grey: ArrayLike, colour: ArrayLike | None = None, parameters: SearchParameters = DEFAULTS
) -> SearchDescription:
    grey, colour = oracle.checked_picture(grey, colour)
    regions = mser(grey, **parameters.detection)
    bins = parameters.size_bins, parameters.shape_bins
    unless_default = None if bins == (SIZE_BINS, SHAPE_BINS) else bins  # the default has a quicker path
    volumes = np.concatenate([pattern_spectrum(tree, bins=unless_default) for tree in regions.trees], None)
    kept = strongest(regions, parameters.max_regions, parameters.base_variation)
    planes, histogram = planes_and_histogram(grey, colour, parameters)
    return SearchDescription(
        *region_descriptors(planes, regions.centroid, regions.covariance, kept, parameters),
        roots_of_shares(histogram, roots=1),
        roots_of_shares(volumes, roots=2),
        gradient_descriptors(planes, _layout_frames(grey.shape, parameters.layout_side), parameters, FAINT),
        grey.shape,
        grey,
    )
