import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import refimpl
from refimpl.extensions.inverted_file.candidates import NO_ROW
from tests.twins import assert_twins


def test_packed_rows_by_hand():
    stored, levels = np.uint8([[0xF1], [0x00], [0x21]]), (np.uint8([40, 0]), np.uint8([10, 3]))
    # The rows stand for (50, 45), (40, 0) and (50, 6). Row 3 does not exist.
    distances, places = assert_twins(
        lambda impl: impl.nearest_candidates(
            np.uint8([[45, 3]]), stored, np.uint32([[0, 2, 3, 1]]), 4, levels
        )
    )
    assert (distances.tolist(), places.tolist()) == ([[8, 8, 47, -1]], [[1, 3, 0, -1]])


def test_with_every_row_a_candidate_it_is_the_exact_search():
    queries, stored = np.random.default_rng(0).integers(4, size=(2, 30, 9), dtype=np.uint8)
    found = refimpl.nearest_candidates(queries, stored, np.tile(np.arange(30, dtype=np.uint32), (30, 1)), 5)
    np.testing.assert_array_equal(found, refimpl.nearest_l1(queries, stored, 5))


@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 16, 40, 64, 66, 129]), st.booleans())
def test_it_equals_the_oracle(seed, size, is_packed):
    random, length = np.random.default_rng(seed), size * (2 if is_packed else 1)
    queries, rows, each = random.choice([0, 1, 5, 90], 3)
    steps = random.integers(1, 18, length, np.uint8)
    levels = (random.integers(256 - 15 * steps.astype(int)).astype(np.uint8), steps) if is_packed else None
    arguments = (
        random.integers(256, size=(queries, length), dtype=np.uint8),
        random.integers(256, size=(rows, size), dtype=np.uint8),
        random.choice(np.uint32([*range(rows + 1), NO_ROW]), (queries, each)),
        int(random.choice([1, 7, 70])),
        levels,
    )
    assert_twins(lambda impl: impl.nearest_candidates(*arguments))


def test_rows_of_another_length_are_refused():
    row = np.zeros((1, 2), np.uint8)
    with pytest.raises(ValueError, match="stored must be"):
        assert_twins(
            lambda impl: impl.nearest_candidates(row, row, np.uint32([[0]]), 1, (row[0], row[0] + 1))
        )
