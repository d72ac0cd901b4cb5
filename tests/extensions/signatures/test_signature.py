"""The default texture signature: by hand, by its identities, and the kernel against the oracle."""

from dataclasses import fields, replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastimpl
import refimpl
from fastimpl.app.files.images import as_picture
from fastimpl.app.samples import texture
from refimpl.extensions.signatures.histograms import levels_of
from refimpl.extensions.signatures.quantised import edges_below, orientations_along, quantised_features
from refimpl.extensions.signatures.recipe import (
    DEFAULTS,
    GREY_LENGTH,
    HISTOGRAMS,
    PARTS,
    QUARTERS,
    SignatureParameters,
    bin_names,
    tables_of,
)
from refimpl.extensions.signatures.signature import checked_texture
from refimpl.testing import assert_identical, images
from tests.twins import assert_twins

PARAMETERS = st.builds(
    SignatureParameters,
    sigma=st.sampled_from([0.75, 0.25, 2]),
    level_step=st.sampled_from([1.414, 1, 4]),
    reach=st.sampled_from([5, 1, 32]),
    flat_below=st.sampled_from([0.05, 0, 5]),
)
GREY = texture("cells", 0, 64)
COLOUR = np.dstack([GREY, GREY.T, GREY[::-1]])


def histogram(signature, name):
    """The whole picture's shares."""
    return levels_of(signature[None])[0, 0, PARTS[name]].reshape(HISTOGRAMS[name]) ** 2


def test_a_value_on_an_edge_is_in_the_lower_bin():
    assert edges_below(np.float32([0, 2, 3, 4, 5]), np.float32([1, 2]), unit=2).tolist() == [0, 0, 1, 1, 2]


def test_each_pixel_looks_along_its_own_step_and_stops_at_the_border():
    steps = np.array([[0, 1], [0, -1], [0, 9]])
    assert orientations_along(np.array([[0, 2, 1, 0, 1]]), steps).tolist() == [[2, 1, 2, 1, 0]]


def test_a_ramp_is_a_slope_with_straight_edges():
    ramp = np.tile(np.arange(60, dtype=np.float32) * 2, (60, 1))
    features, counted = quantised_features(ramp, DEFAULTS)
    centre = {name: [int(mark[30, 30]) for mark in maps] for name, maps in features.items()}
    assert counted[30, 30]
    assert centre["growth"][:2] == centre["oriented"] == centre["turns"] == [0, 0]
    # Its strength is 2 x 0.75 x 2 = 3 grey levels, past the edges 0.5, 1 and 2; its brightness is 60.
    assert centre["tone"] == [0, 3, 1]


def test_the_edges_of_a_disc_turn_and_those_of_stripes_do_not():
    rows, columns = np.indices((61, 61)) - 30
    rings, stripes = (np.uint8(128 + 100 * np.sin(at / 1.5)) for at in (np.hypot(rows, columns), columns))
    straight = [histogram(refimpl.texture_signature(one), "turns")[0, 0] for one in (rings, stripes)]
    assert straight[0] < 0.5 < 0.95 < straight[1]


@pytest.mark.parametrize("impl", [refimpl, fastimpl])
@pytest.mark.parametrize(
    ("rgb", "cell"),
    [
        # (R - G) / (R + G + B + 30), ((R + G) / 2 - B) / (R + G + B + 30), and (R + G + B) // 192
        ((100, 100, 100), (3, 3, 1)),  # 0, 0
        ((200, 200, 20), (3, 6, 2)),  # 0, 0.4
        ((60, 160, 110), (0, 3, 1)),  # -0.28, 0
        ((130, 110, 160), (4, 1, 2)),  # 0.047, -0.093
        ((255, 195, 235), (5, 3, 3)),  # 0.084, -0.014
        ((4, 2, 4), (4, 2, 0)),  # 0.05, -0.025: without the 30, it would be 0.2 and -0.1
    ],
)
def test_a_plain_colour_falls_in_the_cell_worked_by_hand(impl, rgb, cell):
    signature = impl.texture_signature(GREY, np.full(COLOUR.shape, rgb, np.uint8))
    assert np.argwhere(histogram(signature, "colour")).tolist() == [list(cell)]
    assert signature[:, PARTS["colour"]].max(axis=1).tolist() == [0.5] * 4 + [1] * 3


