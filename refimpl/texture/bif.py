"""Basic Image Features, their columns across scales, and histograms (Timofte and Van Gool, Section 2.1)."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from refimpl._common.arrays import Array, Float32s, Int64s, Uint8s
from refimpl._common.bif_settings import (
    BifSettings,
    Scaling,
    checked_image_with_gaps,
    checked_settings,
    checked_sigma,
    gain,
)
from refimpl._common.checks import check_oracle_size, checked_image, checked_mask
from refimpl.texture.jets import gaussian_jet
from refimpl.texture.pooling import pool_codes
from refimpl.texture.shrinking import shrinking, shrunk

BIF_NAMES = ("flat", "slope", "dark blob", "light blob", "dark line", "light line", "saddle")
NOT_COUNTED = -1
ROOT_HALF = np.float32(np.sqrt(0.5))


def bif_scores(jet: Float32s, flatness: float, leak: float = 0.0) -> Float32s:
    """How flat, sloped, blob-like, line-like and saddle-like each pixel is.

    r = [epsilon s00, 2 sqrt(s10² + s01²), lambda, -lambda, (gamma ± lambda) / sqrt(2), gamma]        Eq. 1

    Departures: the flat score takes |s00|, so that a negative constant is flat too. `leak` is ours, and
    imitates filters whose weights do not sum to zero; at 0 it does nothing.
    """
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


def directions(n: int) -> Float32s:
    """Shape (2, n, 2): cosine and sine of each angle k pi / n, and then of twice that angle.

    Departure: the paper rounds an arctangent. We take the direction that has the greatest dot product with
    the vector. That is the same direction, and unlike an arctangent it has the same bits on every machine.
    """
    angles = np.outer([1, 2], np.linspace(0, np.pi, n, endpoint=False))
    # Rounding makes the cosine of a right angle exactly zero.
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1).round(12).astype(np.float32)


def slope_direction(jet: Float32s, n: int) -> Array:
    """atan2(s01, s10) to the nearest of 2 n directions: the nearest of n axes, then the way along it."""
    _, s10, s01, _, _, _ = jet
    along = np.array([cos * s10 + sin * s01 for cos, sin in directions(n)[0]])
    axis = np.abs(along).argmax(axis=0)
    return axis + n * (np.take_along_axis(along, axis[None], axis=0)[0] < 0)


def curvature_axis(jet: Float32s, n: int) -> Array:
    """atan2(2 s11, s20 - s02) / 2, the axis of the greatest second derivative, to the nearest of n.

    Departure: the paper prints arctan(2 s11 / (s02 - s20)), which is the same for a horizontal line and a
    vertical one. This is the true angle.
    """
    _, _, _, s20, s11, s02 = jet
    return np.argmax([cos * (s20 - s02) + sin * (2 * s11) for cos, sin in directions(n)[1]], axis=0)


def codes_of_jet(jet: Float32s, flatness: float, n: int, leak: float = 0.0) -> Uint8s:
    """BIF = argmax r, the first of equals (Eq. 1). With n > 0 orientations, one of the 5 n + 3 oBIF codes."""
    kind = bif_scores(jet, flatness, leak).argmax(axis=0)
    if not n:
        return kind.astype(np.uint8)
    codes_of_kind = np.array([1, 2 * n, 1, 1, n, n, n])  # in the order of BIF_NAMES
    first_code = codes_of_kind.cumsum() - codes_of_kind
    is_slope, is_line_or_saddle = kind == 1, kind >= 4
    orientation = np.select([is_slope, is_line_or_saddle], [slope_direction(jet, n), curvature_axis(jet, n)])
    return (first_code[kind] + orientation).astype(np.uint8)


def codes_at_scale(image: Array, sigma: float, settings: BifSettings) -> Uint8s:
    """One code for each pixel, from full-size filters or from the shrunken image.

    Departure: the paper always shrinks (Section 3.1). By default we enlarge the filters instead, which
    comes nearer to the accuracies that it reports.
    """
    check_oracle_size(image.size)
    grey = (image.astype(np.float64) * gain(image)).astype(np.float32)
    rule = settings.flatness, settings.orientations, settings.leak
    if not settings.shrinks(sigma):
        return codes_of_jet(gaussian_jet(grey, sigma), *rule)
    small = codes_of_jet(gaussian_jet(shrunk(grey, sigma), 1), *rule)
    return small[np.ix_(*[shrinking(side, sigma).small_of for side in image.shape])]


def columns_of(image: ArrayLike, mask: ArrayLike | None, settings: BifSettings) -> NDArray[np.int32]:
    """Each pixel's codes as the digits of one number, the first scale highest.        Section 2.1

    The paper discards flat pixels; we take that to mean flat at any scale. Flat is code 0, so the digit of
    any other code is one less than the code.
    """
    array, mask = checked_image_with_gaps(image, mask)
    inside = checked_mask(mask, array.shape)
    codes = np.array([codes_at_scale(array, sigma, settings) for sigma in settings.scales], np.int32)
    columns = sum((code - 1) * settings.base**place for place, code in enumerate(codes[::-1]))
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
    """The type of local symmetry at each pixel: its Basic Image Feature.

    The code is the place of the greatest of seven scores, made from the responses of `gaussian_jet` with
    lambda = s20 + s02 and gamma = sqrt((s20 - s02)² + 4 s11²). Timofte and Van Gool 2012, Eq. 1:

        epsilon |s00|,  2 sqrt(s10² + s01²),  ±lambda,  (gamma ± lambda) / sqrt(2),  gamma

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
    settings = checked_settings([checked_sigma(sigma)], oriented, orientations, flatness, scaling, leak)
    return codes_at_scale(checked_image(image), settings.scales[0], settings)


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
    """The bin of `bif_histogram` that each pixel falls in.

    A pixel's codes at p scales are its column. Timofte and Van Gool 2012, Section 2.1

    Parameters
    ----------
    image : (height, width) array
        Grey levels of any real dtype.
    scales : sequence of float
        The p values of sigma, in pixels, each from 0.25 to 128.
    oriented : bool
        Use oBIFs, which split slopes, lines and saddles by their direction.
    mask : (height, width) array, optional
        Count only where it is not zero, and where a NumPy masked array is not masked. The filters still see
        the pixels outside it; in place of a NaN or a masked entry, they see the nearest valid pixel.
    orientations, flatness, scaling, leak
        As for `bif_codes`.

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
    return columns_of(image, mask, checked_settings(scales, oriented, orientations, flatness, scaling, leak))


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

    This is the histogram of `bif_columns`. Timofte and Van Gool 2012, Section 2.1

    Parameters
    ----------
    image : (height, width) array
        Grey levels of any real dtype.
    scales : sequence of float
        The p values of sigma, in pixels, each from 0.25 to 128.
    oriented : bool
        Use oBIFs, which split slopes, lines and saddles by their direction.
    mask : (height, width) array, optional
        Count only where it is not zero, and where a NumPy masked array is not masked. The filters still see
        the pixels outside it; in place of a NaN or a masked entry, they see the nearest valid pixel.
    orientations, flatness, scaling, leak
        As for `bif_codes`.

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
    settings = checked_settings(scales, oriented, orientations, flatness, scaling, leak)
    return pool_codes(columns_of(image, mask, settings), settings.bins, levels=[1])[0]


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
    """The histogram of every cell of several grids, from one map of columns.

    The rows are a bag of regions; joined end to end, they are a spatial pyramid.
    Timofte and Van Gool 2012, Section 2.2

    Parameters
    ----------
    image : (height, width) array
        Grey levels of any real dtype.
    scales : sequence of float
        The p values of sigma, in pixels, each from 0.25 to 128.
    oriented : bool
        Use oBIFs, which split slopes, lines and saddles by their direction.
    mask : (height, width) array, optional
        Count only where it is not zero, and where a NumPy masked array is not masked. The filters still see
        the pixels outside it; in place of a NaN or a masked entry, they see the nearest valid pixel.
    levels : sequence of int
        Level l, from 1 to 256, cuts the image into l x l cells.
    orientations, flatness, scaling, leak
        As for `bif_codes`.

    Returns
    -------
    (cells, bins) int64 array
        Level by level, and row by row within a level.

    Examples
    --------
    >>> pooled_histograms(np.eye(30), scales=(1, 4), levels=(1, 2, 3)).shape
    (14, 36)
    """
    settings = checked_settings(scales, oriented, orientations, flatness, scaling, leak)
    return pool_codes(columns_of(image, mask, settings), settings.bins, levels)
