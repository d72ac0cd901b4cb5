"""From signatures to unit vectors, and from those to how alike two textures are.

A texture varies between its own quarters, and as it is shrunk. Whatever varies so says little about its
class, so each histogram is whitened against it. docs/methods/texture-default.md has the equations.
"""

from collections.abc import Iterable
from functools import cache

import numpy as np

from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl._common.cholesky import inverse_factor
from refimpl.extensions.signatures.histograms import between_quarters, compared, lengths, levels_of, unit
from refimpl.extensions.signatures.recipe import LENGTH, QUARTERS, end_to_end

NOISE_FLOOR = 0.02  # added to every direction's variance, as a share of their mean
LEAST_WEIGHT = 0.1  # added to every histogram's weight, as a share of their mean
MOST_COLOUR = 0.25  # so that grey queries can still be answered
SHIFT_COST = 0.03  # taken from a similarity for each level by which two pictures' scales differ
BLEND: Array = np.array([[3, 2, 2, 1]], np.float32) / 8  # the weights of the levels, where they are blended
# These three orthonormal contrasts of the levels scatter just as their four departures from the mean do.
CONTRASTS: Array = np.array([[1, 1, -1, -1], [1, -1, 1, -1], [1, -1, -1, 1]], np.float32) / 2

WIDTHS = {name: len(values) for name, values in compared(np.zeros(LENGTH, np.float32)).items()}
COLUMNS = end_to_end(WIDTHS)
WIDTH = sum(WIDTHS.values())


def blended(histograms: dict[str, Float32s]) -> dict[str, Float32s]:
    """The weighted mean of each histogram's levels, as its only level."""
    return {name: BLEND @ levels for name, levels in histograms.items()}


def by_level(signatures: Float32s, blend: bool = False) -> dict[str, Float32s]:
    """Each histogram as (pictures, levels, bins)."""
    histograms = compared(levels_of(signatures))
    return blended(histograms) if blend else histograms


def whitening_matrix(scatter: Array) -> Float64s:
    """A W with W W' = (N / f + I)^-1, where N is the scatter and f is NOISE_FLOOR of its mean eigenvalue."""
    floor = NOISE_FLOOR * scatter.trace(dtype=np.float64) / len(scatter) + 1e-9
    return inverse_factor(scatter / floor + np.eye(len(scatter)))


def scatter_of(departures: Float32s, balance: Float64s) -> Array:
    """The sum of d d' over (pictures, views, bins), with each picture weighed by its `balance`."""
    rows: Array = departures * np.sqrt(balance, dtype=np.float32)[:, None, None]
    rows = rows.reshape(-1, rows.shape[-1])
    # A few rows leave most directions with no variance, and whitening would magnify float32's rounding there.
    rows = rows.astype(np.float64) if len(rows) < rows.shape[1] else rows
    return rows.T @ rows


def fitted_whitening(
    signatures: Float32s, histograms: dict[str, Float32s], balance: Float64s
) -> tuple[Float32s, Float32s]:
    """The mean, and the whitening matrices side by side, from signatures and their `by_level`. Eq. T7"""
    mean, whitening = np.zeros(WIDTH, np.float32), np.zeros((max(WIDTHS.values()), WIDTH), np.float32)
    for name, quarters in compared(signatures[:, :QUARTERS]).items():
        levels = histograms[name]
        present = balance * levels.any(axis=(1, 2))
        if not present.any():
            continue
        within = quarters - lengths(quarters) * unit(levels[:, :1])
        scatter = scatter_of(within, balance) + scatter_of(CONTRASTS @ levels, balance / 3**2)
        mean[COLUMNS[name]] = present @ (BLEND @ levels)[:, 0] / present.sum()
        whitening[: WIDTHS[name], COLUMNS[name]] = whitening_matrix(scatter)
    return mean, whitening