@pytest.mark.parametrize("impl", [refimpl, fastimpl])
def test_each_copy_is_smaller_than_the_last_by_the_level_step(impl):
    """A ramp of 1 grey level a pixel has strength 2 x 0.75 x 1, which doubles as the picture halves."""
    ramp = np.tile(np.arange(256, dtype=np.uint8), (64, 1))
    levels = levels_of(impl.texture_signature(ramp, parameters=SignatureParameters(level_step=2))[None])[0]
    contrasts = (levels[:, PARTS["tone"]].reshape(4, 6, 9, 8) ** 2).sum(axis=(1, 3))
    # The strengths 1.5, 3, 6 and 12, among the edges 0.5, 1, 2, 4, 8, 16.
    assert contrasts.argmax(axis=1).tolist() == [2, 3, 4, 5]


def test_the_bin_edges_and_steps_are_those_of_the_manual():
    tables = tables_of(DEFAULTS)
    assert np.sqrt(tables.contrast).tolist() == [0.5, 1, 2, 4, 8, 16, 32, 64]
    assert tables.brightness.tolist() == [31.5, 63.5, 95.5, 127.5, 159.5, 191.5, 223.5]
    assert tables.growth == pytest.approx([1 / 8, 1 / 4, 1 / 2, 1, 2, 4], rel=1e-3)
    assert tables.shape == pytest.approx([-1.732, -0.839, -0.364, 0, 0.364, 0.839, 1.732], abs=1e-3)
    assert tables.flat == pytest.approx(0.0025)
    assert tables.along[:5].tolist() == [[5, 0], [5, -2], [4, -4], [2, -5], [0, -5]]


def test_each_value_is_named_by_its_histogram_and_bins():
    names = bin_names()
    assert len(set(names)) == 2132
    assert names[PARTS["tone"].start + 3 * 8 + 1] == "tone_0_3_1"


def test_every_histogram_of_every_level_has_unit_length():
    levels = levels_of(refimpl.texture_signature(GREY, COLOUR)[None])[0]
    for part in PARTS.values():
        np.testing.assert_allclose(np.linalg.norm(levels[:, part], axis=1), 1, rtol=1e-5)


def test_a_flat_picture_and_a_grey_ones_colour_count_nothing():
    assert not fastimpl.texture_signature(np.full((20, 30), 77, np.uint8)).any()
    assert not fastimpl.texture_signature(GREY)[:, GREY_LENGTH:].any()


def test_each_quarter_counts_its_own_pixels():
    image = np.zeros((80, 80), np.uint8)
    image[:25, 55:] = GREY[:25, :25]
    assert refimpl.texture_signature(image)[:QUARTERS].any(axis=1).tolist() == [False, True, False, False]


def test_a_quarter_turn_changes_only_the_oriented_histogram():
    image = texture("grain", 0, 96)
    upright, turned = map(fastimpl.texture_signature, (image, np.rot90(image)))
    change = {name: abs(histogram(upright, name) - histogram(turned, name)).sum() for name in HISTOGRAMS}
    assert max(change[name] for name in ("growth", "tone", "shapes", "turns")) < 0.01
    assert change["oriented"] > 1


@pytest.mark.parametrize("name", [one.name for one in fields(DEFAULTS)])
def test_every_parameter_changes_the_signature(name):
    value = {"flat_below": 9, "shape_step": 10, "colour_samples": 100}.get(name, 2 * getattr(DEFAULTS, name))
    changed = fastimpl.texture_signature(GREY, COLOUR, replace(DEFAULTS, **{name: value}))
    assert not np.array_equal(changed, fastimpl.texture_signature(GREY, COLOUR))


@given(images(["uint8"], max_side=48), st.booleans(), PARAMETERS)
def test_the_kernel_equals_the_oracle(grey, coloured, parameters):
    colour = np.dstack([grey, grey[::-1], ~grey]) if coloured else None
    assert_twins(lambda impl: impl.texture_signature(grey, colour, parameters))


