"""The dense description of a surface: what each cell of a picture is like, at several scales.

The method is ours; docs/methods/surfaces.md has its equations. All arithmetic is float32, in the order
written here.
"""

import sys
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Float32s, Uint8s
from refimpl._common.checks import checked_choice, checked_image, checked_integer
from refimpl.extensions.surfaces.grids import halved
from refimpl.texture.jets import gaussian_jet

SIGMA = 0.7
ENERGIES = 12  # edges, dark lines and bright lines, in four directions each
CELLS = (2, 4, 8, 16, 32, 64)
MAX_OCTAVES = 8
DARKEST_TINTED = 32  # grey levels; the hue of a darker cell is mostly noise
HALF_ROOT = np.float32(np.sqrt(0.5))
# Eq. S1. The offset keeps the noise of the darkest pixels from counting as strong contrast.
LOG_OF_LEVEL = np.log(np.arange(256) + 16).astype(np.float32)


def log_levels(channel: Uint8s) -> Float32s:
    """One plane, in which a change of exposure adds about the same to every pixel."""
    return LOG_OF_LEVEL[channel][np.newaxis]


def pooled_energies(levels: Float32s) -> Float32s:
    """The 12 squared responses of one plane (Eq. S2), averaged in blocks of 2 x 2."""
    _, x, y, xx, xy, yy = gaussian_jet(levels[0], SIGMA)
    mean_curvature = (xx + yy) * 0.5
    slopes = np.array([x, (x + y) * HALF_ROOT, y, (x - y) * HALF_ROOT])
    curvatures = np.array([xx, mean_curvature + xy, yy, mean_curvature - xy])
    return halved(np.concatenate([slopes, np.maximum(curvatures, 0), np.minimum(curvatures, 0)]) ** 2)


def surface_description(
    image: ArrayLike, cell: int = 8, octaves: int = 3, *, overlap: bool = False, directions: bool = True
) -> Float32s:
    """Describe each cell of a picture by the strength of its edges and lines, at several scales.

    Each octave halves the logarithm of the picture, and takes its Gaussian jet at sigma = 0.7. A response r
    gives the feature (mean of r^2 over the cell)^(1/4): Eqs. S1 to S3 of the manual's page on surfaces.

    Parameters
    ----------
    image : (height, width) uint8 array
    cell : {2, 4, 8, 16, 32, 64}
        Pixels a side. Cells at the right and the bottom may overhang the picture.
    octaves : int
        The number of scales, from 1 to 8. One that is too coarse for the cells is interpolated.
    overlap : bool
        Average each cell with its neighbours, so that a small shift of the picture changes less.
    directions : bool
        If false, keep only the strongest and the weakest of each four directions.

    Returns
    -------
    (13 * octaves, rows, columns) float32 array
        For each octave, finest first: edges, dark lines and bright lines, each across 0, 45, 90 and 135
        degrees; then the mean log level. Without `directions`, an octave has 7 planes.

    Examples
    --------
    >>> stripes = np.tile(np.uint8([40, 40, 200, 200]), (16, 8))
    >>> cells = surface_description(stripes, octaves=1)
    >>> cells.shape
    (13, 2, 4)
    >>> cells[:4, 0, 1].astype(float).round(2).tolist()  # the grey changes along the rows, and not down
    [0.63, 0.53, 0.0, 0.53]
    """
    return description_with(sys.modules[__package__], image, cell, octaves, overlap, directions)


def description_with(
    impl: ModuleType, image: ArrayLike, cell: int, octaves: int, overlap: bool, directions: bool
) -> Float32s:
    """`surface_description`, on the loops of either package's `extensions.surfaces`."""
    grey = checked_image(image)
    if grey.dtype != np.uint8:
        raise TypeError(f"image must be uint8, not {grey.dtype}")
    halvings = CELLS.index(checked_choice(cell, "cell", CELLS)) + 1
    levels, features = impl.log_levels(grey), []
    for octave in range(checked_integer(octaves, "octaves", 1, MAX_OCTAVES)):
        energies, levels = impl.pooled_energies(levels), impl.halved(levels)
        planes = np.concatenate([energies, levels])
        for _ in range(octave + 1, halvings):
            planes = impl.halved(planes)
        if overlap:
            planes = impl.smoothed(planes, 1)
        if not directions:
            planes = np.concatenate([extremes(planes[:-1]), planes[-1:]])
        np.sqrt(np.sqrt(planes[:-1]), out=planes[:-1])
        for finer in range(octave, halvings - 1, -1):
            planes = impl.doubled(planes, grid_shape(grey.shape, 2**finer))
        features.append(planes)
    return np.concatenate(features)


def extremes(energies: Float32s) -> Float32s:
    """The greatest, then the least, of each four directions. Turning the picture hardly changes them."""
    by_direction = energies.reshape(3, 4, *energies.shape[1:])
    return np.concatenate([by_direction.max(axis=1), by_direction.min(axis=1)])


def tints(impl: ModuleType, colour: Uint8s, cell: int) -> Float32s:
    """Two planes: a cell's red and blue less its green, over its level, so exposure cancels (Eq. S4)."""
    red, green, blue = cell_means(impl, np.moveaxis(colour, 2, 0).astype(np.float32, order="C"), cell)
    return np.array([red - green, blue - green]) / np.maximum((red + green + blue) / 3, DARKEST_TINTED)


def cell_means(impl: ModuleType, planes: Float32s, cell: int) -> Float32s:
    for _ in range(cell.bit_length() - 1):
        planes = impl.halved(planes)
    return planes


def at_pixels(impl: ModuleType, planes: Float32s, cell: int, shape: tuple[int, ...]) -> Float32s:
    """Planes of cells, interpolated to the pixels of a picture of this shape."""
    while cell > 1:
        cell //= 2
        planes = impl.doubled(planes, grid_shape(shape, cell))
    return planes


def grid_shape(shape: tuple[int, ...], cell: int) -> tuple[int, ...]:
    """The rows and columns of the cells that cover a picture."""
    return tuple(-(-length // cell) for length in shape)
