"""Component trees, filters, regions and pattern spectra (Bosilj et al. 2016)."""

from refimpl.morphology.attributes import area, bounding_box, contrast, entropy, height, perimeter, volume
from refimpl.morphology.component_tree import ComponentTree
from refimpl.morphology.filters import area_closing, area_opening, attribute_filter
from refimpl.morphology.moments import centroid, covariance, inertia, noncompactness, normalised_moments
from refimpl.morphology.passes import accumulate, node_mask, propagate
from refimpl.morphology.spectra import granulometry, pattern_spectrum, spectrum_detail, spectrum_edges
from refimpl.morphology.trees import max_tree, min_tree

__all__ = [
    "ComponentTree",
    "accumulate",
    "area",
    "area_closing",
    "area_opening",
    "attribute_filter",
    "bounding_box",
    "centroid",
    "contrast",
    "covariance",
    "entropy",
    "granulometry",
    "height",
    "inertia",
    "max_tree",
    "min_tree",
    "node_mask",
    "noncompactness",
    "normalised_moments",
    "pattern_spectrum",
    "perimeter",
    "propagate",
    "spectrum_detail",
    "spectrum_edges",
    "volume",
]
