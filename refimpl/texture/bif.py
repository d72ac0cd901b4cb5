"""Basic Image Features, their columns across scales, and histograms (Timofte and Van Gool, Section 2.1)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from refimpl._common.arrays import Array, Float32s, Int64s, Uint8s
from refimpl._common.checks import check_oracle_size, checked_image, checked_mask
from refimpl.texture.dictionary import (
    NOT_COUNTED,
    Dictionary,
    Scaling,
    checked_dictionary,
    directions,
    gain,
)
from refimpl.texture.jets import gaussian_jet
from refimpl.texture.pooling import pool_codes
from refimpl.texture.shrinking import shrinking, shrunk

ROOT_HALF = np.float32(np.sqrt(0.5))


def bif_scores(jet: Float32s, flatness: float, leak: float = 0.0) -> Float32s:
    """How flat, sloped, blob-like, line-like and saddle-like each pixel is. Eq. 1"""
    s00, s10, s01, s20, s11, s02 = jet
    laplacian = s20 + s02 - leak * s00
    gamma = np.sqrt((s20 - s02) ** 2 + (2 * s11) ** 2)
    return np.array(
        [
            flatness * np.abs(s00),
            2 * np.sqrt(s10**2 + s01**2),
            laplacian,
            -laplacian,
            (gamma + laplacian) * ROOT_HALF,
            (gamma - laplacian) * ROOT_HALF,
            gamma,
        ]
    )


def slope_direction(jet: Float32s, n: int) -> Array:
    """atan2(s01, s10) to the nearest of 2 n directions: the nearest of n axes, then the way along it."""
    _, s10, s01, _, _, _ = jet
    along = np.array([cos * s10 + sin * s01 for cos, sin in directions(n)[0]])
    axis = np.abs(along).argmax(axis=0)
    return axis + n * (np.take_along_axis(along, axis[None], axis=0)[0] < 0)


def curvature_axis(jet: Float32s, n: int) -> Array:
    """atan2(2 s11, s20 - s02) / 2, the axis of the greatest second derivative, to the nearest of n."""
    _, _, _, s20, s11, s02 = jet
    return np.argmax([cos * (s20 - s02) + sin * (2 * s11) for cos, sin in directions(n)[1]], axis=0)


def codes_of_jet(jet: Float32s, dictionary: Dictionary) -> Uint8s:
    """The first of the greatest scores, and with n orientations the 5 n + 3 oriented codes."""
    kind, n = bif_scores(jet, dictionary.flatness, dictionary.leak).argmax(axis=0), dictionary.orientations
    if not n:
        return kind.astype(np.uint8)
    first_code = np.cumsum([0, 1, 2 * n, 1, 1, n, n])
    turn = np.select([kind == 1, kind >= 4], [slope_direction(jet, n), curvature_axis(jet, n)])
    return (first_code[kind] + turn).astype(np.uint8)


def codes_at_scale(image: Array, sigma: float, dictionary: Dictionary) -> Uint8s:
    """One code for each pixel, from full-size filters or from the shrunken image (Section 3.1)."""
    check_oracle_size(image.size)
    grey = (image.astype(np.float64) * gain(image)).astype(np.float32)
    if not dictionary.shrinks(sigma):
        return codes_of_jet(gaussian_jet(grey, sigma), dictionary)
    small = codes_of_jet(gaussian_jet(shrunk(grey, sigma), 1), dictionary)
    return small[np.ix_(*[shrinking(side, sigma).small_of for side in image.shape])]


def columns_of(image: ArrayLike, mask: ArrayLike | None, dictionary: Dictionary) -> NDArray[np.int32]:
    """The codes of each pixel, less one, as the digits of a number; the first scale is the highest digit."""
    array = checked_image(image)
    inside = checked_mask(mask, array.shape)
    codes = np.array([codes_at_scale(array, sigma, dictionary) for sigma in dictionary.scales], np.int32)
    columns = np.ravel_multi_index(tuple(codes - 1), [dictionary.base] * len(codes), mode="clip")
    counted = codes.all(axis=0) if inside is None else codes.all(axis=0) & inside
    return np.where(counted, columns, NOT_COUNTED).astype(np.int32)


def bif_codes(
    image: ArrayLike,
    sigma: float = 1,
    oriented: bool = False,
    *,
    orientations: int = 4,
    flatness: float = 1e-4,
    scaling: Scaling = "full",
    leak: float = 0.0,
) -> Uint8s:
    """The type of local symmetry at each pixel.

    Parameters
    ----------
    image : (height, width) array
        Grey levels of any real dtype.
    sigma : float
        Scale in pixels, from 0.25 to 128.
    oriented : bool
        Split slopes, lines and saddles by their direction (oBIF).
    orientations : int
        The paper's n, from 1 to 50; used when `oriented`.
    flatness : float
        The paper's epsilon, from 0 to 1. A pixel is flat if no score passes this share of its brightness.
    scaling : {"full", "shrink"}
        Filters of radius 3 sigma, or the paper's faster way: 7x7 filters on an image sigma times smaller.
    leak : float
        Share of the brightness, from 0 to 1, taken off the Laplacian. 0.008 imitates plainly sampled 7x7
        filters, whose weights do not sum to zero. Even areas then count as light blobs, not as flat.

    Returns
    -------
    (height, width) uint8 array
        0 flat, 1 slope, 2 dark blob, 3 light blob, 4 dark line, 5 light line, 6 saddle. Oriented codes keep
        this order, with 2 n slopes and n of each line and of the saddle.

    Examples
    --------
    >>> line = np.zeros((1, 9))
    >>> line[0, 4] = 1
    >>> bif_codes(line).tolist()
    [[0, 4, 4, 1, 5, 1, 4, 4, 0]]
    """
    dictionary = checked_dictionary([sigma], oriented, orientations, flatness, scaling, leak, "sigma")
    return codes_at_scale(checked_image(image), dictionary.scales[0], dictionary)


def bif_columns(
    image: ArrayLike,
    scales: Sequence[float] = (1, 2, 4, 8),
    oriented: bool = False,
    mask: ArrayLike | None = None,
    *,
    orientations: int = 4,
    flatness: float = 1e-4,
    scaling: Scaling = "full",
    leak: float = 0.0,
) -> NDArray[np.int32]:
    """The bin of `bif_histogram` that each pixel falls in. It takes the same parameters.

    Returns
    -------
    (height, width) int32 array
        The codes less one, read as digits in base 6 (oriented: 5 n + 2) with the first scale highest;
        -1 where a pixel is flat at any scale or outside the mask.

    Examples
    --------
    >>> line = np.zeros((1, 9))
    >>> line[0, 4] = 1
    >>> bif_columns(line, scales=(1, 2)).tolist()
    [[-1, 18, 18, 4, 28, 4, 18, 18, -1]]
    """
    return columns_of(
        image, mask, checked_dictionary(scales, oriented, orientations, flatness, scaling, leak)
    )


def bif_histogram(
    image: ArrayLike,
    scales: Sequence[float] = (1, 2, 4, 8),
    oriented: bool = False,
    mask: ArrayLike | None = None,
    *,
    orientations: int = 4,
    flatness: float = 1e-4,
    scaling: Scaling = "full",
    leak: float = 0.0,
) -> Int64s:
    """How many pixels have each combination of codes across the scales. Flat pixels are not counted.

    Parameters
    ----------
    image, oriented, orientations, flatness, scaling, leak
        As for `bif_codes`.
    scales : sequence of float
        The p values of sigma, in pixels.
    mask : (height, width) array, optional
        Count only where it is not zero. The filters still see the pixels outside it.

    Returns
    -------
    int64 array
        6^p counts, or (5 n + 2)^p when oriented. More than 2^23 bins are refused.

    Examples
    --------
    >>> line = np.zeros((1, 9))
    >>> line[0, 4] = 1
    >>> bif_histogram(line, scales=[1]).tolist()
    [2, 0, 0, 4, 1, 0]
    """
    dictionary = checked_dictionary(scales, oriented, orientations, flatness, scaling, leak)
    return pool_codes(columns_of(image, mask, dictionary), dictionary.bins, levels=[1])[0]


def pooled_histograms(
    image: ArrayLike,
    scales: Sequence[float] = (1, 2, 4, 8),
    oriented: bool = False,
    mask: ArrayLike | None = None,
    levels: Sequence[int] = (1, 2, 3),
    *,
    orientations: int = 4,
    flatness: float = 1e-4,
    scaling: Scaling = "full",
    leak: float = 0.0,
) -> Int64s:
    """The histogram of every cell of several grids, from one map of columns (Section 2.2).

    The rows are a bag of regions; joined end to end, they are a spatial pyramid.

    Parameters
    ----------
    image, scales, oriented, mask, orientations, flatness, scaling, leak
        As for `bif_histogram`.
    levels : sequence of int
        As for `pool_codes`.

    Returns
    -------
    (cells, bins) int64 array

    Examples
    --------
    >>> pooled_histograms(np.eye(30), scales=(1, 4), levels=(1, 2, 3)).shape
    (14, 36)
    """
    dictionary = checked_dictionary(scales, oriented, orientations, flatness, scaling, leak)
    return pool_codes(columns_of(image, mask, dictionary), dictionary.bins, levels)
