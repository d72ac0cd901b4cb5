"""The steps that both packages share, by hand or against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import Ridge

import fastimpl
import refimpl
from fastimpl.extensions import surfaces
from refimpl.extensions.surfaces import maps, networks, novelty
from refimpl.extensions.surfaces.baseline import Baseline, baseline_of, parts_of, suspects
from refimpl.extensions.surfaces.networks import Samples
from refimpl.extensions.surfaces.outlines import flaws_of
from refimpl.extensions.surfaces.scratches import line_strengths


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def test_novelty_is_the_nearest_distance_over_the_spacing_among_other_owners():
    owners, new = np.arange(200) % 3, normal(4, 20, seed=1)
    memory, chosen = novelty.remember(surfaces, normal(4, 200), owners)
    squares = cdist(memory.cells, memory.cells, "sqeuclidean")
    squares[np.equal.outer(owners[chosen], owners[chosen])] = np.inf
    spacings = np.sort(squares)[:, :30].mean(axis=1) ** 0.45
    distances = cdist(surfaces.responses(new, memory.whitening).T, memory.cells)
    expected = distances.min(axis=1) / spacings[distances.argmin(axis=1)]
    np.testing.assert_allclose(novelty.novelty(surfaces, new, memory), expected, rtol=1e-4)


def test_rare_cells_are_remembered():
    cells = normal(3, 40_000)
    cells[0, :20] += 30
    _, chosen = novelty.remember(surfaces, cells, np.arange(40_000) % 2)
    assert len(set(chosen)) == novelty.REMEMBERED and (chosen < 20).sum() >= 10  # an even draw has 1.5


def test_heat_fades_towards_the_edge():
    heat = novelty.heat_of(surfaces, np.ones((9, 9), np.float32))
    assert [heat[4, 4], heat[0, 4], heat[0, 0]] == [1, 10 / 16, (10 / 16) ** 2]


@pytest.mark.parametrize("rate", [0.001, 0.05, 0.3])
def test_with_many_pictures_the_threshold_is_gumbels_quantile(rate):
    quantile = (stats.gumbel_r.isf(rate) - stats.gumbel_r.mean()) / stats.gumbel_r.std()
    many, few = (Baseline(2, 0.1, pictures, 100, 0).threshold(rate) for pictures in (10**9, 3))
    assert many == pytest.approx(np.exp(0.1 * quantile)) and few > many


def test_the_threshold_keeps_its_rate_for_pictures_of_any_size():
    random, rates = np.random.default_rng(0), []
    for _ in range(100):
        baseline = baseline_of(list(np.exp(random.gumbel(0, 0.1, (20, 9)))), np.full(20, 90))
        limits = np.log([baseline.threshold(0.05) * baseline.unit(cells) for cells in (90, 900)])
        rates.append(stats.gumbel_r.sf(limits, 0.1 * np.log([9, 90]), 0.1))
    assert np.mean(rates, axis=0) == pytest.approx(0.05, abs=0.015)


def test_parts_divide_what_the_mask_leaves():
    counts = np.pad(np.ones((3, 6), bool), [(0, 0), (2, 0)])
    assert parts_of(counts)[[0, 2]].tolist() == [[-1, -1, 0, 0, 1, 1, 2, 2], [-1, -1, 6, 6, 7, 7, 8, 8]]


def test_only_a_picture_far_above_enough_others_is_suspect():
    assert np.flatnonzero(suspects(np.array([1, 1.02, 0.5, 0.98, 1.1, 1.6, 1]))).tolist() == [5]
    assert suspects(np.array([1, 1, 2])).tolist() == [False, False, True]
    assert not suspects(np.array([1, 1, 1.3])).any() and not suspects(np.array([1, 9])).any()


@pytest.mark.parametrize("package", [fastimpl, refimpl])
@pytest.mark.parametrize("level", [40, 220])
def test_a_tree_outlines_a_flaw_to_the_pixel(package, level):
    grey, scores = (128 + 5 * normal(96, 96)).astype(np.uint8), np.full((12, 12), 0.8, np.float32)
    truth = np.zeros(grey.shape, bool)
    truth[42:45, 35:52] = truth[42:55, 35:38] = True
    grey[truth] = grey[80:84, 4:8] = level  # the second is not warm
    scores[4:8, 3:8], scores[5, 5] = 1.5, 2
    [flaw] = flaws_of(package, grey, None, scores, 8, 1.2)
    assert (flaw.score, flaw.top, flaw.left, flaw.bottom, flaw.right, flaw.area) == (2, 42, 35, 55, 52, 81)
    assert np.array_equal(flaw.pixels, truth[42:55, 35:52])


def test_a_flaw_with_no_shape_gets_the_upper_half_of_its_heat():
    scores = np.zeros((8, 8), np.float32)
    scores[3:5, 2:5] = 2
    [flaw] = flaws_of(fastimpl, np.full((64, 64), 9, np.uint8), None, scores, 8, 1.2)
    assert (flaw.top, flaw.left, flaw.bottom, flaw.right) == (26, 18, 38, 38)


@pytest.fixture
def samples():
    classes = np.repeat(range(3), 400)
    cells = normal(4, 1200) + np.eye(4, dtype=np.float32)[:, classes]
    return Samples(cells, classes, np.arange(1200) // 4, np.arange(1200) // 4 % 4)


def activity(samples, network):
    return surfaces.responses(samples.cells, network.hidden).clip(0).T.astype(float)


def test_a_hidden_unit_is_zero_midway_between_two_classes():
    pair = Samples(np.float32([[1, 5], [2, 0]]), *[np.arange(2)] * 3)
    answers = surfaces.responses(pair.cells, networks.hidden_units(pair, 6))
    np.testing.assert_allclose(np.sort(answers), [[-1, 1]] * 6, atol=1e-4)


def test_the_regression_agrees_with_scikit_learn(samples):
    network = networks.regression_network(samples, 20)
    rows = np.column_stack([activity(samples, network), np.ones(1200)])
    expected = Ridge(1.2, fit_intercept=False).fit(rows, np.eye(3)[samples.classes]).predict(rows)
    np.testing.assert_allclose(surfaces.network_scores(samples.cells, *network).T, expected, atol=1e-3)


def test_the_discriminant_agrees_with_scikit_learn(samples):
    network = networks.discriminant_network(samples, 20)
    windows = activity(samples, network).reshape(300, 4, 20).mean(axis=1)
    peer = LinearDiscriminantAnalysis("lsqr", 0.01).fit(windows, samples.classes[::4])
    scores = surfaces.network_scores(samples.cells, *network).T.reshape(300, 4, 3).mean(axis=1)
    assert (
        np.corrcoef(np.diff(scores).ravel(), np.diff(peer.decision_function(windows)).ravel())[0, 1] > 0.9999
    )
    assert np.median(np.diff(np.sort(scores.reshape(3, 100, 3).mean(axis=1)))[:, -1]) == pytest.approx(
        1, 1e-4
    )


def test_left_out_errors_are_lower_for_windows_and_are_not_fooled_by_memory(samples):
    of_cells, of_windows = networks.left_out_errors(samples)
    assert 0.33 < of_cells < 0.45 and 0.08 < of_windows < 0.2  # the least possible are 0.37 and 0.13
    repeated = samples._replace(cells=normal(4, 30).repeat(40, axis=1), folds=np.arange(1200) // 40 % 4)
    assert networks.left_out_errors(repeated)[0] > 0.4


def test_voting_removes_a_speck_and_the_sliver_of_a_third_class():
    scores = np.zeros((3, 30, 30), np.float32)
    scores[0, :, :15] = scores[1, :, 15:] = scores[1, 9, 4] = 1
    scores[2] = 0.65  # the best on average, wherever a window holds both of the others
    assert np.array_equal(maps.voted(surfaces, scores, 4).argmax(axis=0), np.indices((30, 30))[1] // 15)


def test_a_border_moves_to_the_step_in_the_picture():
    truth = np.indices((32, 40))[1] >= 17
    cells = np.indices((8, 10))[1] >= 4
    scores = maps.along_borders(surfaces, np.float32([~cells, cells]), np.uint8(60 + 100 * truth), 4)
    assert np.array_equal(scores.argmax(axis=0), truth)


def test_a_line_s_strength_is_its_contrast_over_17_pixels_and_an_edge_has_none():
    levels = np.full((40, 80), 100, np.uint8)
    levels[:, 20], levels[:, 40:] = 97, 120
    dark, bright = line_strengths(levels, sound=np.indices(levels.shape)[1] > 60)
    assert dark[20, 20] == 17 * 3 and not dark[:, 35:].any() and not bright[:, 35:].any()
