"""BIF columns on OpenCV and NumPy, and WTA hashing on NumPy, each tuned as far as we know how."""

from functools import cache, lru_cache
from itertools import pairwise

import cv2
import numpy as np

from fastimpl.texture.tables import hash_windows
from refimpl.texture.jets import derivative_taps
from refimpl.texture.pooling import cell_edges

ROOT_HALF = np.float32(0.5**0.5)
ONE, MIRROR = np.ones(1, np.float32), cv2.BORDER_REFLECT
TAN_22 = np.float32(np.tan(np.pi / 8))


@cache
def whole_taps(sigma):
    half = derivative_taps(float(sigma))
    return np.hstack([half[:, :0:-1] * np.float32([[1], [-1], [1]]), half])


@lru_cache(maxsize=4)
def planes(shape):
    """Kept between calls, because fresh pages would cost more than the filters."""
    return np.empty((8, *shape), np.float32)


def jet(grey, sigma):
    """Sharing the passes along the rows takes more calls, which pays on all but small images."""
    taps, buffers = whole_taps(sigma), planes(grey.shape)
    for i, outputs in enumerate([(0, 2, 5), (1, 4), (3,)]):
        source, along = grey, taps[i]
        if len(outputs) > 1 and grey.size > 2**14:
            source, along = cv2.sepFilter2D(grey, -1, along, ONE, buffers[7], borderType=MIRROR), ONE
        for j, output in enumerate(outputs):
            cv2.sepFilter2D(source, -1, along, taps[j], buffers[output], borderType=MIRROR)
    return buffers[:6]


def flags(comparison):
    return comparison.view(np.uint8)


def slope_direction(s10, s01):
    """The nearest of eight directions, from four comparisons and a table."""
    across, down = np.abs(s10), np.abs(s01)
    key = flags(down > TAN_22 * across) + flags(TAN_22 * down > across)
    key += flags(s10 < 0) * np.uint8(3) + flags(s01 < 0) * np.uint8(6)
    return cv2.LUT(key, np.resize(np.uint8([0, 1, 2, 4, 3, 2, 0, 7, 6, 4, 5, 6]), 256))


def curvature_axis(stretch, shear):
    falling, rising = flags(stretch + shear < 0), flags(shear > stretch)
    return falling + falling + (falling ^ rising)


def codes(grey, sigma, oriented):
    """Scores a few rows at a time, which then stay in cache."""
    responses, code = jet(grey, sigma), np.zeros(grey.shape, np.uint8)
    step = max(1, 2**15 // grey.shape[1])
    for top in range(0, len(grey), step):
        fill_codes(responses[:, top : top + step], oriented, code[top : top + step])
    return code


def fill_codes(responses, oriented, code):
    """A running maximum stands in for argmax, and byte arithmetic for np.where."""
    s00, s10, s01, s20, s11, s02 = responses
    laplacian = s20 + s02
    stretch, shear = np.subtract(s20, s02, out=s20), np.add(s11, s11, out=s11)
    gamma, slope = cv2.magnitude(stretch, shear), cv2.magnitude(s10, s01)
    slope += slope
    light = flags(laplacian < 0)
    blob = np.abs(laplacian, out=laplacian)
    line = np.add(gamma, blob, out=s02)
    line *= ROOT_HALF
    if oriented:
        axis = curvature_axis(stretch, shear)
        numbers = [slope_direction(s10, s01) + 1, light + 9, light * np.uint8(4) + axis + 11, axis + 19]
    else:
        numbers = [np.uint8(1), light + 2, light + 4, np.uint8(6)]
    best = np.abs(s00, out=s00)
    best *= 1e-4
    for score, number in zip([slope, blob, line, gamma], numbers, strict=True):
        np.maximum(code, flags(score > best) * number, out=code)
        np.maximum(best, score, out=best)


def code_maps(image, scales, oriented, scaling):
    """OpenCV has no antialiased bicubic, so it shrinks by area, which is cheaper than ours."""
    grey = planes(image.shape)[6]
    grey[:] = image
    for sigma in scales:
        if scaling == "full" or sigma == 1:
            yield codes(grey, sigma, oriented)
        else:
            small = cv2.resize(grey, None, fx=1 / sigma, fy=1 / sigma, interpolation=cv2.INTER_AREA)
            yield cv2.resize(codes(small, 1, oriented), image.shape[::-1], interpolation=cv2.INTER_NEAREST)


def pooled_histograms(image, scales, oriented, mask=None, levels=(1,), scaling="full"):
    size = 23 if oriented else 7
    maps = code_maps(image, scales, oriented, scaling)
    joined = next(maps).astype(np.uint16)
    for digit in maps:
        joined *= size
        joined += digit
    bins, rows = size ** len(scales), []
    for level in levels:
        for top, bottom in pairwise(cell_edges(image.shape[0], level)):
            for left, right in pairwise(cell_edges(image.shape[1], level)):
                inside = None if mask is None else flags(mask[top:bottom, left:right])
                rows.append(cv2.calcHist([joined[top:bottom, left:right]], [0], inside, [bins], [0, bins]))
    with_flat = np.reshape(rows, (len(rows), *[size] * len(scales)))
    return with_flat[(slice(None), *[slice(1, None)] * len(scales))].reshape(len(rows), -1)


def wta_hash(vectors, n_hashes, window, block=128, hashes_at_once=256):
    """Transposed blocks that fit the cache, and a running maximum."""
    windows = hash_windows(vectors.shape[1], n_hashes, window, 0).astype(np.intp)
    result = np.empty((len(vectors), n_hashes), np.uint8)
    for start in range(0, len(vectors), block):
        entries = np.ascontiguousarray(vectors[start : start + block].T)
        for first in range(0, n_hashes, hashes_at_once):
            chosen = windows[first : first + hashes_at_once]
            best = entries.take(chosen[:, 0], axis=0)
            code = np.zeros(best.shape, np.uint8)
            for position in range(1, window):
                values = entries.take(chosen[:, position], axis=0)
                np.maximum(code, flags(values > best) * np.uint8(position), out=code)
                if position < window - 1:
                    np.maximum(best, values, out=best)
            result[start : start + block, first : first + hashes_at_once] = code.T
    return result
