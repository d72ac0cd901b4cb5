"""The classifiers' decisions, over vectors and over bags of regions."""

import dataclasses
import tracemalloc
from functools import partial
from unittest.mock import patch

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.linear_model import LassoLars, Ridge

import fastimpl
import refimpl
from fastimpl.texture import blocks, classifiers, innc, screening, src
from refimpl._common import vector_checks
from refimpl._common.classifier_records import METHODS
from refimpl.testing import assert_identical
from tests.twins import on_every_build

every_method = pytest.mark.parametrize("method", METHODS)
both_packages = pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["refimpl", "fastimpl"])
every_form = pytest.mark.parametrize("dimensions", [50, 15, 7])  # against 27 examples, 9 in a class


def histograms(classes, dimensions=50, cells=(), seed=0):
    """Unit vectors that scatter around one centre for each class."""
    centres = np.random.default_rng(99).random((9, dimensions)) ** 3
    shares = centres[classes].reshape(len(classes), *[1] * len(cells), dimensions)
    return refimpl.root_normalised(
        shares * np.random.default_rng(seed).gamma(4, size=(len(classes), *cells, dimensions))
    )


CLASSES = np.array([2, 0, 1] * 9)


def scored(impl, examples, classes, queries, method, regularisation=None):
    return impl.class_scores(impl.fit_classifier(examples, classes, method, regularisation), queries)


@pytest.fixture(params=[refimpl, fastimpl], ids=["refimpl", "fastimpl"])
def scores_of(request):
    return partial(scored, request.param)


def assert_same_scores(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-9, atol=1e-9)
    assert_identical(actual.argmax(axis=1), expected.argmax(axis=1))


def residuals_by_class(codes, examples, queries):
    parts = [codes[:, index == CLASSES] @ examples[index == CLASSES] for index in range(3)]
    return np.linalg.norm(queries - np.array(parts), axis=2).T


@pytest.mark.parametrize(
    ("method", "regularisation", "expected"),
    [
        ("nnc", None, [-20, -18]),
        ("nmc", None, [-20, -21.5]),
        ("src", 1, [-(17**0.5), -(10**0.5)]),  # a = (2, 3, 0)
        ("crc", 1, [-((18.25 / 1.5) ** 0.5) / 1.5, -((13 / 0.75) ** 0.5) / 2]),  # a = (1.5, 2, 0)
        ("lrc", 1, [-(18.25**0.5), -(13**0.5)]),
        ("innc", 1, [0, 31 / 32]),
    ],
)
def test_scores_worked_by_hand(scores_of, method, regularisation, expected):
    scores = scores_of(np.eye(3), [0, 1, 1], [[3, 4, 0]], method, regularisation)
    np.testing.assert_allclose(scores, [expected], atol=1e-12)


@every_form
def test_nnc_and_nmc_give_squared_distances(scores_of, dimensions):
    examples, queries = histograms(CLASSES, dimensions), histograms([0, 1], dimensions, seed=1)
    members = [examples[index == CLASSES] for index in range(3)]
    nearest = np.transpose([cdist(queries, rows, "sqeuclidean").min(axis=1) for rows in members])
    to_means = cdist(queries, [rows.mean(axis=0) for rows in members], "sqeuclidean")
    np.testing.assert_allclose(scores_of(examples, CLASSES, queries, "nnc"), -nearest)
    np.testing.assert_allclose(scores_of(examples, CLASSES, queries, "nmc"), -to_means)


@every_form
@pytest.mark.parametrize("regularisation", [None, 0.3])
def test_crc_and_lrc_are_ridge_regressions(scores_of, dimensions, regularisation):
    examples, queries = histograms(CLASSES, dimensions), histograms([0, 1], dimensions, seed=1)
    ridge = Ridge(regularisation or 0.001, fit_intercept=False)
    codes = ridge.fit(examples.T, queries.T).coef_
    lengths = np.transpose([np.linalg.norm(codes[:, index == CLASSES], axis=1) for index in range(3)])
    expected = -residuals_by_class(codes, examples, queries) / lengths
    np.testing.assert_allclose(scores_of(examples, CLASSES, queries, "crc", regularisation), expected)
    for index in range(3):
        codes[:, index == CLASSES] = ridge.fit(examples[index == CLASSES].T, queries.T).coef_
    expected = -residuals_by_class(codes, examples, queries)
    np.testing.assert_allclose(scores_of(examples, CLASSES, queries, "lrc", regularisation), expected)


