"""Masked arrays, NaN outside a mask, and Pillow images with a palette."""

import numpy as np
import pytest
from PIL import Image

import fastimpl
import refimpl
from refimpl.testing import assert_identical

pytestmark = pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["refimpl", "fastimpl"])

GREY = np.random.default_rng(0).integers(256, size=(20, 20), dtype=np.uint8)
GAP = np.broadcast_to(np.arange(20) >= 15, (20, 20))


@pytest.mark.parametrize("name", ["bif_columns", "bif_histogram", "pooled_histograms"])
def test_a_gap_does_not_count_and_is_seen_as_the_nearest_sound_pixel(impl, name):
    describe, top = getattr(impl, name), np.indices((20, 20))[0] < 9
    padded = np.pad(GREY[:, :15], [(0, 0), (0, 5)], "edge")
    expected = describe(padded, mask=~GAP)
    assert_identical(describe(np.ma.array(GREY, mask=GAP)), expected)
    assert_identical(describe(np.where(GAP, np.nan, GREY), mask=~GAP), expected)
    assert_identical(describe(np.ma.array(GREY, mask=GAP), mask=top), describe(padded, mask=top & ~GAP))


def test_a_gap_in_even_grey_makes_no_edge(impl):
    assert not impl.bif_histogram(np.ma.masked_equal(np.where(GAP, -9999, 50), -9999)).any()


def test_nan_within_the_mask_and_an_image_of_gaps_are_refused(impl):
    with pytest.raises(ValueError, match="NaN"):
        impl.bif_histogram(np.where(GAP, np.nan, GREY), mask=GAP)
    with pytest.raises(ValueError, match="every pixel"):
        impl.bif_histogram(np.ma.array(GREY, mask=True))


@pytest.mark.parametrize(
    "call",
    [
        lambda impl, values: impl.bif_codes(values),
        lambda impl, values: impl.gaussian_jet(values),
        lambda impl, values: impl.bif_histogram(GREY, mask=values),
        lambda impl, values: impl.pool_codes(values, 256),
        lambda impl, values: impl.root_normalised(values),
        lambda impl, values: impl.wta_hash(values * 1.0, 4, 2),
        lambda impl, values: impl.nearest_hamming(values, GREY, 1),
    ],
)
def test_masked_entries_are_refused_where_they_cannot_be_left_out(impl, call):
    with pytest.raises(ValueError, match="masked entries"):
        call(impl, np.ma.array(GREY, mask=GAP))


@pytest.mark.parametrize("name", ["gaussian_jet", "bif_codes", "bif_histogram"])
def test_a_palette_image_is_read_by_its_greys_and_refused_if_coloured(impl, name):
    greys = np.random.default_rng(1).permutation(256).astype(np.uint8)
    picture = Image.fromarray(GREY)
    picture.putpalette(greys.repeat(3).tobytes())
    assert_identical(getattr(impl, name)(picture), getattr(impl, name)(greys[GREY]))
    picture.putpalette(np.tile(greys, 3).tobytes())
    with pytest.raises(ValueError, match="no colour"):
        getattr(impl, name)(picture)
