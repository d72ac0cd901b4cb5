"""The loops behind a region's descriptor: by hand, against SciPy, and each kernel against its oracle."""

from importlib import import_module

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import fastimpl
import refimpl
from refimpl.extensions.region_search import patches as oracle
from refimpl.extensions.region_search.cells import sample_steps, unit_vectors
from refimpl.testing import images
from tests.twins import assert_twins

PICTURES = images(["uint8"], max_side=80)
RANDOM = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def loops(impl):
    return import_module(f"{impl.__name__}.extensions.region_search.patches")


def test_halving_by_hand():
    assert oracle.halved(np.uint8([[0, 0, 80, 0, 160]])).tolist() == [[10, 50, 140]]


def test_sampling_agrees_with_scipy():
    image = np.random.default_rng(0).integers(256, size=(20, 30), dtype=np.uint8)
    steps = sample_steps(7)
    v, u = np.meshgrid(steps, steps, indexing="ij")
    points = [4.5 + 9 * v + 2 * u, 25 - 3 * v + 8 * u]
    expected = ndimage.map_coordinates(image.astype(float), points, order=1, mode="nearest")
    np.testing.assert_allclose(
        oracle.sample_patches(image, [[4.5, 25, 9, 2, -3, 8]], steps)[0], expected, atol=1e-3
    )


def test_a_gradient_counts_for_the_directions_within_the_cutoff():
    downhill = np.repeat([[[0], [5], [10]]], 3, axis=2)
    pooled = oracle.pooled_gradients(downhill, [[[2]]], unit_vectors(8), cutoff=0.5)
    np.testing.assert_allclose(pooled[0, 0], [10, 4.14, 0, 0, 0, 0, 0, 4.14], atol=0.01)


@given(PICTURES)
def test_halving_equals_the_oracle(image):
    assert_twins(lambda impl: loops(impl).halved(image))


@given(PICTURES, RANDOM, st.integers(0, 5), st.integers(1, 34), st.sampled_from([1, 30, 1e8]))
def test_sampling_equals_the_oracle(image, random, count, samples, spread):
    frames = random.normal(0, spread, (count, 6))
    frames[::2] = frames[::2].round()  # samples on the pixels, and on the picture's edges
    assert_twins(lambda impl: loops(impl).sample_patches(image, frames, sample_steps(samples)))


@given(
    RANDOM, st.tuples(*[st.integers(1, 20)] * 2), st.integers(0, 35), st.integers(1, 9), st.integers(1, 40)
)
def test_pooling_equals_the_oracle(random, shape, count, windows, directions):
    patches = random.integers(random.choice([2, 256]), size=(count, shape[0] + 2, shape[1] + 2)) / 3
    weights = np.maximum(random.normal(size=(windows, *shape)), 0)
    cutoff = random.choice([0, 0.6, 1])
    assert_twins(
        lambda impl: loops(impl).pooled_gradients(patches, weights, unit_vectors(directions), cutoff)
    )


@pytest.mark.parametrize("impl", [refimpl, fastimpl])
@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("halved", [np.zeros((2, 2))], "uint8"),
        ("sample_patches", [np.uint8([[1]]), [[0] * 5], [0]], "6 columns"),
        ("sample_patches", [np.uint8([[1]]), [[np.nan] * 6], [0]], "NaN"),
        ("sample_patches", [np.uint8([[1]]), [[1e30] * 6], [0]], "within"),
        ("pooled_gradients", [np.ones((1, 3, 3)), np.ones((1, 2, 2)), [[1, 0]], 0], "2 wider"),
        ("pooled_gradients", [np.ones((1, 3, 3)), np.ones((1, 1, 1)), [[1]], 0], "2 columns"),
    ],
)
def test_bad_input_is_named(impl, name, arguments, cause):
    with pytest.raises((TypeError, ValueError), match=cause):
        getattr(loops(impl), name)(*arguments)
