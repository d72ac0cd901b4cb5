"""Features of each pixel, quantised to small whole numbers, and their joint histograms.

All arithmetic is float32, in the order written here. docs/methods/texture-default.md numbers the equations.
"""

import math
from collections.abc import Sequence

import numpy as np

from refimpl._common.arrays import Array, Bools, Float32s, Int64s
from refimpl.extensions.signatures.recipe import (
    HISTOGRAMS,
    ORIENTATION_BINS,
    QUARTERS,
    SignatureParameters,
    tables_of,
)
from refimpl.texture.bif import codes_of_jet, slope_direction
from refimpl.texture.jets import gaussian_jet


def edges_below(value: Float32s, edges: Float32s, unit: Float32s | float = 1) -> Array:
    """The bin of value / unit, found without dividing. A value on an edge is in the lower bin."""
    return np.sum([value > edge * unit for edge in edges], axis=0)


def bif_code(jet: Float32s, orientations: int = 0) -> Array:
    """The BIF or oBIF code from 0, with no flat class: a jet of zeros is a slope."""
    codes = codes_of_jet(jet, flatness=0, n=orientations)
    return np.maximum(codes, 1) - 1


def energy_and_shape(jet: Float32s, shape_edges: Float32s) -> tuple[Float32s, Array]:
    """E = 4 (s10^2 + s01^2) + lambda^2 + gamma^2, and the bin of lambda / gamma. Eqs. T1 and T2"""
    _, s10, s01, s20, s11, s02 = jet
    laplacian, gamma_squared = s20 + s02, (s20 - s02) ** 2 + (2 * s11) ** 2
    energy = 4 * (s10**2 + s01**2) + laplacian**2 + gamma_squared
    return energy, edges_below(laplacian, shape_edges, np.sqrt(gamma_squared))


def orientations_along(orientation: Array, steps: Int64s) -> Array:
    """The orientation bin one step from each pixel, whose own bin picks the step. Borders stop it. Eq. T3"""
    target = np.indices(orientation.shape) + np.moveaxis(steps[orientation], -1, 0)
    return orientation.flat[np.ravel_multi_index(tuple(target), orientation.shape, mode="clip")]


def quantised_features(
    image: Array, parameters: SignatureParameters
) -> tuple[dict[str, Sequence[Array]], Bools]:
    """The features that each grey histogram combines, and which pixels are counted."""
    tables = tables_of(parameters)
    fine, middle, coarse = jets = [gaussian_jet(image, parameters.sigma * 2**octave) for octave in range(3)]
    energies, shapes = zip(*[energy_and_shape(jet, tables.shape) for jet in jets], strict=True)
    bif = bif_code(fine)
    orientation = slope_direction(fine, ORIENTATION_BINS // 2)
    ahead, behind = (
        orientations_along(orientation, tables.along),
        orientations_along(orientation, -tables.along),
    )
    features: dict[str, Sequence[Array]] = {
        "growth": (bif, bif_code(middle), edges_below(energies[0], tables.growth, energies[1])),
        "tone": (bif, edges_below(energies[0], tables.contrast), edges_below(middle[0], tables.brightness)),
        "shapes": shapes,
        "oriented": (bif_code(fine, orientations=4), bif_code(coarse, orientations=4)),
        "turns": ((ahead - orientation) % ORIENTATION_BINS, (behind - orientation) % ORIENTATION_BINS),
    }
    return features, energies[0] > tables.flat


def histogram_by_quarter(
    name: str, features: Sequence[Array], counted: Bools | slice = slice(None)
) -> Int64s:
    """How many counted pixels of each quarter fall in each joint bin. Odd sides favour the first."""
    height, width = features[0].shape
    quarter = 2 * (2 * np.arange(height)[:, None] // height) + 2 * np.arange(width) // width
    sizes = (QUARTERS, *HISTOGRAMS[name])
    bins = np.ravel_multi_index((quarter, *features), sizes)[counted]
    return np.bincount(bins.ravel(), minlength=math.prod(sizes)).reshape(QUARTERS, -1)


def quarter_counts(image: Array, inside: Bools | None, parameters: SignatureParameters) -> Int64s:
    """The grey histograms of each quarter of an image, end to end. Only pixels `inside` count."""
    features, counted = quantised_features(image, parameters)
    if inside is not None:
        counted &= inside
    return np.hstack([histogram_by_quarter(name, features[name], counted) for name in features])