@every_form
def test_src_scores_the_residuals_of_the_lasso(scores_of, dimensions):
    examples, queries = histograms(CLASSES, dimensions), histograms([0, 1], dimensions, seed=1)
    codes = LassoLars(0.05 / dimensions, fit_intercept=False).fit(examples.T, queries.T).coef_
    expected = -residuals_by_class(codes, examples, queries)
    np.testing.assert_allclose(scores_of(examples, CLASSES, queries, "src"), expected)


@every_method
@every_form
@pytest.mark.parametrize("classes", [CLASSES, np.repeat([0, 1, 2], [3, 7, 17])], ids=["even", "uneven"])
@pytest.mark.parametrize("cells", [[], [2]], ids=["vectors", "bags"])
def test_the_packages_agree_on_either_ones_model(method, dimensions, classes, cells):
    examples, queries = (
        histograms(classes, dimensions, cells),
        histograms(CLASSES[:5], dimensions, cells, seed=1),
    )
    textbook, fast = (impl.fit_classifier(examples, classes, method) for impl in (refimpl, fastimpl))
    expected = refimpl.class_scores(textbook, queries)
    assert_same_scores(refimpl.class_scores(fast, queries), expected)
    assert_same_scores(fastimpl.class_scores(textbook, queries), expected)
    for scores in on_every_build(lambda: fastimpl.class_scores(fast, queries)).values():
        assert_same_scores(scores, expected)


@every_method
def test_a_bag_pools_the_examples_cells_sums_the_querys_and_skips_empty_ones(scores_of, method):
    examples, queries = histograms(CLASSES, cells=[3]), histograms([0, 1, 2], cells=[4], seed=1)
    examples[::2, 1] = examples[0] = queries[0, 1:] = queries[1] = 0
    filled = examples.any(axis=2)
    by_cell = scores_of(examples[filled], CLASSES[filled.nonzero()[0]], queries.reshape(12, -1), method)
    expected = [by_cell[0], np.zeros(3), by_cell[8:].sum(axis=0)]
    np.testing.assert_allclose(scores_of(examples, CLASSES, queries, method), expected)


@every_method
@every_form
def test_large_pools_go_by_blocks_and_without_a_gram_matrix_to_the_same_scores(method, dimensions):
    examples = histograms(CLASSES, dimensions, [4]).astype(np.float32)
    queries = histograms([0, 1, 2], dimensions, [2], seed=1)
    expected = scored(refimpl, examples, CLASSES, queries, method)
    with (
        patch.object(blocks, "BLOCK_VALUES", 5 * dimensions),
        patch.object(classifiers, "MAX_GRAM_SIDE", 100),
        patch.object(src, "NEWCOMERS", 3),
        patch.object(innc, "REMEMBERED_VALUES", 500),
    ):
        model = fastimpl.fit_classifier(examples, CLASSES, method)
        assert len(model.matrix) <= dimensions
        assert_same_scores(fastimpl.class_scores(model, queries), expected)


@pytest.mark.parametrize("method", ["src", "innc"])
@pytest.mark.parametrize("scale", [1, 1e-25, 1e25])
def test_screening_tells_apart_atoms_that_float32_cannot(method, scale):
    examples = np.tile(histograms(CLASSES[:9], 20), (3, 1))
    examples = scale * (examples + 3e-8 * np.random.default_rng(0).normal(size=examples.shape))
    classes, queries = np.repeat([0, 1, 2], 9), scale * histograms([0, 1, 2], 20, seed=1)
    if method == "src":  # lambda is in the units of the products
        queries /= scale**2
    model = refimpl.fit_classifier(examples, classes, method)
    expected = refimpl.class_scores(model, queries)
    np.testing.assert_allclose(fastimpl.class_scores(model, queries), expected, rtol=1e-9)


@pytest.mark.parametrize("method", ["src", "innc"])
def test_atoms_that_are_mostly_zeros_give_the_textbooks_scores_on_every_build(method):
    vectors = histograms(np.arange(110) % 3, 61) * (np.random.default_rng(0).random((110, 61)) < 0.3)
    vectors[5] = 0
    model = refimpl.fit_classifier(vectors[:75], np.arange(75) % 3, method)
    expected = refimpl.class_scores(model, vectors[75:])
    assert screening.Screen(model.pool).sparse
    for scores in on_every_build(lambda: fastimpl.class_scores(model, vectors[75:])).values():
        assert_same_scores(scores, expected)


