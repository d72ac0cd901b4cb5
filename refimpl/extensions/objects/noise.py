"""How large a step between neighbouring pixels can be by chance."""

import math
from collections.abc import Sequence
from itertools import product

import numpy as np

from refimpl._common.arrays import Array, Bools

# The quartile and the median of |x| for a normal x, in standard deviations.
DEVIATIONS = {0.25: 0.3186, 0.5: 0.6745}
MOST_SAMPLES = 40_000


def noise_step(image: Array, inside: Bools, passes: Sequence[int]) -> float:
    """The standard deviation of the step that the image's white noise leaves after smoothing.

    Second differences along every axis at once cancel slopes and most edges (Immerkær 1996).
    """
    stencils = [[1, -2, 1] if side >= 3 else [1] for side in image.shape]
    noise = _deviation(image, inside, stencils, 0.5) / math.prod(math.hypot(*taps) for taps in stencils)
    filters = [
        np.array([math.comb(2 * count, k) / 4**count for k in range(2 * count + 1)]) for count in passes
    ]
    gains = [math.hypot(*taps) for taps in filters]
    step_gains = [math.hypot(*np.diff(taps, prepend=0, append=0)) / math.hypot(*taps) for taps in filters]
    return noise * math.prod(gains) * sum(step_gains) / len(step_gains)


def ground_step(smooth: Array, inside: Bools) -> float:
    """The deviation of a step on the ground, from all causes: noise, compression, texture and slope.

    It is read from the lower quartile, so that it holds until objects' edges cover most of the image.
    """
    axes = range(smooth.ndim)
    along = [[[-1, 1] if axis == other else [1] for other in axes] for axis in axes[-2:]]
    return sum(_deviation(smooth, inside, stencils, 0.25) for stencils in along) / 2


def _deviation(image: Array, inside: Bools, stencils: Sequence[Sequence[int]], quantile: float) -> float:
    """A robust standard deviation of a separable filter's response, on a grid of places within the mask."""
    stride = math.ceil((np.count_nonzero(inside) / MOST_SAMPLES) ** (1 / image.ndim))
    room = [side - len(taps) + 1 for side, taps in zip(image.shape, stencils, strict=True)]
    response, valid = np.zeros(()), np.ones((), bool)
    for taps in product(*map(enumerate, stencils)):
        grid = tuple(slice(at, at + length, stride) for (at, _), length in zip(taps, room, strict=True))
        response = response + math.prod(weight for _, weight in taps) * image[grid].astype(np.float64)
        valid = valid & inside[grid]
    return float(np.quantile(abs(response[valid]), quantile)) / DEVIATIONS[quantile] if valid.any() else 0
