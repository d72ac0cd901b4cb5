"""The default classifier, as a whole. It has no twin, so test_steps.py works its steps by hand."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from fastimpl import fit_ridge, ridge_scores, texture_signature
from fastimpl.app.samples import TEXTURES, texture
from refimpl.extensions.signatures import embedding, regression, ridge
from refimpl.extensions.signatures.embedding import WIDTHS
from tests.extensions.signatures.test_copies import saved_again

EACH = 8


@pytest.fixture(scope="module")
def signatures():
    """(texture, piece, view, value)"""
    return np.array([[texture_signature(texture(name, n, 96)) for n in range(EACH)] for name in TEXTURES])


def fitted(*groups):
    return fit_ridge(np.concatenate(groups), np.repeat(range(len(groups)), list(map(len, groups))))


def answers(model, queries):
    return ridge_scores(model, queries)[0].argmax(axis=1).tolist()


@pytest.mark.parametrize("examples", [1, 3])
def test_it_names_new_pieces(signatures, examples):
    model = fitted(*signatures[:, :examples])
    assert answers(model, signatures[:, -1]) == answers(model, signatures[:, -2]) == [0, 1, 2, 3, 4]


def test_a_texture_with_no_examples_is_the_least_familiar_and_unknown(signatures):
    model = fitted(*signatures[:4, :5])
    familiarity = ridge_scores(model, signatures[:, -1])[1]
    assert familiarity[4] < model.threshold < familiarity[:4].min()


def test_copies_of_an_example_count_once_even_if_saved_again(signatures):
    again = [texture_signature(saved_again(texture(TEXTURES[0], seed, 96))) for seed in range(3)]
    once = fitted(signatures[0, :3], signatures[1, :3])
    repeated = fitted([*signatures[0, [0, 0, 1, 2, 0]], *again], signatures[1, :3])
    assert repeated.threshold == once.threshold
    np.testing.assert_array_equal(*(ridge_scores(model, signatures[:, -1])[0] for model in (once, repeated)))


@pytest.mark.parametrize("examples", [1, 2, 7])
def test_noise_blank_frames_and_patchworks_are_unknown(signatures, examples):
    random, pieces = np.random.default_rng(0), [texture(name, 9, 96) for name in TEXTURES]
    strangers = [
        random.integers(256, size=(96, 96)),
        random.integers(2, size=(96, 96)) * 255,
        random.normal(128, 12, (200, 200)),
        random.normal(240, 1, (96, 96)),
        np.tile(np.linspace(100, 120, 96), (96, 1)),
        np.block([[pieces[0] // 8, pieces[1]], [pieces[2], 220 + pieces[3] // 8]]),
    ]
    model = fitted(*signatures[:, :examples])
    familiarity = ridge_scores(model, [texture_signature(np.uint8(one)) for one in strangers])[1]
    assert familiarity.max() < model.threshold <= ridge_scores(model, signatures[:, -1])[1].min()


@pytest.mark.parametrize("strength", [1, 30])
def test_noise_is_known_if_a_class_looks_like_it(signatures, strength):
    noise = [
        texture_signature(np.uint8(one))
        for one in np.random.default_rng(0).normal(128, strength, (5, 96, 96))
    ]
    model = fitted(signatures[0, :4], noise[:4])
    assert ridge_scores(model, noise[4:])[1] >= model.threshold


def test_direction_counts_only_where_the_examples_need_it(signatures):
    turned = [texture_signature(np.rot90(texture("grain", seed, 96))) for seed in range(20, 26)]
    upright, grain = signatures[:, :4], TEXTURES.index("grain")
    free, bound = fitted(*upright), fitted(*upright, turned[:4])
    assert answers(free, turned[4:]) == [grain] * 2
    assert answers(bound, [*turned[4:], *signatures[grain, -2:]]) == [5, 5, grain, grain]
    oriented = list(WIDTHS).index("oriented")
    assert free.weights[oriented] < 0.1 < bound.weights[oriented]


def test_one_example_is_matched_at_another_scale(signatures):
    def enlarged(name):
        return texture_signature(np.asarray(Image.fromarray(texture(name, 9, 96)).resize((192, 192))))

    model = fitted(*signatures[:, :1])
    assert answers(model, list(map(enlarged, TEXTURES))) == [0, 1, 2, 3, 4]


def test_no_example_is_its_own_nearest_and_small_classes_get_their_gain(signatures, monkeypatch):
    monkeypatch.setattr(ridge, "DAMPED_DIRECTION", 1)
    model, classes = fitted(signatures[0, :2], signatures[1]), np.repeat([0, 1], [2, 8])
    similarities = embedding.matched(model.centres, model.centres)
    solution = regression.best_solution(regression.nystrom_solutions, similarities, classes)
    gains = regression.size_gains(solution.left_out, classes)
    assert gains[0] > 1.02
    np.testing.assert_allclose(model.coefficients, solution.coefficients * gains, atol=1e-3)
    nearest_other = np.sort(similarities, axis=1)[:, -2]
    least = ((nearest_other + (solution.left_out * gains).max(axis=1)) / 2).min()
    assert model.threshold == pytest.approx(least / 1.5, abs=1e-3)


def test_many_examples_have_their_levels_blended(signatures, monkeypatch):
    assert fitted(*signatures[:, :3]).centres.shape[:2] == (15, 4)
    monkeypatch.setattr(ridge, "MAX_EXAMPLES_BY_LEVEL", 2)
    model = fitted(*signatures[:, :3])
    assert model.centres.shape[:2] == (15, 1) and answers(model, signatures[:, -1]) == [0, 1, 2, 3, 4]


def test_the_size_of_a_batch_changes_nothing(signatures, monkeypatch):
    whole = ridge_scores(fitted(*signatures[:, :3]), signatures[:, -1])
    monkeypatch.setattr(ridge, "BATCH", 2)
    for got, expected in zip(ridge_scores(fitted(*signatures[:, :3]), signatures[:, -1]), whole, strict=True):
        np.testing.assert_allclose(got, expected, atol=1e-4)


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
        (lambda two: replace(fit_ridge(two, [0, 1]), coefficients=np.ones((5, 2))), "coefficients of shape"),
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
