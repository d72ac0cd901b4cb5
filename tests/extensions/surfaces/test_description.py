"""The dense description and the loops under it: by hand, against SciPy, and kernel against oracle."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import fastimpl
import refimpl
from fastimpl.extensions import surfaces as kernels
from refimpl.extensions import surfaces
from refimpl.extensions.surfaces.description import at_pixels, grid_shape, tints
from refimpl.extensions.surfaces.units import Units, whitening
from tests.twins import assert_twins

SEEDS = st.integers(0, 2**16)
# Widths on both sides of a vector, a block of vectors and a strip.
SHAPES = st.tuples(st.integers(1, 9), st.sampled_from([1, 2, 3, 15, 17, 48, 63, 64, 65, 130, 1027]))


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(256, size=shape, dtype=np.uint8)


def planes(shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def units(count, features, seed=0):
    return Units(planes((count, features), seed), planes(count, seed + 1))


def loops(package):
    return kernels if package is fastimpl else surfaces


def test_halving_by_hand():
    assert surfaces.halved(np.float32([[[1, 2, 9], [3, 6, 1], [5, 7, 4]]])).tolist() == [[[3, 5], [6, 4]]]


def test_doubling_and_smoothing_agree_with_scipy():
    some = planes((2, 6, 7))
    zoomed = ndimage.zoom(some, (1, 2, 2), order=1, mode="nearest", grid_mode=True)
    np.testing.assert_allclose(surfaces.doubled(some, (11, 14)), zoomed[:, :11], atol=1e-6)
    tent = np.array([1, 2, 3, 2, 1]) / 9
    expected = ndimage.convolve(some, np.outer(tent, tent)[np.newaxis], mode="nearest")
    np.testing.assert_allclose(surfaces.smoothed(some, 2), expected, atol=1e-6)


def test_interpolating_to_pixels_keeps_a_ramp_in_place():
    centres = np.float32([[np.arange(6) * 8 + 3.5]])
    assert at_pixels(surfaces, centres, 8, (3, 45))[0, 2, 8:40].tolist() == list(range(8, 40))


def test_the_description_agrees_with_scipys_gaussian_derivatives():
    image = noise((32, 32))
    levels = np.log(image + 16.0).reshape(16, 2, 16, 2).mean(axis=(1, 3))
    x, y = (0.7 * ndimage.gaussian_filter(levels, 0.7, order) for order in [(0, 1), (1, 0)])
    second_octave = refimpl.surface_description(image, 8, 2)[13:]
    pooled = [
        (response**2).reshape(4, 4, 4, 4).mean(axis=(1, 3))
        for response in (x, (x + y) / 2**0.5, y, (x - y) / 2**0.5)
    ]
    np.testing.assert_allclose(second_octave[:4], np.power(pooled, 0.25), rtol=1e-3)
    np.testing.assert_allclose(second_octave[12], levels.reshape(4, 4, 4, 4).mean(axis=(1, 3)), rtol=1e-6)


@pytest.mark.parametrize(("direction", "across"), list(enumerate([(0, 1), (1, 1), (1, 0), (-1, 1)])))
@pytest.mark.parametrize(("first_plane", "level"), [(4, 90), (8, 150)])
def test_a_line_is_strongest_in_the_plane_of_its_sign_and_direction(direction, across, first_plane, level):
    y, x = np.mgrid[-12:12, -12:12]
    image = np.where(across[0] * y + across[1] * x == 0, level, 120).astype(np.uint8)
    assert refimpl.surface_description(image, 8, 1)[4:12, 1, 1].argmax() + 4 == first_plane + direction


def test_without_directions_a_quarter_turn_changes_nothing():
    image = noise((32, 48))
    upright, turned = (
        refimpl.surface_description(one, 4, directions=False) for one in (image, np.rot90(image))
    )
    directed = refimpl.surface_description(image, 4)
    np.testing.assert_allclose(np.rot90(upright, axes=(1, 2)), turned, atol=1e-4)
    assert np.array_equal(upright[[1, 4]], [directed[4:8].max(axis=0), directed[4:8].min(axis=0)])


def test_overlap_averages_the_energies_before_their_root():
    plain, overlapped = (refimpl.surface_description(noise((40, 40)), overlap=one) for one in (False, True))
    np.testing.assert_allclose(overlapped[:12] ** 4, surfaces.smoothed(plain[:12] ** 4, 1), rtol=1e-5)


def test_tints_by_hand():
    colour = np.full((4, 4, 3), [120, 45, 15], np.uint8)
    np.testing.assert_allclose(tints(surfaces, colour, 4).ravel(), [75 / 60, -30 / 60])
    np.testing.assert_allclose(tints(surfaces, colour // 15, 4).ravel(), [5 / 32, -2 / 32])


def test_units_agree_with_matrix_products():
    cells, hidden, output = planes((5, 30)), units(7, 5), units(3, 7)
    answers = hidden.weights @ cells + hidden.offsets[:, np.newaxis]
    expected = output.weights @ answers.clip(0) + output.offsets[:, np.newaxis]
    np.testing.assert_allclose(surfaces.network_scores(cells, hidden, output), expected, atol=1e-4)
    assert np.array_equal(surfaces.strongest_unit(cells, hidden), answers.argmax(axis=0))


def test_whitening_centres_and_decorrelates():
    cells = planes((4, 4)) @ planes((4, 500), 1) + 3
    white = surfaces.responses(cells, whitening(cells, 0))
    np.testing.assert_allclose(white @ white.T / 500, np.eye(4), atol=1e-2)
    assert surfaces.responses(cells, whitening(cells, 1)).var(axis=1).max() < 0.8


@given(SHAPES, SEEDS, st.sampled_from([2, 4, 8]), st.integers(1, 4), st.booleans(), st.booleans())
def test_description_twins(shape, seed, cell, octaves, overlap, directions):
    image = noise(shape[::-1], seed).T // (1 + seed % 2 * 127)  # half of them are mostly flat
    cells = assert_twins(
        lambda impl: impl.surface_description(image, cell, octaves, overlap=overlap, directions=directions)
    )
    assert cells.shape == ((13 if directions else 7) * octaves, *grid_shape(shape, cell))


@given(SHAPES, SEEDS, st.integers(0, 20))
def test_grid_twins(shape, seed, radius):
    some = planes((3, *shape), seed)
    assert_twins(lambda impl: loops(impl).smoothed(some, radius))
    assert_twins(lambda impl: loops(impl).doubled(loops(impl).halved(some), shape))
    assert_twins(lambda impl: loops(impl).greatest_plane(some.round() + 0))


@given(st.sampled_from([1, 11, 48, 49, 100]), st.integers(1, 6), st.integers(1, 9), SEEDS)
def test_unit_twins(count, features, hidden_count, seed):
    cells, hidden, output = (
        planes((features, count), seed),
        units(hidden_count, features, seed),
        units(5, hidden_count),
    )
    tied = Units(np.tile(hidden.weights, (2, 1)), np.tile(hidden.offsets, 2))
    assert_twins(lambda impl: loops(impl).responses(cells, hidden))
    assert_twins(lambda impl: loops(impl).network_scores(cells, hidden, output))
    assert assert_twins(lambda impl: loops(impl).strongest_unit(cells, tied)).max() < hidden_count


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((np.ones((4, 4)),), "uint8"), ((noise((4, 4)), 3), "cell"), ((noise((4, 4)), 8, 0), "octaves")],
)
def test_bad_input_is_refused_by_name(arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        fastimpl.surface_description(*arguments)