def whitened(histograms: dict[str, Float32s], mean: Float32s, whitening: Float32s) -> dict[str, Float32s]:
    """Each histogram centred, whitened and brought to length 1; zero if the picture lacks it. Eq. T8"""
    vectors = {}
    for name, levels in histograms.items():
        rows = levels.reshape(-1, WIDTHS[name])
        centred = (rows - mean[COLUMNS[name]]) * rows.any(axis=1, keepdims=True)
        vectors[name] = unit(centred @ whitening[: WIDTHS[name], COLUMNS[name]]).reshape(levels.shape)
    return vectors


def separations(histograms: Iterable[Float32s], classes: Int64s, balance: Float64s) -> list[float]:
    """How far each whitened histogram's cosines set the pairs of one class above other pairs. Eq. T9"""
    together = classes[:, None] == classes
    apart, alike = np.where(together, 0, np.outer(balance, balance)), np.where(together, balance, 0.0)
    np.fill_diagonal(alike, 0)
    alike *= balance[:, None] / alike.sum(axis=1, keepdims=True).clip(1e-300)
    apart, alike = (apart / apart.sum()).ravel(), (alike / alike.sum()).ravel()

    def separation(vectors: Float32s) -> float:
        rows = vectors.reshape(len(vectors), -1)
        cosines = np.divide(rows @ rows.T, vectors.shape[1], dtype=np.float64).ravel()
        usual = apart @ cosines
        return float(max(alike @ cosines - usual, 0) ** 2 / (apart @ cosines**2 - usual**2 + 0.005))

    return list(map(separation, histograms))


def lone_separations(signatures: Float32s) -> list[float]:
    """With one example a class: the share of each histogram's variance that its quarters do not explain."""
    separations = []
    for quarters in compared(signatures[:, :QUARTERS]).values():
        noise = between_quarters(quarters).mean() / (QUARTERS - 1)
        variance = np.linalg.norm(quarters, axis=1).var(axis=0, ddof=1).sum()
        separations.append(max(variance - noise, 0) / (variance + 1e-9))
    return separations


def histogram_weights(separations: Float64s, has_colour: bool) -> Float32s:
    """More weight for the histograms that separate the classes better."""
    weights = separations + (LEAST_WEIGHT * separations.mean() or 1)
    colour = list(WIDTHS).index("colour")
    most = (weights.sum() - weights[colour]) * MOST_COLOUR / (1 - MOST_COLOUR)
    weights[colour] = min(weights[colour], most) * has_colour
    return (weights / weights.sum()).astype(np.float32)


def joined(vectors: dict[str, Float32s], weights: Float32s) -> Float32s:
    """Unit vectors whose dot product is the weighted mean of the histograms' cosines."""
    parts = [vectors[name] * np.sqrt(weight) for name, weight in zip(WIDTHS, weights, strict=True) if weight]
    return unit(np.concatenate(parts, axis=-1))


@cache
def shift_means(levels: int) -> tuple[Float32s, Float32s]:
    """Each shift of scale, and a row that averages the pairs of levels which it lines up."""
    shifts = range(1 - levels, levels)
    pairs = np.array([np.eye(levels, k=shift).ravel() / (levels - abs(shift)) for shift in shifts])
    return np.array(shifts, np.float32), pairs.astype(np.float32)


def matched(queries: Array, examples: Array, shift_cost: float = SHIFT_COST) -> Array:
    """For each pair of pictures, the mean cosine of their levels under the best shift of scale. Eq. T10"""
    count, levels, width = examples.shape
    cosines = examples.reshape(-1, width) @ queries.reshape(-1, width).T
    if levels == 1:
        return cosines.T
    by_pair = (
        cosines.reshape(count, levels, len(queries), levels).transpose(3, 1, 2, 0).reshape(levels**2, -1)
    )
    shifts, means = shift_means(levels)
    return (means @ by_pair - shift_cost * abs(shifts)[:, None]).max(axis=0).reshape(len(queries), count)
