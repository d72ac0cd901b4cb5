"""Maps between pictures, the evidence for them, and the verdicts."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scipy import ndimage

from fastimpl import SearchParameters, search_description, verify_match
from fastimpl.app import samples
from refimpl.extensions.region_search import consensus, evidence, frames, homography
from refimpl.extensions.region_search.cells import mirrored_layout
from refimpl.extensions.region_search.homography import mapped
from tests.app.pictures import scene
from tests.benchmarks import copy_kinds
from tests.twins import assert_twins

PHOTO = samples.photograph("china").crop((20, 40, 420, 340))
RANDOM = np.random.default_rng(0)
POINTS = RANDOM.uniform(0, 200, (9, 2))
WITH_AND_WITHOUT_LAYOUTS = pytest.mark.parametrize("side", [5, 0])


def verdict(query, stored, side=5, **changes):
    parameters = SearchParameters(layout_side=side)
    one, other = (
        search_description(np.asarray(one.convert("L")), None, parameters) for one in (query, stored)
    )
    return verify_match(replace(one, **changes), other, parameters)


def squares(*centres):
    return np.float32([[*centre, 4, 0, 0, 4] for centre in centres])


@pytest.mark.parametrize("mirrored", [False, True])
def test_a_similarity_is_recovered_and_a_point_without_weight_is_ignored(mirrored):
    flip = -1 if mirrored else 1
    true = np.array([[1.2, -0.5 * flip, 7], [0.5, 1.2 * flip, -3], [0, 0, 1]])
    target, weights = mapped(true, POINTS), np.arange(9.0)
    target[0] += 50
    np.testing.assert_allclose(
        homography.fitted_similarity(POINTS, target, weights, mirrored), true, atol=1e-9
    )


def test_a_stretch_is_fitted_again_without_its_worst_pairs():
    source, target = (
        squares(*POINTS),
        squares(*(POINTS * [2, 0.5] + [1, 2])) * np.float32([1, 1, 2, 1, 1, 0.5]),
    )
    target[0, :2] += 9
    found, error = consensus.trimmed_fit(homography.fitted_stretch, source, target)
    np.testing.assert_allclose(found, [[2, 0, 1], [0, 0.5, 2], [0, 0, 1]], atol=1e-4)
    assert error < 1e-4


def test_a_tolerance_is_in_pixels_of_the_coarser_picture():
    source, target = squares((10, 10), (10, 10)), np.float32([[30, 44, 12, 0, 0, 12], [30, 46, 12, 0, 0, 12]])
    points = frames.points_of(source), frames.points_of(target)
    assert consensus.follows(np.diag([3.0, 3, 1]), *points, tolerance=5).tolist() == [True, False]


def test_a_region_is_paired_once_whether_upright_or_turned():
    pairs = np.array([[0, 1], [3, 0], [1, 3], [2, 0]])  # of 3 regions with 2
    assert consensus.likely_pairs(pairs, 3, 2).tolist() == [[0, 1], [2, 0]]


def test_the_inverse_agrees_with_numpy():
    matrix = RANDOM.normal(size=(3, 3))
    np.testing.assert_allclose(homography.inverse(matrix), np.linalg.inv(matrix))


def test_whole_onto_whole_takes_corners_to_corners():
    flipped = mapped(homography.whole_onto_whole((2, 4), (6, 8), True), homography.outline((2, 4)))
    assert flipped.tolist() == [[-0.5, 7.5], [-0.5, -0.5], [5.5, -0.5], [5.5, 7.5]]


def test_a_frames_points_by_hand():
    frame = np.float32([[10, 20, 1, 2, 3, 4]])
    assert frames.points_of(frame).tolist() == [[[10, 20], [11, 23], [12, 24]]]
    assert frames.frames_of(np.array([[[10, 20], [11, 23], [12, 24]]])).tolist() == frame.tolist()
    assert frames.layout_frames((4, 8), 2)[1].tolist() == [0.5, 5.5, 1, 0, 0, 2]


def test_shares_and_containment_by_hand():
    shift = np.array([[1, 0, 60], [0, 1, 0], [0, 0, 1.0]])
    assert evidence.shared(shift, (100, 50), (100, 25)) == 0.4 * 0.5
    assert evidence.lies_within(shift, (42, 50), (101, 50)) and not evidence.lies_within(
        shift, (44, 50), (101, 50)
    )


def test_the_middle_explains_more_than_the_edge_and_a_crowded_cell_counts_once():
    # At a quarter of the way along, the weight is (3/4)^3 = 27/64 of that at the middle.
    regions = squares((49.5, 49.5), (49.5, 24.5), (49.5, 24.5))
    assert evidence.explained(regions, np.array([1]), (100, 100)) == pytest.approx(27 / (27 + 64))


def test_a_line_with_one_stray_point_has_no_extent():
    assert evidence.extent(squares(*((50, x) for x in range(0, 90, 10)), (0, 40)), (100, 100)) == 0
    assert evidence.extent(squares(*RANDOM.uniform(0, 100, (900, 2))), (100, 100)) == pytest.approx(
        0.78, abs=0.05
    )


def test_probes_by_hand():
    query, stored = np.uint8([[80 + 90, 80 + 120], [80, 80 + 30]]), np.uint8([[80, 80 + 150], [80, 80 + 150]])
    probes = evidence.compared(query, stored, np.array([[0.5, 0.25], [0.5, 0.5]]), SearchParameters())
    np.testing.assert_allclose(probes[:3], [[0.8, 1], [0.25, 0.01], [0.25, 0.25]])
    assert probes.share_above(0.9) == pytest.approx(0.01 / (0.01 + 0.25 * 27 / 64))


def test_the_layout_of_a_mirror_image():
    grey = scene(0, 128, 160)[..., 1]
    expected = search_description(grey[:, ::-1]).layout.astype(int)
    assert abs(mirrored_layout(search_description(grey).layout, SearchParameters()) - expected).max() <= 1


@given(st.integers(0, 2**32 - 1).map(np.random.default_rng), st.integers(0, 70), st.sampled_from([0, 0.5, 3]))
def test_the_largest_agreement_equals_the_oracle(random, count, noise):
    source = squares(*random.integers(30, size=(count, 2))).reshape(-1, 6)
    target = np.float32(source + random.normal(0, noise, source.shape))
    assert_twins(lambda impl: impl.largest_agreement(source, target))


@WITH_AND_WITHOUT_LAYOUTS
@pytest.mark.parametrize("kind", [kind for kind in copy_kinds.COPIES if "screenshot" not in kind])
def test_each_kind_of_copy_is_verified_either_way_round(kind, side):
    copy = copy_kinds.COPIES[kind](PHOTO, np.random.default_rng(0))
    is_part = kind in ("Half crop", "Border", "Sepia scan", "Turned by any angle")
    for match in verdict(copy, PHOTO, side), verdict(PHOTO, copy, side):
        assert (match.relation, match.mirrored) == ("part" if is_part else "copy", kind == "Mirror image")


@WITH_AND_WITHOUT_LAYOUTS
@pytest.mark.parametrize("family", copy_kinds.FAMILIES)
def test_what_unrelated_pictures_share_verifies_nothing(family, side):
    random, other = np.random.default_rng(0), samples.photograph("flower").crop((120, 60, 520, 360))
    one, other = (copy_kinds.resized(copy_kinds.FAMILIES[family](one, random), 560) for one in (PHOTO, other))
    assert not verdict(one, other, side).verified and verdict(one, one, side).relation == "copy"


def test_a_crop_with_a_mark_at_its_edge_is_judged_by_its_own_middle():
    crop = PHOTO.crop((0, 0, 220, 170))
    crop.paste(Image.fromarray(scene(1, 170, 45)), (175, 0))  # over the middle of the whole photograph
    assert verdict(crop, PHOTO).relation == "part"


def test_two_overlapping_crops_are_parts_and_not_other_shots():
    match = verdict(PHOTO.crop((0, 0, 300, 300)), PHOTO.crop((100, 0, 400, 300)))
    assert match.relation == "part" and match.shared == pytest.approx((2 / 3, 2 / 3), abs=0.02)


def test_a_smooth_picture_in_a_frame_is_no_copy_of_a_busy_one_in_the_same_frame():
    busy, smooth = scene(1, 400, 400), scene(1, 400, 400)
    busy[90:310, 90:310], smooth[90:310, 90:310] = scene(2, 220, 220), np.arange(220)[:, None] // 4
    busy, smooth = Image.fromarray(busy), Image.fromarray(smooth)
    assert not verdict(busy, smooth).verified and not verdict(smooth, busy).verified


def test_two_pieces_of_one_weave_are_no_copies():
    rows, columns = np.indices((200, 200))
    weave = 128 + 45 * (np.sin(rows / 1.6) + np.sin(columns / 1.9))
    noises = (
        ndimage.gaussian_filter(np.random.default_rng(n).normal(0, 45, weave.shape), 1) for n in range(2)
    )
    one, other = (Image.fromarray(np.uint8((weave + noise).clip(0, 255))) for noise in noises)
    assert verdict(one, other).relation != "copy" and verdict(one, one).relation == "copy"


def test_without_pixels_the_regions_still_tell_a_crop_from_a_caption():
    assert verdict(PHOTO.crop((0, 0, 200, 300)), PHOTO, grey=None).shared == (1, 0.5)
    captioned = (copy_kinds.captioned(Image.fromarray(scene(n, 300, 400)), None) for n in range(2))
    match = verdict(*captioned, grey=None)
    assert match.places >= 12 and not match.verified


@WITH_AND_WITHOUT_LAYOUTS
def test_a_picture_with_no_regions_is_verified_against_its_copy_alone(side):
    rows, columns = np.indices((300, 400))
    one, other = (Image.fromarray(np.uint8(100 + ramp)) for ramp in (rows / 8, 20 + abs(columns - 200) / 12))
    assert not len(search_description(np.asarray(one)).frames)
    assert verdict(one.reduce(2) if side else one, one, side).relation == "copy"
    assert not verdict(other, one, side).verified


def test_both_packages_give_the_same_verdict_on_a_mirrored_crop():
    pictures = ImageOps.mirror(PHOTO.crop((50, 60, 200, 200))), PHOTO.crop((0, 0, 240, 220))
    query, stored = (search_description(np.asarray(one.convert("L"))) for one in pictures)
    match = assert_twins(lambda impl: impl.verify_match(query, stored))
    np.testing.assert_allclose(mapped(match.homography, np.zeros(2)), [60, 199], atol=0.5)
    assert not verify_match(query, stored, mirrored=False).verified
