"""A dense description of surfaces, and the loops that inspection and texture maps run on it."""

from refimpl.extensions.surfaces.description import log_levels as log_levels
from refimpl.extensions.surfaces.description import pooled_energies as pooled_energies
from refimpl.extensions.surfaces.description import surface_description
from refimpl.extensions.surfaces.grids import doubled as doubled
from refimpl.extensions.surfaces.grids import greatest_plane as greatest_plane
from refimpl.extensions.surfaces.grids import halved as halved
from refimpl.extensions.surfaces.grids import smoothed as smoothed
from refimpl.extensions.surfaces.units import network_scores as network_scores
from refimpl.extensions.surfaces.units import responses as responses
from refimpl.extensions.surfaces.units import strongest_unit as strongest_unit

__all__ = ["surface_description"]
