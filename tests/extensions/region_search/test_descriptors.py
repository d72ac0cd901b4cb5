"""The steps from pixels to a descriptor: by hand, against SciPy, and each kernel against its oracle."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import refimpl
from fastimpl.extensions.region_search import descriptors as fast_descriptors
from fastimpl.extensions.region_search import planes as fast_planes
from refimpl.extensions.region_search import cells, descriptors, frames, patches, planes
from refimpl.extensions.region_search.parameters import DEFAULTS
from refimpl.testing import images
from tests.app.pictures import scene
from tests.twins import assert_twins

PICTURES = images(["uint8"], max_side=80)
RANDOM = st.integers(0, 2**32 - 1).map(np.random.default_rng)
MIDDLE = np.float32([[20, 20, 8, 0, 0, 8]])
DOWNHILL = np.repeat(np.arange(41, dtype=np.uint8)[:, None] * 5, 41, axis=1)


def test_halving_by_hand():
    assert planes.halved(np.uint8([[0, 0, 80, 0, 160]])).tolist() == [[10, 50, 140]]
    assert [level.shape for level in planes.pyramid(np.zeros((2, 5), np.uint8))] == [
        (2, 5),
        (1, 3),
        (1, 2),
        (1, 1),
    ]


def test_chroma_by_hand():
    # The gain is 384 / (100 + 60 + 2 + 30) = 2. Red less green is 40, and yellow less blue is 78.
    both = planes.chromas(np.uint8([[[100, 60, 2]]]), DEFAULTS)
    assert [plane.item() for plane in both] == [128 + 80, 255]
    assert [plane.item() for plane in planes.chromas(np.uint8([[[50, 42, 70]]]), DEFAULTS)] == [144, 80]


def test_gradient_magnitude_by_hand():
    assert planes.gradient_magnitude(np.uint8([[0, 10, 250], [3, 0, 0]])).tolist() == [
        [13, 255, 255],
        [6, 13, 250],
    ]


def test_the_joint_histogram_favours_the_middle():
    first, second = np.uint8([[0, 5, 6]]), np.uint8([[9, 0, 2]])
    assert planes.joint_histogram([first, second], [(5,), (1, 2)]).tolist() == [4, 0, 3, 0, 3, 0]


def test_the_tables_by_hand():
    assert cells.sample_steps(2, border=1).tolist() == [-1.5, -0.5, 0.5, 1.5]
    assert cells.unit_vectors(4).tolist() == [[1, 0], [0, 1], [-1, 0], [0, -1]]
    # Around one of four samples, at a radius of 2, the bumps are 1, (3/4)^2 twice and (1/2)^2.
    np.testing.assert_allclose(cells.window(2, 2, -0.5, -0.5), np.divide([[16, 9], [9, 4]], 38))
    below = cells.cell_windows(4, replace(DEFAULTS, ring_radius=0.75, cell_radius=0.4))[1]
    assert below[3].tolist() == [0, 0.5, 0.5, 0]


def test_frames_turn_and_shrink_by_hand():
    frame = np.float32([[5.5, 9.5, 1, 2, 3, 8]])
    assert frames.turned_frames(frame, np.float32([[0, 1]])).tolist() == [[5.5, 9.5, 2, -1, 8, -3]]
    assert frames.shrunk_frames(frame, 2).tolist() == [[1, 2, 0.25, 0.5, 0.75, 2]]


def test_sampling_agrees_with_scipy():
    image = np.random.default_rng(0).integers(256, size=(20, 30), dtype=np.uint8)
    steps = cells.sample_steps(7)
    v, u = np.meshgrid(steps, steps, indexing="ij")
    points = [4.5 + 9 * v + 2 * u, 25 - 3 * v + 8 * u]
    expected = ndimage.map_coordinates(image.astype(float), points, order=1, mode="nearest")
    found = patches.sample_patches(image, np.float32([[4.5, 25, 9, 2, -3, 8]]), steps)
    np.testing.assert_allclose(found[0], expected, atol=1e-3)


def test_a_larger_patch_is_read_from_a_coarser_level():
    numbered = [np.full((1, 1), level, np.uint8) for level in range(4)]
    sized = np.float32([[0, 0, side, 0, 0, side] for side in (1.5, 1.6, 3.1, 1000)])
    assert patches.pyramid_patches(numbered, sized, cells.sample_steps(2), 1.5)[:, 0, 0].tolist() == [
        0,
        1,
        2,
        3,
    ]


def test_a_gradient_counts_for_the_directions_within_the_cutoff():
    pooled = patches.pooled_gradients(
        np.float32(DOWNHILL[None, :3, :3]), np.float32([[[2]]]), cells.unit_vectors(8), cutoff=0.5
    )
    np.testing.assert_allclose(pooled[0, 0], [10, 4.14, 0, 0, 0, 0, 0, 4.14], atol=0.01)


def test_a_ramps_descriptor_by_hand():
    # Each cell holds the roots of 1 - 0.6 and, twice, cos 45 - 0.6. Eight such cells have a length of 2.217.
    (found,) = descriptors.gradient_descriptors(planes.pyramid(DOWNHILL), MIDDLE, DEFAULTS)
    assert found.tolist() == [80 + 86, 80 + 44, 80, 80, 80, 80, 80, 80 + 44] * 8


def test_a_faint_patch_keeps_a_short_descriptor():
    # The ramp's gradient is 10, so with 0.6 of the mean gone its squared length is 10 x 0.4^2 x 2.217^2.
    (found,) = descriptors.gradient_descriptors(planes.pyramid(DOWNHILL), MIDDLE, DEFAULTS, faint=3 * 7.86)
    assert found[:2].tolist() == [80 + 43, 80 + 22]


@pytest.mark.parametrize("degrees", [0, 7, 100, 200])
def test_the_dominant_direction_of_a_ramp(degrees):
    direction = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
    ramp = np.float32(np.tensordot(direction, np.indices((18, 18)), 1))
    np.testing.assert_allclose(descriptors.dominant_direction(ramp[None], DEFAULTS)[0], direction, atol=0.01)


def test_an_even_colours_descriptor_by_hand():
    # A chroma of 30 less 0.6 of itself is 12, and 18 x 12 / sqrt(12 + 4) = 54.
    even = planes.pyramid(np.full((20, 20), 128 - 30, np.uint8))
    assert descriptors.colour_descriptors(even, MIDDLE, DEFAULTS).tolist() == [[128 - 54] * 8]


def test_a_mirror_only_reorders_a_descriptor():
    colour = scene(0, 96, 128)
    seen, flipped = (refimpl.search_description(one[..., 1], one) for one in (colour, colour[:, ::-1]))
    gaps, _ = refimpl.nearest_l1(seen.descriptors[:, cells.mirror_order(DEFAULTS)], flipped.descriptors, 1)
    assert np.percentile(gaps, 90) <= 2


@given(PICTURES, RANDOM)
def test_the_planes_equal_the_oracle(grey, random):
    colour = random.integers(256, size=(*grey.shape, 3), dtype=np.uint8)
    parameters = replace(DEFAULTS, chroma_edges=(0, 99), grey_edges=(7, 8, 254))

    def quarters_and_histogram(impl):
        if impl is refimpl:
            both = [planes.halved(one) for one in planes.chromas(colour, parameters)]
            others = [planes.pyramid(one)[2] for one in (grey, planes.gradient_magnitude(grey))]
            return np.array(others + both), planes.joint_histogram(both + others, parameters.histogram_edges)
        (pixels, levels), histogram = fast_planes.planes_and_histogram(grey, colour, parameters)
        start, rows, columns = levels[2]
        return pixels[:, start : start + rows * columns].reshape(4, rows, columns).copy(), histogram

    assert_twins(quarters_and_histogram)


def random_parameters(random):
    names = "samples", "colour_samples", "directions", "turns", "ring_cells"
    counts = {name: int(random.integers(4, 12)) for name in names}
    return replace(DEFAULTS, **counts, cutoff=random.choice([0, 0.6, 1]))


@given(PICTURES, RANDOM, st.integers(0, 35), st.sampled_from([1, 30, 1e8]))
def test_the_descriptors_of_frames_equal_the_oracle(grey, random, count, spread):
    some, parameters = np.float32(random.normal(0, spread, (count, 6))), random_parameters(random)
    some[::2] = some[::2].round()  # samples on the pixels, and on the picture's edges

    def describe(impl):
        its_planes, its = (planes, descriptors) if impl is refimpl else (fast_planes, fast_descriptors)
        return its.gradient_descriptors(its_planes.pyramid(grey), some, parameters, faint=0.3)

    assert_twins(describe)


@given(PICTURES, RANDOM, st.sampled_from([0.5, 4.5, 20]))
def test_the_descriptors_of_regions_equal_the_oracle(grey, random, reach):
    colour = random.integers(256, size=(*grey.shape, 3), dtype=np.uint8)
    parameters = replace(random_parameters(random), min_area=1, max_area=1, max_regions=70, reach=reach)
    assert_twins(lambda impl: impl.search_description(grey, colour, parameters))
