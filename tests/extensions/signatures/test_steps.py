"""Each step of the default classifier, worked by hand or against SciPy and scikit-learn."""

import numpy as np
import pytest
from scipy.linalg import cholesky, fractional_matrix_power
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge

from fastimpl import texture_signature
from fastimpl.app.samples import texture
from refimpl._common.cholesky import inverse_factor
from refimpl.extensions.signatures import embedding, familiarity, histograms, regression
from refimpl.extensions.signatures.embedding import COLUMNS, WIDTHS
from refimpl.extensions.signatures.quantised import bif_code
from refimpl.extensions.signatures.recipe import HISTOGRAMS, LENGTH, PARTS, VIEWS


def toned(*cells):
    """A signature whose quarters each lie in one (BIF, contrast, brightness) cell of `tone`."""
    signature = np.zeros((1, VIEWS, LENGTH), np.float32)
    for quarter, cell in enumerate(cells):
        signature[0, quarter, PARTS["tone"].start + np.ravel_multi_index(cell, HISTOGRAMS["tone"])] = 0.5
    return signature


def test_the_turned_code_is_the_code_of_the_turned_jet():
    random, turn = np.random.default_rng(0), np.array([[1, -1], [1, 1]]) / np.sqrt(2)
    gradients, hessians = random.normal(0, 0.8, (400, 2)), random.normal(size=(400, 2, 2))
    hessians = hessians + hessians.swapaxes(1, 2)

    def codes(g, h):
        return bif_code(np.float32([np.ones(400), *g.T, h[:, 0, 0], h[:, 0, 1], h[:, 1, 1]])[:, None], 4)

    before, after = codes(gradients, hessians), codes(gradients @ turn.T, turn @ hessians @ turn.T)
    assert len(np.unique(before)) == 22
    assert np.array_equal(histograms.TURNED_CODE[before], after)


def test_the_harmonics_are_numpys_and_survive_a_turn():
    grain = texture("grain", 0, 96)
    upright, turned = (
        histograms.levels_of(texture_signature(one)[None])[0, 0] for one in (grain, np.rot90(grain))
    )
    expected = abs(np.fft.rfft(upright[PARTS["oriented"]][histograms.ORBITS], axis=0)) / np.sqrt(8)
    np.testing.assert_allclose(histograms.harmonics(upright), expected.ravel(), atol=1e-6)
    np.testing.assert_allclose(histograms.harmonics(turned), expected.ravel(), atol=0.01)
    assert set(histograms.ORBITS.flat) == set(range(484))


@pytest.mark.parametrize("lowest", [0, 3, 6])
def test_relative_contrast_is_centred_whatever_the_gain(lowest):
    whole = histograms.levels_of(toned(*[(0, lowest, 1), (5, lowest + 2, 7)] * 2))[0, 0]
    frequencies = histograms.relative_contrast(whole).reshape(6, 9) ** 2
    spread = np.array([np.exp(-2), 1, np.exp(-2)]) / (1 + 2 * np.exp(-2)) / 2
    np.testing.assert_allclose([frequencies[0, 2:5], frequencies[5, 4:7]], [spread, spread], atol=1e-3)


def test_a_quarter_departs_from_its_own_part_of_the_whole():
    quarters = np.float32([[[0.6, 0], [0, 0.8], [0, 0], [0, 0]]])
    expected = [[0.6 - 0.36, -0.48], [-0.48, 0.8 - 0.64], [0, 0], [0, 0]]
    np.testing.assert_allclose(histograms.between_quarters(quarters), [np.square(expected).sum()], atol=1e-6)


def test_the_blend_weighs_the_levels_3_2_2_1():
    signature = np.zeros((1, VIEWS, LENGTH), np.float32)
    signature[0, :4, 0], signature[0, [4, 5, 6], [1, 2, 3]] = 0.5, 1
    assert (8 * embedding.by_level(signature, blend=True)["growth"][0, 0, :4]).tolist() == [3, 2, 2, 1]


@pytest.mark.parametrize("size", [1, 32, 33, 201])
def test_the_inverse_factor_undoes_scipys_cholesky_factor(size):
    rows = np.random.default_rng(0).normal(size=(2 * size, size))
    matrix = rows.T @ rows
    np.testing.assert_allclose(inverse_factor(matrix) @ cholesky(matrix), np.eye(size), atol=1e-12)


@pytest.mark.parametrize("count", [5, 40])
def test_whitening_inverts_the_variation(count):
    rows = np.random.default_rng(0).normal(size=(count, 12)).astype(np.float32)
    scatter = rows.T @ rows
    whitening = embedding.whitening_matrix(scatter)
    expected = np.linalg.inv(scatter / (0.02 * scatter.trace() / 12) + np.eye(12))
    np.testing.assert_allclose(whitening @ whitening.T, expected, atol=1e-4)


