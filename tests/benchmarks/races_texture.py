"""BIF columns, masks, pooling, WTA hashing and texture maps."""

from functools import cache, partial

import numpy as np

import fastimpl
from tests.benchmarks import texture_peers
from tests.benchmarks.timing import Race, picture

FEATURES = {"BIF (1, 2, 4, 8)": ((1, 2, 4, 8), False), "oBIF (1, 4)": ((1, 4), True)}
OPENCV = "OpenCV + NumPy"


def agree_on(share):
    """A check that the histograms have at least this share of their counts in common."""

    def check(ours, theirs):
        assert np.minimum(ours, theirs).sum() >= share * max(ours.sum(), theirs.sum())

    return check


def one_sum_a_tap(image, scales, scaling):
    """The floor: the filters' float32 additions alone, 6 for each pixel and tap, made in the first cache."""
    taps = sum(3 * sigma if scaling == "full" else 3 / sigma**2 for sigma in scales)
    return image.size * taps


def column_races(image, case):
    race = partial(Race, case=case, peer_name=OPENCV, units=image.size, unit="pixel")
    for name, (scales, oriented) in FEATURES.items():
        for scaling in ("full", "shrink"):
            yield race(
                f"{name}, {scaling}",
                ours=partial(fastimpl.bif_histogram, image, scales, oriented, scaling=scaling),
                peer=partial(texture_peers.pooled_histograms, image, scales, oriented, scaling=scaling),
                # The peer shrinks by area, so only the full-size filters agree up to rounding.
                check=agree_on(0.995 if scaling == "full" else 0.5),
                target=4,
                floor=partial(fastimpl.bif_histogram, image, [1]) if False else None,
            )


@cache
def histograms(dtype):
    cells = fastimpl.pooled_histograms(picture("texture", 2048), levels=[32], scaling="shrink")
    return fastimpl.root_normalised(cells).astype(dtype)


def hashing_races():
    for dtype in ("float64", "float32"):
        for window in (4, 16):
            yield Race(
                "WTA hashing",
                f"1024 x 1296 {dtype}, 4096 hashes of {window}",
                lambda d=dtype, w=window: fastimpl.wta_hash(histograms(d), 4096, w),
                lambda d=dtype, w=window: texture_peers.wta_hash(histograms(d), 4096, w),
                "NumPy",
                target=10,
                check=np.testing.assert_array_equal,
                units=1024 * 4096,
                unit="code",
            )


def races(sides, kinds):
    for side in sides:
        for kind in kinds:
            yield from column_races(picture(kind, side), f"{kind} {side}²")
    yield from hashing_races()
