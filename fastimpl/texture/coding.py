"""The sparse coder and INNC's loop, with the queries shared among threads."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.instruction_sets import Kernel
from fastimpl.threads import in_shares
from refimpl.arrays import Counts, Floats
from refimpl.checks import checked_number
from refimpl.texture import coding

if TYPE_CHECKING:
    from fastimpl.texture import _coding
else:
    _coding = Kernel("fastimpl.texture._coding")


def sparse_codes(gram: ArrayLike, correlations: ArrayLike, regularisation: float = 0.05) -> Floats:
    """The lasso's coefficients for each query. See `refimpl.sparse_codes`."""
    matrix, queries = coding.checked_products(gram, correlations)
    regularisation = checked_number(regularisation, "regularisation", coding.LOWEST_REGULARISATION)
    limits = coding.TOLERANCE, coding.DAMPING, matrix.diagonal().max(), coding.step_limit(len(matrix))
    codes = np.zeros(queries.shape)

    def solve(start: int, stop: int) -> bool:
        return _coding.sparse_codes(matrix, queries[start:stop], regularisation, *limits, codes[start:stop])

    if not all(in_shares(solve, len(queries), 5000 + 40 * len(matrix))):
        raise ValueError(coding.NOT_A_GRAM_MATRIX)
    return codes


def iterative_neighbours(gram: ArrayLike, correlations: ArrayLike, regularisation: float = 0.05) -> Counts:
    """The example that INNC chooses at each step for each query. See `refimpl.iterative_neighbours`."""
    matrix, queries = coding.checked_products(gram, correlations)
    weights, halves = coding.step_weights(regularisation), matrix.diagonal() / 2
    chosen = np.empty((len(queries), len(weights)), np.int64)

    def choose(start: int, stop: int) -> bool:
        return _coding.iterative_neighbours(
            matrix, halves, queries[start:stop], weights, np.empty(len(matrix)), chosen[start:stop]
        )

    if not all(in_shares(choose, len(queries), len(weights) * (20 + len(matrix) / 8))):
        raise ValueError(coding.NOT_A_GRAM_MATRIX)
    return chosen
