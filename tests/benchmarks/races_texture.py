"""BIF columns, masks, pooling, WTA hashing and texture maps."""

from functools import cache, partial

import numpy as np

import fastimpl
from fastimpl.app import samples
from fastimpl.app.texture.segmenting import segment
from tests.benchmarks import texture_peers
from tests.benchmarks.timing import Race, picture

FEATURES = {"BIF (1, 2, 4, 8)": ((1, 2, 4, 8), False), "oBIF (1, 4)": ((1, 4), True)}
OPENCV = "OpenCV + NumPy"
VECTORS, HASHES = 1024, 4096


def agreeing(share):
    """A check that two histograms have at least this share of their counts in common."""

    def check(ours, theirs):
        assert np.minimum(ours, theirs).sum() >= share * max(ours.sum(), theirs.sum())

    return check


def same_arithmetic(pixels, scales, scaling):
    """The floor: float32 matrix products with as many operations as the filters, at 27 a tap, and Eq. 1."""
    if scaling == "full":
        operations = sum(27 * 3 * sigma + 30 for sigma in scales)
    else:
        operations = sum((27 * 3 + 30) / sigma**2 + 12 * (sigma > 1) * (1 + 1 / sigma) for sigma in scales)
    side = 64 if pixels < 2**16 else 256
    square, product = np.ones((2, side, side), np.float32)

    def multiply():
        for _ in range(max(1, round(pixels * operations / (2 * side**3)))):
            np.matmul(square, square, out=product)

    return multiply


def column_races(image, race):
    for name, (scales, oriented) in FEATURES.items():
        for scaling in ("full", "shrink"):
            yield race(
                f"{name}, {scaling}",
                ours=partial(fastimpl.bif_histogram, image, scales, oriented, scaling=scaling),
                peer=partial(texture_peers.pooled_histograms, image, scales, oriented, scaling=scaling),
                peer_name=OPENCV,
                target=4,
                # The peer shrinks by area, so only the full-size filters agree up to rounding.
                check=agreeing(0.995 if scaling == "full" else 0.5),
                floor=same_arithmetic(image.size, scales, scaling),
            )


def pooling_races(image, race):
    jobs = {
        "masked": {"mask": image > np.median(image), "levels": [1]},
        "14 cells": {"levels": (1, 2, 3)},
        "204 cells": {"levels": range(1, 9)},
    }
    for name, options in jobs.items():
        yield race(
            f"oBIF (1, 4), full, {name}",
            ours=partial(fastimpl.pooled_histograms, image, (1, 4), True, **options),
            peer=partial(texture_peers.pooled_histograms, image, (1, 4), True, **options),
            peer_name=OPENCV,
            check=agreeing(0.995),
        )
    yield race("Gaussian jet, sigma 1", ours=partial(fastimpl.gaussian_jet, image))


@cache
def examples():
    return [samples.texture(name, 0) for name in samples.TEXTURES[:5]], samples.TEXTURES[:5]


def map_races(image, race):
    for window in (16, 256):
        yield race(
            f"Texture map, 5 classes, window {window}", ours=lambda w=window: segment(image, *examples(), w)
        )


@cache
def histograms(dtype):
    cells = fastimpl.pooled_histograms(picture("texture", 2048), levels=[32], scaling="shrink")
    return fastimpl.root_normalised(cells).astype(dtype)


@cache
def hash_codes():
    return fastimpl.wta_hash(histograms("float32"), HASHES, 4)


def hashing_races():
    for dtype in ("float64", "float32"):
        for window in (4, 16):
            yield Race(
                "WTA hashing",
                f"{VECTORS} x 1296 {dtype}, {HASHES} hashes of {window}",
                lambda d=dtype, w=window: fastimpl.wta_hash(histograms(d), HASHES, w),
                lambda d=dtype, w=window: texture_peers.wta_hash(histograms(d), HASHES, w),
                "NumPy",
                target=10,
                check=np.testing.assert_array_equal,
                units=VECTORS * HASHES,
                unit="code",
                floor=lambda d=dtype: (histograms(d).max(), np.ones((VECTORS, HASHES), np.uint8)),
            )
    yield Race(
        "Hamming neighbours",
        f"256 among {VECTORS}, {HASHES} hashes",
        lambda: fastimpl.nearest_hamming(hash_codes()[:256], hash_codes(), 5),
        units=256 * VECTORS,
        unit="pair",
    )


def races(sides, kinds):
    """The filters cost the same on any content, so the largest sizes run on one kind of picture."""
    for side in sides:
        for kind in kinds if side <= 512 else kinds[:1]:
            image = picture(kind, side)
            race = partial(Race, case=f"{kind} {side}²", units=image.size, unit="pixel")
            yield from column_races(image, race)
            if kind == kinds[0] and side <= 2048:
                yield from pooling_races(image, race)
            if kind == kinds[0] and side == 2048:
                yield from map_races(image, race)
    yield from hashing_races()
