"""Pixels that are not data, channels, and Pillow images."""

import numpy as np
import pytest
from PIL import Image

import fastimpl
import refimpl
from refimpl.testing import assert_identical
from tests.morphology.scenes import blobs

pytestmark = pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["oracle", "kernel"])

# Without the gap, the two 5s would be part of a component of three pixels.
ROW, GAP = np.array([[0, 5, 5, 99, 1, 1, 1]], np.float32), np.arange(7)[None] == 3


def test_a_masked_array_comes_back_with_its_mask_and_what_lay_behind_it(impl):
    opened = impl.area_opening(np.ma.array(ROW, mask=GAP, fill_value=99), 3)
    assert opened.data.tolist() == [[0, 0, 0, 99, 1, 1, 1]]
    assert (opened.mask.tolist(), opened.fill_value) == (GAP.tolist(), 99)


@pytest.mark.parametrize("no_data", [np.nan, np.inf, -np.inf])
def test_nan_may_lie_outside_the_mask_only(impl, no_data):
    image = np.where(GAP, np.float32(no_data), ROW)
    assert_identical(impl.area_opening(image, 3, mask=~GAP), np.float32([[0, 0, 0, no_data, 1, 1, 1]]))
    assert_identical(impl.min_tree(image, mask=~GAP), impl.min_tree(ROW, mask=~GAP))
    with pytest.raises(ValueError, match="NaN or infinity"):
        impl.area_opening(image, 3, mask=ROW > 0)


def test_the_two_kinds_of_mask_combine(impl):
    tree = impl.max_tree(np.ma.array(ROW, mask=GAP), mask=ROW > 0)
    assert tree.node_of_pixel.tolist() == [[-1, 1, 1, -1, 0, 0, 0]]


def test_regions_and_their_spectra_leave_masked_pixels_out(impl):
    gap = np.tri(48, dtype=bool)
    image = blobs()[:48, :48].astype(np.int16)
    masked = np.ma.array(np.where(gap, -9999, image), mask=gap)
    assert_identical(impl.local_pattern_spectra(masked), impl.region_spectra(impl.mser(image, mask=~gap)))


def test_a_function_that_cannot_leave_pixels_out_refuses_a_masked_array(impl):
    with pytest.raises(ValueError, match="masked entries"):
        impl.accumulate(impl.max_tree([[1, 2]]), np.ma.array([1, 2], mask=[0, 1]))
    with pytest.raises(ValueError, match="masked entries"):
        impl.spectra_as_bytes(np.ma.array(ROW, mask=GAP))


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_each_channel_is_filtered_alone(impl, axis):
    channels = [[0, 7, 0, 2, 2]], [[0, 7, 7, 0, 3]]
    opened = impl.area_opening(np.stack(channels, axis), 2, channel_axis=axis)
    assert np.moveaxis(opened, axis, 0).tolist() == [[[0, 0, 0, 2, 2]], [[0, 7, 7, 0, 0]]]


def test_a_mask_serves_all_channels_or_each_its_own(impl):
    bands = np.stack([ROW, ROW])
    assert impl.area_opening(bands, 3, mask=~GAP, channel_axis=0)[:, 0, 1].tolist() == [0, 0]
    gaps = np.stack([GAP, np.ones_like(GAP)])
    assert impl.area_opening(bands, 3, mask=~gaps, channel_axis=0)[:, 0, 1].tolist() == [0, 5]
    assert impl.area_opening(np.ma.array(bands, mask=gaps), 3, channel_axis=0).data[:, 0, 1].tolist() == [
        0,
        5,
    ]
    with pytest.raises(ValueError, match="channel_axis"):
        impl.area_closing(bands, 3, channel_axis=3)


def test_a_palette_image_is_read_by_its_colours(impl):
    image = Image.frombytes("P", (4, 1), bytes([1, 0, 1, 1]))
    image.putpalette([200, 200, 200, 9, 9, 9])
    assert impl.max_tree(image).level.tolist() == [9, 200]
    image.putpalette([200, 0, 0, 9, 9, 9])
    assert impl.area_opening(image, 2)[0, 1].tolist() == [9, 0, 0]
    with pytest.raises(ValueError, match="no colour"):
        impl.max_tree(image)
