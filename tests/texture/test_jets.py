import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import fastimpl
import refimpl
from refimpl._common.bif_settings import MAX_JET_LEVEL, peak
from refimpl.testing import images
from refimpl.texture.jets import derivative_taps
from refimpl.texture.shrinking import shrinking, shrunk
from tests.twins import assert_twins

ORDERS = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
NOISE = np.random.default_rng(0).integers(256, size=(64, 48)).astype(np.float32)


def test_the_filters_at_sigma_one_are_seven_wide():
    assert derivative_taps(1.0)[0] == pytest.approx([0.3991, 0.2420, 0.0540, 0.0044], abs=1e-4)


@pytest.mark.parametrize("sigma", [1, 2.5])
def test_a_quadratic_gives_its_scaled_derivatives(sigma):
    y, x = np.mgrid[-10:11, -10:11]
    jet = refimpl.gaussian_jet(3 * x - 2 * y + x**2 / 2 + 4 * x * y - y**2, sigma)[1:, 10, 10]
    expected = [3 * sigma, -2 * sigma, sigma**2, 4 * sigma**2, -2 * sigma**2]
    assert jet == pytest.approx(expected, rel=0.07)  # the tails that are cut at 3 sigma


@pytest.mark.parametrize("sigma", [0.7, 1, 2, 8, 20])
def test_responses_agree_with_scipy(sigma):
    radius = int(np.ceil(3 * sigma))

    def response(i, j):
        return sigma ** (i + j) * ndimage.gaussian_filter(NOISE.astype(float), sigma, (j, i), radius=radius)

    # SciPy's second derivative does not sum to zero. Ours differs from it by a multiple of the Gaussian.
    of_a_constant = sigma**2 * ndimage.gaussian_filter1d(np.ones(1), sigma, order=2, radius=radius)
    expected = [response(i, j) - (2 in (i, j)) * of_a_constant * response(0, 0) for i, j in ORDERS]
    np.testing.assert_allclose(refimpl.gaussian_jet(NOISE, sigma), expected, atol=2e-4)


def test_a_constant_has_derivatives_of_exactly_zero():
    assert not refimpl.gaussian_jet(np.full((5, 6), 0.1), 1.7)[1:].any()


@pytest.mark.parametrize("factor", [2, 4, 1.6])
def test_shrinking_agrees_with_pillow_away_from_the_borders(factor):
    size = round(48 / factor), round(64 / factor)
    expected = np.asarray(Image.fromarray(NOISE).resize(size, Image.Resampling.BICUBIC))
    np.testing.assert_allclose(shrunk(NOISE, factor)[2:-2, 2:-2], expected[2:-2, 2:-2], atol=1e-3)


@given(images(max_side=40).filter(lambda image: peak(image) <= MAX_JET_LEVEL), st.floats(0.25, 9))
def test_jets_equal_the_oracle(image, sigma):
    assert_twins(lambda impl: impl.gaussian_jet(image, sigma))


@pytest.mark.parametrize("width", [1024, 1025, 2100])
def test_jets_equal_the_oracle_across_strips(width):
    image = np.random.default_rng(width).normal(size=(5, width))
    assert_twins(lambda impl: impl.gaussian_jet(image, 3))


def test_every_float16_is_read_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    assert_twins(lambda impl: impl.gaussian_jet(halves[np.isfinite(halves)].reshape(62, -1), 0.25))


@pytest.mark.parametrize("impl", [refimpl, fastimpl])
def test_levels_beyond_float32_are_refused(impl):
    with pytest.raises(ValueError, match="float32"):
        impl.gaussian_jet([[0, -1e300]])


def test_a_pixel_belongs_to_the_small_pixel_that_holds_its_centre():
    assert shrinking(7, 1.5).small_of.tolist() == [0, 1, 1, 2, 3, 3, 4]
