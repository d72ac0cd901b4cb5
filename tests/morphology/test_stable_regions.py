import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import fastimpl
import refimpl
from refimpl.testing import DTYPES, assert_identical, images, masks
from tests.morphology.scenes import blobs
from tests.twins import assert_twins

both = pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["refimpl", "fastimpl"])

PER_REGION = ("bright", "level", "variation", "area", "box", "centroid", "covariance", "parent", "node")
ANY_AREA = {"min_area": 1, "max_area": 1.0}

parameters = st.fixed_dictionaries(
    {
        "delta": st.sampled_from([2, 10, 0, 0.5, 1, 40, 255]),
        "min_area": st.sampled_from([1, 3, 8, 0.02]),
        "max_area": st.sampled_from([1.0, 0.5, 30]),
        "max_variation": st.sampled_from([2, 0.45, 1e300]),
        "min_diversity": st.sampled_from([0, 0.2, 0.5, 1]),
        "connectivity": st.sampled_from([1, 2]),
    }
)


def staircase(areas, levels):
    """One row whose max-tree is a chain with these areas and levels, root first."""
    image = np.zeros((1, areas[0]), np.uint8)
    for area, level in zip(areas, levels, strict=True):
        image[0, :area] = level
    return image


def bright_areas(regions):
    return regions.area[regions.bright].tolist()


@both
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_square_in_a_corner_is_one_region(impl, dtype):
    image = np.zeros((60, 60), dtype)
    image[:10, :10] = 100
    regions = impl.mser(image)
    assert regions.area.tolist() == [100]
    assert_identical(regions.level, image[0, :1])
    assert regions.box.tolist() == [[0, 0, 10, 10]]
    assert regions.covariance.tolist() == [[[8.25, 0], [0, 8.25]]]
    assert np.array_equal(regions.mask(0), image != 0)


@both
def test_a_rectangle_and_its_hole_are_both_found(impl):
    row, column = np.indices((200, 200))
    hole = np.hypot(row - 70, column - 80) <= 8
    image = np.zeros((200, 200), np.uint8)
    image[50:90, 50:110] = 255
    image[hole] = 0
    regions = impl.mser(image)
    assert regions.bright.tolist() == [True, False]
    assert regions.area.tolist() == [2400 - hole.sum(), hole.sum()]
    assert np.array_equal(regions.mask(-1), hole)
    assert regions.ellipse[1, :4] == pytest.approx([70, 80, 8, 8], abs=0.1)


@both
def test_variation_is_the_growth_over_delta(impl):
    image = staircase([100, 30, 25, 20], [0, 40, 45, 50])
    regions = impl.mser(image, 10, **ANY_AREA, max_variation=9, min_diversity=0)
    assert regions.variation[regions.bright].tolist() == [0, 5 / 25, 10 / 20]
    assert regions.parent[regions.bright].tolist() == [-1, 0, 1]
    assert bright_areas(impl.mser(image, 10, **ANY_AREA, max_variation=0.5, min_diversity=0)) == [30, 25]


@both
@pytest.mark.parametrize(
    ("areas", "kept"),
    [([200, 80, 40, 30], [80, 30]), ([200, 80, 40, 20], [80]), ([200, 80, 40, 10], [80])],
    ids=["steadier child", "tie", "steadier parent"],
)
def test_of_neighbouring_levels_the_steadier_stays(impl, areas, kept):
    regions = impl.mser(staircase(areas, [0, 50, 51, 52]), 1, **ANY_AREA, max_variation=9)
    assert bright_areas(regions) == kept


@both
def test_diversity_is_measured_from_the_nearest_survivor(impl):
    image = staircase([500, 100, 90, 80, 70], [0, 50, 100, 150, 200])
    assert bright_areas(impl.mser(image, **ANY_AREA)) == [100, 80]


@both
def test_each_rule_counts_what_it_was_first_to_reject(impl):
    image = staircase([1000, 400, 100, 99, 90, 55, 10], [0, 20, 50, 51, 100, 105, 200])
    regions = impl.mser(image, min_area=50, max_area=200)
    assert regions.area.tolist() == [100]
    # The min-tree has seven nodes too, all of 600 pixels or more.
    assert regions.rejected == {
        "too_small": 1,
        "too_large": 2 + 7,
        "too_variable": 1,
        "not_a_minimum": 1,
        "too_similar": 1,
    }


@both
def test_area_limits_are_inclusive_in_pixels_or_shares(impl):
    image = staircase([100, 29], [0, 200])
    for limits, found in [((29, 29), 1), ((0.29, 0.29), 1), ((30, 40), 0), ((1, 0.28), 0), ((50, 0.1), 0)]:
        assert len(impl.mser(image, 10, *limits)) == found


@both
def test_the_ellipse_follows_a_slanted_bar(impl):
    row, column = np.indices((120, 120)) - 60
    along, across = column * np.cos(0.5) + row * np.sin(0.5), row * np.cos(0.5) - column * np.sin(0.5)
    regions = impl.mser(np.hypot(along / 40, across / 10) < 1)
    assert regions.ellipse[0] == pytest.approx([60, 60, 40, 10, 0.5], rel=0.01)


@both
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (9, 1), (20, 20)])
def test_no_regions_have_the_same_fields_as_many(impl, shape):
    none, many = impl.mser(np.full(shape, 7, np.uint8), **ANY_AREA), impl.mser(blobs())
    assert len(none) == 0 < len(many)
    for name in (*PER_REGION, "ellipse"):
        assert_identical(getattr(none, name), getattr(many, name)[:0].copy(), name)


