"""Linear units, applied to every cell of a description: whitening, nearest neighbours and small networks.

`cells` is (features, ...) float32. All arithmetic is float32, in the order written here.
"""

from typing import NamedTuple

import numpy as np

from refimpl._common.arrays import Array, Float32s

LEAST_VARIANCE = 1e-6


class Units(NamedTuple):
    """Unit j answers a cell x with offsets[j] + weights[j] . x."""

    weights: Float32s
    offsets: Float32s

    @classmethod
    def of(cls, weights: Array, offsets: Array) -> "Units":
        return cls(np.ascontiguousarray(weights, np.float32), np.ascontiguousarray(offsets, np.float32))


def responses(cells: Float32s, units: Units) -> Float32s:
    """(units, ...): each unit's answer to each cell."""
    total = np.multiply.outer(units.offsets, np.ones(cells.shape[1:], np.float32))
    for weights, feature in zip(units.weights.T, cells, strict=True):
        total += np.multiply.outer(weights, feature)
    return total


def strongest_unit(cells: Float32s, units: Units) -> Array:
    """For each cell, the first unit with the greatest answer, as int32."""
    strongest = [responses(cell, units).argmax() for cell in cells.reshape(len(cells), -1).T]
    return np.array(strongest, np.int32).reshape(cells.shape[1:])


def network_scores(cells: Float32s, hidden: Units, output: Units) -> Float32s:
    """The answers of the output units to the positive part of the hidden units' answers."""
    return responses(np.maximum(responses(cells, hidden), 0), output)


def whitening(cells: Float32s, ridge: float) -> Units:
    """Units whose answers to these (features, cells) are centred, uncorrelated and of one size (Eq. S5).

    Each direction's variance is first raised by `ridge` times the mean, so that mere noise stays small.
    """
    variances, axes = np.linalg.eigh(np.cov(cells, bias=True))
    weights = (axes / np.sqrt(variances + ridge * variances.mean() + LEAST_VARIANCE)).T
    return Units.of(weights, -weights @ cells.mean(axis=1, dtype=np.float64))
