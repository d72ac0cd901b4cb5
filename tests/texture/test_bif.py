import tracemalloc
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import fastimpl
import refimpl
from fastimpl.texture import pooling
from refimpl.testing import DTYPES, assert_identical, images, masks
from tests.twins import assert_twins

both = pytest.mark.parametrize("impl", [refimpl, fastimpl])
either_scaling = pytest.mark.parametrize("scaling", ["full", "shrink"])

Y, X = np.mgrid[-8:9, -8:9]
TEXTURE = ndimage.gaussian_filter(np.random.default_rng(0).random((48, 64)), 1.2)
BYTES = (TEXTURE * 127).astype(np.uint8)

sigmas = st.one_of(st.sampled_from([1, 2, 3, 4, 5, 8]), st.floats(0.25, 6))
options = st.fixed_dictionaries(
    {
        "oriented": st.booleans(),
        "orientations": st.sampled_from([4, 1, 2, 3, 6]),
        "flatness": st.sampled_from([1e-4, 0, 0.05]),
        "scaling": st.sampled_from(["shrink", "full"]),
        "leak": st.sampled_from([0, 0.008]),
    }
)


@both
def test_each_shape_gets_its_code(impl):
    shapes = [0 * X, X, X**2 + Y**2, -(X**2) - Y**2, X**2, -(Y**2), X * Y]
    codes = [impl.bif_codes(shape + 500)[8, 8] for shape in shapes]
    assert [impl.BIF_NAMES[code] for code in codes] == [
        *("flat", "slope", "dark blob", "light blob", "dark line", "light line", "saddle")
    ]


@both
@pytest.mark.parametrize("n", [1, 3, 4, 50])
def test_turning_a_shape_steps_through_its_oriented_codes(impl, n):
    def code(shape):
        return impl.bif_codes(shape + 500, oriented=True, orientations=n)[8, 8]

    for k in range(2 * n):
        angle = (k + 0.3) * np.pi / n
        u, v = X * np.cos(angle) + Y * np.sin(angle), Y * np.cos(angle) - X * np.sin(angle)
        assert code(u) == 1 + k
        assert [code(u**2), code(-(v**2)), code(u**2 - v**2)] == [m * n + 3 + k % n for m in (2, 3, 4)]
    assert [code(X**2 + Y**2), code(-(X**2) - Y**2)] == [2 * n + 1, 2 * n + 2]


def test_orientations_are_the_rounded_arctangents():
    _, s10, s01, s20, s11, s02 = refimpl.gaussian_jet(TEXTURE).astype(float)
    slope = np.rint(np.arctan2(s01, s10) / (np.pi / 4)) % 8
    axis = np.rint(np.arctan2(2 * s11, s20 - s02) / 2 / (np.pi / 4)) % 4
    expected = np.choose(refimpl.bif_codes(TEXTURE), [0, 1 + slope, 9, 10, 11 + axis, 15 + axis, 19 + axis])
    assert np.array_equal(refimpl.bif_codes(TEXTURE, oriented=True), expected)


@both
@either_scaling
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_constant_is_flat(impl, scaling, dtype):
    limits = np.finfo(dtype) if "float" in dtype else np.iinfo("uint8" if dtype == "bool" else dtype)
    for value in (0, 1, limits.min, limits.max):
        image = np.full((7, 9), value, dtype)
        assert not impl.bif_codes(image, 1.7, flatness=0, scaling=scaling).any()
        assert not impl.bif_histogram(image, (1, 2), scaling=scaling).any()


@both
@pytest.mark.parametrize("flip", [np.fliplr, np.flipud, np.flip])
def test_bif_histograms_are_unchanged_by_flips(impl, flip):
    assert_identical(impl.bif_histogram(flip(TEXTURE)), impl.bif_histogram(TEXTURE))


def test_a_mirror_permutes_the_oriented_bins():
    mirrored = [4, 3, 2, 1, 0, 7, 6, 5, 8, 9, 10, 13, 12, 11, 14, 17, 16, 15, 18, 21, 20, 19]
    counts = refimpl.bif_histogram(TEXTURE, (1, 4), oriented=True).reshape(22, 22)
    flipped = refimpl.bif_histogram(np.fliplr(TEXTURE), (1, 4), oriented=True).reshape(22, 22)
    assert np.array_equal(flipped, counts[np.ix_(mirrored, mirrored)])


@either_scaling
def test_a_quarter_turn_changes_only_ties(scaling):
    turned, upright = (
        refimpl.bif_histogram(image, scaling=scaling) for image in (np.rot90(TEXTURE), TEXTURE)
    )
    assert np.abs(turned - upright).sum() <= 4


