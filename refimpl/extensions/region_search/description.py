"""A picture as the default search sees it: two descriptors a region, and three summaries of the whole."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Float32s, Uint8s
from refimpl._common.checks import checked_image
from refimpl._common.component_tree import ComponentTree
from refimpl.extensions.region_search.descriptors import (
    colour_descriptors,
    gradient_descriptors,
    upright_descriptors,
)
from refimpl.extensions.region_search.frames import checked_frames, layout_frames, strongest, upright_frames
from refimpl.extensions.region_search.parameters import DEFAULTS, SearchParameters
from refimpl.extensions.region_search.planes import (
    NEUTRAL,
    as_bytes,
    chromas,
    gradient_magnitude,
    joint_histogram,
    pyramid,
)
from refimpl.morphology.spectra import pattern_spectrum
from refimpl.morphology.stable_regions import mser

MAX_SIDE = 2**20  # float32 still tells fractions of a pixel apart
FAINT = 20.0  # the squared length of a patch's gradient values below which it begins to count as blank


@dataclass(frozen=True, eq=False)
class SearchDescription:
    """What `search_description` returns. Of 2n rows, i and n + i are region i upright and turned.

    Attributes
    ----------
    descriptors : uint8 array (2n, 80)
        Gradients, then colour. Compare them under L1.
    frames : float32 array (2n, 6)
        (row, column, a, b, c, d): the patch's point (v, u) lies at (row + a v + b u, column + c v + d u).
    palette : uint8 array (972,)
        The whole picture's joint colour histogram, of two chromas, brightness and gradient magnitude.
    spectrum : uint8 array (120,)
        Its mix of sizes and shapes: the pattern spectra of its max-tree and its min-tree.
    layout : uint8 array (25, 64)
        The gradients of a 5 x 5 grid of patches, which even a picture with no regions has.
    shape : (rows, columns)
    grey : uint8 array (rows, columns), or None
        The picture itself, against which `verify_match` checks a map. An index does not store it.

    Examples
    --------
    >>> square = search_description(np.pad(np.full((11, 11), 200, np.uint8), 25))
    >>> square.descriptors.shape, square.frames.shape, square.shape
    ((2, 80), (2, 6), (61, 61))
    """

    descriptors: Uint8s
    frames: Float32s
    palette: Uint8s
    spectrum: Uint8s
    layout: Uint8s
    shape: tuple[int, int]
    grey: Uint8s | None = None


def search_description(
    grey: ArrayLike, colour: ArrayLike | None = None, parameters: SearchParameters = DEFAULTS
) -> SearchDescription:
    """Describe a picture for the default search, at the size at which it is given.

    Each of its strongest MSERs gives an affine frame, and two descriptors of the patch in that frame: one
    upright, and one turned to face its dominant gradient. They are relatives of SIFT (Lowe 2004) and DAISY
    (Tola et al. 2010).

    Parameters
    ----------
    grey : uint8 array (rows, columns)
    colour : uint8 array (rows, columns, 3), optional
        The same picture in RGB. Without it, the picture is taken to be grey.
    parameters : SearchParameters

    Returns
    -------
    SearchDescription

    Examples
    --------
    >>> grey = np.zeros((60, 60), np.uint8)
    >>> grey[10:21, 30:41] = 200
    >>> search_description(grey).frames[:, :2].tolist()
    [[15.0, 35.0], [15.0, 35.0]]
    """
    grey, colour = checked_picture(grey, colour)
    regions = mser(grey, **parameters.detection)
    kept = strongest(regions, parameters.max_regions, parameters.base_variation)
    upright = upright_frames(
        regions.centroid[kept], regions.covariance[kept], parameters.blur, parameters.reach
    )

    # Turned rows match photographs taken in other conditions, so their colour values stay those of grey.
    rows = np.full((2, len(kept), parameters.descriptor_length), NEUTRAL, np.uint8)
    gradients, colours = rows[..., : parameters.shape_length], rows[0, :, parameters.shape_length :]
    greys = pyramid(grey)
    gradients[0], turned = upright_descriptors(greys, upright, parameters)
    gradients[1] = gradient_descriptors(greys, turned, parameters)
    small_chromas = [np.full_like(greys[2], NEUTRAL)] * 2
    if colour is not None:
        both = [pyramid(plane) for plane in chromas(colour, parameters)]
        colours[:] = np.hstack([colour_descriptors(one, upright, parameters) for one in both])
        small_chromas = [one[1] for one in both]

    small_planes, shape = [*small_chromas, greys[2], pyramid(gradient_magnitude(grey))[2]], grey.shape
    return SearchDescription(
        rows.reshape(-1, parameters.descriptor_length),
        np.concatenate([upright, turned]),
        colour_histogram(small_planes, parameters),
        _spectrum(regions.trees, parameters),
        gradient_descriptors(greys, layout_frames(shape, parameters.layout_side), parameters, FAINT),
        shape,
        grey,
    )


def colour_histogram(small_planes: list[Uint8s], parameters: SearchParameters) -> Uint8s:
    """255 x the square root of each bin's share."""
    weights = joint_histogram(small_planes, parameters.histogram_edges)
    return as_bytes(255 * np.sqrt(weights / np.cumsum(weights)[-1]))  # summed in a fixed order


def _spectrum(trees: tuple[ComponentTree, ComponentTree], parameters: SearchParameters) -> Uint8s:
    """255 x the fourth root of each bin's share."""
    bins = parameters.size_bins, parameters.shape_bins
    volumes = np.ravel([pattern_spectrum(tree, bins=bins) for tree in trees])
    return as_bytes(255 * np.sqrt(np.sqrt(volumes / max(volumes.sum(), 1))))


def checked_grey(grey: ArrayLike) -> Uint8s:
    """An 8-bit picture of a size that frames can address."""
    grey = checked_image(grey)
    if grey.dtype != np.uint8:
        raise TypeError(f"image must be uint8, not {grey.dtype}")
    if max(grey.shape) > MAX_SIDE:
        raise ValueError(f"image has shape {grey.shape}; the limit is {MAX_SIDE:,} pixels a side")
    return grey


def checked_picture(grey: ArrayLike, colour: ArrayLike | None) -> tuple[Uint8s, Uint8s | None]:
    """`checked_grey`, and the same picture in RGB if there is one."""
    grey = checked_grey(grey)
    if colour is None:
        return grey, None
    colour = np.asarray(colour)
    if colour.dtype != np.uint8 or colour.shape != (*grey.shape, 3):
        raise ValueError(
            f"colour must be uint8 of shape {(*grey.shape, 3)}, not {colour.dtype} {colour.shape}"
        )
    return grey, np.ascontiguousarray(colour)


def checked_description(found: SearchDescription, parameters: SearchParameters) -> SearchDescription:
    """A description whose arrays fit each other and the parameters."""
    frames = checked_frames(found.frames)
    expected = (len(frames), parameters.descriptor_length)
    if np.shape(found.descriptors) != expected or len(frames) % 2:
        raise ValueError(
            f"a description needs two frames for each region and descriptors of shape {expected}, "
            f"not {len(frames)} frames and shape {np.shape(found.descriptors)}"
        )
    if np.shape(found.layout) != (parameters.layout_side**2, parameters.shape_length):
        raise ValueError(f"a layout of shape {np.shape(found.layout)} was not made with these parameters")
    return replace(found, frames=frames, grey=None if found.grey is None else checked_grey(found.grey))
