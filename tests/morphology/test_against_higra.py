"""Trees, attributes and filters equal those of Higra, which shares no code with either package."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

import fastimpl
import refimpl
from refimpl.testing import images
from tests.morphology.scenes import blobs

hg = pytest.importorskip("higra")


def assert_equals_higra(impl, image, connectivity, bright):
    steps = np.argwhere(ndimage.generate_binary_structure(image.ndim, connectivity)) - 1
    graph = hg.get_nd_regular_graph(image.shape, steps[steps.any(axis=1)])
    build = hg.component_tree_max_tree if bright else hg.component_tree_min_tree
    theirs, level = build(graph, image.astype(float))
    tree = (impl.max_tree if bright else impl.min_tree)(image, connectivity)

    # Higra's first vertices are the pixels, and each one's parent is its node.
    same = np.empty(len(tree), int)
    same[tree.node_of_pixel.ravel()] = theirs.parents()[: image.size]
    assert sorted(same) == list(range(image.size, theirs.num_vertices()))
    np.testing.assert_array_equal(same[tree.node_of_pixel.ravel()], theirs.parents()[: image.size])
    np.testing.assert_array_equal(same[tree.parent], theirs.parents()[same])
    np.testing.assert_array_equal(tree.level, level[same])

    area = hg.attribute_area(theirs)
    np.testing.assert_array_equal(impl.area(tree), area[same])
    np.testing.assert_array_equal(impl.height(tree), hg.attribute_height(theirs, level, not bright)[same])
    np.testing.assert_allclose(impl.volume(tree), hg.attribute_volume(theirs, level, area)[same], rtol=1e-12)
    if image.ndim == 2 and min(image.shape) > 1:
        inertia = hg.attribute_moment_of_inertia(theirs) * area**2
        np.testing.assert_allclose(impl.inertia(tree), inertia[same], rtol=1e-9, atol=1e-6)
        positions = np.array(list(np.ndindex(image.shape)), float)
        mean, spread = hg.attribute_gaussian_region_weights_model(theirs, positions)
        np.testing.assert_allclose(impl.centroid(tree), mean[same], rtol=1e-12)
        np.testing.assert_allclose(impl.covariance(tree), spread[same], atol=1e-8)
        if connectivity == 1:
            sides = hg.attribute_contour_length(theirs, np.full(image.size, 4.0), np.ones(graph.num_edges()))
            np.testing.assert_array_equal(impl.perimeter(tree), sides[same])

    sieve = impl.area_opening if bright else impl.area_closing
    np.testing.assert_array_equal(
        sieve(image, 7, connectivity), hg.reconstruct_leaf_data(theirs, level, area < 7)
    )

    passes = np.random.default_rng(0).random(theirs.num_vertices()) < 0.7
    passes[: image.size], passes[-1] = False, True
    kept = {
        "direct": passes,
        "min": hg.propagate_sequential_and_accumulate(theirs, passes * 1, hg.Accumulators.min) > 0,
        "max": hg.accumulate_and_max_sequential(
            theirs, passes * 1, np.zeros(image.size, int), hg.Accumulators.max
        )
        > 0,
    }
    for rule, flags in kept.items():
        expected = hg.reconstruct_leaf_data(theirs, level, ~flags)
        np.testing.assert_array_equal(impl.attribute_filter(tree, passes[same], rule), expected)
    kept_steps = (level - level[theirs.parents()]) * passes
    moved = level[-1] + hg.propagate_sequential_and_accumulate(theirs, kept_steps, hg.Accumulators.sum)
    np.testing.assert_array_equal(impl.attribute_filter(tree, passes[same]).ravel(), moved[: image.size])


INTEGERS = ["uint8", "int16", "int32"]


@given(images(INTEGERS, 12) | images(INTEGERS, 6, axes=3), st.integers(1, 3), st.booleans())
def test_the_oracle_on_random_images(image, connectivity, bright):
    assert_equals_higra(refimpl, image, min(connectivity, image.ndim), bright)


@pytest.mark.parametrize(("shape", "connectivity"), [((700, 400), 2), ((100, 30, 60), 1), ((100, 30, 60), 3)])
def test_the_kernels_on_noise_of_several_strips(shape, connectivity):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    with fastimpl.thread_limit(2):
        assert_equals_higra(fastimpl, image, connectivity, True)


@pytest.mark.parametrize(("deep", "bright"), [(False, True), (True, False)])
def test_the_kernels_on_a_photograph(data, deep, bright):
    colour = np.asarray(Image.open(min((data / "ucid-500/images").iterdir())).convert("RGB"))
    image = colour @ np.array([77, 150, 29], np.float32) if deep else colour[..., 1]
    assert_equals_higra(fastimpl, image, 1, bright)


@pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["oracle", "kernel"])
def test_attribute_profiles(impl):
    image, areas = blobs()[:40, :50], [5, 40, 300]
    graph = hg.get_4_adjacency_graph(image.shape)

    def sieved(build, areas):
        tree, level = build(graph, image)
        return [hg.reconstruct_leaf_data(tree, level, hg.attribute_area(tree) < area) for area in areas]

    expected = [
        *sieved(hg.component_tree_min_tree, areas[::-1]),
        image,
        *sieved(hg.component_tree_max_tree, areas),
    ]
    np.testing.assert_array_equal(impl.attribute_profile(image, [40, 300, 5]), expected)
