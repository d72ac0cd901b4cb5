"""Kernel ridge classification of texture signatures."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from refimpl.arrays import Floats, Singles


@dataclass(frozen=True)
class RidgeModel:
    """A fitted classifier. Below `threshold`, a familiarity means "unknown"."""

    centres: Singles
    coefficients: Floats
    threshold: float


def _kernel(signatures: Singles, centres: Singles) -> Floats:
    lengths = (signatures**2).sum(axis=1)[:, None] + (centres**2).sum(axis=1)
    return np.exp(2 * signatures @ centres.T - lengths, dtype=np.float64)


def fit_ridge(signatures: ArrayLike, classes: ArrayLike) -> RidgeModel:
    """Fit to signatures and their classes, numbered from 0."""
    centres, classes = np.asarray(signatures, np.float32), np.asarray(classes)
    targets = np.eye(classes.max() + 1)[classes]
    kernel = _kernel(centres, centres) + 1e-3 * np.eye(len(centres))
    return RidgeModel(centres, np.linalg.solve(kernel, targets), 0.7)


def ridge_scores(model: RidgeModel, signatures: ArrayLike) -> tuple[Floats, Floats]:
    """Each signature's score for each class, and its familiarity."""
    kernel = _kernel(np.asarray(signatures, np.float32), model.centres)
    return kernel @ model.coefficients, kernel.max(axis=1)
