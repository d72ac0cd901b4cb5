"""Tables of objects beside scikit-image, and attribute profiles beside SAP."""

import io
from contextlib import redirect_stderr
from functools import partial

import numpy as np

import fastimpl
from fastimpl.app.samples import grains
from tests.benchmarks.timing import Race, deepened, picture

AREAS = [25, 100, 500, 1000, 5000, 10_000, 20_000, 50_000]
PROPERTIES = """label area equivalent_diameter_area centroid bbox axis_major_length axis_minor_length
inertia_tensor_eigvals intensity_mean intensity_min intensity_max""".split()  # noqa: SIM905


def skimage_table(image):
    from skimage import filters, measure

    labels = measure.label(image > filters.threshold_otsu(image))
    return measure.regionprops_table(labels, image, PROPERTIES)


def even_grains(shape, radii):
    """On level ground and with little noise, so that one threshold finds them too."""
    _, labels = grains(0, shape, radii)
    return (60 + 120 * (labels > 0) + np.random.default_rng(0).normal(0, 6, shape)).astype(
        np.uint8
    ), labels.max()


def same_areas(ours, theirs):
    areas = sorted(row.get("area") or row["volume"] for row in ours)
    np.testing.assert_allclose(areas, np.sort(theirs["area"]), rtol=0.1)


def sap_profile(image):
    import sap

    with redirect_stderr(io.StringIO()):  # its progress bars
        return sap.attribute_profiles(image, {"area": AREAS}).data


def races(sides, kinds):
    shapes = {512: [((512, 512), (4, 9.8))], 2048: [((2048, 2048), (4, 9.8)), ((160, 160, 160), (4, 7))]}
    for shape, radii in (recipe for side in sides for recipe in shapes.get(side, [])):
        image, count = even_grains(shape, radii)
        for pixels in image, deepened(image, np.uint16):
            case = f"{' x '.join(map(str, shape))} {pixels.dtype}, {count:,} objects"
            sides_of_race = partial(fastimpl.measure_objects, pixels), partial(skimage_table, pixels)
            yield Race(
                "Table of objects", case, *sides_of_race, "scikit-image", 2, same_areas, image.size, "pixel"
            )
    for side in (side for side in sides if side <= 512):
        for image in picture(kinds[0], side), deepened(picture(kinds[0], side), np.uint16):
            ours, theirs = partial(fastimpl.attribute_profile, image, AREAS), partial(sap_profile, image)
            case, equal = f"{kinds[0]} {side}², {image.dtype}", np.testing.assert_array_equal
            yield Race(
                "Attribute profile, 8 areas", case, ours, theirs, "SAP", 30, equal, image.size, "pixel"
            )
