"""MSER and local pattern spectra, beside OpenCV's MSER and SIFT."""

from functools import cache, partial

import numpy as np

import fastimpl
from tests.benchmarks.opencv_regions import detector, sift_on_boxes
from tests.benchmarks.timing import Race, deepened, picture, tiles

SINGLE_PASS = fastimpl.LpsSettings(single_pass=True)
VARIANT = fastimpl.LpsSettings(reference_scale=None)


def regions_and_spectra(image):
    regions = fastimpl.mser(image)
    return regions, fastimpl.region_spectra(regions)


def opencv_regions_and_sift(opencv, image):
    _, boxes = opencv.detectRegions(image)
    return sift_on_boxes(image, boxes)


def masks_of(regions):
    return list(map(regions.mask, range(len(regions))))


def both_trees(image):
    return fastimpl.max_tree(image), fastimpl.min_tree(image)


def check_same_regions(ours, theirs):
    """The two define variation differently, so they only share some regions; but those agree exactly."""
    boxes = {(y, x, y + height, x + width) for x, y, width, height in np.reshape(theirs[1], (-1, 4)).tolist()}
    shared = boxes & set(map(tuple, ours.box.tolist()))
    if min(len(boxes), len(ours)) >= 100 and len(shared) < 0.05 * min(len(boxes), len(ours)):
        raise AssertionError(f"only {len(shared)} of our {len(ours)} regions are among OpenCV's {len(boxes)}")


def check_one_row_each(ours, theirs):
    regions, spectra = ours
    if spectra.shape != (len(regions) + 2, 66) or not np.isfinite(spectra).all() or theirs.shape[1] != 128:
        raise AssertionError("a side did not describe each of its regions")


def races(sides, kinds):
    for side in sides:
        # OpenCV takes seconds a call on the largest pictures, so one kind has to do.
        for kind in kinds if side <= 2048 else kinds[:1]:
            image, opencv = picture(kind, side), detector(side * side)
            race = partial(Race, case=f"{kind} {side}²", units=image.size, unit="pixel")
            trees = partial(both_trees, image)
            yield race(
                "MSER, both polarities",
                ours=partial(fastimpl.mser, image),
                peer=partial(opencv.detectRegions, image),
                peer_name="OpenCV detectRegions",
                target=2,
                check=check_same_regions,
                floor=trees,
            )
            yield race(
                "MSER + local pattern spectra",
                ours=partial(regions_and_spectra, image),
                peer=partial(opencv_regions_and_sift, opencv, image),
                peer_name="Tuned OpenCV MSER + SIFT",
                target=2,
                check=check_one_row_each,
                floor=trees,
            )
            if side <= 64:
                yield from _races_on_different_tiles(
                    tiles(kind, side), opencv, f"{kind} {side}², 64 different"
                )
            if kind == "photograph" and side in (512, 2048):
                yield from _races_without_opencv(image, side)


def _races_on_different_tiles(images, opencv, case):
    def on_each(call):
        return lambda: list(map(call, images))

    race = partial(Race, case=case, target=2, units=len(images) * images[0].size, unit="pixel")
    yield race(
        "MSER, both polarities",
        ours=on_each(fastimpl.mser),
        peer=on_each(opencv.detectRegions),
        peer_name="OpenCV detectRegions",
        floor=on_each(both_trees),
    )
    yield race(
        "MSER + local pattern spectra",
        ours=on_each(regions_and_spectra),
        peer=on_each(partial(opencv_regions_and_sift, opencv)),
        peer_name="Tuned OpenCV MSER + SIFT",
        floor=on_each(both_trees),
    )


def _races_without_opencv(image, side):
    race = partial(Race, case=f"photograph {side}²", units=image.size, unit="pixel")
    regions = cache(partial(fastimpl.mser, image))
    yield race(
        "Local spectra, single pass",
        ours=lambda: fastimpl.region_spectra(regions(), SINGLE_PASS),
        peer=lambda: fastimpl.region_spectra(regions()),
        peer_name="Our exact SI-LPS",
    )
    yield race("Local spectra, SV-LPS", ours=lambda: fastimpl.region_spectra(regions(), VARIANT))
    for dtype in ("uint16", "float32"):
        deep = partial(regions_and_spectra, deepened(image, dtype))
        yield race("MSER + local spectra, deep images", ours=deep, case=f"{dtype} photograph {side}²")
    if side == 512:
        each = partial(race, units=len(regions()), unit="region")
        masks = partial(masks_of, regions())
        yield each("Masks of regions", ours=masks)
        yield each("Local spectra of masks", ours=partial(fastimpl.mask_spectra, image, masks()))
