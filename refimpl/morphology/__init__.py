"""Component trees, filters, regions and pattern spectra (Bosilj et al. 2016)."""

from refimpl._common.component_tree import ComponentTree
from refimpl._common.lps_settings import BYTES_PER_UNIT, LpsSettings, spectra_as_bytes
from refimpl._common.regions import Regions
from refimpl.morphology.attributes import area, bounding_box, contrast, entropy, height, perimeter, volume
from refimpl.morphology.filters import area_closing, area_opening, attribute_filter
from refimpl.morphology.local_spectra import local_pattern_spectra, mask_spectra, node_spectra, region_spectra
from refimpl.morphology.moments import centroid, covariance, inertia, noncompactness, normalised_moments
from refimpl.morphology.passes import accumulate, node_mask, propagate
from refimpl.morphology.spectra import (
    attribute_profile,
    granulometry,
    pattern_spectrum,
    spectrum_detail,
    spectrum_edges,
)
from refimpl.morphology.stable_regions import mser
from refimpl.morphology.trees import max_tree, min_tree

__all__ = [
    "BYTES_PER_UNIT",
    "ComponentTree",
    "LpsSettings",
    "Regions",
    "accumulate",
    "area",
    "area_closing",
    "area_opening",
    "attribute_filter",
    "attribute_profile",
    "bounding_box",
    "centroid",
    "contrast",
    "covariance",
    "entropy",
    "granulometry",
    "height",
    "inertia",
    "local_pattern_spectra",
    "mask_spectra",
    "max_tree",
    "min_tree",
    "mser",
    "node_mask",
    "node_spectra",
    "noncompactness",
    "normalised_moments",
    "pattern_spectrum",
    "perimeter",
    "propagate",
    "region_spectra",
    "spectra_as_bytes",
    "spectrum_detail",
    "spectrum_edges",
    "volume",
]
