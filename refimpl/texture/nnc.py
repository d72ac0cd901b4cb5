"""The nearest neighbour classifier (Timofte and Van Gool 2012, Section 3.1)."""

import numpy as np

from refimpl._common.arrays import Float64s, Int64s


def nnc(X: Float64s, classes: Int64s, Y: Float64s) -> Float64s:
    """score_c(y) = -min ‖y - x‖², over the atoms x of class c."""
    distances = squared_distances(X, Y)
    return -np.array([distances[classes == c].min(axis=0) for c in np.unique(classes)])


def squared_distances(X: Float64s, Y: Float64s) -> Float64s:
    """‖y - x‖², with a row for each atom x and a column for each query y."""
    from scipy.spatial.distance import cdist

    return np.asarray(cdist(X.T, Y.T, "sqeuclidean"))
