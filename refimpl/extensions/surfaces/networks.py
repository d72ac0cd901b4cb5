"""Classifiers of cells, with nothing to train: hidden units drawn from the examples, and one linear solve.

Fitting uses BLAS, so it agrees between machines to rounding. The equations are those of
docs/methods/surfaces.md.
"""

from typing import NamedTuple

import numpy as np

from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl.extensions.surfaces.units import LEAST_VARIANCE, Units, whitening

WHITENING_RIDGE = 0.3
RIDGE = 1e-3
SHRINKAGE = 0.01
TRIAL_UNITS = 96


class Network(NamedTuple):
    hidden: Units
    output: Units

    def reordered(self, classes: Int64s) -> "Network":
        """The network whose outputs are these of this one."""
        return Network(self.hidden, Units(self.output.weights[classes], self.output.offsets[classes]))


class Samples(NamedTuple):
    """Labelled cells, as (features, cells). Every class from 0 up has some."""

    cells: Float32s
    classes: Int64s
    windows: Int64s
    """Neighbouring cells of one class share a number. The numbers never fall."""
    folds: Int64s
    """The cells of a fold are left out together."""


def hidden_units(samples: Samples, count: int) -> Units:
    """Each unit's zero lies midway between two cells of different classes, drawn at random (Eq. S12)."""
    random, sizes = np.random.default_rng(0), np.bincount(samples.classes)
    first = random.integers(len(sizes), size=count)
    pairs = np.array([first, (first + random.integers(1, len(sizes), count)) % len(sizes)])
    drawn = np.argsort(samples.classes, kind="stable")[
        np.cumsum(sizes)[pairs] - 1 - random.integers(sizes[pairs])
    ]
    one, other = samples.cells.T[drawn].astype(np.float64)
    some = samples.cells[:, :: max(len(samples.classes) // 4096, 1)]
    spread = np.sqrt(some.var(axis=1, keepdims=True) + LEAST_VARIANCE)
    whiten = whitening(some / spread, WHITENING_RIDGE).weights / spread.T
    weights = (one - other) @ whiten.T @ whiten
    weights /= np.sqrt(((weights @ np.cov(some, bias=True)) * weights).sum(axis=1) + LEAST_VARIANCE)[
        :, np.newaxis
    ]
    return Units.of(weights, -(weights * (one + other)).sum(axis=1) / 2)


def regression_network(samples: Samples, units: int) -> Network:
    """Scores that are as near as can be to 1 for a cell's own class, and to 0 for the others (Eq. S13)."""
    hidden = hidden_units(samples, units)
    solution = _solved(*_moments(_activity(samples.cells, hidden), _indicators(samples)))
    return Network(hidden, Units.of(solution[:-1].T, solution[-1]))


def discriminant_network(samples: Samples, units: int) -> Network:
    """Fisher's discriminant between whole windows, in units of a class's typical lead (Eq. S14).

    It is linear in the hidden units, so a window's score is the mean of its cells'. Classes weigh the same.
    """
    hidden = hidden_units(samples, units)
    means, scatter = [], np.zeros((units, units))
    for number in range(samples.classes.max() + 1):
        own = samples.classes == number
        windows = _window_means(_activity(samples.cells[:, own], hidden)[:, :-1], samples.windows[own])
        means.append(windows.mean(axis=0, dtype=np.float64))
        scatter += np.cov(windows.T, bias=True)
    centres, middle = np.array(means), np.mean(means, axis=0)
    shrinkage = SHRINKAGE * scatter.trace() / units + RIDGE / 10
    weights = np.linalg.solve(scatter + shrinkage * np.eye(units), (centres - middle).T).T
    offsets = -(weights * (centres + middle)).sum(axis=1) / 2
    runner_up, best = np.sort(centres @ weights.T + offsets)[:, -2:].T
    lead = np.median(best - runner_up) or 1
    return Network(hidden, Units.of(weights / lead, offsets / lead))


def left_out_errors(samples: Samples) -> tuple[float, float]:
    """The shares of cells and of windows that a small network gets wrong in folds that it has not seen.

    Classes weigh the same.
    """
    activity, targets = _activity(samples.cells, hidden_units(samples, TRIAL_UNITS)), _indicators(samples)
    folds = [samples.folds == fold for fold in np.unique(samples.folds)]
    moments = [_moments(activity[fold], targets[fold]) for fold in folds]
    all_squares, all_products = (sum(parts) for parts in zip(*moments, strict=True))
    scores = np.empty_like(targets)
    for fold, (squares, products) in zip(folds, moments, strict=True):
        scores[fold] = activity[fold] @ _solved(all_squares - squares, all_products - products).astype(
            np.float32
        )
    _, firsts, window_of_cell = np.unique(samples.windows, return_index=True, return_inverse=True)
    by_window = np.add.reduceat(scores, firsts).argmax(axis=1)[window_of_cell]
    of_cells, of_windows = (
        float(np.mean(np.bincount(samples.classes, answers != samples.classes) / targets.sum(axis=0)))
        for answers in (scores.argmax(axis=1), by_window)
    )
    return of_cells, of_windows


def _activity(cells: Float32s, hidden: Units) -> Float32s:
    """(cells, units + 1): the rectified answers, and a last column of ones for the constant term."""
    activity = cells.T @ np.pad(hidden.weights.T, [(0, 0), (0, 1)])
    activity += np.append(hidden.offsets, np.float32(1))
    return np.maximum(activity, 0, out=activity)


def _indicators(samples: Samples) -> Float32s:
    return np.eye(samples.classes.max() + 1, dtype=np.float32)[samples.classes]


def _moments(activity: Float32s, targets: Float32s) -> tuple[Float64s, Float64s]:
    return (activity.T @ activity).astype(np.float64), (activity.T @ targets).astype(np.float64)


def _solved(squares: Float64s, products: Float64s) -> Array:
    count = max(squares[-1, -1], 1)
    return np.linalg.solve(squares + RIDGE * count * np.eye(len(squares)), products)


def _window_means(rows: Float32s, windows: Int64s) -> Float32s:
    _, firsts, sizes = np.unique(windows, return_index=True, return_counts=True)
    return np.array(
        [rows[first : first + size].mean(axis=0) for first, size in zip(firsts, sizes, strict=True)]
    )
