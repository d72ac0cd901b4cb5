"""Quick, rough products with a dictionary that is too large for a Gram matrix.

They are in float32, with a bound on their error. That rules out nearly every atom, and the few that are left
are measured in float64, so the rough products never decide anything.
"""

from typing import TYPE_CHECKING

import numpy as np

from fastimpl.instruction_sets import Kernel
from fastimpl.texture.blocks import spans
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Array, Float32s, Float64s

if TYPE_CHECKING:
    from fastimpl.texture import _sparse
else:
    _sparse = Kernel("fastimpl.texture._sparse")

DENSEST_SPARSE = 0.4  # with a greater share of entries that are not 0, BLAS is faster
ROUNDING = 2.0**-24  # the relative error of one float32 operation


class Screen:
    """A dictionary in float32, without its zeros if they are most of it."""

    def __init__(self, atoms: Array) -> None:
        self.atoms = atoms.astype(np.float32, copy=False)
        self.squares = np.vecdot(self.atoms, self.atoms)
        self.longest = float(np.sqrt(self.squares.max())) + 1e-15  # the addition covers underflow
        filled = sum(np.count_nonzero(self.atoms[span] != 0) for span in spans(*atoms.shape))
        self.sparse = filled <= DENSEST_SPARSE * atoms.size
        self.terms = atoms.shape[1]  # of a product, at most
        if self.sparse:
            self.starts = np.zeros(len(atoms) + 1, np.int64)
            self.entries = np.empty(filled + 1, np.int32), np.empty(filled + 1, np.float32)
            _sparse.drop_zeros(self.atoms, self.starts, *self.entries)
            self.terms = np.diff(self.starts).max()

    def products(self, vectors: Array) -> Float32s:
        """The dot product of each vector with each atom."""
        rough = vectors.astype(np.float32)
        if not self.sparse:
            return rough @ self.atoms.T
        result = np.empty((len(rough), len(self.atoms)), np.float32)

        def multiply(start: int, stop: int) -> None:
            for first in range(0, len(rough), _sparse.VECTORS_AT_ONCE):
                tile = slice(first, first + _sparse.VECTORS_AT_ONCE)
                _sparse.multiply(
                    self.starts[start : stop + 1], *self.entries, rough[tile], result[tile, start:stop]
                )

        in_chunks(multiply, len(self.atoms), self.starts[-1] / len(self.atoms) * (0.5 + len(rough) / 50))
        return result

    def error(self, lengths: Float64s, more_roundings: int = 0) -> Float64s:
        """The most that a product with a vector of each length can be off by; infinite near overflow."""
        roundings = 1.1 * (self.terms + 4 + more_roundings)
        size = (lengths + 1e-15) * self.longest
        return np.where(np.maximum(size, lengths) < 1e30, roundings * ROUNDING * size, np.inf)


def not_below(values: Float32s, bar: float) -> Array:
    """The places of the values that may reach the bar. A NaN, from an overflow, rules nothing out."""
    return np.flatnonzero(~(values < bar))
