"""Regularised linear discriminant analysis."""

import numpy as np
import pytest
from scipy.linalg import eigh

from refimpl import Lda, fit_lda, lda_project
from refimpl.testing import assert_identical

CLASSES = np.array([0, 1, 2, 3] * 5 + [1, 1, 3])


def vectors(*shape):
    random = np.random.default_rng(0)
    centres = random.normal(size=(4, *[1] * (len(shape) - 1), shape[-1]))
    return 5 + centres[CLASSES] + random.normal(size=(len(CLASSES), *shape))


def test_the_direction_that_separates_beats_the_direction_that_varies():
    lda = fit_lda([[0, 0], [0, 9], [1, 0], [1, 9]], [0, 0, 1, 1])
    assert_identical(lda, Lda(np.array([0.5, 4.5]), np.array([[1.0, 0.0]])))
    assert lda_project(lda, [[0.2, 100], [3, 0], [0.5, 1]]).tolist() == [[-1], [1], [0]]


@pytest.mark.parametrize("dimensions", [40, 6, 2])
@pytest.mark.parametrize("regularisation", [0.001, 10.0])
def test_the_directions_solve_the_generalised_eigenproblem(dimensions, regularisation):
    examples = vectors(dimensions)
    centred = examples - examples.mean(axis=0)
    means = np.array([centred[index == CLASSES].mean(axis=0) for index in CLASSES])
    _, expected = eigh(means.T @ means, centred.T @ centred + regularisation * np.eye(dimensions))
    expected = expected.T[::-1][:3]
    lda = fit_lda(examples, CLASSES, regularisation)
    expected *= (np.sign(np.vecdot(expected, lda.directions)) / np.linalg.norm(expected, axis=1))[:, None]
    np.testing.assert_allclose(lda.directions, expected, atol=1e-6)
    projected = centred @ lda.directions.T
    np.testing.assert_allclose(
        lda_project(lda, examples), projected / np.linalg.norm(projected, axis=1)[:, None]
    )


def test_the_filled_cells_of_bags_are_the_examples_and_empty_ones_stay_empty():
    bags = vectors(3, 6).astype(np.float32)
    bags[:, 1] = 0
    cells = bags[:, ::2].reshape(-1, 6)
    lda = fit_lda(bags, CLASSES)
    assert_identical(lda, fit_lda(cells, CLASSES.repeat(2)))
    projected = lda_project(lda, bags)
    assert not projected[:, 1].any()
    assert_identical(projected[:, ::2].reshape(-1, 3), lda_project(lda, cells))


def test_one_example_for_each_class_is_enough():
    projected = lda_project(fit_lda(np.eye(3, 5), [0, 1, 2]), np.eye(3, 5))
    np.testing.assert_allclose(projected @ projected.T, 1.5 * np.eye(3) - 0.5)


def test_classes_with_one_mean_give_no_direction():
    assert fit_lda([[1, 0, 0], [1, 0, 0], [0, 1, 0]], [0, 1, 2]).directions.any(axis=1).tolist() == [
        True,
        False,
    ]
    assert not lda_project(fit_lda(np.ones((2, 3)), [0, 1]), np.eye(3)).any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: fit_lda(np.eye(2), [0, 0]), "at least two classes"),
        (lambda: fit_lda(np.eye(2), [0, 1], 0), "regularisation"),
        (lambda: lda_project(fit_lda(np.eye(2), [0, 1]), np.eye(3)), "3 dimensions"),
        (lambda: lda_project(np.eye(2), np.eye(2)), "must come from fit_lda"),
        (lambda: Lda(np.zeros(2), np.eye(3)), "do not go with"),
        (lambda: Lda(np.full(2, np.nan), np.eye(2)), "mean holds NaN"),
        (lambda: Lda(np.zeros(2), np.eye(2) * 1e300), "too large"),
    ],
)
def test_bad_input_is_named(call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call()
