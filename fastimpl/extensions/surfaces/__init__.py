"""A dense description of surfaces, and the loops that inspection and texture maps run on it."""

from fastimpl.extensions.surfaces.description import log_levels as log_levels
from fastimpl.extensions.surfaces.description import pooled_energies as pooled_energies
from fastimpl.extensions.surfaces.description import surface_description
from fastimpl.extensions.surfaces.grids import doubled as doubled
from fastimpl.extensions.surfaces.grids import greatest_plane as greatest_plane
from fastimpl.extensions.surfaces.grids import halved as halved
from fastimpl.extensions.surfaces.grids import smoothed as smoothed
from fastimpl.extensions.surfaces.units import network_scores as network_scores
from fastimpl.extensions.surfaces.units import responses as responses
from fastimpl.extensions.surfaces.units import strongest_unit as strongest_unit

__all__ = ["surface_description"]
