"""The three loops behind a region's descriptor."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.instruction_sets import Kernel
from fastimpl.threads import in_shares
from refimpl._common.arrays import Float32s, Uint8s
from refimpl.extensions.region_search.patches import checked_bytes, checked_pooling, checked_sampling

if TYPE_CHECKING:
    from fastimpl.extensions.region_search import _patches
else:
    _patches = Kernel("fastimpl.extensions.region_search._patches")


def halved(image: ArrayLike) -> Uint8s:
    image = checked_bytes(image)
    half = np.empty([(side + 1) // 2 for side in image.shape], np.uint8)
    in_shares(lambda start, stop: _patches.halve(image, half, start, stop), len(half), image.shape[1] * 0.1)
    return half


def sample_patches(image: ArrayLike, frames: ArrayLike, steps: ArrayLike) -> Float32s:
    image, frames, steps = checked_sampling(image, frames, steps)
    side = len(steps)
    patches = np.empty((len(frames), side * side), np.float32)
    if patches.size:
        padded = _with_last_pixels_repeated(image)
        v, u = steps.repeat(side), steps[None].repeat(side, axis=0).ravel()
        in_shares(
            lambda start, stop: _patches.sample(padded, frames[start:stop], v, u, patches[start:stop]),
            len(frames),
            side * side,
        )
    return patches.reshape(len(frames), side, side)


def pooled_gradients(
    patches: ArrayLike, windows: ArrayLike, directions: ArrayLike, cutoff: float
) -> Float32s:
    patches, windows, directions, least = checked_pooling(patches, windows, directions, cutoff)
    pooled = np.empty((len(patches), len(windows), len(directions)), np.float32)
    if pooled.size:
        in_shares(
            lambda start, stop: _patches.pool(
                patches[start:stop], windows, directions, float(least), pooled[start:stop]
            ),
            len(patches),
            patches[0].size * 3,
        )
    return pooled


def _with_last_pixels_repeated(image: Uint8s) -> Uint8s:
    padded = np.empty((image.shape[0] + 1, image.shape[1] + 1), np.uint8)
    padded[:-1, :-1] = image
    padded[:-1, -1] = image[:, -1]
    padded[-1] = padded[-2]
    return padded
