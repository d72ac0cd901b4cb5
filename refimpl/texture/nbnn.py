"""Naive Bayes nearest neighbour (Timofte and Van Gool 2012, Section 3.3)."""

from refimpl._common.arrays import Float64s, Int64s
from refimpl.texture.nnc import nnc


def nbnn(X: Float64s, classes: Int64s, Y: Float64s) -> Float64s:
    """score_c = -sum of min ‖y - x‖², over the cells y of one image and the cells x of class c's examples."""
    return nnc(X, classes, Y).sum(axis=1)
