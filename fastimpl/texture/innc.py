"""INNC by the recurrence of `iterative_neighbours`, which needs one row of distances for each step."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.texture.blocks import blocks, gram_matrix, products
from fastimpl.texture.screening import Screen, not_below
from fastimpl.threads import in_chunks
from refimpl import texture
from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl._common.classifier_records import Classifier, checked_regularisation
from refimpl._common.vector_checks import NOT_DISTANCES, checked_tables
from refimpl.texture.innc import step_weights

if TYPE_CHECKING:
    from fastimpl.texture import _innc
else:
    _innc = Kernel("fastimpl.texture._innc")

WIDEST_BLOCK = 32  # the atoms that the kernel reads at once
REMEMBERED_VALUES = 2**27  # 512 MB of rough rows


@twin_of(texture.iterative_neighbours)
def iterative_neighbours(between: ArrayLike, distances: ArrayLike, regularisation: float = 0.05) -> Int64s:
    matrix, queries = checked_tables(between, distances, "between", "distances")
    weights = step_weights(checked_regularisation("innc", regularisation))
    if len(matrix) < WIDEST_BLOCK:
        # Copies fill the block, and are never chosen: the first of equals wins.
        repeated = np.arange(WIDEST_BLOCK) % len(matrix)
        matrix, queries = matrix[np.ix_(repeated, repeated)], queries.take(repeated, axis=1)
    chosen = np.empty((len(queries), len(weights)), np.int64)

    def choose(start: int, stop: int) -> bool:
        return _innc.iterative_neighbours(matrix, queries[start:stop], weights, chosen[start:stop])

    if not all(in_chunks(choose, len(queries), len(weights) * (10 + len(matrix) / 10))):
        raise ValueError(NOT_DISTANCES)
    return chosen


def _squared_distances(dots: Float64s, row_squares: Float64s, column_squares: Float64s) -> Float64s:
    """Turn dot products into ‖y - x‖² = y'y + x'x - 2 x'y, in place."""
    dots *= -2
    dots += column_squares
    dots += row_squares[:, None]
    return dots


def distances_between(atoms: Array) -> Float64s:
    gram = gram_matrix(atoms)
    squares = gram.diagonal().copy()
    return _squared_distances(gram, squares, squares)


def scorer(model: Classifier) -> Callable[[Float64s], Float64s]:
    choose = partial(_chosen_from_matrix, model) if model.matrix.size else _ScreenedSearch(model).chosen

    def scores(queries: Float64s) -> Float64s:
        totals = np.zeros((len(queries), model.n_classes))
        places = np.arange(len(queries))[:, None], model.classes[choose(queries)]
        np.add.at(totals, places, step_weights(model.regularisation))
        return totals

    return scores


def _chosen_from_matrix(model: Classifier, queries: Float64s) -> Int64s:
    squares = np.concatenate([np.vecdot(block, block) for _, block in blocks(model.pool)])
    distances = _squared_distances(products(queries, model.pool), np.vecdot(queries, queries), squares)
    return iterative_neighbours(model.matrix, distances, model.regularisation)


class _ScreenedSearch:
    """With no matrix, the recurrence runs on rough rows, and the moving query decides among the nearest.

    A row holds v'x - x'x / 2 for each atom x, which is greatest for the atom nearest to v. Rows are
    remembered, since the same few atoms come up again, for one query and for the other cells of its image.
    """

    def __init__(self, model: Classifier) -> None:
        self.model, self.screen = model, Screen(model.pool)
        self.remembered: dict[int, Float32s] = {}

    def closeness(self, vectors: Array) -> Float32s:
        rows = self.screen.products(vectors)
        rows -= self.screen.squares / 2
        return rows

    def rows_of(self, atoms: list[int]) -> list[Float32s]:
        if len(self.remembered) * len(self.model.pool) > REMEMBERED_VALUES:
            self.remembered.clear()
        if new := sorted({*atoms} - self.remembered.keys()):
            self.remembered.update(zip(new, self.closeness(self.model.pool[new]), strict=True))
        return [self.remembered[atom] for atom in atoms]

    def nearest(self, query: Float64s, closeness: Float32s, error: float) -> int:
        candidates = not_below(closeness, closeness.max() - 2 * error)
        if len(candidates) == 1:
            return int(candidates[0])
        return int(candidates[((self.model.pool[candidates] - query) ** 2).sum(axis=1).argmin()])

    def chosen(self, queries: Float64s) -> Int64s:
        weights = step_weights(self.model.regularisation).tolist()
        # The weights add up to less than 1, so the rows that are subtracted count as one more in all.
        lengths = np.linalg.norm(queries, axis=1) + 2 * self.screen.longest
        errors = self.screen.error(lengths, len(weights)).tolist()
        moving, closeness = queries.copy(), self.closeness(queries)
        steps = [list(map(self.nearest, moving, closeness, errors))]
        for weight in weights[:-1]:
            moving += self.model.regularisation * (moving - self.model.pool[steps[-1]])
            rows = self.rows_of(steps[-1])
            steps.append([])
            for query, own, row, error in zip(moving, closeness, rows, errors, strict=True):
                own -= weight * row
                steps[-1].append(self.nearest(query, own, error))
        return np.transpose(steps)
