"""OpenCV's MSER at our settings, and its SIFT on given regions at its quickest."""

from functools import cache

import cv2
import numpy as np

SIFT_SIGMA = 1.6
LAYERS = 3
# A keypoint's 4 x 4 cells are each 1.5 sizes wide.
WINDOW_IN_SIZES = 6


def detector(pixels, delta=10, min_area=50, max_area=0.2, max_variation=0.45, min_diversity=0.2):
    return cv2.MSER_create(
        delta, min_area, max(int(max_area * pixels), min_area), max_variation, min_diversity
    )


@cache
def _sift():
    return cv2.SIFT_create()


def sift_at(image, rows, columns, radii):
    """Upright SIFT over three times each radius, the measurement region of Mikolajczyk et al. 2005.

    Each keypoint names its own octave and layer, so that large ones are read from a small image.
    """
    if not len(radii):
        return np.empty((0, 128), np.float32)
    sizes = 2 * 3 * np.asarray(radii) / WINDOW_IN_SIZES
    deepest = LAYERS * max(int(np.log2(min(image.shape))) - 2, 0)
    steps = np.rint(LAYERS * np.log2(sizes / (2 * SIFT_SIGMA))).clip(0, deepest).astype(int)
    octaves = steps // LAYERS | (steps % LAYERS) << 8
    keypoints = [
        cv2.KeyPoint(x, y, size, 0, 0, octave)
        for x, y, size, octave in zip(
            columns.tolist(), rows.tolist(), sizes.tolist(), octaves.tolist(), strict=True
        )
    ]
    return _sift().compute(image, keypoints)[1]


def sift_on_boxes(image, boxes):
    x, y, width, height = np.reshape(boxes, (-1, 4)).T
    return sift_at(image, y + height / 2, x + width / 2, np.sqrt(width * height) / 2)