@given(images(["uint8"], max_side=48), st.integers(0, 99), st.sampled_from([0.02, 0.6, 0.98]), PARAMETERS)
def test_the_kernel_equals_the_oracle_under_a_mask(grey, seed, share, parameters):
    mask = np.random.default_rng(seed).random(grey.shape) < share
    mask.flat[seed % mask.size] = True
    colour = np.dstack([grey, grey[::-1], ~grey])
    assert_twins(lambda impl: impl.texture_signature(grey, colour, parameters, mask=mask))


@pytest.mark.parametrize("impl", [refimpl, fastimpl])
def test_a_rectangular_mask_is_a_crop(impl):
    box, mask = np.s_[5:50, 20:61], np.zeros(GREY.shape, np.uint8)
    mask[box] = 255
    assert_identical(
        impl.texture_signature(GREY, COLOUR, mask=mask), impl.texture_signature(GREY[box], COLOUR[box])
    )


@pytest.mark.parametrize("impl", [refimpl, fastimpl])
def test_pixels_outside_the_mask_have_no_effect_and_are_not_counted(impl):
    mask = np.ones(GREY.shape, bool)
    mask[:32, 32:] = False
    grey, colour = np.where(mask, GREY, 255), np.where(mask[..., None], COLOUR, 0)
    signature = impl.texture_signature(GREY, COLOUR, mask=mask)
    assert_identical(impl.texture_signature(grey, colour, mask=mask), signature)
    assert_identical(impl.texture_signature(np.ma.array(grey, mask=~mask), colour), signature)
    assert signature[:QUARTERS].any(axis=1).tolist() == [True, False, True, True]
    # The rarest bin holds one pixel, which shows how many were counted: three quarters of each copy.
    shapes = signature[QUARTERS:, PARTS["shapes"]]
    counted = np.where(shapes > 0, shapes, 1).min(axis=1) ** -2
    assert counted == pytest.approx(0.75 * np.array([45, 32, 23]) ** 2, rel=0.04)


def test_the_ground_of_a_cut_out_is_its_mean():
    grey = np.uint8([[99, 99, 99], [99, 10, 99], [99, 20, 31]])
    assert checked_texture(grey, None, grey != 99).grey.tolist() == [[10, 20], [20, 31]]


def test_the_kernel_equals_the_oracle_across_strips():
    wide = np.tile(texture("pebbles", 0, 61), (1, 19))[:23]
    assert_twins(lambda impl: impl.texture_signature(wide))
    wider, every_pixel = np.tile(wide, 2), SignatureParameters(colour_samples=10**6)
    colour, mask = np.dstack([wider, wider[::-1], ~wider]), wider[:, ::-1] > 100
    assert_twins(lambda impl: impl.texture_signature(wider, colour, every_pixel, mask=mask))
    assert_identical(fastimpl.texture_signature(wide.T), refimpl.texture_signature(wide.T.copy()))


@pytest.mark.parametrize("folder", ["kth-tips", "brodatz", "uiuc-half", "fmd-third"])
def test_the_kernel_equals_the_oracle_on_real_textures(data, folder):
    picture = as_picture(min((data / folder).glob("*/*")))
    assert_twins(lambda impl: impl.texture_signature(picture.grey, picture.colour))


@pytest.mark.parametrize("impl", [refimpl, fastimpl])
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda impl: impl.texture_signature(GREY / 255), "uint8"),
        (lambda impl: impl.texture_signature(COLOUR), "axes"),
        (lambda impl: impl.texture_signature(GREY, COLOUR[1:]), "to match grey"),
        (lambda impl: impl.texture_signature(GREY, None, {}), "SignatureParameters"),
        (lambda impl: impl.texture_signature(GREY, mask=GREY[1:]), "mask has shape"),
        (lambda impl: impl.texture_signature(GREY, mask=0 * GREY), "no pixels"),
        (lambda impl: impl.SignatureParameters(reach=0), "reach"),
    ],
)
def test_bad_input_is_named(impl, call, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        call(impl)
