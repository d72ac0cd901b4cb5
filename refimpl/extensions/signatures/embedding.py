"""From signatures to unit vectors whose dot product says how alike two textures are.

A texture varies between its own quarters, and as it is shrunk. Whatever varies so says little about its
class, so each histogram is whitened against it. docs/methods/texture-default.md numbers the equations.
"""

from collections.abc import Iterator

import numpy as np

from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl.extensions.signatures.recipe import LENGTH, PARTS, QUARTERS

BLEND = np.array([3, 2, 2, 1], np.float32) / 8  # the weight of the picture and of each smaller copy
NOISE_FLOOR = 0.02  # added to every direction's variance, as a share of their mean
LEAST_WEIGHT = 0.1  # added to every histogram's weight, as a share of their mean
MOST_COLOUR = 0.25  # so that grey queries can still be answered
BATCH = 256


def unit(vectors: Array) -> Array:
    """Each row at length 1. A row of zeros stays so."""
    return vectors / np.maximum(lengths(vectors), np.float32(1e-12))


def lengths(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]


def batches(count: int) -> Iterator[slice]:
    return (slice(start, start + BATCH) for start in range(0, count, BATCH))


def levels_of(signatures: Float32s) -> Float32s:
    """The quarters joined into the whole picture's histograms, followed by those of the smaller copies."""
    quarters = signatures[:, :QUARTERS]
    whole = np.sqrt(np.einsum("nqi,nqi->ni", quarters, quarters))
    return np.concatenate([whole[:, None], signatures[:, QUARTERS:]], axis=1)


def blended(signatures: Float32s) -> Float32s:
    """One vector for each signature: a weighted mean of its levels. Eq. T5"""
    return np.concatenate([BLEND @ levels_of(signatures[batch]) for batch in batches(len(signatures))])


def variations(histogram: Float32s) -> Float32s:
    """How each quarter departs from its share of the whole, and each level from their mean. Eq. T6"""
    quarters, levels = histogram[:, :QUARTERS], levels_of(histogram)
    between_quarters = quarters - lengths(quarters) * levels[:, :1]
    between_levels = (levels - levels.mean(axis=1, keepdims=True)) / 3
    return np.concatenate([between_quarters, between_levels], axis=1)


def nuisance_axes(rows: Float32s) -> Float64s:
    """A, such that I - A'A is the inverse root of rows' rows + floor I, scaled to spare quiet directions.

    The floor is NOISE_FLOOR times the mean eigenvalue. Eq. T7
    """
    few = len(rows) < rows.shape[1]
    variances, axes = np.linalg.eigh((rows @ rows.T if few else rows.T @ rows).astype(np.float64))
    variances = variances.clip(0)
    floor = NOISE_FLOOR * variances.sum() / rows.shape[1] + 1e-9
    kept = np.sqrt(floor / (variances + floor))
    if few:
        # These axes have length sqrt(variance), and (1 - kept) / variance is written without dividing by it.
        return (axes / np.sqrt((1 + kept) * (variances + floor))).T @ rows
    return (axes * np.sqrt(1 - kept)).T


def fitted_whitening(signatures: Float32s, balance: Float64s) -> tuple[Float32s, Float32s]:
    """The mean, and every histogram's nuisance axes side by side. `balance` weighs the examples."""
    vectors, mean, axes = blended(signatures), np.zeros(LENGTH, np.float32), []
    for part in PARTS.values():
        present = balance * vectors[:, part].any(axis=1)
        mean[part] = present @ vectors[:, part] / (present.sum() or 1)
        rows = variations(signatures[:, :, part]) * np.sqrt(balance, dtype=np.float32)[:, None, None]
        axes.append(nuisance_axes(rows.reshape(-1, rows.shape[2])))
    most = max(map(len, axes))
    return mean, np.hstack([np.pad(a, [(0, most - len(a)), (0, 0)]) for a in axes], dtype=np.float32)


def whitened(vectors: Float32s, mean: Float32s, nuisance: Float32s) -> Float32s:
    """Each histogram centred, whitened and brought to length 1; zero if the picture lacks it. Eq. T7"""
    result = np.empty_like(vectors)
    for part in PARTS.values():
        axes = nuisance[: part.stop - part.start, part]
        centred = (vectors[:, part] - mean[part]) * vectors[:, part].any(axis=1, keepdims=True)
        result[:, part] = unit(centred - centred @ axes.T @ axes)
    return result


def histogram_weights(vectors: Float32s, classes: Int64s, balance: Float64s) -> Float32s:
    """More weight for the histograms that set pairs of one class further above other pairs. Eq. T8"""
    together = classes[:, None] == classes
    apart = np.where(together, 0, np.outer(balance, balance))
    alike = np.where(together, balance, 0.0)
    np.fill_diagonal(alike, 0)
    alike *= balance[:, None] / alike.sum(axis=1, keepdims=True).clip(1e-300)
    separations = np.zeros(len(PARTS))
    for k, part in enumerate(PARTS.values()):
        cosines = vectors[:, part] @ vectors[:, part].T
        usual = np.average(cosines, weights=apart)
        variance = np.average((cosines - usual) ** 2, weights=apart)
        separations[k] = max(np.average(cosines, weights=alike) - usual, 0) ** 2 / (variance + 0.005)
    weights = separations + (LEAST_WEIGHT * separations.mean() or 1)
    weights[-1] = min(weights[-1], weights[:-1].sum() * MOST_COLOUR / (1 - MOST_COLOUR))
    return (weights / weights.sum()).astype(np.float32)


def lone_weights(signatures: Float32s) -> Float32s:
    """With no pair of one class: the share of the examples' variance that is not sampling noise."""
    weights = np.full(len(PARTS), LEAST_WEIGHT / len(PARTS), np.float32)
    for k, part in enumerate(PARTS.values()):
        histogram = signatures[:, :, part]
        noise = (variations(histogram)[:, :QUARTERS] ** 2).sum() / (QUARTERS - 1) / len(histogram)
        variance = levels_of(histogram)[:, 0].var(axis=0, ddof=1).sum()
        weights[k] += max(variance - noise, 0) / (variance + 1e-9)
    return weights / weights.sum()


def weighted(vectors: Float32s, weights: Float32s) -> Float32s:
    """Unit vectors whose dot product is the weighted mean of the histograms' cosines. Eq. T9"""
    return unit(vectors * np.repeat(np.sqrt(weights), [part.stop - part.start for part in PARTS.values()]))
