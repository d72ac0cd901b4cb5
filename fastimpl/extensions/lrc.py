"""LRC from the eigenvectors of each group's smaller Gram matrix, and one product for all the groups."""

import numpy as np

from fastimpl.texture import blocks
from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.classifier_records import Classifier
from refimpl._common.vector_checks import usable_ridge
from refimpl.extensions.lrc import groups


def subspaces(atoms: Array, classes: Int64s, regularisation: float) -> tuple[Float64s, Int64s]:
    members, smallest = groups(classes)
    axes = [_axes(atoms[group[0] : group[-1] + 1], regularisation)[-smallest:] for group in members]
    return np.concatenate(axes), np.repeat([classes[group[0]] for group in members], len(axes[0]))


def _axes(atoms: Array, regularisation: float) -> Float64s:
    """One group's scaled axes, by rising eigenvalue."""
    w, vectors = np.linalg.eigh(blocks.smaller_gram_matrix(atoms))
    w, ridge = w.clip(0), usable_ridge(regularisation, w.sum())
    scaled = (vectors * np.sqrt(w + 2 * ridge) / (w + ridge)).T
    return scaled @ atoms if len(atoms) <= atoms.shape[1] else scaled * np.sqrt(w)[:, None]


def scores(model: Classifier, queries: Float64s) -> Float64s:
    along_axes = blocks.products(queries, model.pool)
    subspace_starts = np.arange(0, len(model.pool), np.bincount(model.classes).min())
    explained = np.add.reduceat(along_axes**2, subspace_starts, axis=1)
    explained = np.maximum.reduceat(explained, blocks.class_starts(model.classes[subspace_starts]), axis=1)
    return -np.sqrt(np.maximum(np.vecdot(queries, queries)[:, None] - explained, 0))
