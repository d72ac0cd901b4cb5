"""The nearest mean classifier (Timofte and Van Gool 2012, Section 3.1)."""

import numpy as np

from refimpl._common.arrays import Float64s, Int64s
from refimpl.texture.nnc import squared_distances


def nmc(X: Float64s, classes: Int64s, Y: Float64s) -> Float64s:
    """score_c(y) = -‖y - mean_c‖²"""
    return -squared_distances(class_means(X, classes), Y)


def class_means(X: Float64s, classes: Int64s) -> Float64s:
    """A column for each class."""
    return np.array([X[:, classes == c].mean(axis=1) for c in np.unique(classes)]).T
