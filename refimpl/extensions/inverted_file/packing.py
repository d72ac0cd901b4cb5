"""Descriptors and frames in fewer bytes, as an index stores them."""

from functools import lru_cache

import numpy as np

from refimpl._common.arrays import Float32s, Uint8s
from refimpl._common.retrieval import checked_exactly

CENTRE_STEP = 0.25  # pixels, so that 14 bits reach across the largest working picture
FINEST_AXIS_STEP = 2.0**-5


def packed_values(vectors: Uint8s, lowest: Uint8s, steps: Uint8s) -> Uint8s:
    """Each value as the number of the nearest of 16 even levels, two to a byte. Halves round up.

    Parameters
    ----------
    vectors : (n, length) uint8 array
        The length is even.
    lowest, steps : (length,) uint8 arrays
        Column j has the levels lowest[j] + i steps[j], for i from 0 to 15. None may pass 255.

    Returns
    -------
    (n, length / 2) uint8 array : an even column in the low 4 bits, and the next in the high

    Examples
    --------
    >>> packed_values(np.uint8([[54, 255]]), np.uint8([40, 40]), np.uint8([10, 10])).tobytes().hex()
    'f1'
    """
    lowest, steps = checked_levels(lowest, steps)
    vectors = checked_exactly(vectors, "vectors", np.uint8, (None, len(steps)))
    levels = ((vectors.astype(np.int16) - lowest + steps // 2) // steps).clip(0, 15).astype(np.uint8)
    return levels[:, 0::2] + 16 * levels[:, 1::2]


def unpacked_values(packed: Uint8s, lowest: Uint8s, steps: Uint8s) -> Uint8s:
    """The levels that `packed_values` chose.

    Parameters
    ----------
    packed : (n, length / 2) uint8 array
    lowest, steps
        As for `packed_values`.

    Returns
    -------
    (n, length) uint8 array

    Examples
    --------
    >>> unpacked_values(np.uint8([[0xF1]]), np.uint8([40, 40]), np.uint8([10, 10])).tolist()
    [[50, 190]]
    """
    lowest, steps = checked_levels(lowest, steps)
    packed = checked_exactly(packed, "packed", np.uint8, (None, len(steps) // 2))
    return lowest + steps * np.stack([packed % 16, packed // 16], axis=-1).reshape(len(packed), len(steps))


def packed_frames(frames: Float32s) -> Uint8s:
    """Each frame in 8 bytes: its centre to a quarter of a pixel, and its axes to under 1% of the longest.

    The four values of the axes are signed bytes that count steps of 2^(e - 5) pixels, with the least exponent
    e that fits them. Before them come two little-endian words, each with 14 bits of the centre above 2 of e.

    Parameters
    ----------
    frames : (n, 6) float32 array
        Finite, as `search_description` gives them.

    Returns
    -------
    (n, 8) uint8 array

    Examples
    --------
    >>> unpacked_frames(packed_frames(np.float32([[10.3, 20, 100, -30.4, 0, 7.6]]))).tolist()
    [[10.25, 20.0, 100.0, -30.0, 0.0, 8.0]]
    """
    frames = checked_exactly(frames, "frames", np.float32, (None, 6))
    centres = np.rint(frames[:, :2] / CENTRE_STEP).clip(0, 2**14 - 1)
    steps = FINEST_AXIS_STEP * 2.0 ** np.arange(16)
    exponents = np.searchsorted(127 * steps[:-1], abs(frames[:, 2:]).max(axis=1))
    axes = np.rint(frames[:, 2:] / steps[exponents, np.newaxis]).clip(-127, 127)
    words = 4 * centres + np.column_stack(np.divmod(exponents, 4))
    return np.hstack([words.astype("<u2").view(np.uint8), axes.astype(np.int8).view(np.uint8)])


def unpacked_frames(packed: Uint8s) -> Float32s:
    """The frames that `packed_frames` stands for. One that rounding has flattened becomes round.

    Parameters
    ----------
    packed : (n, 8) uint8 array

    Returns
    -------
    (n, 6) float32 array : each frame has an inverse

    Examples
    --------
    >>> unpacked_frames(np.uint8([[9, 0, 17, 0, 3, 0, 0, 5]])).tolist()
    [[0.5, 1.0, 3.0, 0.0, 0.0, 5.0]]
    """
    packed = checked_exactly(packed, "packed", np.uint8, (None, 8))
    centres, halves = np.divmod(packed.view("<u2")[:, :2].astype(np.int64), 4)
    axes = packed.view(np.int8)[:, 4:].astype(np.int64)
    a, b, c, d = axes.T
    axes[a * d <= b * c] = 64, 0, 0, 64
    steps = FINEST_AXIS_STEP * 2.0 ** (4 * halves[:, :1] + halves[:, 1:])
    return np.hstack([centres * CENTRE_STEP, axes * steps]).astype(np.float32)


def checked_levels(lowest: Uint8s, steps: Uint8s) -> tuple[Uint8s, Uint8s]:
    lowest = checked_exactly(lowest, "lowest", np.uint8, (None,))
    steps = checked_exactly(steps, "steps", np.uint8, lowest.shape)
    if len(steps) % 2 or not _fit_a_byte(lowest.tobytes(), steps.tobytes()):
        raise ValueError("there must be an even number of columns, each with 16 rising levels of at most 255")
    return lowest, steps


@lru_cache(maxsize=16)  # an index asks again for every picture
def _fit_a_byte(lowest: bytes, steps: bytes) -> bool:
    return bool(steps) and all(low < low + 15 * step <= 255 for low, step in zip(lowest, steps, strict=True))
