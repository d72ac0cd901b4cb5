"""LDA as a problem of C by C for C classes, since every direction lies in the span of `solved` below."""

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.texture.blocks import add_ridge, blocks, class_means, gram_matrix, spans
from refimpl import texture
from refimpl._common.arrays import Float64s
from refimpl._common.classifier_records import Lda, checked_lda_examples, checked_lda_vectors
from refimpl._common.vector_checks import filled_cells
from refimpl.texture.lda import best_directions, unit_length


@twin_of(texture.fit_lda)
def fit_lda(examples: ArrayLike, classes: ArrayLike, regularisation: float = 0.001) -> Lda:
    atoms, classes, regularisation = checked_lda_examples(examples, classes, regularisation)
    mean, roots = atoms.mean(axis=0, dtype=np.float64), np.sqrt(np.bincount(classes))
    between = roots[:, None] * (class_means(atoms, classes) - mean)  # S_b = between' between
    # solved = between (S_t + lambda I)^-1, through the smaller of two systems as in CRC.
    if len(atoms) > atoms.shape[1]:
        scatter = np.asarray(sum(gram_matrix((block - mean).T) for _, block in blocks(atoms)))
        solved = np.linalg.solve(add_ridge(scatter, regularisation), between.T).T
    else:
        centred = atoms - mean
        members = (classes[:, None] == np.arange(len(roots))) / roots  # between = members' centred
        gram = add_ridge(gram_matrix(centred), regularisation)
        solved = np.linalg.solve(gram, members - members.mean(axis=0)).T @ centred
    eta, mixtures = np.linalg.eigh(between @ solved.T)
    return Lda(mean, best_directions(eta, mixtures.T @ solved, len(roots) - 1))


@twin_of(texture.lda_project)
def lda_project(lda: Lda, vectors: ArrayLike) -> Float64s:
    vectors = checked_lda_vectors(lda, vectors)
    cells, filled, _ = filled_cells(vectors)
    projected = np.zeros((len(cells), len(lda.directions)))
    for span in spans(len(filled), len(lda.mean)):
        projected[filled[span]] = unit_length((cells[filled[span]] - lda.mean) @ lda.directions.T)
    return projected.reshape(*vectors.shape[:-1], len(lda.directions))
