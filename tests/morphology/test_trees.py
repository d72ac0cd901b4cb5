"""Trees: by hand, against the definition and Higra, on awkward arrays, and built wrongly by hand."""

import contextlib
import copy
import dataclasses
import pickle
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastimpl
import refimpl
from refimpl import ComponentTree
from refimpl.testing import DTYPES, assert_identical, images, masks
from tests.morphology.definitions import components, pixels_of_nodes

both = pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["oracle", "kernel"])

IMAGE = np.array([[0, 3, 0, 1], [0, 0, 2, 1], [1, 0, 2, 4]], np.uint8)
PARTS = {"parent": [0, 0, 1], "level": [0, 2, 5], "node_of_pixel": [[0, 1, 2]]}


@both
def test_a_tree_worked_by_hand(impl):
    tree = impl.max_tree(IMAGE)
    assert tree.level.tolist() == [0, 1, 1, 2, 3, 4]
    assert tree.parent.tolist() == [0, 0, 0, 1, 0, 3]
    assert tree.node_of_pixel.tolist() == [[0, 4, 0, 1], [0, 0, 3, 1], [2, 0, 3, 5]]
    assert impl.max_tree(IMAGE, connectivity=2).parent.tolist() == [0, 0, 0, 1, 3, 3]


@given(images(max_side=6) | images(max_side=4, axes=3), st.integers(1, 3), st.booleans())
def test_the_nodes_are_the_components_of_the_level_sets(image, connectivity, bright):
    connectivity = min(connectivity, image.ndim)
    tree = (refimpl.max_tree if bright else refimpl.min_tree)(image, connectivity)
    sets = [image >= k if bright else image <= k for k in np.unique(image)]
    expected = {component for pixels in sets for component in components(pixels, connectivity)}
    assert set(pixels_of_nodes(tree)) == expected
    assert len(tree) == len(expected)
    np.testing.assert_array_equal(tree.level[tree.node_of_pixel], image)


@pytest.mark.parametrize("connectivity", [1, 2])
@pytest.mark.parametrize("shape", list(product(range(1, 4), range(1, 5))))
def test_every_small_binary_image_equals_the_definition(shape, connectivity):
    size = shape[0] * shape[1]
    for image in (np.arange(2**size)[:, None] >> np.arange(size) & 1).astype(bool).reshape(-1, *shape):
        tree = fastimpl.max_tree(image, connectivity)
        shapes = [] if image.all() else sorted(components(image, connectivity), key=max)
        assert pixels_of_nodes(tree)[1:] == shapes
        assert_identical(refimpl.max_tree(image, connectivity), tree)


@given(images(["uint8", "int16", "float32"]))
def test_the_min_tree_is_the_max_tree_of_the_reversed_order(image):
    dark, bright = refimpl.min_tree(image), refimpl.max_tree(-image.astype(float))
    assert_identical((dark.parent, dark.node_of_pixel), (bright.parent, bright.node_of_pixel))


@given(st.data(), images(max_side=8))
def test_pixels_outside_a_mask_do_not_matter(data, image):
    mask = data.draw(masks(image.shape))
    tree = refimpl.max_tree(image, mask=mask)
    assert_identical(refimpl.max_tree(np.where(mask, image, image[::-1]), mask=mask), tree)
    np.testing.assert_array_equal(tree.node_of_pixel >= 0, mask)
    above_root = np.unique(image[mask])[1:]
    expected = {component for k in above_root for component in components(mask & (image >= k), 1)}
    assert set(pixels_of_nodes(tree)[1:]) == expected


@both
def test_masks_of_any_kind_agree_and_count_zero_valued_pixels(impl):
    mask = np.array([[1, 1, 0, 1]] * 3, np.uint8)
    tree = impl.max_tree(IMAGE, mask=mask)
    assert impl.area(tree)[0] == 9
    assert_identical([impl.max_tree(IMAGE, mask=same) for same in (mask * 255, mask > 0)], [tree, tree])


@both
@pytest.mark.parametrize("dtype", DTYPES)
def test_a_constant_image_has_one_node(impl, dtype):
    image = np.ones((3, 5), dtype)
    assert len(impl.max_tree(image)) == len(impl.min_tree(image)) == 1
    assert_identical(impl.area_opening(image, 10**30), image)


@both
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
def test_both_zeros_are_one_level_stored_as_plus_zero(impl, dtype):
    assert_identical(impl.min_tree(np.array([[-0.0, 0.0, -0.0]], dtype)).level, np.zeros(1, dtype))


@both
@pytest.mark.parametrize("dtype", ["uint8", "int16", "float32"])
def test_the_layout_of_the_input_does_not_matter(impl, dtype, tmp_path):
    image = (np.random.default_rng(0).random((9, 12)) * (200 if dtype == "uint8" else 9000)).astype(dtype)
    np.save(tmp_path / "image.npy", image)
    layouts = [
        np.load(tmp_path / "image.npy", mmap_mode="r"),
        np.asfortranarray(image),
        image.repeat(2, axis=1)[:, ::2],
        image.astype(image.dtype.newbyteorder()),
        np.frombuffer(b"\0" + image.tobytes(), dtype, offset=1).reshape(image.shape),
    ]
    for other in layouts:
        assert_identical(impl.min_tree(other), impl.min_tree(image))
        assert_identical(
            impl.area_opening(other, 4, mask=image > 9), impl.area_opening(image, 4, mask=image > 9)
        )
        np.testing.assert_array_equal(other, image)


