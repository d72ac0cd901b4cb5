"""The default search's descriptions, and the verification of a match between two."""

from dataclasses import fields, replace
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fastimpl
import refimpl
from fastimpl import SearchParameters, search_description, verify_match
from fastimpl.app.files.images import as_picture
from fastimpl.app.samples import scenes
from refimpl.extensions.region_search.description import colour_histogram
from refimpl.extensions.region_search.frames import strongest, upright_frames
from refimpl.extensions.region_search.homography import fitted_homography, mapped
from refimpl.testing import assert_identical, images
from tests.app.pictures import scene
from tests.twins import assert_twins

COLOUR = scene(0)
GREY = COLOUR[..., 1]
DEFAULTS = SearchParameters()
TILT = np.array([[0.8, -0.3, 40], [0.35, 0.9, -10], [0.0004, -0.0006, 1]])


def seen_through(homography, grey):
    """The picture whose (row, column) shows `grey` at its image under the homography."""
    in_pillows_order = homography[np.ix_([1, 0, 2], [1, 0, 2])].ravel()[:8].tolist()
    image = Image.fromarray(grey)
    return np.asarray(
        image.transform(image.size, Image.Transform.PERSPECTIVE, in_pillows_order, Image.BILINEAR)
    )


def test_a_frame_is_a_root_of_the_covariance_and_keeps_verticals():
    (frame,) = upright_frames(np.array([[3, 4.0]]), np.array([[[12, 6], [6, 8.0]]]), blur=1, reach=2)
    assert frame.tolist() == [3, 4, 6, 4, 0, 6]
    assert (frame[2:].reshape(2, 2) @ frame[2:].reshape(2, 2).T / 4).tolist() == [[13, 6], [6, 9]]


def test_turned_rows_survive_a_quarter_turn_and_upright_rows_do_not():
    before, after = (np.split(search_description(one).descriptors, 2) for one in (GREY, np.rot90(GREY)))
    upright, turned = (
        np.median(fastimpl.nearest_l1(*pair, 1)[0]) for pair in zip(before, after, strict=True)
    )
    assert turned < upright / 4


def test_colour_changes_only_the_upright_rows_last_values_and_the_palette():
    grey, coloured = search_description(GREY), search_description(GREY, COLOUR)
    changed = grey.descriptors != coloured.descriptors
    assert changed.any() and not changed[len(changed) // 2 :].any() and not changed[:, :64].any()
    assert (grey.palette != coloured.palette).any()
    assert_identical(search_description(GREY, np.dstack([GREY] * 3)), grey)


@pytest.mark.parametrize("name", [one.name for one in fields(DEFAULTS) if one.name != "longest_side"])
def test_every_parameter_changes_the_description(name):
    usual = getattr(DEFAULTS, name)
    value = usual[1:] if isinstance(usual, tuple) else type(usual)(usual * 0.7)
    value = {"delta": 30, "max_area": 0.01, "max_variation": 0.01, "max_regions": 5}.get(name, value)
    photograph = as_picture(scenes()["pagoda-roof"])
    one, other = (
        search_description(photograph.grey, photograph.colour, parameters)
        for parameters in (DEFAULTS, replace(DEFAULTS, **{name: value}))
    )
    assert not all(map(np.array_equal, vars(one).values(), vars(other).values()))


@given(images(["uint8"], max_side=40), st.booleans(), st.sampled_from([1, 30]))
def test_descriptions_equal_the_oracle(grey, coloured, min_area):
    colour = np.dstack([grey, grey[::-1], ~grey]) if coloured else None
    parameters = SearchParameters(min_area=min_area, max_area=0.9)
    assert_twins(lambda impl: impl.search_description(grey, colour, parameters))


def test_a_real_photographs_description_equals_the_oracle(data):
    picture = as_picture(min((data / "ucid-500/images").iterdir()))
    assert len(assert_twins(lambda impl: impl.search_description(picture.grey, picture.colour)).frames) > 500


def test_a_homography_is_recovered_from_its_points():
    points = np.random.default_rng(0).uniform(0, 200, (9, 2))
    found = fitted_homography(points, mapped(TILT, points), np.ones(9), stiffness=0)
    np.testing.assert_allclose(found / found[2, 2], TILT, rtol=1e-5)


def test_a_tilted_view_is_verified_with_its_map_by_both_packages():
    query, stored = search_description(seen_through(TILT, GREY)), search_description(GREY)
    match = assert_twins(lambda impl: impl.verify_match(query, stored))
    points = np.array([[30.0, 40], [60, 80], [90, 110]])
    assert match.verified
    np.testing.assert_allclose(mapped(match.homography, points), mapped(TILT, points), atol=2)


def test_other_scenes_and_shuffled_pieces_are_not_verified():
    stored = search_description(GREY)
    assert not any(verify_match(search_description(scene(n)[..., 1]), stored).verified for n in range(1, 9))
    half = np.random.default_rng(0).permutation(len(stored.frames) // 2)
    shuffled = replace(stored, frames=stored.frames[np.concatenate([half, half + len(half)])])
    assert verify_match(stored, stored).places > 30 and verify_match(shuffled, stored).places == 0


def test_a_picture_with_no_regions_matches_nothing():
    empty, full = search_description(np.zeros((9, 9), np.uint8)), search_description(GREY)
    assert (empty.descriptors.shape, empty.frames.shape) == ((0, 80), (0, 6))
    for pair in (empty, full), (full, empty):
        assert (verify_match(*pair).places, verify_match(*pair).homography) == (0, None)


@pytest.mark.parametrize("impl", [refimpl, fastimpl])
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda impl, one: impl.search_description(GREY / 255), "uint8"),
        (lambda impl, one: impl.search_description(GREY, COLOUR[1:]), "colour must be"),
        (lambda impl, one: impl.SearchParameters(grey_edges=(9, 3)), "rising"),
        (lambda impl, one: impl.verify_match(replace(one, frames=one.frames[2:]), one), "two frames"),
        (lambda impl, one: impl.verify_match(one, replace(one, frames=0 * one.frames)), "is flat"),
    ],
)
def test_bad_input_is_named(impl, call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call(impl, search_description(GREY))


def test_the_strongest_regions_are_the_stable_and_the_large():
    regions = SimpleNamespace(variation=np.array([0.3, 0.1, 0.1]), area=np.array([100, 16, 100]))
    assert strongest(regions, 2, base_variation=0.1).tolist() == [2, 0]  # 0.04, 0.05 and 0.02


def test_the_whole_picture_histograms_by_hand():
    # Red less green is 144 and yellow less blue is 80: chroma bins 6 and 0, in the darkest, flattest bin.
    even = search_description(np.full((8, 8), 47, np.uint8), np.full((8, 8, 3), (50, 42, 70), np.uint8))
    assert np.flatnonzero(even.palette).tolist() == [(6 * 9 + 0) * 4 * 3] and even.palette.max() == 255
    # Three quarters of the weight are in one bin, and a quarter in the next: 255 x their roots.
    planes = [np.uint8([[0, 0], [0, 9]])] + [np.zeros((2, 2), np.uint8)] * 3
    two_bins = replace(DEFAULTS, chroma_edges=(5,), grey_edges=(), detail_edges=())
    assert colour_histogram(planes, two_bins).tolist() == [221, 0, 128, 0]
    spots = np.zeros((40, 40), np.uint8)
    spots[2:4, 2:4], spots[10:20, 10:20] = 25, 15  # volumes of 100 and 1,500 in the max-tree
    bright = search_description(spots).spectrum[:60]
    small, large = bright[bright > 0]
    assert large / small == pytest.approx(15**0.25, rel=0.02)