def test_the_atoms_keep_their_order_within_a_class_and_a_negative_cell_is_not_empty():
    model = refimpl.fit_classifier([[[1], [0]], [[-2], [3]], [[4], [5]]], [1, 0, 1])
    assert model.pool.ravel().tolist() == [-2, 3, 1, 4, 5]
    assert model.classes.tolist() == [0, 0, 1, 1, 1]


def test_crc_by_hand_with_long_atoms_and_a_short_code(scores_of):
    """With orthogonal atoms, a_c = x'y / (x'x + lambda), which is here 1e6 / (1e12 + 1) for both classes."""
    scores = scores_of(1e6 * np.eye(2), [0, 1], [[1, 1]], "crc", 1)
    np.testing.assert_allclose(scores, [[-1e6, -1e6]], rtol=1e-9)


def test_innc_by_hand_on_a_line(scores_of):
    """The query 3 lies between 0 and 10, and is pushed to 6, 2, 4 and 8."""
    expected = [[1 / 2 + 1 / 8 + 1 / 16, 1 / 4 + 1 / 32]]
    np.testing.assert_allclose(scores_of([[0], [10]], [0, 1], [[3]], "innc", 1), expected)


def test_nbnn_by_hand_lets_each_cell_choose_its_own_example(scores_of):
    examples = [[[1], [20]], [[9], [30]], [[5], [6]]]
    assert scores_of(examples, [0, 0, 1], [[[2], [11]]], "nnc").tolist() == [[-1 - 4, -9 - 25]]


@pytest.mark.parametrize(
    ("method", "default"), [("src", 0.05), ("crc", 0.001), ("innc", 0.05), ("lrc", 0.001)]
)
def test_the_default_lambdas_are_the_papers(method, default):
    assert refimpl.fit_classifier(np.eye(2), [0, 1], method).regularisation == default


