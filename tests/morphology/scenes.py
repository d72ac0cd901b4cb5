"""A small picture with regions of many sizes and shapes."""

from functools import cache

import numpy as np
from scipy import ndimage


@cache
def blobs(side=96):
    """Smooth blobs with some grain, spanning 0 to 255."""
    noise = np.random.default_rng(3).normal(size=(2, side, side))
    smooth = ndimage.gaussian_filter(noise[0], 3)
    field = np.tanh(smooth / smooth.std()) + 0.4 * smooth / smooth.std() + 0.06 * noise[1]
    image = np.rint((field - field.min()) / np.ptp(field) * 255).astype(np.uint8)
    image.setflags(write=False)
    return image
