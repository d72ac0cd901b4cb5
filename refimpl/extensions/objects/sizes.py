"""The granulometry of an image's objects."""

import numpy as np

from refimpl._common.checks import checked_integer
from refimpl.extensions.objects.records import Objects, SizeDistribution


def size_distribution(objects: Objects, bins_per_doubling: int = 4) -> SizeDistribution:
    """Sieve the objects by size: their pattern spectrum, in which each has a contrast of 1.

    share(c) = (sum of A over the objects with floor(n log2 D) = c) / (sum of A)        Eq. O9

    A is an object's area or volume, and D its equivalent diameter. The ground, the noise and the objects'
    brightness, which all weigh on `pattern_spectrum`, have no part in it.

    Parameters
    ----------
    objects : Objects
        From `find_objects`.
    bins_per_doubling : int, from 1 to 64
        n. The edges are powers of 2^(1 / n) in the objects' unit, so all images share them. Laboratory sieves
        come in a series with n = 4.

    Returns
    -------
    SizeDistribution

    Examples
    --------
    >>> from refimpl import find_objects
    >>> image = np.zeros((30, 40))
    >>> image[3:8, 3:8] = image[12:22, 20:30] = 1
    >>> sizes = size_distribution(find_objects(image, smoothing=0), 1)
    >>> sizes.edges.tolist(), sizes.share.tolist(), round(sizes.d50, 1)
    ([4.0, 8.0, 16.0], [0.2, 0.8], 11.3)
    """
    if not isinstance(objects, Objects):
        raise TypeError(f"objects must be the result of find_objects, not a {type(objects).__name__}")
    n = checked_integer(bins_per_doubling, "bins_per_doubling", 1, 64)
    A, D = objects.area, objects.equivalent_diameter
    if not len(A):
        return SizeDistribution(np.zeros(0), np.zeros(0), np.zeros(0, np.int64), np.nan, np.nan, np.nan)
    c = np.floor(n * np.log2(D)).astype(np.int64)
    edges = 2 ** (np.arange(c.min(), c.max() + 2) / n)
    percentiles = np.quantile(D, [0.1, 0.5, 0.9], weights=A, method="inverted_cdf").tolist()
    return SizeDistribution(
        edges, np.bincount(c - c.min(), A) / A.sum(), np.bincount(c - c.min()), *percentiles
    )
