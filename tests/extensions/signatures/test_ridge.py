"""The default classifier, against its definitions and scikit-learn. It exists once, so it has no twin."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.linalg import fractional_matrix_power
from sklearn.kernel_ridge import KernelRidge

from fastimpl import fit_ridge, ridge_scores, texture_signature
from fastimpl.app.samples import TEXTURES, texture
from refimpl.extensions.signatures import embedding, ridge
from refimpl.extensions.signatures.recipe import PARTS

EACH = 8


@pytest.fixture(scope="module")
def signatures():
    """(texture, piece, view, value)"""
    return np.array([[texture_signature(texture(name, n, 96)) for n in range(EACH)] for name in TEXTURES])


def fitted(*groups):
    return fit_ridge(np.concatenate(groups), np.repeat(range(len(groups)), list(map(len, groups))))


def answers(model, queries):
    return ridge_scores(model, queries)[0].argmax(axis=1).tolist()


@pytest.mark.parametrize("count", [5, 40])
def test_whitening_is_the_inverse_root_of_the_variation(count):
    rows = np.random.default_rng(0).normal(size=(count, 12)).astype(np.float32)
    scatter = rows.T.astype(float) @ rows
    floor = embedding.NOISE_FLOOR * scatter.trace() / 12
    expected = fractional_matrix_power(scatter / floor + np.eye(12), -0.5)
    axes = embedding.nuisance_axes(rows)
    np.testing.assert_allclose(np.eye(12) - axes.T @ axes, expected, atol=1e-4)


def test_the_histogram_that_tells_the_classes_apart_gets_the_weight():
    classes = np.repeat([0, 1, 2], 4)
    vectors = np.random.default_rng(0).normal(size=(12, PARTS["colour"].stop)).astype(np.float32)
    vectors[:, PARTS["tone"]] = vectors[classes, PARTS["tone"]]
    for part in PARTS.values():
        vectors[:, part] = embedding.unit(vectors[:, part])
    weights = embedding.histogram_weights(vectors, classes, np.ones(12))
    assert weights[list(PARTS).index("tone")] > 0.9 and weights.sum() == pytest.approx(1)


def test_each_solution_is_kernel_ridge_and_leaves_each_example_out():
    vectors = embedding.unit(np.random.default_rng(0).normal(size=(9, 20)))
    similarities, classes = vectors @ vectors.T, np.arange(9) % 3
    targets, others = np.eye(3)[classes], ~np.eye(9, dtype=bool)
    solutions = ridge.solutions(similarities, np.arange(9), classes)
    for solution, alpha in zip(solutions, ridge.RIDGES * len(ridge.GAMMAS), strict=True):
        gram = ridge.kernel(similarities, solution.gamma)
        peer = KernelRidge(alpha=alpha, kernel="precomputed")
        np.testing.assert_allclose(solution.coefficients, peer.fit(gram, targets).dual_coef_, atol=1e-8)
        left_out = [
            peer.fit(gram[np.ix_(rest, rest)], targets[rest]).predict(gram[np.ix_(~rest, rest)])[0]
            for rest in others
        ]
        np.testing.assert_allclose(solution.left_out, left_out, atol=1e-7)


@pytest.mark.parametrize("examples", [1, 3])
def test_it_names_new_pieces(signatures, examples):
    model = fitted(*signatures[:, :examples])
    assert answers(model, signatures[:, -1]) == answers(model, signatures[:, -2]) == [0, 1, 2, 3, 4]


def test_a_texture_with_no_examples_is_the_least_familiar_and_unknown(signatures):
    model = fitted(*signatures[:4, :5])
    familiarity = ridge_scores(model, signatures[:, -1])[1]
    assert familiarity[4] < model.threshold < familiarity[:4].min()


def test_copies_of_an_example_count_once(signatures):
    once = fitted(signatures[0, :3], signatures[1, :3])
    repeated = fitted(signatures[0, [0, 0, 1, 2, 0]], signatures[1, :3])
    np.testing.assert_allclose(*(ridge_scores(model, signatures[:, -1])[0] for model in (once, repeated)))


def test_past_the_limit_each_class_keeps_the_same_quota_of_centres(signatures, monkeypatch):
    monkeypatch.setattr(ridge, "MAX_CENTRES", 10)
    assert ridge.centres_among(np.repeat([0, 1, 2], [8, 2, 12])).tolist() == [
        0,
        2,
        4,
        6,
        8,
        9,
        10,
        13,
        16,
        19,
    ]
    model = fitted(*signatures[:, :-1])
    assert len(model.centres) == 10 and answers(model, signatures[:, -1]) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("examples", [1, 3])
def test_a_grey_query_is_answered_from_coloured_examples(examples):
    def coloured(name, seed):
        grey = texture(name, seed, 96)
        return texture_signature(
            grey, np.uint8(grey[..., None] * np.roll([1, 0.7, 0.4], TEXTURES.index(name)))
        )

    model = fitted(*[[coloured(name, seed) for seed in range(examples)] for name in TEXTURES[:3]])
    assert answers(model, [texture_signature(texture(name, 9, 96)) for name in TEXTURES[:3]]) == [0, 1, 2]


def test_pictures_with_nothing_to_count_get_finite_scores(signatures):
    empty = np.zeros_like(signatures[0, :1])
    for model in fitted(empty, empty), fitted(*signatures[:2, :2]):
        assert np.isfinite(ridge_scores(model, empty)[0]).all()


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda two: fit_ridge(two[:, :, 1:], [0, 1]), "must have shape"),
        (lambda two: fit_ridge(-two, [0, 1]), "between 0 and 1"),
        (lambda two: fit_ridge(two, [0, 0]), "at least two"),
        (lambda two: fit_ridge(two, [0, 2]), "no gaps"),
        (lambda two: fit_ridge(two, [0, 1, 1]), "2 integers"),
        (lambda two: replace(fit_ridge(two, [0, 1]), mean=np.zeros(3)), "mean of shape"),
        (lambda two: replace(fit_ridge(two, [0, 1]), coefficients=np.ones((5, 2))), "each centre"),
    ],
)
def test_bad_input_is_named(signatures, call, cause):
    with pytest.raises(ValueError, match=cause):
        call(signatures[:2, 0])


@pytest.mark.parametrize("examples", [1, 3])
def test_classes_that_differ_only_in_colour_are_told_apart(examples):
    pieces = texture("weave", 0, 480).reshape(5, 96, 5, 96).swapaxes(1, 2).reshape(25, 96, 96)

    def dyed(number, dye):
        grey = pieces[number]
        return texture_signature(grey, np.uint8(grey[..., None] * dye))

    dyes = np.array([[1, 0.6, 0.6], [0.6, 1, 0.6], [0.6, 0.6, 1]])
    model = fitted(*[[dyed(3 * k + n, dye) for n in range(examples)] for k, dye in enumerate(dyes)])
    assert answers(model, [dyed(number, dye) for number in range(20, 24) for dye in dyes]) == [0, 1, 2] * 4
