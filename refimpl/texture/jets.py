"""Gaussian-derivative filters up to second order (Timofte and Van Gool 2012, Sections 2.1 and 3.1).

All arithmetic is float32, in the order written here. x runs along a row and y down a column.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Float32s
from refimpl._common.bif_settings import checked_jet_image, checked_sigma
from refimpl._common.checks import check_oracle_size


def derivative_taps(sigma: float) -> Float32s:
    """Weights at offsets 0 to ceil(3 sigma) for the Gaussian and its two scale-normalised derivatives.

    With u = offset / sigma they are G, u G and (u² - 1) G. At sigma = 1 these are the paper's 7x7 filters.

    Departure: cutting the tails leaves u a variance a little under 1. We put that variance in place of the
    1, so that the weights of the second derivative sum to zero.
    """
    radius = math.ceil(3 * sigma)
    u = np.arange(-radius, radius + 1) / sigma
    gaussian = np.exp(-(u**2) / 2)
    gaussian /= gaussian.sum()
    variance = (u**2 * gaussian).sum()
    return np.array([gaussian, u * gaussian, (u**2 - variance) * gaussian])[:, radius:].astype(np.float32)


def filtered_down(values: Float32s, taps: Float32s, order: int) -> Float32s:
    """The derivative of order 0, 1 or 2 down each column, with mirrored borders (Section 3.1).

    Opposite pixels are paired first, so a constant gives derivatives of exactly zero, and a flipped image
    gives exactly the flipped result.
    """
    weights, radius, height = taps[order], taps.shape[1] - 1, len(values)
    padded = np.pad(values, [(radius, radius), (0, 0)], mode="symmetric")
    total = weights[0] * values if order == 0 else np.zeros_like(values)
    for k in range(1, radius + 1):
        before, after = padded[radius - k :][:height], padded[radius + k :][:height]
        if order == 0:
            total += weights[k] * (after + before)
        elif order == 1:
            total += weights[k] * (after - before)
        else:  # the weights sum to zero, so the centre's is minus twice the sum of these
            total += weights[k] * (after + before - (values + values))
    return total


def gaussian_jet(image: ArrayLike, sigma: float = 1) -> Float32s:
    """The six scale-normalised responses s_ij = sigma^(i + j) c_ij: i derivatives in x, j in y.

    c_ij is the image filtered with that derivative of a Gaussian. Timofte and Van Gool 2012, Section 2.1

    Parameters
    ----------
    image : (height, width) array
        Grey levels of any real dtype, up to 1e36 in size.
    sigma : float
        Standard deviation of the Gaussian in pixels, from 0.25 to 128.

    Returns
    -------
    (6, height, width) float32 array
        s00, s10, s01, s20, s11 and s02.

    Examples
    --------
    >>> ramp = np.tile(np.arange(9), (9, 1))
    >>> gaussian_jet(ramp)[:, 4, 4].round(1).tolist()
    [4.0, 1.0, 0.0, 0.0, 0.0, 0.0]
    """
    array, taps = checked_jet_image(image), derivative_taps(checked_sigma(sigma))
    check_oracle_size(array.size)
    grey = array.astype(np.float64).astype(np.float32)
    in_y = [filtered_down(grey, taps, j) for j in range(3)]
    orders = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
    return np.ascontiguousarray([filtered_down(in_y[j].T, taps, i).T for i, j in orders])
