"""How each classifier scores the classes (Timofte and Van Gool 2012, Sections 2.2 and 2.4).

In the formulas, X holds the examples as columns, y is a query, a is its code, and c marks one class's part.
"""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl.texture import coding, pools
from refimpl.texture.classifiers import Classifier

NEWCOMERS = 96  # examples that join the working set of a large lasso in each round
REMEMBERED_VALUES = 2**26  # 512 MB of INNC's distances within a large pool

Coder: TypeAlias = Callable[[Float64s, Float64s, float], Array]


def class_scores(model: Classifier, queries: ArrayLike) -> Float64s:
    """Score every class for every query. The greatest score wins.

    Parameters
    ----------
    model : Classifier
    queries : (m, d) or (m, cells, d) array
        The score of a bag is the sum over its filled cells, so NNC becomes naive Bayes nearest neighbour.

    Returns
    -------
    (m, classes) float64 array
        NNC and NMC: minus the squared distance. SRC: -‖y - X_c a_c‖. CRC: -‖y - X_c a_c‖ / ‖a_c‖,
        times the root of the class's size over the mean size. INNC: the class's sum of weights.
        LRC: -‖y - X_c a‖, with a fitted to that class alone.

    Examples
    --------
    >>> from refimpl import fit_classifier
    >>> class_scores(fit_classifier([[0, 2], [4, 0]], [0, 1]), [[0, 3]])
    array([[ -1., -25.]])
    """
    return scores_with(coding.sparse_codes, coding.iterative_neighbours, model, queries)


