"""The marks of each pixel, which are small whole numbers, and the histograms of their combinations.

All arithmetic is float32, in the order written here. docs/methods/texture-default.md numbers the equations.
"""

import math
from collections.abc import Sequence

import numpy as np

from refimpl._common.arrays import Array, Bools, Float32s, Int64s
from refimpl.extensions.signatures.recipe import (
    HEADINGS,
    HISTOGRAMS,
    QUARTERS,
    SignatureParameters,
    tables_of,
)
from refimpl.texture.bif import codes_of_jet, slope_direction
from refimpl.texture.dictionary import Dictionary
from refimpl.texture.jets import gaussian_jet


def edges_below(value: Float32s, edges: Float32s, unit: Float32s | float = 1) -> Array:
    """The bin of value / unit, found without dividing. A value on an edge is in the lower bin."""
    return np.sum([value > edge * unit for edge in edges], axis=0)


def bif_kind(jet: Float32s, orientations: int = 0) -> Array:
    """The BIF or oBIF code from 0, with no flat class: a jet of zeros is a slope."""
    codes = codes_of_jet(jet, Dictionary((), orientations, flatness=0, scaling="full", leak=0))
    return np.maximum(codes, 1) - 1


def energy_and_shape(jet: Float32s, shape_edges: Float32s) -> tuple[Float32s, Array]:
    """E = 4 (s10^2 + s01^2) + lambda^2 + gamma^2, and the bin of lambda / gamma. Eqs. 1 and 2"""
    _, s10, s01, s20, s11, s02 = jet
    laplacian, gamma_squared = s20 + s02, (s20 - s02) ** 2 + (2 * s11) ** 2
    energy = 4 * (s10**2 + s01**2) + laplacian**2 + gamma_squared
    return energy, edges_below(laplacian, shape_edges, np.sqrt(gamma_squared))


def headings_along(heading: Array, steps: Int64s) -> Array:
    """The heading of the pixel that each pixel's own heading steps to; steps stop at the border. Eq. 3"""
    target = np.indices(heading.shape) + np.moveaxis(steps[heading], -1, 0)
    return heading.flat[np.ravel_multi_index(tuple(target), heading.shape, mode="clip")]


def pixel_marks(image: Array, parameters: SignatureParameters) -> tuple[dict[str, Sequence[Array]], Bools]:
    """The marks that each grey histogram combines, and which pixels are counted."""
    tables = tables_of(parameters)
    fine, middle, coarse = jets = [gaussian_jet(image, parameters.sigma * 2**octave) for octave in range(3)]
    energies, shapes = zip(*[energy_and_shape(jet, tables.shape) for jet in jets], strict=True)
    kind = bif_kind(fine)
    heading = slope_direction(fine, HEADINGS // 2)
    ahead, behind = headings_along(heading, tables.along), headings_along(heading, -tables.along)
    marks: dict[str, Sequence[Array]] = {
        "growth": (kind, bif_kind(middle), edges_below(energies[0], tables.growth, energies[1])),
        "tone": (kind, edges_below(energies[0], tables.contrast), edges_below(middle[0], tables.brightness)),
        "shapes": shapes,
        "oriented": (bif_kind(fine, orientations=4), bif_kind(coarse, orientations=4)),
        "turns": ((ahead - heading) % HEADINGS, (behind - heading) % HEADINGS),
    }
    return marks, energies[0] > tables.flat


def histogram_by_quarter(name: str, marks: Sequence[Array], counted: Bools | slice = slice(None)) -> Int64s:
    """How many counted pixels of each quarter have each combination of marks. Odd sides favour the first."""
    height, width = marks[0].shape
    quarter = 2 * (2 * np.arange(height)[:, None] // height) + 2 * np.arange(width) // width
    sizes = (QUARTERS, *HISTOGRAMS[name])
    bins = np.ravel_multi_index((quarter, *marks), sizes)[counted]
    return np.bincount(bins.ravel(), minlength=math.prod(sizes)).reshape(QUARTERS, -1)


def quarter_counts(image: Array, parameters: SignatureParameters) -> Int64s:
    """The grey histograms of each quarter of an image, end to end."""
    marks, counted = pixel_marks(image, parameters)
    return np.hstack([histogram_by_quarter(name, marks[name], counted) for name in marks])