@given(images(max_side=16), parameters)
def test_regions_are_the_components_that_they_claim_to_be(image, parameters):
    regions = fastimpl.mser(image, **parameters)
    assert len(regions) + sum(regions.rejected.values()) == sum(map(len, regions.trees))
    neighbours = ndimage.generate_binary_structure(2, parameters["connectivity"])
    for index in range(len(regions)):
        mask, level = regions.mask(index), regions.level[index]
        component, _ = ndimage.label(image >= level if regions.bright[index] else image <= level, neighbours)
        assert np.array_equal(mask, component == component[mask][0])
        pixels = np.argwhere(mask)
        assert regions.area[index] == len(pixels)
        assert regions.box[index].tolist() == [*pixels.min(axis=0), *pixels.max(axis=0) + 1]
        assert regions.centroid[index] == pytest.approx(pixels.mean(axis=0))
        assert regions.covariance[index] == pytest.approx(np.cov(pixels.T, bias=True), abs=1e-9)
        if regions.parent[index] >= 0:
            assert regions.bright[regions.parent[index]] == regions.bright[index]
            assert regions.mask(regions.parent[index])[mask].all()


def test_inverting_the_image_swaps_the_polarities():
    regions, inverted = fastimpl.mser(blobs()), fastimpl.mser(255 - blobs())
    assert_identical(inverted.centroid[~inverted.bright], regions.centroid[regions.bright])


@both
@pytest.mark.parametrize(
    "deepen",
    [
        lambda image: image.astype(np.uint16) * 257,
        lambda image: image.astype(np.uint16) * 16,
        lambda image: (image / 255).astype(np.float32),
        lambda image: image.astype(np.int64) + 2**62,
        lambda image: (image / 127.5 - 1) * np.finfo(np.float64).max,
    ],
    ids=["16 bits", "12 bits in 16", "float32", "offset int64", "widest floats"],
)
def test_a_deeper_copy_has_the_same_regions(impl, deepen):
    regions, deep = impl.mser(blobs()), impl.mser(deepen(blobs()))
    assert_identical((deep.box, deep.variation), (regions.box, regions.variation))
    assert deep.rejected == regions.rejected


def test_value_range_sets_the_unit_of_delta():
    dim = blobs() // 2
    assert_identical(fastimpl.mser(dim / 255, value_range=(0, 1)).box, fastimpl.mser(dim).box)
    assert len(fastimpl.mser(dim / 255)) != len(fastimpl.mser(dim))


@pytest.mark.parametrize(
    "change",
    [
        {"delta": 3},
        {"min_area": 5},
        {"max_area": 100},
        {"max_variation": 0.1},
        {"min_diversity": 0.9},
        {"connectivity": 2},
        {"mask": np.tri(96)},
        {"value_range": (0, 60)},
    ],
    ids=lambda change: next(iter(change)),
)
def test_every_parameter_matters(change):
    assert fastimpl.mser(blobs(), **change).area.tolist() != fastimpl.mser(blobs()).area.tolist()


@both
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"image": np.zeros((4, 4, 4))}, "2 axes"),
        ({"image": [[np.nan]]}, "NaN"),
        ({"image": np.zeros((0, 3))}, "no pixels"),
        ({"delta": 2570}, "255ths"),
        ({"delta": "5"}, "delta"),
        ({"min_area": -1}, "min_area"),
        ({"min_area": True}, "min_area"),
        ({"max_area": 500.0}, "share of the image"),
        ({"min_area": 9, "max_area": 8}, "above max_area"),
        ({"max_variation": -1}, "max_variation"),
        ({"min_diversity": 1.5}, "min_diversity"),
        ({"connectivity": 4}, "connectivity"),
        ({"value_range": (3, 3)}, "must rise"),
        ({"value_range": 255}, "pair"),
        ({"value_range": (0, 1e-3)}, "too narrow"),
    ],
)
def test_bad_input_is_named(impl, arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        impl.mser(**{"image": np.eye(4)} | arguments)


@given(images(), parameters)
def test_twins_on_any_dtype(image, parameters):
    assert_twins(lambda impl: impl.mser(image, **parameters))


@given(images(["uint8"], max_side=40), parameters, st.data())
def test_twins_within_a_mask(image, parameters, data):
    mask = data.draw(masks(image.shape))
    assert_twins(lambda impl: impl.mser(image, mask=mask, **parameters))


@pytest.mark.parametrize("delta", [0.5, 1, 5, 10])
def test_twins_on_a_scene(delta):
    noisy = blobs() + np.random.default_rng(0).integers(2, size=(96, 96)) / 2
    for image in (blobs().T[::-1], noisy.astype(">f4")):
        assert len(assert_twins(lambda impl, image=image: impl.mser(image, delta, 20))) > 5


def test_moments_beyond_64_bits_are_exact():
    image = np.zeros((1, 6_000_000), bool)
    image[0, 1:] = True
    assert fastimpl.mser(image, max_area=1.0).covariance[0, 1, 1] == pytest.approx(
        (5_999_999**2 - 1) / 12, 1e-15
    )


def test_regions_as_columns():
    image = np.zeros((60, 80), np.uint8)
    image[10:16, 30:54] = 200
    row = {name: column.item() for name, column in fastimpl.mser(image).columns().items()}
    expected = {"bright": True, "level": 200, "variation": 0, "parent": -1, "area": 144, "angle": 0}
    expected |= {"centroid_y": 12.5, "centroid_x": 41.5, "min_y": 10, "min_x": 30, "max_y": 16, "max_x": 54}
    assert row == pytest.approx(expected | {"major_axis": 4 * 24 / 12**0.5, "minor_axis": 4 * 6 / 12**0.5})
