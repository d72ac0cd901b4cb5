"""The kernels for trees, attributes, filters and spectra give the oracle's bytes."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fastimpl
from fastimpl.morphology import moments, spectra, trees
from refimpl._common.tree_arguments import RULES
from refimpl.testing import DTYPES, assert_identical, images, masks
from tests.twins import assert_twins

EVERY_ORDER = [(p, q) for p in range(5) for q in range(5 - p)]
BUILDERS = st.sampled_from(["max_tree", "min_tree"])
SEEDS = st.integers(0, 2**32 - 1)


@st.composite
def inputs(draw, dtypes=DTYPES, axes=(2, 3)):
    """An image, a connectivity and perhaps a mask."""
    axes = draw(st.sampled_from(axes))
    image = draw(images(dtypes, 24 if axes == 2 else 8, axes))
    return image, draw(st.integers(1, axes)), draw(st.none() | masks(image.shape))


@st.composite
def built_trees(draw, axes=(2, 3)):
    return getattr(fastimpl, draw(BUILDERS))(*draw(inputs(axes=axes)))


@pytest.mark.parametrize("dtypes", [["uint8", "int8", "bool"], DTYPES[3:]], ids=["low depth", "high depth"])
@given(data=st.data(), builder=BUILDERS)
def test_trees(dtypes, data, builder):
    arguments = data.draw(inputs(dtypes))
    assert_twins(lambda impl: getattr(impl, builder)(*arguments))


@given(inputs(["uint8", "bool"]), BUILDERS, st.integers(1, 4))
def test_trees_joined_from_many_strips(arguments, builder, planes):
    with patch.multiple(trees, STRIP_PIXELS=1, STRIP_PLANES=planes):
        assert_twins(lambda impl: getattr(impl, builder)(*arguments))


@pytest.mark.parametrize("dtype", DTYPES[3:])
@pytest.mark.parametrize("shape", [(31, 37), (7, 9, 8)])
def test_trees_of_noise_over_the_whole_range(dtype, shape):
    bits = np.random.default_rng(0).bytes(np.prod(shape) * np.dtype(dtype).itemsize)
    image = np.nan_to_num(np.frombuffer(bits, dtype).reshape(shape))
    assert_twins(lambda impl: (impl.max_tree(image), impl.min_tree(image, len(shape))))


@pytest.mark.parametrize(("shape", "connectivity"), [((1100, 500), 1), ((1100, 500), 2), ((130, 65, 65), 2)])
def test_the_two_kernels_agree_on_images_too_large_for_the_cache(shape, connectivity):
    image = np.random.default_rng(0).integers(256, size=shape, dtype=np.uint8)
    shallow = fastimpl.min_tree(image, connectivity)
    for threads in (1, 2):
        with fastimpl.thread_limit(threads):
            deep = fastimpl.min_tree(image.astype(np.float32), connectivity)
        assert_identical((deep.parent, deep.node_of_pixel), (shallow.parent, shallow.node_of_pixel))


@given(built_trees(), SEEDS, st.sampled_from(["sum", "min", "max"]), st.sampled_from([(), (1,), (3,)]))
def test_passes(tree, seed, combine, columns):
    values = np.random.default_rng(seed).choice(tree.level, (len(tree), *columns))
    assert_twins(
        lambda impl: (
            impl.accumulate(tree, values, combine),
            impl.propagate(tree, values, combine),
            impl.node_mask(tree, seed % len(tree)),
        )
    )


@given(built_trees())
def test_attributes_of_images_and_volumes(tree):
    names = "area height volume bounding_box entropy centroid covariance inertia noncompactness"
    assert_twins(lambda impl: {name: getattr(impl, name)(tree) for name in names.split()})


@given(built_trees())
def test_shapes_with_a_spacing(tree):
    spacing, names = (
        (2.5, 0.3, 0.7)[: len(tree.shape)],
        ("centroid", "covariance", "inertia", "noncompactness"),
    )
    assert_twins(lambda impl: {name: getattr(impl, name)(tree, spacing=spacing) for name in names})


@given(built_trees(axes=[2]))
def test_perimeters(tree):
    assert_twins(lambda impl: impl.perimeter(tree))


@given(built_trees(axes=[2]), SEEDS, st.lists(st.sampled_from(EVERY_ORDER), max_size=4))
def test_moments_of_chosen_nodes(tree, seed, orders):
    nodes = np.random.default_rng(seed).integers(len(tree), size=seed % 6)
    assert_twins(
        lambda impl: (
            impl.normalised_moments(tree, nodes, orders),
            impl.covariance(tree, nodes),
            impl.bounding_box(tree, nodes),
        )
    )


def test_attributes_across_blocks_of_pixels_and_nodes():
    tree = fastimpl.max_tree(np.random.default_rng(0).integers(9, size=(3, 1100), dtype=np.uint8))
    with patch.object(spectra, "_NODES_AT_ONCE", 700):
        assert_twins(lambda impl: impl.pattern_spectrum(tree, "area"))
    assert_twins(lambda impl: (impl.perimeter(tree), impl.inertia(tree), impl.pattern_spectrum(tree)))


@given(built_trees(axes=[2]))
def test_moments_are_the_same_in_128_bits(tree):
    names = ("inertia", "noncompactness", "centroid", "covariance", "normalised_moments")
    with patch.object(moments, "_NARROW_LIMIT", 0):
        assert_twins(lambda impl: [getattr(impl, name)(tree) for name in names])


@given(inputs(), st.integers(0, 40))
def test_area_filters(arguments, area):
    image, *options = arguments
    assert_twins(
        lambda impl: [sieve(image, area, *options) for sieve in (impl.area_opening, impl.area_closing)]
    )


@given(inputs(), st.sampled_from(["area", "noncompactness"]), st.sampled_from(RULES))
def test_attribute_profiles(arguments, attribute, rule):
    image, options = arguments[0], {"connectivity": arguments[1], "mask": arguments[2], "rule": rule}
    assert_twins(lambda impl: impl.attribute_profile(image, [9, 1.5], attribute, **options))


@given(built_trees(), SEEDS)
def test_attribute_filters(tree, seed):
    keep = np.random.default_rng(seed).random(len(tree)) < 0.6
    assert_twins(lambda impl: [impl.attribute_filter(tree, keep, rule) for rule in RULES])


@given(built_trees(axes=[2]))
def test_shape_size_spectra(tree):
    assert_twins(
        lambda impl: (
            impl.pattern_spectrum(tree),
            impl.spectrum_detail(tree, (1, 0), bins=2),
            impl.granulometry(tree, [1.1, 2], "noncompactness"),
        )
    )


@given(built_trees(), SEEDS, st.sampled_from([1, 7, 31, 32, 50]))
def test_spectra_over_any_attributes(tree, seed, bins):
    values = np.random.default_rng(seed).integers(-2, 60, len(tree))
    axes = ("height", values, "area"), (3, np.arange(bins + 1), bins), (100, None, None)
    assert_twins(lambda impl: impl.pattern_spectrum(tree, *axes))


def test_a_photograph(data):
    image = np.asarray(Image.open(min((data / "ucid-500/images").iterdir())).convert("L"))[:200, :256]
    tree = assert_twins(lambda impl: impl.min_tree(image))
    assert_twins(lambda impl: impl.pattern_spectrum(tree))
