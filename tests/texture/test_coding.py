"""The sparse coder and INNC's loop."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.linear_model import LassoLars

import fastimpl
import refimpl
from refimpl.testing import assert_identical
from refimpl.texture.innc import step_weights
from tests.twins import assert_twins, on_every_build

both_packages = pytest.mark.parametrize("impl", [refimpl, fastimpl], ids=["refimpl", "fastimpl"])


@st.composite
def problems(draw):
    """Examples and queries of at most unit length, rich in duplicates, collinear examples and ties."""
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    count, dimensions = (
        draw(st.sampled_from([70, 33, 32, 31, 9, 2, 1])),
        draw(st.sampled_from([12, 40, 3, 1])),
    )
    shape = (count + 5, dimensions)
    vectors = draw(
        st.sampled_from(
            [random.random(shape), random.normal(size=shape), random.integers(-1, 2, shape) * 1.0]
        )
    )
    for _ in range(draw(st.sampled_from([count // 2, 0, 2 * count]))):
        target, one, other = random.integers(len(vectors), size=3)
        weights = [(1, 0), (-1, 0), (0.5, 0.5), (1, 1), (1, 1e-7), (0, 0)][random.integers(6)]
        vectors[target] = weights[0] * vectors[one] + weights[1] * vectors[other]
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    vectors /= np.maximum(lengths if draw(st.booleans()) else lengths.max(), 1e-9)
    return vectors[:count], vectors[count:]


def assert_optimal(codes, examples, queries, regularisation):
    correlations = (queries - codes @ examples) @ examples.T
    assert abs(correlations).max() <= regularisation + 1e-9
    assert abs(correlations - regularisation * np.sign(codes))[codes != 0].max(initial=0) <= 1e-9


def codes_of(impl, examples, queries, regularisation):
    # Unlike BLAS, this gives equal examples equal products.
    gram, correlations = ((rows[:, None] * examples).sum(axis=2) for rows in (examples, queries))
    return impl.sparse_codes(gram, correlations, regularisation)


def neighbours_of(impl, examples, queries, regularisation=0.05):
    between, distances = (cdist(rows, examples, "sqeuclidean") for rows in (examples, queries))
    return impl.iterative_neighbours(between, distances, regularisation)


@both_packages
def test_orthogonal_examples_give_soft_thresholding(impl):
    codes = impl.sparse_codes(np.eye(4), [[1, -0.5, 0.25, -0.125]], 0.25)
    np.testing.assert_allclose(codes, [[0.75, -0.25, 0, 0]], rtol=1e-12)


@both_packages
@pytest.mark.parametrize("regularisation", [0.05, 0.001])
@pytest.mark.parametrize("shape", [(20, 50), (80, 25)])
def test_the_codes_are_those_of_lars(impl, regularisation, shape):
    vectors = refimpl.root_normalised(np.random.default_rng(0).random((shape[0] + 3, shape[1])) ** 4)
    examples, queries = vectors[3:], vectors[:3]
    lars = LassoLars(alpha=regularisation / shape[1], fit_intercept=False).fit(examples.T, queries.T)
    np.testing.assert_allclose(codes_of(impl, examples, queries, regularisation), lars.coef_, atol=1e-8)


@given(problems(), st.sampled_from([0.05, 0.001, 0.5]))
def test_both_coders_reach_the_optimum_and_the_kernel_does_so_alike_on_every_build(problem, regularisation):
    oracle = codes_of(refimpl, *problem, regularisation)
    kernel, *others = on_every_build(lambda: codes_of(fastimpl, *problem, regularisation)).values()
    assert_optimal(oracle, *problem, regularisation)
    assert_optimal(kernel, *problem, regularisation)
    assert_identical(others, [kernel] * len(others))
    # The coefficients of collinear examples are not unique, but the fit is.
    np.testing.assert_allclose(kernel @ problem[0], oracle @ problem[0], atol=1e-6)


@both_packages
def test_an_example_in_the_span_of_the_active_ones_takes_the_place_of_one(impl):
    examples = np.array([[1, 0], [0, 1], [0.6, 0.6]])
    query = np.array([[1, 0.3]])
    codes = codes_of(impl, examples, query, 0.01)
    assert_optimal(codes, examples, query, 0.01)
    assert (codes[0] != 0).tolist() == [True, False, True]


@both_packages
def test_the_first_of_equal_examples_is_used(impl):
    vectors = refimpl.root_normalised(np.random.default_rng(1).random((50, 30)))
    examples, queries = np.tile(vectors[:45], (3, 1)), vectors[45:]
    assert np.flatnonzero(codes_of(impl, examples, queries, 0.01).any(axis=0)).max() < 45
    assert neighbours_of(impl, examples, queries).max() < 45


@both_packages
@pytest.mark.parametrize("scale", [2.0**-12, 2.0**40])
def test_the_codes_do_not_depend_on_the_unit(impl, scale):
    examples, queries = np.split(np.random.default_rng(2).random((44, 9)), [40])
    assert_identical(
        codes_of(impl, scale * examples, scale * queries, 0.05 * scale**2),
        codes_of(impl, examples, queries, 0.05),
    )


@pytest.mark.parametrize(("regularisation", "steps"), [(0.05, 62), (0.02, 152)])
def test_innc_stops_as_soon_as_its_weights_reach_95_percent(regularisation, steps):
    weights = step_weights(regularisation)
    assert len(weights) == steps
    assert weights[:-1].sum() < 0.95 <= weights.sum()
    assert weights.sum() == pytest.approx(1 - (1 + regularisation) ** -steps)


@both_packages
@pytest.mark.parametrize("regularisation", [0.05, 0.3])
def test_innc_follows_the_moving_query_and_its_weights_rebuild_the_query(impl, regularisation):
    examples, queries = np.split(np.random.default_rng(3).normal(size=(64, 5)), [60])
    chosen, weights = neighbours_of(impl, examples, queries, regularisation), step_weights(regularisation)
    moved = queries.copy()
    for nearest in chosen.T:
        assert_identical(nearest.copy(), cdist(moved, examples).argmin(axis=1))
        moved += regularisation * (moved - examples[nearest])
    np.testing.assert_allclose(weights @ examples[chosen] + (1 - weights.sum()) * moved, queries)


@both_packages
def test_a_query_that_is_an_example_never_moves(impl):
    examples = np.random.default_rng(4).random((40, 6))
    assert (neighbours_of(impl, examples, examples) == np.arange(40)[:, None]).all()


@given(problems(), st.sampled_from([0.05, 1.0, 100.0]))
def test_the_innc_kernel_equals_the_oracle(problem, regularisation):
    assert_twins(lambda impl: neighbours_of(impl, *problem, regularisation))


def test_the_innc_kernel_equals_the_oracle_on_rows_too_long_to_pair():
    examples, queries = np.split(np.random.default_rng(5).integers(6, size=(1414, 4)), [1411])
    between, distances = (
        cdist(examples, examples, "sqeuclidean"),
        cdist(queries + 0.3, examples, "sqeuclidean"),
    )
    assert_twins(lambda impl: impl.iterative_neighbours(between, distances))


@both_packages
@pytest.mark.parametrize("name", ["sparse_codes", "iterative_neighbours"])
class TestInputs:
    def test_layout_and_dtype_change_nothing(self, impl, name):
        vectors = np.random.default_rng(6).integers(9, size=(35, 4))
        square = vectors @ vectors.T
        rows = square[:6].astype(">f4")[::2]
        rows.flags.writeable = False
        code = getattr(impl, name)
        assert_identical(code(square.T, rows), code(square * 1.0, square[:6:2] * 1.0))

    def test_no_queries_give_no_rows(self, impl, name):
        assert len(getattr(impl, name)(np.eye(3), np.empty((0, 3)))) == 0

    @pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
    @pytest.mark.parametrize("count", [3, 40])
    def test_values_that_are_not_finite_are_refused(self, impl, name, bad, count):
        square, rows = np.eye(count), np.ones((1, count))
        square[0, 2] = rows[0, 1] = bad
        for tables in [(square, np.ones((1, count))), (np.eye(count), rows)]:
            with pytest.raises(ValueError, match="NaN or infinity"):
                getattr(impl, name)(*tables)

    def test_bad_shapes_types_and_parameters_are_named(self, impl, name):
        code = getattr(impl, name)
        for square, rows in [((3, 3), (1, 4)), ((3, 2), (1, 2)), ((3, 3), (3,)), ((0, 0), (1, 0))]:
            with pytest.raises(ValueError, match=r"must be \(n, n\)"):
                code(np.ones(square), np.ones(rows))
        with pytest.raises(TypeError, match="complex"):
            code(np.eye(2) * 1j, np.eye(2))
        with pytest.raises(ValueError, match="regularisation"):
            code(np.eye(2), np.eye(2), 0)


@both_packages
@pytest.mark.parametrize("gram", [[[0.0]], [[-1.0]]])
def test_products_that_no_vectors_have_are_refused(impl, gram):
    with pytest.raises(ValueError, match="not dot products"):
        impl.sparse_codes(gram, [[1.0]])


@given(st.integers(0, 2**32 - 1), st.integers(1, 40))
def test_the_sparse_kernel_ends_on_any_symmetric_matrix(seed, count):
    square = np.random.default_rng(seed).normal(size=(count, count))
    gram = square + square.T + 3 * np.eye(count)
    try:
        codes = fastimpl.sparse_codes(gram, square[:1])
    except ValueError as error:
        assert "not dot products" in str(error)
    else:
        assert abs(square[:1] - codes @ gram).max() <= 0.05 + 1e-9 * (1 + abs(codes).sum())
