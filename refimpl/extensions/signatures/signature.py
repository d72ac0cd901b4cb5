"""The default texture signature: the same few histograms from several views of one picture."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Bools, Float32s, Float64s, Int64s, Uint8s
from refimpl._common.checks import check_oracle_size, checked_array, checked_masked_image
from refimpl.extensions.signatures.quantised import histogram_by_quarter, quarter_counts
from refimpl.extensions.signatures.recipe import (
    DEFAULTS,
    GREY_LENGTH,
    LENGTH,
    LEVELS,
    PARTS,
    QUARTERS,
    VIEWS,
    SignatureParameters,
    tables_of,
)
from refimpl.texture.shrinking import shrunk

DARK_OFFSET = 30  # added to R + G + B, so that the noise of dark pixels is not taken for colour


class Texture(NamedTuple):
    grey: Uint8s
    colour: Uint8s | None
    inside: Bools | None  # the pixels that count; None for all


def checked_texture(grey: ArrayLike, colour: ArrayLike | None, mask: ArrayLike | None) -> Texture:
    grey, inside = checked_masked_image(grey, mask)
    if colour is not None:
        colour = checked_array(colour, "colour", (3,))
        if colour.shape != (*grey.shape, 3):
            raise ValueError(f"colour must have shape {(*grey.shape, 3)}, to match grey, not {colour.shape}")
    for name, array in ("grey", grey), ("colour", colour):
        if array is not None and array.dtype != np.uint8:
            raise TypeError(f"{name} must be uint8, not {array.dtype}: the bins are in 8-bit grey levels")
    return Texture(grey, colour, None) if inside is None else cut_out(grey, colour, inside)


def cut_out(grey: Uint8s, colour: Uint8s | None, inside: Bools) -> Texture:
    """The box around the mask, with the mean grey level outside it: the filters see no other pixel there."""
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    box = np.s_[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    inside = np.ascontiguousarray(inside[box])
    mean = int(grey[box].sum(where=inside, dtype=np.int64)) // np.count_nonzero(inside)
    filled = np.where(inside, grey[box], np.uint8(mean))
    return Texture(filled, None if colour is None else colour[box], None if inside.all() else inside)


def colour_counts(colour: Uint8s, inside: Bools | None, edges: Float64s) -> Int64s:
    """The joint histogram of red against green, yellow against blue, and brightness, in each quarter."""
    red, green, blue = colour.transpose(2, 0, 1).astype(np.int32)
    total = red + green + blue
    red_green = np.searchsorted(edges, (red - green) / (total + DARK_OFFSET))
    yellow_blue = np.searchsorted(edges, ((red + green) / 2 - blue) / (total + DARK_OFFSET))
    counted = slice(None) if inside is None else inside
    return histogram_by_quarter("colour", (red_green, yellow_blue, total // 192), counted)


def root_frequencies(levels: list[Array], colours: Array | None) -> Float32s:
    """Square roots of each bin's frequency: in the picture by quarter, then in each smaller copy. Eq. T4"""
    views = np.zeros((VIEWS, LENGTH), np.float32)
    pixels = [max(counts[:, PARTS["growth"]].sum(), 1) for counts in levels]
    views[:QUARTERS, :GREY_LENGTH] = levels[0] / pixels[0]
    for level in range(1, LEVELS):
        views[QUARTERS + level - 1, :GREY_LENGTH] = levels[level].sum(axis=0) / pixels[level]
    if colours is not None:
        views[:QUARTERS, GREY_LENGTH:] = colours / max(colours.sum(), 1)
        views[QUARTERS:, GREY_LENGTH:] = views[:QUARTERS, GREY_LENGTH:].sum(axis=0)
    return np.sqrt(views)


class Loops(NamedTuple):
    """The steps of a signature that each package does in its own way."""

    shrunk: Callable[[Array, float], Float32s]
    quarter_counts: Callable[[Array, Bools | None, SignatureParameters], Array]
    colour_counts: Callable[[Uint8s, Bools | None, Float64s], Array]
    root_frequencies: Callable[[list[Array], Array | None], Float32s]


def signature_from(loops: Loops, texture: Texture, parameters: SignatureParameters) -> Float32s:
    """Count the grey histograms at every level, and the colours on a sparse grid."""
    if not isinstance(parameters, SignatureParameters):
        raise TypeError(f"parameters must be a SignatureParameters, not {parameters!r}")
    grey, colour, inside = texture
    levels = [loops.quarter_counts(grey, inside, parameters)]
    for level in range(1, LEVELS):
        factor = parameters.level_step**level
        small_inside = None if inside is None else loops.shrunk(inside.view(np.uint8), factor) > 0.5
        levels.append(loops.quarter_counts(loops.shrunk(grey, factor), small_inside, parameters))
    if colour is None:
        return loops.root_frequencies(levels, None)
    pixels = grey.size if inside is None else np.count_nonzero(inside)
    step = max(1, math.isqrt(pixels // parameters.colour_samples))
    grid, edges = np.s_[::step, ::step], tables_of(parameters).chroma
    colours = loops.colour_counts(colour[grid], None if inside is None else inside[grid], edges)
    return loops.root_frequencies(levels, colours)


def texture_signature(
    grey: ArrayLike,
    colour: ArrayLike | None = None,
    parameters: SignatureParameters = DEFAULTS,
    *,
    mask: ArrayLike | None = None,
) -> Float32s:
    """Describe a texture for `fit_ridge` and `ridge_scores`. Nothing in it is trained.

    Six joint histograms of quantised local features are counted in seven views of the picture:

        signature[view, bin] = sqrt(count[view, bin] / pixels counted in that copy)        Eq. T4

    The method is ours; docs/methods/texture-default.md defines the histograms.

    Parameters
    ----------
    grey : (height, width) uint8 array
        The picture, of any size.
    colour : (height, width, 3) uint8 array, optional
        The same picture in RGB. Without it the colour histogram is zero.
    parameters : SignatureParameters
        The scales and the bin edges. Signatures can be compared only if these are equal.
    mask : (height, width) array, optional
        Only the pixels where it is not zero are described. The others have no effect.

    Returns
    -------
    (7, 2132) float32 array
        One row for each quarter of the picture, then one for each of three smaller copies. A row holds
        square-rooted histograms end to end.

    Examples
    --------
    >>> texture_signature(np.eye(40, dtype=np.uint8) * 200).shape
    (7, 2132)
    """
    texture = checked_texture(grey, colour, mask)
    check_oracle_size(texture.grey.size)
    loops = Loops(
        lambda image, by: shrunk(image.astype(np.float32), by),
        quarter_counts,
        colour_counts,
        root_frequencies,
    )
    return signature_from(loops, texture, parameters)