def test_the_variation_is_that_of_quarters_and_levels_with_classes_in_balance():
    signatures = np.array([texture_signature(texture(name, 0, 64)) for name in ("grain", "cells")])
    balance, scatter, mean = np.array([1, 0.25]), 0, 0
    for views, weight in zip(signatures[..., PARTS["growth"]].astype(float), balance, strict=True):
        levels = np.array([np.linalg.norm(views[:4], axis=0), *views[4:]])
        rows = [quarter - np.linalg.norm(quarter) * levels[0] for quarter in views[:4]]
        rows = np.array([*rows, *(levels - levels.mean(axis=0)) / 3])
        scatter, mean = (
            scatter + weight * rows.T @ rows,
            mean + weight / 1.25 * np.dot([3, 2, 2, 1], levels) / 8,
        )
    fitted = embedding.fitted_whitening(signatures, embedding.by_level(signatures), balance)
    expected = fractional_matrix_power(scatter / (0.02 * scatter.trace() / 252) + np.eye(252), -0.5).real
    # Any root of the inverse will do: they differ by a rotation, which no cosine sees.
    whitening = fitted[1][:252, COLUMNS["growth"]]
    np.testing.assert_allclose(whitening @ whitening.T, expected @ expected, atol=1e-3)
    vectors = embedding.whitened(embedding.by_level(signatures, blend=False), *fitted)
    ours, theirs = vectors["growth"][1], histograms.unit((levels - mean) @ expected)
    np.testing.assert_allclose(ours @ ours.T, theirs @ theirs.T, atol=1e-3)
    assert not vectors["colour"].any()


def test_separation_is_the_squared_lead_of_pairs_of_one_class_over_the_variance_of_the_others():
    # Within classes the cosines are 1 and 0.8. Between them they are 0, 0, 0.6 and 0.6.
    vectors = np.array([[[1, 0]], [[1, 0]], [[0, 1]], [[0.6, 0.8]]])
    (separation,) = embedding.separations([vectors], np.array([0, 0, 1, 1]), np.ones(4))
    assert separation == pytest.approx((0.9 - 0.3) ** 2 / (0.09 + 0.005))


def test_with_lone_examples_the_quarters_say_how_much_of_the_variance_is_noise():
    signatures = np.concatenate([toned(*[(0, 3, 1)] * 4), toned(*[(1, 3, 1), (2, 3, 1)] * 2)])
    noise = (2 - np.sqrt(2)) / 3 / 2  # and the variance is 1
    assert embedding.lone_separations(signatures)[:2] == pytest.approx([0, 1 - noise])


def test_every_histogram_keeps_some_weight_and_colour_at_most_a_quarter():
    tone, colour = np.eye(8)[[1, 5]]
    assert embedding.histogram_weights(tone, False) == pytest.approx(np.array([1, 81, 1, 1, 1, 0, 1, 1]) / 87)
    assert embedding.histogram_weights(colour, True) == pytest.approx(np.where(colour, 0.25, 0.75 / 7))


def test_joining_gives_the_weighted_mean_of_the_cosines():
    vectors = dict.fromkeys(WIDTHS, np.eye(2)) | {"growth": np.array([[1.0, 0], [1, 0]])}
    first, second = embedding.joined(vectors, np.array([0.3, 0.7, 0, 0, 0, 0, 0, 0]))
    assert first @ second == pytest.approx(0.3)


def test_levels_are_matched_under_the_best_shift_at_a_cost():
    scales = np.eye(8)
    examples = np.array([scales[start : start + 4] for start in range(5)])
    assert embedding.matched(examples[[0, 2]], examples).round(2).tolist() == [
        [1, 0.97, 0.94, 0.91, 0],
        [0.94, 0.97, 1, 0.97, 0.94],
    ]
    assert embedding.matched(scales[None, [0, 1, 7, 7]], examples[:1]).item() == 0.5


@pytest.mark.parametrize("gamma", regression.GAMMAS)
@pytest.mark.parametrize("solver", [regression.exact_solutions, regression.nystrom_solutions])
def test_each_solution_is_kernel_ridge_and_leaves_each_example_out(solver, gamma):
    vectors = histograms.unit(np.random.default_rng(0).normal(size=(9, 20)))
    similarities, classes = vectors @ vectors.T, np.arange(9) % 3
    targets, others = np.eye(3)[classes], ~np.eye(9, dtype=bool)
    for solution, alpha in zip(solver(similarities, classes, gamma), regression.RIDGES, strict=True):
        # On unit vectors our kernel is scikit-learn's RBF at half the gamma, divided by gamma.
        peer = KernelRidge(alpha=alpha * solution.gamma, kernel="rbf", gamma=solution.gamma / 2)
        coefficients = peer.fit(vectors, targets).dual_coef_ * solution.gamma
        np.testing.assert_allclose(solution.coefficients, coefficients, atol=1e-8)
        left_out = [peer.fit(vectors[rest], targets[rest]).predict(vectors[~rest])[0] for rest in others]
        np.testing.assert_allclose(solution.left_out, left_out, atol=1e-7)


