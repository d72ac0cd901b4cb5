import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import fastimpl
import refimpl
from refimpl.testing import assert_identical
from tests.twins import assert_twins

both_packages = pytest.mark.parametrize("impl", [refimpl, fastimpl])
both_dtypes = pytest.mark.parametrize("dtype", [np.uint8, np.float32])

BIG = np.finfo(np.float32).max
PALETTES = [
    np.arange(256, dtype=np.uint8),
    np.uint8([0, 255]),
    np.uint8([7]),
    np.random.default_rng(0).normal(size=500).astype(np.float32),
    np.float32([0.0, -0.0, 1e-45, 3e-45]),
    np.float32([0.1, 0.2, 0.3]),  # many sums that differ only by their order
    np.float32([0] * 30 + [BIG / 2, -BIG]),
]


@st.composite
def searches(draw):
    """Queries and vectors with many ties, and sizes on both sides of every tile and register."""
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    palette = draw(st.sampled_from(PALETTES))
    length = draw(st.sampled_from([66, 64, 1, 3, 8, 15, 17, 33, 128, 300]))
    counts = draw(st.sampled_from([37, 1, 4, 5, 16, 260])), draw(st.sampled_from([300, 1, 2, 9, 71]))
    return [random.choice(palette, (count, length)) for count in counts]


@both_packages
@both_dtypes
def test_by_hand(impl, dtype):
    vectors = np.array([[9, 9], [2, 3], [1, 2], [2, 1], [2, 2]], dtype)
    distances, indices = impl.nearest_l1(np.array([[2, 2], [255, 0]], dtype), vectors, 3)
    assert distances.tolist() == [[0, 1, 1], [254, 255, 255]]
    assert indices.tolist() == [[4, 1, 2], [3, 0, 4]]
    assert (distances.dtype, indices.dtype) == (np.int64 if dtype == np.uint8 else np.float32, np.int64)


@both_dtypes
def test_the_oracle_agrees_with_scipy(dtype):
    queries, vectors = (np.random.default_rng(0).random((2, 40, 66)) * 256).astype(dtype)
    expected = cdist(queries, vectors, "cityblock")
    np.testing.assert_allclose(refimpl.l1_distances(queries, vectors), expected, rtol=1e-5)
    assert (refimpl.nearest_l1(queries, vectors, 5)[1] == expected.argsort(kind="stable")[:, :5]).all()


@given(searches(), st.sampled_from([7, 1, 2, 20, 1000]))
def test_neighbours_equal_the_oracle(search, k):
    assert_twins(lambda impl: impl.nearest_l1(*search, k))


@given(searches())
def test_distances_equal_the_oracle(search):
    assert_twins(lambda impl: impl.l1_distances(*search))


@given(searches(), st.integers(0, 4), st.sampled_from([7, 1, 100]))
def test_neighbours_within_ranges_equal_the_oracle(search, count, k):
    queries, vectors = search[0][:9], search[1]
    bounds = np.sort(np.random.default_rng(k).integers(len(vectors) + 1, size=(len(queries), 2 * count)))
    assert_twins(
        lambda impl: impl.nearest_l1_within(queries, vectors, bounds.reshape(len(queries), -1, 2), k)
    )


@pytest.mark.parametrize("queries", [1, 20])
def test_float_sums_keep_their_order_when_only_rounding_separates_the_rows(queries):
    random = np.random.default_rng(0)
    vectors = random.permuted(np.tile(random.random(66, np.float32), (2000, 1)), axis=1)
    distances, _ = assert_twins(lambda impl: impl.nearest_l1(np.zeros((queries, 66)), vectors, 50))
    assert len(np.unique(distances)) > 1


@pytest.mark.parametrize("queries", [1, 5])
def test_long_byte_vectors_do_not_overflow(queries):
    vectors = np.full((9, 70_000), 255, np.uint8)
    distances, _ = fastimpl.nearest_l1(np.zeros((queries, 70_000), np.uint8), vectors, 9)
    assert (distances == 255 * 70_000).all()


@both_packages
@both_dtypes
@pytest.mark.parametrize(("queries", "vectors", "shape"), [(2, 3, (2, 3)), (2, 0, (2, 0)), (0, 3, (0, 3))])
def test_k_is_clamped_and_empty_input_works(impl, dtype, queries, vectors, shape):
    arrays = np.zeros((queries, 4), dtype), np.zeros((vectors, 4), dtype)
    assert [part.shape for part in impl.nearest_l1(*arrays, 10**30)] == [shape, shape]
    assert impl.l1_distances(*arrays).shape == shape


@both_packages
@both_dtypes
def test_layout_does_not_matter(impl, dtype, tmp_path):
    vectors = (np.random.default_rng(0).random((64, 64)) * 256).astype(dtype)
    expected = impl.nearest_l1(vectors[:9], vectors, 3)
    vectors.tofile(tmp_path / "rows")
    for copy in (
        np.memmap(tmp_path / "rows", dtype, "r", shape=vectors.shape),
        np.asfortranarray(vectors),
        np.repeat(vectors, 2, axis=0)[::2],
        vectors.astype(vectors.dtype.newbyteorder(">")),
        np.frombuffer(b"x" + vectors.tobytes(), dtype, offset=1).reshape(vectors.shape),
    ):
        assert_identical(impl.nearest_l1(copy[:9], copy, 3), expected)


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64", "float16", "float64"])
def test_other_dtypes_are_compared_as_float32(dtype):
    vectors = np.array([[1, 1], [0, 1], [0, 0]], dtype)
    distances, indices = assert_twins(lambda impl: impl.nearest_l1(np.uint8([[0, 0]]), vectors, 2))
    assert (distances.tolist(), distances.dtype, indices.tolist()) == ([[0, 1]], np.float32, [[2, 1]])


@both_packages
@pytest.mark.parametrize("bad", [np.nan, np.inf, -np.inf])
@pytest.mark.parametrize("queries", [0, 1, 300])
@pytest.mark.parametrize("row", [0, 201, 499])
def test_vectors_must_be_finite(impl, bad, queries, row):
    vectors = np.zeros((500, 66), np.float32)
    vectors[row, -1] = bad
    with pytest.raises(ValueError, match="vectors holds NaN or infinity"):
        impl.nearest_l1(np.zeros((queries, 66), np.float32), vectors, 1)


@both_packages
@pytest.mark.parametrize(
    ("queries", "vectors", "k", "cause"),
    [
        ([[np.nan]], np.float32([[0]]), 1, "queries holds NaN"),
        ([[0.0]], [[1e300]], 1, "as float32"),
        ([[0, 0]], np.float32([[0]]), 1, "2 values each"),
        ([0], [[0]], 1, "2 axes"),
        ([[]], [[]], 1, "length of a vector"),
        ([[1j]], [[0]], 1, "complex"),
        ([[0]], [[0]], 0, "k must be at least 1"),
        ([[0]], [[0]], 1.5, "whole number"),
    ],
)
def test_bad_input_is_named(impl, queries, vectors, k, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        impl.nearest_l1(queries, vectors, k)


@both_packages
@pytest.mark.parametrize(
    "ranges", [[[(0, 4)]], [[(-1, 1)]], [[(2, 1)]], [[(0, 2), (1, 3)]], [[(0.0, 1.0)]], [[(0,)]]]
)
def test_ranges_must_lie_in_order_inside_the_vectors(impl, ranges):
    with pytest.raises(ValueError, match="ranges must"):
        impl.nearest_l1_within([[0]], [[0], [1], [2]], ranges, 1)
