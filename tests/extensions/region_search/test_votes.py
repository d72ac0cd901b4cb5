"""Adaptive votes, and the cues that are added to them."""

import numpy as np
import pytest

from refimpl import adaptive_votes, l1_distances
from refimpl.extensions.region_search import scoring


def test_a_query_descriptor_votes_once_for_an_image():
    votes = adaptive_votes([[0, 5, 5, 10]], images=[[0, 0, 1, 2]], rows=[[0, 1, 0, 0]], counts=[4, 1, 1])
    assert votes.tolist() == [1 / 2, 1 / 4, 0]


def test_a_stored_descriptor_keeps_only_its_strongest_vote():
    votes = adaptive_votes([[5, 10], [0, 10]], images=[[0, 1]] * 2, rows=[[0, 0]] * 2, counts=[2, 1])
    assert votes.tolist() == [1 / 2, 0]


def test_equally_near_neighbours_share_a_vote_and_say_scales_it():
    assert adaptive_votes([[0, 0]], [[0, 1]], [[0, 0]], [1, 1], say=[0.5]).tolist() == [0.25, 0.25]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"distances": [[2, 1]]}, "rising"),
        ({"images": [[0, 2]]}, "position in counts"),
        ({"rows": [[0, 1]]}, "below that image's count"),
        ({"rows": [[0]]}, "differ"),
        ({"say": [2]}, "from 0 to 1"),
    ],
)
def test_bad_votes_are_named(change, cause):
    with pytest.raises(ValueError, match=cause):
        adaptive_votes(
            **{"distances": [[1, 2]], "images": [[0, 1]], "rows": [[0, 0]], "counts": [1, 1]} | change
        )


def test_similarity_runs_from_disjoint_to_equal():
    stored = np.uint8([[4, 4, 0], [0, 0, 9], [4, 0, 4]])
    assert scoring.bray_curtis_similarity(l1_distances, stored[:1], stored).tolist() == [[1], [0], [0.5]]


def test_the_middle_of_a_picture_has_the_most_say():
    centres = np.float32([[49.5, 99.5], [9.5, 99.5], [-0.5, 99.5]])
    np.testing.assert_allclose(scoring.centrality(centres, np.array([100, 200])), [1, 0.6, 0])


def test_the_score_by_hand():
    np.testing.assert_allclose(
        scoring.first_scores(np.array([0.25]), [np.array([1]), np.array([0.5])], scoring.WEIGHTS), [0.56]
    )
    np.testing.assert_allclose(scoring.expansion_scores(0.16, np.array([0.04, 1])), [0.1, 0.2])
