"""The one rule that puts deep values on the grey scale."""

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import fastimpl
import refimpl
from fastimpl.app import samples
from fastimpl.app.files.eight_bits import Scale, scale_of, shared_scale
from fastimpl.app.files.images import Reading, as_picture, reading_for
from fastimpl.app.files.rasters import Raster
from fastimpl.app.notes import Note
from refimpl._common.component_tree import checked_tree
from refimpl._common.grey_scale import tree_grey_scale
from refimpl._common.value_range import robust_range, without_outliers
from refimpl.testing import assert_identical

CLOUDS = samples.texture("clouds", 0, 96)
SCENE = np.asarray(samples.photograph("china").convert("L").resize((160, 107)))


def camera(grey, gain, pedestal=0):
    """Counts with noise, which no 8-bit picture is a copy of."""
    noise = np.random.default_rng(0).random(grey.shape)
    return ((grey + noise) * gain + pedestal).astype(np.uint16)


def spoiled(image, hot=65535):
    """With hot and dead pixels at 0.1% in all."""
    places = np.random.default_rng(1).choice(image.size, image.size // 1000, replace=False)
    image = image.copy()
    image.flat[places[::2]], image.flat[places[1::2]] = hot, 0
    return image


@given(
    st.integers(0, 2**32), st.integers(1, 60), st.integers(1, 60), st.sampled_from(["i2", "u8", "f2", "f8"])
)
def test_the_range_is_that_of_scipys_rank_filter(seed, rows, columns, dtype):
    random = np.random.default_rng(seed)
    image = (ndimage.uniform_filter(random.random((rows, columns)), 1 + seed % 5) ** 3 * 2000).astype(dtype)
    mask = random.random(image.shape) < 0.9
    mask[0, 0] = True

    def highest(values):
        inside = np.where(mask, values, -np.inf)
        supported = np.minimum(inside, ndimage.rank_filter(inside, -5, 5, mode="constant", cval=-np.inf))
        return max(supported.max(), np.sort(values[mask])[-1 - mask.sum() // 200])

    low, high = -highest(-image.astype(float)), highest(image.astype(float))
    assert robust_range(image, mask) == (
        (low, high) if low < high else (image[mask].min(), image[mask].max())
    )


@pytest.mark.parametrize(
    ("spot", "high"),
    [(np.s_[9, 9], 7), (np.s_[9:11, 9:11], 7), (np.s_[9:12, 9:12], 900), (np.s_[9, 9:14], 900)],
)
def test_four_pixels_are_outliers_and_a_bead_or_a_line_is_not(spot, high):
    image = np.full((60, 60), 3, np.uint16)
    image[30:], image[spot] = 7, 900
    assert robust_range(image) == (3, high)


def test_lone_points_on_a_flat_ground_are_the_picture():
    image = np.zeros((60, 60), np.uint16)
    image[5, 5] = 900
    assert robust_range(image) == (0, 900)


def test_a_far_outlier_takes_the_median_around_it_and_a_near_one_stays():
    image = np.arange(100.0, 125).reshape(5, 5)
    image[2, 2], image[0, 0] = 9000, 99
    mended = without_outliers(image, 100, 124)
    assert (mended[2, 2], mended[0, 0], image[2, 2]) == (113, 99, 9000)


@pytest.mark.parametrize("step", [257, 256, 4095 / 255, 16, 4, 1])
def test_the_step_of_a_copy_is_found(step):
    assert scale_of(Raster(np.rint(CLOUDS[..., None] * float(step)))).step == step


def test_values_that_lie_close_to_one_point_of_a_grid_have_no_step():
    assert scale_of(Raster(257 + CLOUDS[..., None] / 1e6)).step == 0


@pytest.mark.parametrize("package", [refimpl, fastimpl])
@pytest.mark.parametrize("hot", [1500, 4095, 65535])
def test_hot_and_dead_pixels_change_no_regions_or_spectra(package, hot):
    dim = camera(SCENE[:64, :96], 2, 100)
    clean, faulty = package.mser(dim), package.mser(spoiled(dim, hot))
    assert len(clean) == len(faulty) > 3
    np.testing.assert_allclose(faulty.area, clean.area, atol=3)
    assert np.abs(package.region_spectra(faulty) - package.region_spectra(clean)).mean() < 0.01


def test_a_hot_pixel_adds_little_to_the_spectrum_of_a_tree():
    dim = camera(SCENE, 2, 100)
    clean, faulty = (fastimpl.node_spectra(fastimpl.max_tree(one), [0]) for one in (dim, spoiled(dim)))
    np.testing.assert_allclose(faulty[0, 0], clean[0, 0], rtol=0.05)


@pytest.mark.parametrize("noise", [0, 5])
def test_ten_small_beads_on_an_empty_ground_are_ten_regions(noise):
    image = np.random.default_rng(0).normal(100, noise, (900, 900)).astype(np.uint16)
    for bead in range(10):
        image[80 * bead + 20 : 80 * bead + 28, 400:408] = 3000
    assert fastimpl.mser(image).area.tolist() == [64] * 10


@pytest.mark.parametrize("deepen", [lambda grey: grey * np.uint16(257), np.int32, lambda grey: grey / 255])
def test_a_deeper_copy_has_the_regions_of_its_original(deepen):
    assert_identical(fastimpl.mser(deepen(SCENE)).box, fastimpl.mser(SCENE).box)


@pytest.mark.parametrize("edge", [1, 128, 255, 2048, 4095, 32768, 65535])
@pytest.mark.parametrize("dtype", [np.uint32, np.float64])
def test_nothing_jumps_as_a_picture_grows_brighter(edge, dtype):
    shares = 0.3 + 0.7 * ndimage.gaussian_filter(CLOUDS / 255, 1)
    shares[:5, :5] = 1
    if edge > 1 or dtype == np.float64:
        below, above = (as_picture((shares * edge * gain).astype(dtype)).grey for gain in (0.995, 1.005))
        assert np.abs(below.astype(int) - above).max() <= 5


def test_hot_and_dead_pixels_leave_the_picture_as_it_was():
    dim = camera(CLOUDS, 2, 100)
    difference = np.abs(as_picture(spoiled(dim)).grey - as_picture(dim).grey.astype(int))
    assert np.count_nonzero(difference) <= dim.size // 1000
    assert difference.max() < 30


@pytest.mark.parametrize(
    ("scale", "bounds"),
    [
        (Scale(160, 640, 16), (0, 4080)),
        (Scale(100, 3000, 1), (0, 4095)),
        (Scale(0.1, 0.7, 0), (0, 1)),
        (Scale(-400, 3000, 1), (-400, 4095)),
        (Scale(0, 1e6, 0), (0, 1e6)),
        (Scale(3000, 3010, 1), (3000 - 245 * 3000 / 4085, 3255 - 245 * 3000 / 4085)),
    ],
)
def test_black_and_white_worked_by_hand(scale, bounds):
    assert scale.bounds() == pytest.approx(bounds)


def test_examples_share_a_scale_on_which_brightness_shows():
    dim, bright = camera(CLOUDS, 0.9), camera(CLOUDS, 1.35)
    reading = reading_for([dim, CLOUDS, bright, CLOUDS * np.uint16(257)], Reading())
    assert Reading.from_json(reading.to_json()) == reading
    means = [as_picture(one, reading=reading).grey.mean() for one in (dim, bright)]
    assert means[1] / means[0] == pytest.approx(1.5, rel=0.1)
    for other_kind in CLOUDS, CLOUDS * np.uint16(257):
        assert_identical(as_picture(other_kind, reading=reading).grey, CLOUDS)


def test_a_picture_past_the_shared_scale_is_not_clipped_and_a_faint_one_is_not_crushed():
    reading = reading_for([camera(CLOUDS, 15)], Reading())
    with pytest.warns(Note, match="pass the examples' grey scale"):
        bright = as_picture(camera(CLOUDS, 60), reading=reading).grey
    assert np.corrcoef(bright.ravel(), CLOUDS.ravel())[0, 1] > 0.999
    faint = as_picture(camera(CLOUDS, 0.2, 2000), reading=reading).grey
    assert (int(np.ptp(faint)), faint.mean()) == (
        pytest.approx((64 * 51 / 16) ** 0.5, abs=1),
        pytest.approx(126, abs=4),
    )


def test_the_queries_of_a_format_1_store_are_read_as_its_pictures_were():
    values = np.uint16([[0, 1000, 4000]])
    old = Reading.from_json(None)
    assert as_picture(values, reading=old).grey.tolist() == [[0, 62, 250]]
    assert as_picture(values + 30000, reading=old).grey.tolist() == [[117, 121, 132]]
    assert as_picture(np.int16([[-10, 0, 30]]), reading=old).grey.tolist() == [[0, 64, 255]]
    colour = imagecodecs.png_encode(np.dstack([values] * 3))
    assert as_picture(colour, reading=old).grey.tolist() == [[0, 3, 15]]


def test_a_shared_scale_runs_from_the_lowest_low_to_the_highest_high():
    assert shared_scale([Scale(500, 900, 1), Scale(-30, 600, 1), Scale(0, 1, 1 / 255)]) == Scale(-30, 900, 1)


def test_a_copy_keeps_the_specks_of_its_original():
    specked = CLOUDS // 4 + 50
    specked[5, 5], specked[9, 9] = 255, 0
    assert_identical(as_picture(specked * np.uint16(16)).grey, specked)


def test_pixels_outside_the_mask_are_not_outliers_and_back_up_none():
    image, mask = camera(CLOUDS, 2, 100), np.ones(CLOUDS.shape, bool)
    image[:20], mask[:20] = 9000, False
    image[20, 50], image[50, 50], image[70, 70], mask[70, 70] = 9000, 0, 9000, False
    assert_identical(without_outliers(image, 100, 620, mask)[~mask], image[~mask])
    tree = checked_tree(fastimpl.min_tree(image, mask=mask))
    scale = tree_grey_scale(tree, None)
    assert 100 <= scale.lowest < scale.highest < 620
