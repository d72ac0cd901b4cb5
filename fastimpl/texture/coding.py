"""The sparse coder and INNC's loop, with the queries shared among threads."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.instruction_sets import Kernel
from fastimpl.threads import in_shares
from refimpl._common.arrays import Float64s, Int64s
from refimpl._common.checks import checked_number
from refimpl.texture import coding

if TYPE_CHECKING:
    from fastimpl.texture import _innc, _lasso
else:
    _innc = Kernel("fastimpl.texture._innc")
    _lasso = Kernel("fastimpl.texture._lasso")

WIDEST_BLOCK = 32  # the examples that INNC's kernel reads at once


def sparse_codes(gram: ArrayLike, correlations: ArrayLike, regularisation: float = 0.05) -> Float64s:
    """The lasso's coefficients for each query. See `refimpl.sparse_codes`."""
    matrix, queries = coding.checked_tables(gram, correlations, "gram", "correlations")
    regularisation = checked_number(regularisation, "regularisation", coding.LOWEST_REGULARISATION)
    limits = coding.TOLERANCE, coding.DAMPING, matrix.diagonal().max(), coding.step_limit(len(matrix))
    codes = np.zeros(queries.shape)

    def solve(start: int, stop: int) -> bool:
        return _lasso.sparse_codes(matrix, queries[start:stop], regularisation, *limits, codes[start:stop])

    if not all(in_shares(solve, len(queries), 2000 + 25 * len(matrix))):
        raise ValueError(coding.NOT_DOT_PRODUCTS)
    return codes


def iterative_neighbours(between: ArrayLike, distances: ArrayLike, regularisation: float = 0.05) -> Int64s:
    """The example that INNC chooses at each step for each query. See `refimpl.iterative_neighbours`."""
    matrix, queries = coding.checked_tables(between, distances, "between", "distances")
    weights = coding.step_weights(regularisation)
    if len(matrix) < WIDEST_BLOCK:
        # Copies fill the block, and are never chosen: the first of equals wins.
        repeated = np.arange(WIDEST_BLOCK) % len(matrix)
        matrix, queries = matrix[np.ix_(repeated, repeated)], queries.take(repeated, axis=1)
    chosen = np.empty((len(queries), len(weights)), np.int64)

    def choose(start: int, stop: int) -> bool:
        return _innc.iterative_neighbours(matrix, queries[start:stop], weights, chosen[start:stop])

    if not all(in_shares(choose, len(queries), len(weights) * (10 + len(matrix) / 10))):
        raise ValueError(coding.NOT_DISTANCES)
    return chosen
