"""The way in to the classifiers, which have a module each (Timofte and Van Gool 2012, Section 2.4).

Each takes the dictionary X, with an atom (an example) in each column, the class of each atom, and the queries
as the columns of Y. It returns a row of scores for each class, and the greatest score wins. A query y has the
code a, so that Xa is near y, and X_c and a_c are the parts of class c.
"""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Float64s
from refimpl._common.classifier_records import Classifier, checked_queries, checked_regularisation
from refimpl._common.vector_checks import check_ridge_size, checked_dictionary, checked_scores, filled_cells
from refimpl.extensions import lrc
from refimpl.texture.crc import crc
from refimpl.texture.innc import innc
from refimpl.texture.nbnn import nbnn
from refimpl.texture.nmc import class_means, nmc
from refimpl.texture.nnc import nnc
from refimpl.texture.src import src


def fit_classifier(
    examples: ArrayLike, classes: ArrayLike, method: str = "nnc", regularisation: float | None = None
) -> Classifier:
    """Prepare labelled examples for `class_scores`.

    Nothing is trained: the examples become the atoms of a dictionary. Timofte and Van Gool 2012, Section 2.4

    Parameters
    ----------
    examples : (n, d) or (n, cells, d) array
        Vectors, or bags of regions. In a bag, a cell of zeros is empty and is left out.
    classes : (n,) integer array
        Numbered from 0, with no gaps.
    method : {"nnc", "nmc", "src", "crc", "innc", "lrc"}
        Nearest neighbour, nearest mean, sparse or collaborative representation, iterative neighbours, or
        CRC's regression on one class at a time, which is not in the paper.
    regularisation : float, optional
        lambda, for vectors of unit length. The paper's is the default: 0.05 for SRC and INNC, and 0.001
        for CRC, which LRC follows. NNC and NMC have none.

    Returns
    -------
    Classifier

    Examples
    --------
    >>> fit_classifier([[0, 2], [4, 0], [0, 4]], [0, 1, 0], "nmc").pool
    array([[0., 3.],
           [4., 0.]])
    """
    regularisation = checked_regularisation(method, regularisation)
    atoms, classes = checked_dictionary(examples, classes)
    if method == "nmc":
        atoms, classes = class_means(atoms.T.astype(np.float64), classes).T, np.unique(classes)
    elif method == "crc":
        check_ridge_size(atoms)
    elif method == "lrc":  # ours, not the paper's
        atoms, classes = lrc.subspaces(atoms, classes, regularisation)
    return Classifier(method, regularisation, atoms, classes, np.empty((0, 0)))


def class_scores(model: Classifier, queries: ArrayLike) -> Float64s:
    """Score every class for every query. The greatest score wins.

    X holds the atoms as columns, y is a query, a is its code, and c marks one class's part of each.
    Timofte and Van Gool 2012, Sections 2.2 and 2.4

    Parameters
    ----------
    model : Classifier
        From `fit_classifier`.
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
    >>> class_scores(fit_classifier([[0, 2], [4, 0]], [0, 1]), [[0, 3]])
    array([[ -1., -25.]])
    """
    queries, X = checked_queries(model, queries), model.pool.T.astype(np.float64)
    cells, filled, owners = filled_cells(queries)
    Y, scores = cells[filled].T.astype(np.float64), np.zeros((len(queries), model.n_classes))
    if model.method == "nnc" and queries.ndim == 3:
        for bag in range(len(queries)):
            scores[bag] = nbnn(X, model.classes, Y[:, owners == bag])
    else:
        np.add.at(scores, owners, cell_scores(model, X, Y).T)
    return checked_scores(scores)


@np.errstate(all="ignore")
def cell_scores(model: Classifier, X: Float64s, Y: Float64s) -> Float64s:
    """The model's own classifier, on each column of Y."""
    if model.method in ("src", "crc", "innc"):
        return {"src": src, "crc": crc, "innc": innc}[model.method](X, model.classes, Y, model.regularisation)
    return {"nnc": nnc, "nmc": nmc, "lrc": lrc.lrc}[model.method](X, model.classes, Y)
