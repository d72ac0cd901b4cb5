"""Attributes and passes: by hand, by brute force on each node's pixels, and at sizes that overflow."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastimpl
import refimpl
from refimpl._common.component_tree import private_tree
from refimpl.testing import assert_identical, images, masks
from tests.morphology.definitions import ancestors, pixels_of_nodes

both = pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["oracle", "kernel"])

EVERY_ORDER = [(p, q) for p in range(5) for q in range(5 - p)]


@both
def test_attributes_worked_by_hand(impl):
    tree = impl.max_tree([[1, 1, 1, 1], [1, 3, 3, 8]])
    assert impl.area(tree).tolist() == [8, 3, 1]
    assert impl.contrast(tree).tolist() == [0, 2, 5]
    assert impl.height(tree).tolist() == [7, 7, 5]
    assert impl.volume(tree).tolist() == [11, 11, 5]
    assert impl.perimeter(tree).tolist() == [12, 8, 4]
    assert impl.inertia(tree).tolist() == [12, 2, 0]
    assert impl.bounding_box(tree, [1]).tolist() == [[1, 1, 2, 4]]
    assert impl.centroid(tree, [1, 0]).tolist() == [[1, 2], [0.5, 1.5]]
    assert impl.covariance(tree, [0]).tolist() == [[[0.25, 0], [0, 1.25]]]
    assert impl.entropy(tree)[1:] == pytest.approx([np.log2(3) - 2 / 3, 0])
    assert impl.normalised_moments(tree, [1])[0] == pytest.approx([0, 2 / 9, 0, 2 / 27, 0])
    assert impl.node_mask(tree, 1).tolist() == [[False] * 4, [False, True, True, True]]


@both
@pytest.mark.parametrize("length", [1, 2, 17])
def test_the_noncompactness_of_a_line(impl, length):
    (value,) = impl.noncompactness(impl.max_tree(np.ones((1, length))))
    assert value == pytest.approx(np.pi * (length**2 + 1) / (6 * length), rel=1e-14)


def test_the_noncompactness_of_a_disc_is_one():
    disc = np.hypot(*np.ogrid[-50:51, -50:51]) < 48
    assert fastimpl.noncompactness(fastimpl.max_tree(disc))[1] == pytest.approx(1, abs=1e-3)


@given(st.data(), images(["uint8", "int32", "float32"], max_side=7), st.booleans(), st.integers(1, 2))
def test_attributes_equal_brute_force(data, image, bright, connectivity):
    mask = data.draw(st.none() | masks(image.shape))
    tree = (refimpl.max_tree if bright else refimpl.min_tree)(image, connectivity, mask)
    expected = []
    for node, pixels in enumerate(pixels_of_nodes(tree)):
        y, x = np.array(list(pixels)).T
        steps = np.abs(image[y, x].astype(float) - float(tree.level[tree.parent[node]]))
        shares = np.array(list(Counter(image[y, x].tolist()).values())) / len(x)
        sides = [(r + a, c + b) for r, c in pixels for a, b in [(0, 1), (1, 0), (0, -1), (-1, 0)]]
        dx, dy = x - x.mean(), y - y.mean()
        expected.append(
            {
                "area": len(x),
                "contrast": steps.min(),
                "height": steps.max(),
                "volume": steps.sum(),
                "bounding_box": [y.min(), x.min(), y.max() + 1, x.max() + 1],
                "centroid": [y.mean(), x.mean()],
                "covariance": np.cov(y, x, bias=True),
                "inertia": (dx**2 + dy**2).sum(),
                "perimeter": sum(side not in pixels for side in sides),
                "entropy": -(shares * np.log2(shares)).sum(),
                "moments": [(dx**p * dy**q).sum() / len(x) ** (1 + (p + q) / 2) for p, q in EVERY_ORDER],
            }
        )
    for name in expected[0]:
        if name == "moments":
            actual = refimpl.normalised_moments(tree, orders=EVERY_ORDER)
        else:
            actual = getattr(refimpl, name)(tree)
        np.testing.assert_allclose(actual, [row[name] for row in expected], 1e-12, 1e-12, err_msg=name)


@given(images(["uint64", "int8", "bool"], max_side=6), st.sampled_from([min, max]))
def test_the_passes_equal_brute_force(image, combine):
    tree = refimpl.max_tree(image)
    values = np.random.default_rng(0).permutation(tree.level)
    chains = [ancestors(tree, node) for node in range(len(tree))]
    subtrees = [[chain[0] for chain in chains if node in chain] for node in range(len(tree))]
    for run, groups in (refimpl.accumulate, subtrees), (refimpl.propagate, chains):
        expected = np.array([combine(values[group]) for group in groups])
        assert_identical(run(tree, values, combine.__name__), expected)
        assert run(tree, np.ones((len(tree), 2), bool)).tolist() == [[len(group)] * 2 for group in groups]


@both
def test_grey_attributes_span_the_whole_of_int64(impl):
    tree = impl.min_tree(np.array([[2**63 - 1, -(2**63), -(2**63), -(2**63) + 1]]))
    assert impl.contrast(tree).tolist() == [0, 2.0**64, 1]
    assert impl.volume(tree).tolist() == [3 * 2.0**64, 3 * 2.0**64, 2]


def central_sum(length, power):
    """The sum of (x - mean)^power along a line, for a power of 2 or 4."""
    second = Fraction(length * (length**2 - 1), 12)
    return second if power == 2 else second * (3 * length**2 - 7) / 20


@pytest.mark.parametrize(("rows", "columns"), [(10_000, 10_000), (1, 4_000_000)])
def test_moments_do_not_overflow(rows, columns):
    # Pages of zeros that are only read take no memory.
    tree = private_tree(np.zeros(1, np.int32), np.zeros(1), np.zeros((rows, columns), np.int32), True)
    inertia = rows * central_sum(columns, 2) + columns * central_sum(rows, 2)
    n40 = rows * central_sum(columns, 4) / (rows * columns) ** 3
    assert fastimpl.inertia(tree)[0] == pytest.approx(float(inertia), rel=1e-15)
    assert fastimpl.normalised_moments(tree, orders=[(4, 0)])[0, 0] == pytest.approx(float(n40), rel=1e-14)


@both
def test_small_shapes_far_from_the_origin_keep_their_precision(impl):
    near, far = (np.pad([[1, 1, 1], [1, 0, 0]], ((1, 0), (left, 0))) for left in (1, 9000))
    for measure in impl.inertia, impl.covariance, impl.normalised_moments:
        assert_identical(measure(impl.max_tree(far))[1], measure(impl.max_tree(near))[1])


@both
def test_no_nodes_give_the_same_trailing_shapes(impl):
    tree = impl.max_tree([[1, 2]])
    for measure in impl.bounding_box, impl.centroid, impl.covariance, impl.normalised_moments:
        assert_identical(measure(tree, []), measure(tree)[:0])


@both
def test_the_shape_of_a_volume_worked_by_hand(impl):
    tree = impl.max_tree(np.pad(np.ones((2, 1, 3)), ((1, 0), (2, 0), (4, 1))))
    assert impl.bounding_box(tree, [1]).tolist() == [[1, 2, 4, 3, 3, 7]]
    assert impl.centroid(tree, [1], spacing=(4, 2, 1)).tolist() == [[6, 4, 5]]
    assert impl.covariance(tree, [1], spacing=(4, 2, 1))[0] == pytest.approx(np.diag([4, 0, 2 / 3]))
    assert impl.inertia(tree)[1] == 6 * (1 / 4 + 2 / 3)
    # With these voxels it is a cube of side 6, whose mean squared radius is 9. A ball's is 3 / 5 r^2.
    ball = 3 / 5 * (216 / (4 / 3 * np.pi)) ** (2 / 3)
    assert impl.noncompactness(tree, spacing=(3, 6, 2))[1] == pytest.approx(9 / ball)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (3, 1, 1), (0.2, 0.1)])
def test_a_ball_is_compact_whatever_the_shape_of_its_pixels(spacing):
    axes = np.ix_(*(np.arange(-30, 31) * side / min(spacing) for side in spacing))
    tree = fastimpl.max_tree(sum(axis**2 for axis in axes) < 28**2)
    assert fastimpl.noncompactness(tree, spacing)[1] == pytest.approx(1, abs=0.01)


@both
def test_square_pixels_of_any_size_give_equation_2(impl):
    assert impl.noncompactness(impl.max_tree(np.ones((1, 5))), 0.3) == pytest.approx([np.pi * 26 / 30])


@both
def test_volumes_are_refused_by_the_attributes_of_images(impl):
    tree = impl.max_tree(np.arange(8).reshape(2, 2, 2))
    assert impl.area(tree).tolist() == [8, 7, 6, 5, 4, 3, 2, 1]
    for name in "normalised_moments", "perimeter":
        with pytest.raises(ValueError, match="not of a volume"):
            getattr(impl, name)(tree)


@both
@pytest.mark.parametrize(
    ("name", "arguments", "reason"),
    [
        ("accumulate", ([1, 2, 3],), "has 2 nodes"),
        ("propagate", ([1, np.nan],), "NaN"),
        ("propagate", ([1, 2], "mean"), "combine"),
        ("accumulate", (["a", "b"],), "must hold"),
        ("centroid", ([2],), "between 0 and 1"),
        ("bounding_box", ([-1],), "between 0 and 1"),
        ("covariance", ([True, False],), "node numbers"),
        ("normalised_moments", (None, [(3, 2)]), "p \\+ q"),
        ("normalised_moments", (None, (1, 1)), "pairs"),
        ("noncompactness", ((1, 1, 1),), "each of the 2 axes"),
        ("centroid", (None, (1, 0)), "spacing must be"),
        ("node_mask", (2,), "node must be"),
    ],
)
def test_bad_arguments_are_named(impl, name, arguments, reason):
    with pytest.raises((ValueError, TypeError), match=reason):
        getattr(impl, name)(impl.max_tree([[1, 2]]), *arguments)
