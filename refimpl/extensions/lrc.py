"""LRC: CRC's ridge regression, on one class at a time. It is not in the paper; see docs/methods/lrc.md."""

import numpy as np

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.vector_checks import check_ridge_size, usable_ridge


def groups(classes: Int64s) -> tuple[list[Int64s], int]:
    """The atoms of each subspace, and the size of the smallest class.

    More atoms explain more of anything, so a large class is cut into groups of about that size.
    """
    smallest = int(np.bincount(classes).min())
    members = [np.flatnonzero(classes == c) for c in np.unique(classes)]
    return [group for rows in members for group in np.array_split(rows, len(rows) // smallest)], smallest


def subspaces(atoms: Array, classes: Int64s, lambda_: float) -> tuple[Float64s, Int64s]:
    """Equally many axes R for each group, as rows, and the class of each axis.

    Along a singular vector of the group with squared singular value w, ridge regression leaves the share
    lambda / (w + lambda) of a query unexplained. The axes are scaled so that ‖y - Xa‖² = ‖y‖² - ‖Ry‖².
    """
    members, smallest = groups(classes)
    axes = []
    for group in members:
        check_ridge_size(atoms[group])
        _, singular_values, vectors = np.linalg.svd(atoms[group].astype(np.float64), full_matrices=False)
        w = singular_values[:, None] ** 2
        ridge = usable_ridge(lambda_, w.sum())
        axes.append((vectors * np.sqrt(w * (w + 2 * ridge)) / (w + ridge))[:smallest])
    return np.concatenate(axes), np.repeat([classes[group[0]] for group in members], len(axes[0]))


def lrc(R: Float64s, classes: Int64s, Y: Float64s) -> Float64s:
    """score_c(y) = -‖y - Xa‖ for the best group of class c. The columns of R are the axes of `subspaces`."""
    residuals = np.full((classes.max() + 1, Y.shape[1]), np.inf)
    for axes in groups(classes)[0]:
        unexplained = (Y**2).sum(axis=0) - ((R[:, axes].T @ Y) ** 2).sum(axis=0)
        residuals[classes[axes[0]]] = np.minimum(residuals[classes[axes[0]]], unexplained)
    return -np.sqrt(np.maximum(residuals, 0))
