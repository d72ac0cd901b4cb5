"""Regularised linear discriminant analysis."""

from unittest.mock import patch

import numpy as np
import pytest
from scipy.linalg import eigh

import fastimpl
import refimpl
from fastimpl.texture import blocks
from refimpl import Lda
from refimpl.testing import assert_identical

CLASSES = np.array([0, 1, 2, 3] * 5 + [1, 1, 3])


@pytest.fixture(params=[refimpl, fastimpl], ids=["refimpl", "fastimpl"])
def impl(request):
    return request.param


def vectors(*shape):
    random = np.random.default_rng(0)
    centres = random.normal(size=(4, *[1] * (len(shape) - 1), shape[-1]))
    return 5 + centres[CLASSES] + random.normal(size=(len(CLASSES), *shape))


def test_the_direction_that_separates_beats_the_direction_that_varies(impl):
    lda = impl.fit_lda([[0, 0], [0, 9], [1, 0], [1, 9]], [0, 0, 1, 1])
    assert_identical(lda, Lda(np.array([0.5, 4.5]), np.array([[1.0, 0.0]])))
    assert impl.lda_project(lda, [[0.2, 100], [3, 0], [0.5, 1]]).tolist() == [[-1], [1], [0]]


@pytest.mark.parametrize("dimensions", [40, 6, 2])
@pytest.mark.parametrize("regularisation", [0.001, 10.0])
def test_the_directions_solve_the_generalised_eigenproblem(impl, dimensions, regularisation):
    examples = vectors(dimensions)
    centred = examples - examples.mean(axis=0)
    means = np.array([centred[index == CLASSES].mean(axis=0) for index in CLASSES])
    _, expected = eigh(means.T @ means, centred.T @ centred + regularisation * np.eye(dimensions))
    expected = expected.T[::-1][:3]
    lda = impl.fit_lda(examples, CLASSES, regularisation)
    expected *= (np.sign(np.vecdot(expected, lda.directions)) / np.linalg.norm(expected, axis=1))[:, None]
    np.testing.assert_allclose(lda.directions, expected, atol=1e-8)
    projected = centred @ lda.directions.T
    np.testing.assert_allclose(
        impl.lda_project(lda, examples), projected / np.linalg.norm(projected, axis=1)[:, None]
    )


def test_the_filled_cells_of_bags_are_the_examples_and_empty_ones_stay_empty(impl):
    bags = vectors(3, 6).astype(np.float32)
    bags[:, 1] = 0
    cells = bags[:, ::2].reshape(-1, 6)
    lda = impl.fit_lda(bags, CLASSES)
    assert_identical(lda, impl.fit_lda(cells, CLASSES.repeat(2)))
    projected = impl.lda_project(lda, bags)
    assert not projected[:, 1].any()
    assert_identical(projected[:, ::2].reshape(-1, 3), impl.lda_project(lda, cells))


def test_one_example_for_each_class_is_enough(impl):
    projected = impl.lda_project(impl.fit_lda(np.eye(3, 5), [0, 1, 2]), np.eye(3, 5))
    np.testing.assert_allclose(projected @ projected.T, 1.5 * np.eye(3) - 0.5)


def test_classes_with_one_mean_give_no_direction(impl):
    assert impl.fit_lda([[1, 0, 0], [1, 0, 0], [0, 1, 0]], [0, 1, 2]).directions.any(axis=1).tolist() == [
        True,
        False,
    ]
    assert not impl.lda_project(impl.fit_lda(np.ones((2, 3)), [0, 1]), np.eye(3)).any()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda impl: impl.fit_lda(np.eye(2), [0, 0]), "at least two classes"),
        (lambda impl: impl.fit_lda(np.eye(2), [0, 1], 0), "regularisation"),
        (lambda impl: impl.lda_project(impl.fit_lda(np.eye(2), [0, 1]), np.eye(3)), "3 dimensions"),
        (lambda impl: impl.lda_project(np.eye(2), np.eye(2)), "must come from fit_lda"),
        (lambda impl: Lda(np.zeros(2), np.eye(3)), "do not go with"),
        (lambda impl: Lda(np.full(2, np.nan), np.eye(2)), "mean holds NaN"),
        (lambda impl: Lda(np.zeros(2), np.eye(2) * 1e300), "too large"),
    ],
)
def test_bad_input_is_named(impl, call, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        call(impl)


@pytest.mark.parametrize("shape", [(40,), (6,), (2,), (3, 40)], ids=str)
def test_the_packages_agree(shape):
    examples = refimpl.root_normalised(vectors(*shape) ** 4)
    textbook, fast = (impl.fit_lda(examples, CLASSES) for impl in (refimpl, fastimpl))
    np.testing.assert_allclose(fast.directions, textbook.directions, rtol=0, atol=1e-9)
    with patch.object(blocks, "BLOCK_VALUES", 200):
        projected = fastimpl.lda_project(fastimpl.fit_lda(examples, CLASSES), examples)
    np.testing.assert_allclose(projected, refimpl.lda_project(textbook, examples), rtol=0, atol=1e-9)


def test_a_direction_that_barely_separates_is_kept(impl):
    means = np.array([[-9, 0], [0, 0.03], [9, 0]])
    examples = np.concatenate([means + offset for offset in ([0, 1], [0, -1])])
    np.testing.assert_allclose(impl.fit_lda(examples, [0, 1, 2] * 2).directions, np.eye(2), atol=1e-9)