def scores_with(
    sparse_codes: Coder, iterative_neighbours: Coder, model: Classifier, queries: ArrayLike
) -> Float64s:
    """`class_scores` on either package's loops."""
    if not isinstance(model, Classifier):
        raise TypeError(f"model must come from fit_classifier, not be a {type(model).__name__}")
    queries = pools.checked_vectors(queries, "queries", model.pool.shape[1])
    cells, filled = pools.filled_cells(queries)
    scores = np.zeros((len(queries), model.n_classes))
    width = max(cells.shape[1], model.n_classes, len(model.pool) if _holds_codes(model) else 1024)
    with np.errstate(all="ignore"):
        for span in pools.spans(len(filled), width):
            block = pools.doubles(cells[filled[span]])
            if model.method == "src":
                cell_scores = _src_scores(sparse_codes, model, block)
            elif model.method == "innc":
                cell_scores = _innc_scores(iterative_neighbours, model, block)
            elif model.method == "crc":
                cell_scores = _crc_scores(model, block)
            elif model.method == "lrc":
                cell_scores = _lrc_scores(model, block)
            else:
                cell_scores = -_nearest_squared_distances(model, block)
            np.add.at(scores, filled[span] // (len(cells) // len(queries)), cell_scores)
    if not np.isfinite(scores).all():
        raise ValueError("the scores overflow: the model holds values that fit_classifier does not give")
    return scores


def _nearest_squared_distances(model: Classifier, queries: Float64s) -> Float64s:
    """The least ‖y - x‖² = y'y - 2 (x'y - x'x / 2) in each class."""
    greatest = np.full((len(queries), model.n_classes), -np.inf)
    for span, block in pools.blocks(model.pool, len(queries)):
        closeness = queries @ block.T
        closeness -= np.vecdot(block, block) / 2
        starts = pools.class_starts(model.classes[span])
        present = model.classes[span][starts]
        greatest[:, present] = np.maximum(
            greatest[:, present], np.maximum.reduceat(closeness, starts, axis=1)
        )
    return np.maximum(np.vecdot(queries, queries)[:, None] - 2 * greatest, 0)


def _holds_codes(model: Classifier) -> bool:
    """Whether scoring needs a number for each query and each row of the pool at once."""
    if model.method == "crc":
        return bool(np.bincount(model.classes).max() <= model.pool.shape[1])
    return model.method not in ("nnc", "nmc")


def _crc_scores(model: Classifier, queries: Float64s) -> Float64s:
    if _holds_codes(model):
        correlations = pools.products(queries, model.pool)
        if len(model.pool) <= model.pool.shape[1]:
            codes = correlations @ model.matrix  # a = (X'X + lambda I)^-1 X'y
        else:
            codes = pools.products(queries @ model.matrix, model.pool)  # a = X'(XX' + lambda I)^-1 y
        residuals = _squared_residuals(model, queries, correlations, codes)
        energies = np.add.reduceat(codes**2, pools.class_starts(model.classes), axis=1)
    else:
        residuals, energies = _crc_of_large_classes(model, queries)
    sizes = np.bincount(model.classes)
    energies *= sizes.mean() / sizes  # or a large class would win by its number of coefficients
    # A class with no part in the code would score minus infinity.
    return -np.sqrt(residuals / np.maximum(energies, 1e-24))


def _crc_of_large_classes(model: Classifier, queries: Float64s) -> tuple[Float64s, Float64s]:
    """‖y - X_c a_c‖² and ‖a_c‖² for a = X'z, z = (XX' + lambda I)^-1 y, from X_c X_c'z alone."""
    whitened = queries @ model.matrix
    residuals, energies = np.empty((2, len(queries), model.n_classes))
    for index, span in enumerate(pools.class_spans(model.classes)):
        rebuilt = sum(
            np.linalg.multi_dot([whitened, block.T, block]) for _, block in pools.blocks(model.pool[span])
        )
        energies[:, index] = np.vecdot(rebuilt, whitened)
        rebuilt -= queries
        residuals[:, index] = np.vecdot(rebuilt, rebuilt)
    return residuals, energies


def _squared_residuals(
    model: Classifier, queries: Float64s, correlations: Float64s, codes: Float64s
) -> Float64s:
    """‖y - X_c a_c‖² = y'y + a_c'(X_c'X_c a_c - 2 X_c'y) for each class."""
    changes = np.empty((len(queries), model.n_classes))
    for index, span in enumerate(pools.class_spans(model.classes)):
        code = codes[:, span]
        if model.method == "src":
            echo = code @ model.matrix[span, span]
        else:
            examples = pools.doubles(model.pool[span])
            echo = np.linalg.multi_dot([code, examples, examples.T])
        changes[:, index] = np.vecdot(code, echo - 2 * correlations[:, span])
    return np.maximum(np.vecdot(queries, queries)[:, None] + changes, 0)


def _lrc_scores(model: Classifier, queries: Float64s) -> Float64s:
    along_axes = pools.products(queries, model.pool)
    subspace_starts = np.arange(0, len(model.pool), np.bincount(model.classes).min())
    explained = np.add.reduceat(along_axes**2, subspace_starts, axis=1)
    explained = np.maximum.reduceat(explained, pools.class_starts(model.classes[subspace_starts]), axis=1)
    return -np.sqrt(np.maximum(np.vecdot(queries, queries)[:, None] - explained, 0))


def _src_scores(sparse_codes: Coder, model: Classifier, queries: Float64s) -> Float64s:
    if model.matrix.size:
        correlations = pools.products(queries, model.pool)
        codes = sparse_codes(model.matrix, correlations, model.regularisation)
        return -np.sqrt(_squared_residuals(model, queries, correlations, codes))
    codes = _codes_by_working_sets(sparse_codes, model, queries)
    scores = np.empty((len(queries), model.n_classes))
    for score, query, code in zip(scores, queries, codes, strict=True):
        used = np.flatnonzero(code)
        by_class = (model.classes[used] == np.arange(model.n_classes)[:, None]) * code[used]
        score[:] = -np.linalg.norm(query - by_class @ model.pool[used], axis=1)
    return scores


def _codes_by_working_sets(sparse_codes: Coder, model: Classifier, queries: Float64s) -> Float64s:
    """The lasso over a pool too large for a Gram matrix, still exact.

    Each round solves it over the examples in use and those that most break the optimality conditions.
    """
    codes, residuals = np.zeros((len(queries), len(model.pool))), queries.copy()
    errors = np.vecdot(queries, queries) / 2
    unsolved = list(range(len(queries)))
    while unsolved:
        pulls = abs(pools.products(residuals[unsolved], model.pool))
        pending, unsolved = unsolved, []
        for index, pull in zip(pending, pulls, strict=True):
            code = codes[index]
            breaking = np.flatnonzero((pull > model.regularisation) & (code == 0))
            if not len(breaking):
                continue
            newcomers = breaking[np.argsort(-pull[breaking], kind="stable")[:NEWCOMERS]]
            used = np.flatnonzero(code)
            working = np.union1d(used, newcomers)
            examples = pools.doubles(model.pool[working])
            correlations = queries[index, None] @ examples.T
            code[working] = sparse_codes(examples @ examples.T, correlations, model.regularisation)[0]
            residuals[index] = queries[index] - code[working] @ examples
            error = residuals[index] @ residuals[index] / 2 + model.regularisation * abs(code[working]).sum()
            if error < errors[index]:
                unsolved.append(index)
            errors[index] = error
    return codes


def _innc_scores(iterative_neighbours: Coder, model: Classifier, queries: Float64s) -> Float64s:
    squares, weights = pools.squared_lengths(model.pool), coding.step_weights(model.regularisation)
    remembered: dict[int, Float64s] = {}  # the same examples come up again, for one query and its neighbours

    def distances_to_pool(vectors: Float64s) -> Float64s:
        return pools.squared_distances(
            pools.products(vectors, model.pool), np.vecdot(vectors, vectors), squares
        )

    def distances_from(chosen: Int64s) -> Float64s:
        if len(remembered) * len(model.pool) > REMEMBERED_VALUES:
            remembered.clear()
        if new := sorted({*chosen.tolist()} - remembered.keys()):
            remembered.update(zip(new, distances_to_pool(pools.doubles(model.pool[new])), strict=True))
        return np.array([remembered[example] for example in chosen.tolist()])

    if model.matrix.size:
        chosen = iterative_neighbours(model.matrix, distances_to_pool(queries), model.regularisation)
    else:
        chosen = coding.neighbours_by_rows(distances_from, distances_to_pool(queries), weights)
    scores = np.zeros((len(queries), model.n_classes))
    np.add.at(scores, (np.arange(len(queries))[:, None], model.classes[chosen]), weights)
    return scores
