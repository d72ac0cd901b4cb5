import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import fastimpl
import refimpl
from refimpl.testing import assert_identical, images
from refimpl.texture.wta import hash_windows
from tests.twins import assert_twins

both = pytest.mark.parametrize("impl", [refimpl, fastimpl])
VECTORS = np.random.default_rng(0).random((37, 300))


@both
def test_codes_by_hand(impl):
    # Stored codes depend on these permutations, so they must never change.
    assert hash_windows(4, 3, 3, 0).tolist() == [[2, 3, 1], [0, 2, 1], [3, 0, 2]]
    assert impl.wta_hash([7, 5, 2, 9], 3, 3).tolist() == [1, 0, 0]


@both
def test_the_first_maximum_wins(impl):
    zeros = np.zeros((20, 40))
    zeros[:, ::2] = -0.0
    assert not impl.wta_hash(zeros, 200, 5).any()


@both
def test_codes_depend_only_on_rank_order(impl):
    ranks = VECTORS.argsort().argsort()
    for same in (np.sqrt(VECTORS), ranks.astype(np.int16), ranks + 2**62, np.asfortranarray(VECTORS, ">f8")):
        assert_identical(impl.wta_hash(same, 130, 4), impl.wta_hash(VECTORS, 130, 4))


@both
def test_every_parameter_changes_the_codes(impl):
    codes = impl.wta_hash(VECTORS, 50, 4)
    assert (codes.shape, codes.max(), impl.wta_hash(VECTORS, 50, 9).max()) == ((37, 50), 3, 8)
    assert not np.array_equal(impl.wta_hash(VECTORS, 50, 4, seed=1), codes)


@both
def test_no_vectors_give_no_codes(impl):
    codes = impl.wta_hash(np.zeros((0, 8), np.int64), 5, 2)
    assert (codes.shape, impl.wta_one_hot(codes, 2).shape) == ((0, 5), (0, 10))
    assert impl.nearest_hamming(codes, [[0] * 5], 3)[0].shape == (0, 1)
    assert impl.nearest_hamming([[0] * 5], codes, 3)[1].shape == (1, 0)


def test_one_hot_products_count_equal_codes():
    codes = refimpl.wta_hash(VECTORS, 50, 4)
    ones = refimpl.wta_one_hot(codes, 4).astype(float)
    assert np.array_equal(ones @ ones.T, (codes[:, None] == codes).sum(axis=2))


@both
def test_hamming_neighbours_agree_with_scipy(impl):
    codes = impl.wta_hash(VECTORS, 20, 2)
    distances, indices = impl.nearest_hamming(codes[:5], codes, k=99)
    for query, row in enumerate(np.rint(20 * cdist(codes[:5], codes, "hamming"))):
        assert list(zip(distances[query], indices[query], strict=True)) == sorted(
            zip(row, range(37), strict=True)
        )


@given(images(max_side=70), st.sampled_from([130, 64, 257, 1, 63]), st.sampled_from([4, 2, 3, 16]))
def test_codes_equal_the_oracle(vectors, n_hashes, window):
    vectors = np.tile(vectors, (1, 1 + 16 // vectors.shape[1]))
    assert_twins(lambda impl: impl.wta_hash(vectors, n_hashes, window))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_widest_window_equals_the_oracle(dtype):
    assert assert_twins(lambda impl: impl.wta_hash(VECTORS.astype(dtype), 131, 256)).max() == 255


@given(st.integers(1, 20), st.integers(1, 30), st.sampled_from([1, 63, 64, 200, 17000]), st.integers(1, 35))
def test_hamming_neighbours_equal_the_oracle(queries, stored, hashes, k):
    codes = np.random.default_rng(k).integers(2, size=(30, hashes), dtype=np.uint8)
    assert_twins(lambda impl: impl.nearest_hamming(codes[:queries], codes[:stored], k))


@both
@pytest.mark.parametrize("n_hashes", [1, 200])
@pytest.mark.parametrize("value", [np.nan, -np.inf])
def test_a_value_that_is_not_finite_is_found_anywhere(impl, n_hashes, value):
    for position in [(0, 0), (20, 150), (36, 299)]:
        vectors = VECTORS.copy()
        vectors[position] = value
        with pytest.raises(ValueError, match="NaN or infinity"):
            impl.wta_hash(vectors, n_hashes, 4)


@both
@pytest.mark.parametrize(
    ("name", "arguments", "error", "cause"),
    [
        ("wta_hash", ([1, 2], 5, 3), ValueError, "only 2 entries"),
        ("wta_hash", (VECTORS, 5, 257), ValueError, "window"),
        ("wta_hash", (VECTORS, 0, 2), ValueError, "n_hashes"),
        ("wta_hash", (VECTORS, 5, 2, -1), ValueError, "seed"),
        ("wta_hash", (VECTORS[None], 5, 2), ValueError, "axes"),
        ("wta_one_hot", ([0, 4], 4), ValueError, "between 0 and 3"),
        ("nearest_hamming", ([[0]], [[0, 1]], 1), ValueError, "hashes each"),
        ("nearest_hamming", ([[256]], [[0]], 1), ValueError, "between 0 and 255"),
        ("nearest_hamming", ([[0.5]], [[0]], 1), TypeError, "whole numbers"),
        ("nearest_hamming", ([[0]], [[0]], 0), ValueError, "k must"),
    ],
)
def test_bad_input_is_refused_by_name(impl, name, arguments, error, cause):
    with pytest.raises(error, match=cause):
        getattr(impl, name)(*arguments)
