"""The range of a deep image's values, without its hot and dead pixels. The rule is ours, not the papers'.

A pixel is an outlier if too few pixels near it are as bright, or as dark. A percentile would not do: a few
beads on an empty ground are rare too, but their pixels back each other up. See docs/methods/grey-scale.md.
"""

import numpy as np

from refimpl._common.arrays import Array, Bools, Int64s

# A value counts if this many pixels of its 5x5 window reach it. A line one pixel wide has just enough.
SUPPORT = 5
_WINDOW_ROWS, _WINDOW_COLUMNS = np.mgrid[-2:3, -2:3].reshape(2, -1)
# If more pixels than this share would be outliers, they are the picture.
MOST_OUTLIERS = 0.005
_PROBES = 64
# Within this share of the range from its ends, an outlier is only the tip of a peak.
_FAR = 0.1

# With fewer distinct levels than this, even spacing may be chance, and is no sign of an 8-bit original.
FEWEST_LEVELS = 8
_SAMPLE_SIZE = 1024


def robust_range(image: Array, mask: Bools | None = None) -> tuple[float, float]:
    """The lowest and the highest value that is not an outlier, among the pixels in the mask.

        high = max over pixels p of min(f(p), the 5th highest value in the 5x5 window around p)

    and likewise for low. The last two axes are rows and columns. If nothing but outliers stands out from a
    flat ground, they are all that there is to see, and the range is the whole range.
    """
    counted = image.ravel() if mask is None else image[mask]
    lowest, highest = counted.min(), counted.max()
    most = int(MOST_OUTLIERS * counted.size)
    if most == 0 or lowest == highest:
        return lowest.item(), highest.item()
    high = _supported_maximum(image if mask is None else np.where(mask, image, lowest), most)
    low = _reversed(
        _supported_maximum(_reversed(image if mask is None else np.where(mask, image, highest)), most)
    )
    return (low.item(), high.item()) if low < high else (lowest.item(), highest.item())


def sampled_levels(image: Array, low: float, high: float, mask: Bools | None = None) -> Array:
    """The distinct levels from `low` to `high` in a sample of the pixels, or none if they are too few.

    They show whether the values lie on a grid, as those of a deeper copy of an 8-bit picture do.
    """
    counted = image.ravel() if mask is None else image[mask]
    sample = counted[:: counted.size // _SAMPLE_SIZE | 1]
    sample = np.unique(sample.astype(np.float64) if sample.dtype.kind == "f" else sample)
    levels = sample[(sample >= low) & (sample <= high)]
    return levels if len(levels) >= FEWEST_LEVELS else levels[:0]


def without_outliers(image: Array, low: float, high: float, mask: Bools | None = None) -> Array:
    """The image in which each pixel far outside the range takes the median of its window."""
    margin = _FAR * high - _FAR * low
    is_far = (image < np.float64(low - margin)) | (image > np.float64(high + margin))
    outliers = np.flatnonzero(is_far if mask is None else is_far & mask)
    if not outliers.size:
        return image
    mended = image.copy()
    mended.flat[outliers] = _sorted_windows(image, outliers, outside=None)[:, _WINDOW_ROWS.size // 2]
    return mended


def _supported_maximum(image: Array, most_outliers: int) -> Array:
    """Only a pixel above the best value so far can better it, so a few probes rule out nearly all."""
    values, floor = image.ravel(), image.min()

    def best_of(pixels: Int64s) -> Array:
        support = _sorted_windows(image, pixels, outside=floor)[:, -SUPPORT]
        return np.minimum(values[pixels], support).max()

    length = -(-values.size // _PROBES)
    runs = values[: values.size // length * length].reshape(-1, length)
    best = best_of(runs.argmax(axis=1) + length * np.arange(len(runs)))
    above = candidates = np.flatnonzero(values > best)
    probes = _PROBES
    while candidates.size:
        stride = -(-candidates.size // probes)
        best = max(best, best_of(candidates[::stride]))
        candidates = np.delete(candidates, slice(None, None, stride))
        candidates, probes = candidates[values[candidates] > best], min(4 * probes, 2**16)
    above = above[values[above] > best]
    if above.size > most_outliers:
        best = max(best, np.sort(values[above], kind="stable")[-most_outliers - 1])
    return best


def _sorted_windows(image: Array, pixels: Int64s, outside: Array | None) -> Array:
    """25 values for each flat index. Past the border they are `outside`, or else the nearest pixel's."""
    height, width = image.shape[-2:]
    plane, place = np.divmod(pixels[:, np.newaxis], height * width)
    rows, columns = place // width + _WINDOW_ROWS, place % width + _WINDOW_COLUMNS
    inner_rows, inner_columns = rows.clip(0, height - 1), columns.clip(0, width - 1)
    windows = image.ravel()[(plane * height + inner_rows) * width + inner_columns]
    if outside is not None:
        windows[(rows != inner_rows) | (columns != inner_columns)] = outside
    # NumPy's quicksort can misplace float16 under AVX-512.
    return np.sort(windows, axis=1, kind="stable" if image.dtype == np.float16 else None)


def _reversed(values: Array) -> Array:
    """The same values in the opposite order of size, exactly."""
    return -values if values.dtype.kind == "f" else ~values
