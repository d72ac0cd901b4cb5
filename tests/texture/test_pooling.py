import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastimpl
import refimpl
from refimpl.testing import assert_identical, shapes
from tests.twins import assert_twins

both = pytest.mark.parametrize("impl", [refimpl, fastimpl])
NOISE = np.random.default_rng(0).integers(256, size=(45, 50), dtype=np.uint8)


@both
def test_cells_by_hand(impl):
    codes = [[0, 1, 1], [2, -1, 1], [2, 2, 0]]
    cells = [[1, 0, 0], [0, 2, 0], [0, 0, 2], [1, 1, 1]]
    assert impl.pool_codes(codes, 3, levels=(2, 1)).tolist() == [*cells, [2, 3, 3]]


@both
def test_a_grid_finer_than_the_map_has_empty_cells(impl):
    assert impl.pool_codes([[0]], 1, levels=[2]).tolist() == [[0], [0], [0], [1]]


@both
def test_every_level_adds_up_to_the_whole_histogram(impl):
    cells = impl.pooled_histograms(NOISE, (1, 4), levels=range(1, 9))
    assert cells.shape == (204, 36)
    for level in np.split(cells, np.cumsum(np.arange(1, 8) ** 2)):
        assert_identical(level.sum(axis=0), impl.bif_histogram(NOISE, (1, 4)))


@both
def test_a_cell_is_the_histogram_under_its_mask(impl):
    mask = np.zeros(NOISE.shape)
    mask[15:30, 33:] = 1
    assert_identical(impl.pooled_histograms(NOISE)[1 + 4 + 5], impl.bif_histogram(NOISE, mask=mask))


@given(
    shapes(60),
    st.sampled_from(["uint8", "int8", "uint16", "int32", "int64", "uint64", "bool"]),
    st.lists(st.integers(1, 9), min_size=1, max_size=4),
    st.sampled_from([2, 5, 100]),
)
def test_pooling_equals_the_oracle(shape, dtype, levels, bins):
    codes = np.random.default_rng(bins).integers(bins, size=shape).astype(dtype)
    if codes.dtype.kind == "i":
        codes.flat[::3], codes.flat[::7] = -1, np.iinfo(dtype).min
    assert_twins(lambda impl: impl.pool_codes(codes, bins, levels))


def test_levels_summed_from_one_finer_grid_equal_the_oracle():
    assert_twins(lambda impl: impl.pool_codes(NOISE % 3, 3, levels=(3, 1, 2, 3)))


@both
@pytest.mark.parametrize(
    ("arguments", "error", "cause"),
    [
        ({"bins": 255}, ValueError, "less than bins"),
        ({"bins": 0}, ValueError, "bins"),
        ({"codes": NOISE / 2}, TypeError, "whole numbers"),
        ({"levels": ()}, ValueError, "at least one"),
        ({"levels": 3}, TypeError, "list"),
        ({"levels": [0]}, ValueError, "each level"),
        ({"levels": [256], "bins": 10648}, ValueError, "limit"),
    ],
)
def test_bad_input_is_refused_by_name(impl, arguments, error, cause):
    with pytest.raises(error, match=cause):
        impl.pool_codes(**{"codes": NOISE, "bins": 256} | arguments)


def test_root_normalised_rows_have_unit_length_or_stay_zero():
    counts = np.array([[[1, 3, 0], [0, 0, 0]], [[9, 0, 16], [0, 2**62, 2**62]]])
    expected = [[[0.5, 0.75**0.5, 0], [0, 0, 0]], [[0.6, 0, 0.8], [0, 0.5**0.5, 0.5**0.5]]]
    np.testing.assert_allclose(refimpl.root_normalised(counts), expected)


def test_root_normalised_leaves_its_input_alone():
    counts = np.array([1.0, 3.0])
    refimpl.root_normalised(counts)
    assert counts.tolist() == [1, 3]


@pytest.mark.parametrize(
    ("counts", "cause"), [([1, -1], "negative"), ([np.nan], "NaN"), ([1e308] * 2, "large")]
)
def test_root_normalised_refuses_what_is_no_histogram(counts, cause):
    with pytest.raises(ValueError, match=cause):
        refimpl.root_normalised(counts)


def test_a_histogram_that_sums_to_less_than_one_is_normalised_too():
    assert refimpl.root_normalised([9 / 64, 16 / 64]).tolist() == [0.6, 0.8]
