"""Filters, granulometries and global spectra: by hand, by brute force and by their identities."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastimpl
import refimpl
from refimpl._common.tree_arguments import RULES
from refimpl.morphology.spectra import log_edges
from refimpl.testing import assert_identical, images
from tests.morphology.definitions import ancestors

both = pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["oracle", "kernel"])

EXACT = ["uint8", "int16", "bool"]
SEEDS = st.integers(0, 2**32 - 1)


@both
@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ("direct", [0, 1, 1, 3, 4, 4, 4, 7, 7]),
        ("subtractive", [0, 1, 1, 2, 3, 3, 3, 4, 4]),
        ("min", [0, 1, 1, 1, 1, 1, 1, 1, 1]),
        ("max", [0, 1, 2, 3, 4, 5, 6, 7, 7]),
        ("viterbi", [0, 1, 2, 3, 4, 4, 4, 4, 4]),
    ],
)
def test_each_rule_on_a_staircase(impl, rule, expected):
    keep = [0, 1, 0, 1, 1, 0, 0, 1, 0]
    assert impl.attribute_filter(impl.max_tree([range(9)]), keep, rule).tolist() == [expected]
    assert (-impl.attribute_filter(impl.min_tree([range(0, -9, -1)]), keep, rule)).tolist() == [expected]


@given(images(["uint8"], max_side=3), SEEDS)
def test_viterbi_is_the_largest_pruning_with_the_fewest_disagreements(image, seed):
    tree = refimpl.max_tree(image)
    keep = np.random.default_rng(seed).random(len(tree)) < 0.5
    choices = [np.array((True, *rest)) for rest in product([True, False], repeat=len(tree) - 1)]
    prunings = [kept for kept in choices if kept[tree.parent[kept]].all()]
    best = min(prunings, key=lambda kept: ((kept != keep).sum(), -kept.sum()))
    assert_identical(
        refimpl.attribute_filter(tree, keep, "viterbi"), refimpl.attribute_filter(tree, best, "direct")
    )


@given(images(["int64", "uint64", "int8", "bool"], max_side=6), SEEDS)
def test_the_subtractive_rule_is_exact_for_integers(image, seed):
    tree = refimpl.min_tree(image)
    keep = np.random.default_rng(seed).random(len(tree)) < 0.5
    steps = [int(tree.level[node]) - int(tree.level[parent]) for node, parent in enumerate(tree.parent)]
    levels = [
        int(tree.level[0]) + sum(steps[above] for above in ancestors(tree, node) if keep[above])
        for node in range(len(tree))
    ]
    assert_identical(refimpl.attribute_filter(tree, keep), np.array(levels, image.dtype)[tree.node_of_pixel])


@given(images(["float16", "float32", "float64"]), SEEDS)
def test_the_subtractive_rule_leaves_floats_alone_where_nothing_above_is_removed(image, seed):
    tree = fastimpl.max_tree(image)
    keep = np.random.default_rng(seed).random(len(tree)) < 0.8
    filtered = fastimpl.attribute_filter(tree, keep)
    untouched = fastimpl.propagate(tree, keep, "min")[tree.node_of_pixel]
    np.testing.assert_array_equal(filtered[untouched], image[untouched])
    assert (image.min() <= filtered).all() and (filtered <= image).all()


@both
def test_the_subtractive_rule_spans_the_whole_of_float64(impl):
    tree = impl.max_tree(np.array([[-1.5, 1.0, 1.5]]) * 2.0**1023)
    assert (impl.attribute_filter(tree, [True, False, True]) / 2.0**1023).tolist() == [[-1.5, -1.5, -1.0]]


@both
def test_a_closing_of_area_one_returns_floats_bit_for_bit(impl):
    assert_identical(impl.area_closing([[0.1, 1e-20]], 1), np.array([[0.1, 1e-20]]))


@both
def test_connectivity_area_and_mask_change_an_opening(impl):
    image = np.eye(3, dtype=np.uint8)
    assert impl.area_opening(image, 2).sum() == 0
    assert impl.area_opening(image, 3, connectivity=2).sum() == 3
    assert impl.area_opening(image, 4, connectivity=2).sum() == 0
    mask = np.array([[0, 0, 0], [1, 1, 1], [1, 1, 1]])
    assert impl.area_opening(image, 3, 2, mask).diagonal().tolist() == [1, 0, 0]


@given(images() | images(max_side=8, axes=3), st.integers(1, 30), SEEDS)
def test_openings_are_anti_extensive_idempotent_and_increasing(image, area, seed):
    opened, closed = fastimpl.area_opening(image, area), fastimpl.area_closing(image, area)
    assert (opened <= image).all() and (image <= closed).all()
    assert_identical(fastimpl.area_opening(opened, area), opened)
    assert_identical(fastimpl.area_closing(closed, area), closed)
    brighter = np.maximum(image, np.random.default_rng(seed).permuted(image))
    assert (fastimpl.area_opening(brighter, area) >= opened).all()


@given(images(), st.integers(1, 30))
def test_the_rules_agree_on_an_increasing_attribute(image, area):
    tree = fastimpl.max_tree(image)
    for rule in RULES:
        filtered = fastimpl.attribute_filter(tree, fastimpl.area(tree) >= area, rule)
        assert_identical(filtered, fastimpl.area_opening(image, area))


@given(images(EXACT), st.sampled_from([("area", [3, 9]), ("noncompactness", [1.2, 2])]))
def test_a_coarse_sieve_absorbs_a_fine_one(image, sieves):
    attribute, thresholds = sieves
    fine, coarse = fastimpl.granulometry(fastimpl.max_tree(image), thresholds, attribute)
    assert (coarse <= fine).all()
    assert_identical(fastimpl.granulometry(fastimpl.max_tree(fine), thresholds[1:], attribute)[0], coarse)


@both
def test_a_spectrum_worked_by_hand(impl):
    image = np.zeros((32, 32), np.uint8)
    image[1:3, 1:5] = 10  # 8 pixels: exactly on an edge, since the base is 2
    image[9, :20] = 3  # noncompactness 10.5
    tree = impl.max_tree(image)
    expected = np.zeros((10, 6))
    expected[3, 0], expected[4, 3] = 80, 60
    assert_identical(impl.pattern_spectrum(tree), expected)
    assert_identical(impl.pattern_spectrum(tree, "area"), expected.sum(axis=1))
    assert_identical(impl.pattern_spectrum(tree, "noncompactness"), expected.sum(axis=0))
    assert impl.pattern_spectrum(tree, "area", bins=2, upper=20).tolist() == [0, 80]
    assert impl.pattern_spectrum(tree, "height", bins=[[0, 5, 11]]).tolist() == [60, 80]
    assert_identical(impl.spectrum_detail(tree, (4, 3)), np.where(image == 3, 3.0, 0))
    assert impl.spectrum_edges(tree)[0].tolist() == [2**i for i in range(11)]


@pytest.mark.parametrize(("base", "bins"), [(3, 7), (5, 3), (10, 6), (7, 10)])
def test_edges_that_are_whole_numbers_are_exact(base, bins):
    assert log_edges(base**bins, bins).tolist() == [base**i for i in range(bins + 1)]


@given(images(EXACT))
def test_a_spectrum_that_drops_nothing_sums_to_the_image(image):
    spectrum = refimpl.pattern_spectrum(fastimpl.max_tree(image), upper=(None, 1e4))
    assert spectrum.sum() == (image.astype(int) - int(image.min())).sum()


@given(images(EXACT) | images(EXACT, max_side=8, axes=3))
def test_a_size_spectrum_is_the_difference_of_successive_openings(image):
    tree = fastimpl.max_tree(image)
    (edges,) = refimpl.spectrum_edges(tree, "area")
    sums = [fastimpl.area_opening(image, int(np.ceil(edge))).sum(dtype=int) for edge in edges]
    np.testing.assert_array_equal(refimpl.pattern_spectrum(tree, "area"), -np.diff(sums))


@given(images(EXACT))
def test_spectra_are_unchanged_by_flips_and_quarter_turns(image):
    expected = fastimpl.pattern_spectrum(fastimpl.max_tree(image), bins=40)
    for moved in image[::-1], image[:, ::-1], np.rot90(image), image.T:
        assert_identical(fastimpl.pattern_spectrum(fastimpl.max_tree(moved), bins=40), expected)


@given(images(EXACT))
def test_the_detail_of_each_bin_sums_to_that_bin(image):
    tree = fastimpl.min_tree(image)
    for index, total in np.ndenumerate(fastimpl.pattern_spectrum(tree, bins=3)):
        assert fastimpl.spectrum_detail(tree, index, bins=3).sum() == total


@both
@pytest.mark.parametrize(
    ("name", "arguments", "reason"),
    [
        ("attribute_filter", ([True],), "has 2 nodes"),
        ("attribute_filter", ([4, 1],), "must hold bools"),
        ("attribute_filter", ([True, True], "mean"), "rule"),
        ("pattern_spectrum", ("colour",), "attribute must be one of"),
        ("pattern_spectrum", ("height",), "give upper"),
        ("pattern_spectrum", (np.ones(3), 2, 5), "has 2 nodes"),
        ("pattern_spectrum", ((),), "empty"),
        ("pattern_spectrum", ("area", 0), "bins"),
        ("pattern_spectrum", ("area", (2, 3)), "one entry for each"),
        ("pattern_spectrum", ("area", [[3, 2]]), "increasing"),
        ("pattern_spectrum", ("area", [[2, 3]], 5), "not both"),
        ("pattern_spectrum", ("area", 2, 0.5), "upper"),
        ("pattern_spectrum", (["area"] * 9,), "bins in all"),
        ("spectrum_detail", ((10, 0),), "index"),
        ("granulometry", ([np.nan],), "NaN"),
    ],
)
def test_bad_arguments_are_named(impl, name, arguments, reason):
    with pytest.raises((ValueError, TypeError), match=reason):
        getattr(impl, name)(impl.max_tree([[1, 2]]), *arguments)
