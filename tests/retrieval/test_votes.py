import numpy as np
import pytest
from sklearn.metrics import average_precision_score

import refimpl
from tests.twins import assert_twins


def test_each_neighbour_casts_the_vote_of_equation_5():
    scores = refimpl.vote_scores([[0.0, 0.4], [1.9, 2.4]], [[0, 2], [2, 0]], sizes=[4, 0, 9], w_cat=0.5)
    np.testing.assert_allclose(scores, [(10 + 0.4) / 2, 0, (2 + 0.5) / 3])


def test_k_and_w_cat_change_the_winner():
    stored, categories = [[1.0], [1.1], [1.2], [1.3]], [0, 1, 1, 1]

    def winner(**options):
        return assert_twins(
            lambda impl: impl.category_scores([[0.0]], stored, categories, **options)
        ).argmax()

    assert [winner(k=1, w_cat=0), winner(k=4, w_cat=0), winner(k=4, w_cat=1)] == [0, 1, 0]


def test_a_category_pools_the_votes_of_its_images():
    random = np.random.default_rng(0)
    queries, stored = random.integers(256, size=(2, 60, 66), dtype=np.uint8)
    images = np.arange(60) // 10
    by_image, by_category = (
        assert_twins(lambda impl, owners=owners: impl.category_scores(queries, stored, owners, w_cat=0))
        for owners in (images, images // 2)
    )
    np.testing.assert_allclose(by_category, by_image.reshape(3, 2).sum(axis=1))


def test_a_query_without_descriptors_casts_no_votes():
    scores = assert_twins(lambda impl: impl.category_scores(np.empty((0, 1)), [[0.0], [1.0]], [0, 1]))
    assert (scores.tolist(), scores.dtype) == ([0, 0], np.float64)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([[1.0]], [[1]], [5]), "position in sizes"),
        (([[1.0]], [[0]], [0]), "at least 1"),
        (([[1.0]], [[-1]], [5]), "negative"),
        (([[-1.0]], [[0]], [5]), "negative"),
        (([[1.0]], [[0.5]], [5]), "whole numbers"),
        (([[1.0]], [[0, 0]], [5]), "shape"),
        (([[1.0]], [[0]], [5], -1), "w_cat"),
    ],
)
def test_bad_votes_are_named(arguments, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        refimpl.vote_scores(*arguments)


def test_every_descriptor_needs_a_category():
    with pytest.raises(ValueError, match="1 categories"):
        refimpl.category_scores([[0]], [[0], [1]], [0])


def test_average_precision_agrees_with_scikit_learn():
    scores, relevant = np.random.default_rng(0).random((2, 50))
    ours = refimpl.average_precision(np.argsort(-scores), np.flatnonzero(relevant < 0.2))
    assert ours == pytest.approx(average_precision_score(relevant < 0.2, scores))


def test_measures_by_hand():
    rankings, relevant = ["abc", "abc", "ab", ""], ["a", "bc", "az", "a"]
    assert refimpl.mean_average_precision(rankings, relevant) == pytest.approx((1 + 7 / 12 + 1 / 2 + 0) / 4)
    assert refimpl.precision_at_one(rankings, relevant) == 0.5


@pytest.mark.parametrize(
    ("rankings", "relevant", "cause"),
    [
        (["aa"], ["a"], "twice"),
        (["a"], [""], "one relevant"),
        (["a"], [], "1 rankings"),
        ([], [], "one query"),
    ],
)
def test_bad_rankings_are_named(rankings, relevant, cause):
    with pytest.raises(ValueError, match=cause):
        refimpl.mean_average_precision(rankings, relevant)
