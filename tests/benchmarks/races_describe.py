"""The default search's description beside OpenCV's SIFT, and its verification."""

from functools import cache, partial

import cv2
import numpy as np

import fastimpl
from fastimpl.app.files.folders import find_images
from fastimpl.app.files.images import as_picture
from tests.benchmarks.timing import Race, data_folder, picture, tiles

WORKING_SIDE = fastimpl.SearchParameters().longest_side
FOLDERS = ("ucid-500/images", "covers-40/photos")
EACH = 8


@cache
def photographs(folder):
    paths = find_images([data_folder() / folder])
    return [as_picture(path, WORKING_SIDE) for path in paths[:: len(paths) // EACH][:EACH]]


@cache
def square(kind, side):
    return [as_picture(picture(kind, side))]


@cache
def different(kind, side):
    return list(map(as_picture, tiles(kind, side)))


def ours(pictures):
    return [fastimpl.search_description(one.grey, one.colour) for one in pictures()]


def sift(pictures):
    return [cv2.SIFT_create().detectAndCompute(one.grey, None) for one in pictures()]


def check_both_describe(descriptions, features):
    for description, (keypoints, _) in zip(descriptions, features, strict=True):
        if len(keypoints) > 100 and not len(description.descriptors):
            raise AssertionError("we found no region in a picture that is full of keypoints")


@cache
def two_views():
    grey = picture("photograph", 512)
    return fastimpl.search_description(np.rot90(grey)), fastimpl.search_description(grey)


def races(sides, kinds):
    # A larger picture is reduced before either side sees it.
    small = [side for side in sides if side <= WORKING_SIDE]
    cases = [(f"{kind} {side}²", partial(square, kind, side), 1) for side in small for kind in kinds]
    if 64 in sides:
        cases += [(f"{kind} 64², 64 different", partial(different, kind, 64), 64) for kind in kinds]
    if "photograph" in kinds:
        cases += [(f"{folder}, in colour", partial(photographs, folder), EACH) for folder in FOLDERS]
    for case, pictures, count in cases:
        yield Race(
            "Describe for search",
            case,
            partial(ours, pictures),
            partial(sift, pictures),
            "OpenCV SIFT detectAndCompute",
            target=2,
            check=check_both_describe,
            units=count,
            unit="image",
            floor=lambda pictures=pictures: [fastimpl.mser(one.grey) for one in pictures()],
        )
    yield Race("Verify a match", "photograph 512², turned", lambda: fastimpl.verify_match(*two_views()))