@both
@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (([[np.nan]],), "NaN"),
        (([[np.inf]],), "infinity"),
        ((np.zeros((0, 3)),), "no pixels"),
        (([[1j]],), "complex"),
        (([1, 2],), "axes"),
        ((IMAGE, 3), "connectivity"),
        ((IMAGE, 4.0), "connectivity"),
        ((IMAGE, 1, np.ones((2, 2))), "mask has shape"),
        ((IMAGE, 1, np.zeros((3, 4))), "mask selects no pixels"),
    ],
)
def test_bad_input_is_named(impl, arguments, reason):
    with pytest.raises((ValueError, TypeError), match=reason):
        impl.max_tree(*arguments)


def test_a_ramp_of_a_million_levels():
    ramp = np.arange(10**6, dtype=np.float32).reshape(1000, 1000)
    tree = fastimpl.max_tree(ramp)
    np.testing.assert_array_equal(tree.parent[1:], np.arange(10**6 - 1))
    assert fastimpl.entropy(tree)[0] == pytest.approx(np.log2(10**6))
    with pytest.raises(ValueError, match="use fastimpl"):
        refimpl.max_tree(ramp)


@both
def test_a_tree_cannot_be_changed(impl):
    tree = impl.max_tree(IMAGE)
    for twin in tree, copy.deepcopy(tree), pickle.loads(pickle.dumps(tree)):
        assert_identical(twin, tree)
        with pytest.raises(dataclasses.FrozenInstanceError):
            twin.parent = None
        for array in twin.parent, twin.level, twin.node_of_pixel:
            with pytest.raises(ValueError, match="WRITEABLE"):
                array.flags.writeable = True


def test_a_hand_built_tree_is_copied_and_works():
    arrays = {name: np.array(values, np.int32) for name, values in PARTS.items()}
    tree = ComponentTree(**arrays)
    for array in arrays.values():
        array[:] = 10**6
    assert_identical(tree, fastimpl.max_tree(np.array([[0, 2, 5]], np.int32)))
    assert fastimpl.area(tree).tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"parent": [0, 0, 3]}, "between 0 and 2"),
        ({"parent": [0, 0, -1]}, "between 0 and 2"),
        ({"parent": [0, 0, 2**32 + 1]}, "between 0 and 2"),
        ({"parent": [0, 2, 1]}, "after its parent"),
        ({"parent": [1, 0, 1]}, "the root"),
        ({"parent": [0, 0]}, "2 entries"),
        ({"parent": [0.0, 0.0, 1.0]}, "node numbers"),
        ({"level": []}, "empty"),
        ({"level": [0, 2, 2]}, "above its parent"),
        ({"level": [0, 2, np.nan]}, "NaN"),
        ({"bright": False}, "below its parent"),
        ({"node_of_pixel": [[0, 1, 3]]}, "between -1 and 2"),
        ({"node_of_pixel": [[0, 1, 2, -2]]}, "between -1 and 2"),
        ({"node_of_pixel": [[0, 1, 1]]}, "every node"),
        ({"node_of_pixel": [0, 1, 2]}, "axes"),
    ],
)
def test_a_bad_hand_built_tree_is_refused(change, reason):
    with pytest.raises((ValueError, TypeError), match=reason):
        ComponentTree(**PARTS | change)
    with pytest.raises((ValueError, TypeError), match=reason):
        dataclasses.replace(ComponentTree(**PARTS), **change)


@both
def test_a_look_alike_is_not_taken_for_a_tree(impl):
    fake = SimpleNamespace(**vars(impl.max_tree(IMAGE)))
    names = "area contrast height volume bounding_box perimeter entropy centroid inertia pattern_spectrum"
    calls = [(name, ()) for name in names.split()]
    calls += [("accumulate", ([1] * 6,)), ("attribute_filter", ([True] * 6,)), ("node_mask", (0,))]
    for name, arguments in calls:
        with pytest.raises(TypeError, match="ComponentTree"):
            getattr(impl, name)(fake, *arguments)


@pytest.mark.parametrize("name", ["parent", "level", "node_of_pixel"])
def test_tampering_with_a_trees_arrays_cannot_mislead_a_kernel(name):
    def tampered(tree):
        array = getattr(tree, name)
        with contextlib.suppress(ValueError):  # NumPy's `at` has ignored the read-only flag so far.
            np.add.at(array, -1, 200 if name == "level" else 10**9)
        array.dtype = np.uint16 if name == "level" else np.uint8
        return tree

    for tree in fastimpl.max_tree(IMAGE), fastimpl.mser(IMAGE).trees[0], copy.copy(refimpl.max_tree(IMAGE)):
        assert fastimpl.area(tampered(tree)).tolist() == [12, 5, 1, 3, 1, 1]
        assert fastimpl.pattern_spectrum(tree).sum() == IMAGE.sum()
    profile = fastimpl.attribute_profile(
        IMAGE, [2], lambda tree: fastimpl.area(tampered(tree)) if tree.bright else fastimpl.area(tree)
    )
    assert profile[2].tolist() == [[0, 0, 0, 1], [0, 0, 2, 1], [0, 0, 2, 2]]