def test_with_fewer_centres_it_is_ridge_on_nystrom_features():
    vectors = histograms.unit(np.random.default_rng(0).normal(size=(12, 20)))
    classes, gamma = np.arange(12) % 3, 1.5
    targets, others = np.eye(3)[classes], ~np.eye(12, dtype=bool)
    features = Nystroem(gamma=gamma / 2, n_components=5).fit(vectors[:5]).transform(vectors) / np.sqrt(gamma)
    similarities = vectors @ vectors[:5].T
    solutions = regression.nystrom_solutions(similarities, classes, gamma)
    for solution, alpha in zip(solutions, regression.RIDGES, strict=True):
        peer, scores = Ridge(alpha, fit_intercept=False), regression.kernel(similarities, gamma)
        np.testing.assert_allclose(
            scores @ solution.coefficients, peer.fit(features, targets).predict(features)
        )
        left_out = [peer.fit(features[rest], targets[rest]).predict(features[~rest])[0] for rest in others]
        np.testing.assert_allclose(solution.left_out, left_out)


def test_the_left_out_error_weighs_classes_alike_and_passes_over_lone_examples():
    left_out = np.array([[1.0, -1], [-1, 1], [1, -1]])  # a margin of 2 deviations, twice the wrong way
    assert regression.left_out_error(left_out, np.array([0, 0, 1])) == pytest.approx(1)
    assert regression.left_out_error(left_out[[0, 0, 0]], np.array([0, 0, 1])) == pytest.approx(
        1 - np.tanh(2)
    )


def test_the_gain_of_small_classes_is_read_from_their_left_out_scores():
    classes = np.repeat([0, 1], [2, 101])
    left_out = np.eye(2)[classes] * np.exp([-2 / 1, -2 / 10])
    expected = [np.exp(2 * (2**-0.5 - 101**-0.5)), 1]
    assert regression.size_gains(left_out, classes) == pytest.approx(expected, rel=0.02)


def test_unevenness_and_contrast_are_read_from_the_tones():
    even, halved = toned((0, 3, 1), (1, 3, 1), (2, 3, 1), (3, 3, 1)), toned(*[(0, 3, 1), (0, 5, 1)] * 2)
    both = np.concatenate([even, halved])
    assert familiarity.unevenness(both) == pytest.approx([0.01, 0.01 + 2 - np.sqrt(2)])
    assert familiarity.contrast(both) == pytest.approx([np.sqrt(2 * 4), np.sqrt(4 * 8)])  # the bins' middles
    assert familiarity.least_contrast(both) == pytest.approx(0.7 * np.sqrt(8))
    assert familiarity.least_contrast(halved) == 2


def test_strangeness_joins_the_least_of_each_distance_with_the_unevenness():
    tones = np.zeros((3, 1, 486))
    tones[[0, 1, 2], 0, [0, 0, 1]] = tones[[0, 1, 2], 0, [432, 433, 432]] = 1
    assert familiarity.tone_distances(tones[:1], tones[1:]).tolist() == [[[0, 2]], [[2, 0]]]
    distances = np.array([[[1, 2**-5]], [[2**-10, 1]]])
    assert familiarity.strangeness(distances, np.array([2.0**-5])) == pytest.approx(2 ** -(2 + 4 + 1))


def test_resemblance_is_the_mean_of_the_best_similarity_and_the_best_score():
    assert familiarity.resemblance(np.array([[0.1, 0.5]]), np.array([[0.9, 0.2]])) == pytest.approx(0.7)


def test_the_limits_lie_a_margin_beyond_95_percent_with_classes_in_balance():
    classes, values = np.repeat([0, 1], [98, 2]), np.r_[0.1, 9, np.full(96, 0.5), 0.4, 0.6]
    assert familiarity.limits(values, values, classes) == pytest.approx((0.4 / 1.32, 0.6 * 1.32))
    assert familiarity.limits(values[:8], values[:8], np.arange(8)) == pytest.approx(
        (0.29 / 1.55, 0.06 * 1.5)
    )


def test_one_odd_pair_of_examples_cannot_let_everything_in():
    classes, strangenesses = np.repeat([0, 1, 2], 2), np.repeat([0.02, 0.04, 0.9], 2)
    assert familiarity.limits(strangenesses, strangenesses, classes)[1] == 0.085
    assert familiarity.limits(strangenesses, 10 * strangenesses, classes)[1] == pytest.approx(1.5 * 0.4)


def test_the_chance_distance_is_that_of_noise_from_its_own_expectation():
    noise = np.random.default_rng(1).normal(128, 30, (4, 64, 64)).astype(np.uint8)
    signatures = np.array(list(map(texture_signature, noise)))
    structures, chance = familiarity.structure_of(signatures)
    assert chance == pytest.approx(2 - 2 * structures @ familiarity.white_noise()[0], rel=0.6)