def test_a_negative_swaps_dark_and_light():
    assert np.array_equal(
        refimpl.bif_codes(-TEXTURE), np.uint8([0, 1, 3, 2, 5, 4, 6])[refimpl.bif_codes(TEXTURE)]
    )


@both
def test_dtype_and_units_do_not_matter(impl):
    copies = [BYTES.astype(dtype) for dtype in DTYPES if dtype != "bool"]
    for image in (*copies, BYTES * 2.0**1000, BYTES * 2.0**-1060, BYTES.astype(np.int64) << 56):
        assert_identical(impl.bif_codes(image), impl.bif_codes(BYTES))


@both
def test_memory_layout_does_not_matter(impl, tmp_path):
    image = BYTES.astype(np.uint16)
    np.save(tmp_path / "image.npy", image)
    layouts = [np.asfortranarray(image), image.astype(">u2"), image.repeat(2, axis=1)[:, ::2], image.tolist()]
    for same in (*layouts, np.load(tmp_path / "image.npy", mmap_mode="r")):
        assert_identical(impl.bif_columns(same, (1, 2)), impl.bif_columns(image, (1, 2)))


def test_a_column_is_the_codes_as_digits():
    fine, coarse = (refimpl.bif_codes(TEXTURE, sigma, flatness=0.02).astype(int) for sigma in (1, 3))
    expected = np.where(fine * coarse > 0, (fine - 1) * 6 + coarse - 1, -1)
    assert 0 < (expected < 0).mean() < 1
    assert np.array_equal(refimpl.bif_columns(TEXTURE, (1, 3), flatness=0.02), expected)
    counts = refimpl.bif_histogram(TEXTURE, (1, 3), flatness=0.02)
    assert counts.tolist() == [(expected == column).sum() for column in range(36)]


def test_shrinking_repeats_the_codes_of_a_small_image():
    codes = refimpl.bif_codes(TEXTURE, 4, scaling="shrink")
    assert np.array_equal(codes, codes[::4, ::4].repeat(4, axis=0).repeat(4, axis=1))
    assert (codes == refimpl.bif_codes(TEXTURE, 4)).mean() > 0.6


@both
def test_a_mask_and_its_complement_add_up(impl):
    image, inside = BYTES - BYTES.min(), TEXTURE < 0.5
    counts = impl.bif_histogram(image, mask=inside)
    assert counts.sum() == inside.sum()  # the black pixel is inside, and counts
    assert_identical(counts + impl.bif_histogram(image, mask=~inside), impl.bif_histogram(image))
    for mask in (inside.astype(np.int8), inside * np.uint8(255), inside * 0.5):
        assert_identical(impl.bif_histogram(image, mask=mask), counts)


@both
@pytest.mark.parametrize(
    "change",
    [{"oriented": False}, {"orientations": 3}, {"flatness": 0.02}, {"scaling": "shrink"}, {"leak": 0.008}],
)
def test_every_option_changes_every_result(impl, change):
    calls = [
        (impl.bif_codes, 2),
        (impl.bif_columns, [2]),
        (impl.bif_histogram, [2]),
        (impl.pooled_histograms, [2]),
    ]
    for function, scale in calls:
        usual = function(TEXTURE, scale, oriented=True)
        assert not np.array_equal(function(TEXTURE, scale, **{"oriented": True} | change), usual)


def test_the_leak_is_that_of_plainly_sampled_filters():
    of_a_constant = 2 * ndimage.gaussian_filter1d(np.ones(1), 1, order=2, radius=3)
    assert of_a_constant == pytest.approx(-0.008, abs=3e-4)
    assert refimpl.BIF_NAMES[refimpl.bif_codes([[9]], leak=0.008).item()] == "light blob"


@both
@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"image": [[0, np.nan]]}, ValueError, "NaN"),
        ({"image": [[np.inf]]}, ValueError, "infinity"),
        ({"image": np.zeros((0, 3))}, ValueError, "no pixels"),
        ({"image": [[1j]]}, TypeError, "complex"),
        ({"image": np.zeros((4, 4, 3))}, ValueError, "2 axes"),
        ({"scales": ()}, ValueError, "at least one"),
        ({"scales": 2}, TypeError, "list of numbers"),
        ({"scales": (1, 0)}, ValueError, "each scale"),
        ({"scales": (129,)}, ValueError, "128"),
        ({"scales": [1] * 9}, ValueError, "limit is 8,388,608"),
        ({"scales": [1] * 6, "oriented": True}, ValueError, r"22\^6"),
        ({"oriented": 8}, TypeError, "orientations"),
        ({"orientations": 51}, ValueError, "orientations"),
        ({"flatness": -1}, ValueError, "flatness"),
        ({"leak": 2}, ValueError, "leak"),
        ({"scaling": "box"}, ValueError, "full, shrink"),
        ({"mask": np.ones((3, 3))}, ValueError, "mask has shape"),
    ],
)
def test_bad_input_is_refused_by_name(impl, arguments, error, cause):
    with pytest.raises(error, match=cause):
        impl.bif_histogram(**{"image": BYTES} | arguments)


