"""The default texture signature beside scikit-image's local binary patterns at one radius."""

from functools import partial

from skimage.feature import local_binary_pattern

import fastimpl
from tests.benchmarks.timing import Race, picture


def races(sides, kinds):
    for side in sides:
        for kind in kinds:
            image = picture(kind, side)
            yield Race(
                "Default texture signature",
                f"{kind} {side}²",
                partial(fastimpl.texture_signature, image),
                partial(local_binary_pattern, image, 8, 1, "uniform"),
                "scikit-image LBP",
                target=1,
                units=image.size,
                unit="pixel",
            )