@every_method
def test_a_large_float32_pool_is_never_held_in_float64(method):
    examples = np.random.default_rng(0).random((2, 6000, 100), np.float32)
    tracemalloc.start()
    with patch.object(blocks, "BLOCK_VALUES", 20_000):
        scored(fastimpl, examples, [0, 1], examples[:1, :1], method, 1.0 if method == "innc" else None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * examples.nbytes


@every_method
@pytest.mark.parametrize("sizes", [(3, 300), (300, 3), (1, 1, 1), (4,)], ids=str)
def test_classes_of_any_sizes_are_recognised(scores_of, method, sizes):
    classes, truth = np.repeat(np.arange(len(sizes)), sizes), np.arange(20) % len(sizes)
    scores = scores_of(histograms(classes, 500), classes, histograms(truth, 500, seed=1), method)
    assert scores.shape == (20, len(sizes))
    assert scores.argmax(axis=1).tolist() == truth.tolist()


def test_lrc_gives_a_large_class_no_more_axes_at_a_time_than_the_smallest(scores_of):
    examples, classes = np.diag([1.0, 1, 1, 1, 3, 2]), [0, 0, 1, 1, 1, 1]
    squared = scores_of(examples, classes, [[0, 0, 1, 0, 0, 2]], "lrc", 1e-9) ** 2
    np.testing.assert_allclose(squared, [[5, 1]])  # the better of the groups (2, 3) and (4, 5)
    squared = scores_of(examples[:5], classes[:5], [[0, 0, 1, 1, 2, 0]], "lrc", 1e-9) ** 2
    np.testing.assert_allclose(squared, [[6, 1]])  # the two longest axes of one group of three


@every_method
@pytest.mark.parametrize("scale", [1, 1e9])
def test_duplicate_examples_keep_their_own_labels(scores_of, method, scale):
    examples = scale * histograms([0, 1, 2])
    scores = scores_of(np.tile(examples, (4, 1)), [0, 1, 2] * 4, examples, method)
    assert scores.argmax(axis=1).tolist() == [0, 1, 2]


@every_method
def test_zero_and_orthogonal_vectors_get_finite_scores(scores_of, method):
    for examples in (np.eye(2, 3), np.zeros((2, 3))):
        assert np.isfinite(scores_of(examples, [0, 1], [[0, 0, 0], [0, 0, 1], [1, 0, 0]], method)).all()
    assert scores_of(np.eye(2), [0, 1], np.empty((0, 2)), method).shape == (0, 2)


@every_method
def test_renumbering_the_classes_only_reorders_the_scores(scores_of, method):
    examples, queries, order = histograms(CLASSES), histograms([0, 1], seed=1), np.array([2, 0, 1])
    renumbered = scores_of(examples, order[CLASSES], queries, method)
    np.testing.assert_allclose(renumbered[:, order], scores_of(examples, CLASSES, queries, method))


@every_method
@pytest.mark.parametrize("dtype", ["bool", "uint8", ">i4", "float16", "float32"])
def test_dtype_and_layout_change_nothing(scores_of, method, dtype):
    values = histograms(CLASSES, 400) > 0.03
    awkward = np.asfortranarray(values.astype(dtype))
    awkward.flags.writeable = False
    expected = scores_of(values * 1.0, CLASSES, values[::9] * 1.0, method)
    assert_identical(scores_of(awkward, CLASSES.astype(np.uint8), awkward[::9], method), expected)


@every_method
def test_a_model_owns_its_examples_and_can_be_rebuilt_from_read_only_files(method, tmp_path):
    examples, queries = histograms(np.sort(CLASSES)), histograms([0, 1], seed=1)
    model = fastimpl.fit_classifier(examples, np.sort(CLASSES), method)
    expected = fastimpl.class_scores(model, queries)
    examples[:] = 0
    fields = dataclasses.asdict(model)
    for name in ("pool", "classes", "matrix"):
        np.save(tmp_path / name, fields[name])
        fields[name] = np.load(tmp_path / f"{name}.npy", mmap_mode="r")
    assert_identical(fastimpl.class_scores(fastimpl.Classifier(**fields), queries), expected)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ({"method": "svm"}, "method must be one of"),
        ({"regularisation": -1.0}, "regularisation"),
        ({"pool": np.full((3, 3), np.nan)}, "pool holds NaN"),
        ({"pool": np.eye(4)}, "does not go with classes"),
        ({"pool": np.eye(3) * 1e200}, "overflow"),
        ({"classes": np.array([0, 2, 2])}, "no gaps"),
        ({"classes": np.array([0, 1, 0])}, "no gaps"),
        ({"classes": np.array([1, 1, 2])}, "rise from 0"),
        ({"classes": np.array([0.0, 1, 2])}, "int64"),
        ({"matrix": np.eye(2)}, "does not go with crc"),
        ({"matrix": np.eye(3, dtype=np.int8)}, "does not go with crc"),
    ],
    ids=str,
)
@both_packages
def test_a_damaged_model_is_refused(impl, damage, cause):
    model = fastimpl.fit_classifier(np.eye(3), [0, 1, 2], "crc")
    with pytest.raises(ValueError, match=cause):
        impl.class_scores(dataclasses.replace(model, **damage), np.eye(3))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"examples": np.ones(2)}, "2 or 3 axes"),
        ({"examples": np.ones((0, 2)), "classes": []}, "no examples"),
        ({"examples": np.ones((2, 0))}, "one dimension"),
        ({"examples": [[np.nan, 1], [0, 1]]}, "NaN"),
        ({"examples": np.eye(2) * 1e200}, "too large"),
        ({"examples": [[[1, 0]], [[0, 0]]]}, "class 1 has only empty cells"),
        ({"examples": np.ma.masked_equal(np.eye(2), 0)}, "masked entries"),
        ({"classes": np.ma.masked_equal([0, 1], 1)}, "masked entries"),
        ({"classes": [0]}, "there are 2 examples"),
        ({"classes": [0, 2]}, "no gaps"),
        ({"classes": [-1, 1]}, "no gaps"),
        ({"classes": ["a", "b"]}, "whole numbers"),
        ({"queries": np.ones((1, 3))}, "3 dimensions, but the examples have 2"),
        ({"queries": [[np.inf, 0]]}, "queries holds NaN or infinity"),
        ({"method": "svm"}, "method must be one of"),
        ({"regularisation": 0.1}, "nnc takes no regularisation"),
        ({"method": "innc", "regularisation": 1e-9}, "regularisation must be between"),
    ],
    ids=str,
)
def test_bad_input_is_named(scores_of, change, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        scores_of(
            **{"examples": np.eye(2), "classes": [0, 1], "queries": np.eye(2), "method": "nnc"} | change
        )


@both_packages
def test_a_ridge_system_past_the_limit_is_refused(impl):
    with (
        patch.object(vector_checks, "MAX_RIDGE_SIDE", 2),
        pytest.raises(ValueError, match="at most 2 example cells"),
    ):
        impl.fit_classifier(np.eye(3), [0, 1, 2], "crc")