def test_the_oracle_refuses_a_large_image():
    with pytest.raises(ValueError, match="use fastimpl"):
        refimpl.bif_codes(np.zeros((3000, 3000), np.uint8))


@given(images(max_side=40), sigmas, options)
def test_codes_equal_the_oracle(image, sigma, chosen):
    assert_twins(lambda impl: impl.bif_codes(image, sigma, **chosen))


@given(images(max_side=40), st.lists(sigmas, min_size=1, max_size=3), options, st.data())
def test_columns_and_histograms_equal_the_oracle(image, scales, chosen, data):
    chosen = chosen | {"mask": data.draw(st.none() | masks(image.shape))}
    assert_twins(lambda impl: impl.bif_columns(image, scales, **chosen))
    assert_twins(lambda impl: impl.bif_histogram(image, scales, **chosen))
    assert_twins(lambda impl: impl.pooled_histograms(image, scales[:2], **chosen))


def test_every_binary_3x2_image_equals_the_oracle():
    for pixels in product([False, True], repeat=6):
        assert_twins(lambda impl, pixels=pixels: impl.bif_codes(np.reshape(pixels, (3, 2)), oriented=True))


@either_scaling
@pytest.mark.parametrize("shape", [(3, 1025), (9, 2051), (90, 33)])
@pytest.mark.parametrize("scales", [(1, 2, 4, 8), (3, 2.5, 7)])
def test_strips_and_bands_leave_no_seams(scaling, shape, scales, monkeypatch):
    monkeypatch.setattr(pooling, "BAND_PIXELS", 1)
    monkeypatch.setattr(pooling, "MIN_BAND_ROWS", 7)
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    assert_twins(lambda impl: impl.bif_columns(image, scales, mask=image > 9, scaling=scaling))
    assert_twins(lambda impl: impl.pooled_histograms(image, scales, mask=image > 9, scaling=scaling))
    assert_twins(lambda impl: impl.bif_codes(image, scales[1], scaling=scaling))


@either_scaling
@pytest.mark.parametrize("sigma", [1.001, 127.5, 128])
def test_the_extreme_scales_equal_the_oracle(scaling, sigma):
    image = np.random.default_rng(0).random((2, 1100))
    assert_twins(lambda impl: impl.bif_codes(image, sigma, flatness=0, scaling=scaling))


@pytest.mark.parametrize(
    ("scales", "oriented", "bins"), [((1, 2, 4), True, 10648), (np.arange(8) / 2 + 1, False, 6**8)]
)
def test_large_dictionaries_equal_the_oracle(scales, oriented, bins):
    counts = assert_twins(lambda impl: impl.bif_histogram(TEXTURE, scales, oriented))
    assert (len(counts), counts.sum()) == (bins, TEXTURE.size)


@either_scaling
def test_working_memory_is_a_small_part_of_the_image(scaling, monkeypatch):
    monkeypatch.setattr(pooling, "BAND_PIXELS", 2**14)
    image = np.tile(BYTES, (80, 16))
    tracemalloc.start()
    with fastimpl.thread_limit(1):
        fastimpl.bif_histogram(image, (1, 2), scaling=scaling)
    _, most = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert most < image.size / 2


def test_twenty_real_textures_equal_the_oracle(data):
    folders = [*sorted((data / "kth-tips").glob("*/")), *sorted((data / "brodatz").glob("*/"))[:10]]
    assert len(folders) == 20
    for folder in folders:
        image = fastimpl.read_image(min(folder.iterdir()))
        assert_twins(lambda impl, image=image: impl.bif_histogram(image))
        assert_twins(lambda impl, image=image: impl.bif_histogram(image, (1, 4), True, scaling="shrink"))


@pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["refimpl", "fastimpl"])
def test_a_faint_line_keeps_its_codes_far_from_a_very_bright_pixel(impl):
    row = np.zeros((1, 20))
    row[0, 4], row[0, 19] = 1, 1e26
    assert impl.bif_codes(row)[0, :9].tolist() == [0, 4, 4, 1, 5, 1, 4, 4, 0]
