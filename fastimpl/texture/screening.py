"""Quick, rough products with a dictionary that is too large for a Gram matrix.

They are in float32, with a bound on their error. That rules out nearly every atom, and the few that are left
are measured in float64, so the rough products never decide anything.
"""

import numpy as np

from refimpl._common.arrays import Array, Float32s, Float64s

ROUNDING = 2.0**-24  # the relative error of one float32 operation


class Screen:
    def __init__(self, atoms: Array) -> None:
        self.atoms = atoms.astype(np.float32, copy=False)
        self.squares = np.vecdot(self.atoms, self.atoms)
        self.longest = float(np.sqrt(self.squares.max())) + 1e-15  # the addition covers underflow

    def products(self, vectors: Array) -> Float32s:
        """The dot product of each vector with each atom."""
        return vectors.astype(np.float32) @ self.atoms.T

    def error(self, lengths: Float64s, more_roundings: int = 0) -> Float64s:
        """The most that a product with a vector of each length can be off by; infinite near overflow."""
        roundings = 1.1 * (self.atoms.shape[1] + 4 + more_roundings)
        size = (lengths + 1e-15) * self.longest
        return np.where(np.maximum(size, lengths) < 1e30, roundings * ROUNDING * size, np.inf)


def not_below(values: Float32s, bar: float) -> Array:
    """The places of the values that may reach the bar. A NaN, from an overflow, rules nothing out."""
    return np.flatnonzero(~(values < bar))
