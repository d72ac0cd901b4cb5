"""Kernel ridge on texture signatures. docs/methods/texture-default.md numbers the equations."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl._common.checks import checked_array, checked_number
from refimpl.extensions.signatures import embedding
from refimpl.extensions.signatures.recipe import LENGTH, PARTS, VIEWS

MAX_CENTRES = 2000
GAMMAS = (0.1, 1.0, 3.0)
RIDGES = (0.01, 0.1, 1.0)
ONE_EXAMPLE_THRESHOLD = 0.4  # when no class has an example to leave out


@dataclass(frozen=True, eq=False)
class RidgeModel:
    """What `fit_ridge` keeps. Building one checks every field, so it may come from a file.

    Attributes
    ----------
    mean, nuisance : (length,) and (axes, length) float32 arrays
        The centre and the whitening of each histogram.
    weights : float32 array
        The share of each histogram in a similarity.
    centres : (k, length) float32 array
        The examples as unit vectors; of more than 2,000, an equal number from each class.
    coefficients : (k, classes) float64 array
    sharpness : float
        The kernel's gamma: how fast it falls with similarity.
    threshold : float
        A query of lower familiarity is unknown.
    """

    mean: Float32s
    nuisance: Float32s
    weights: Float32s
    centres: Float32s
    coefficients: Float64s
    sharpness: float
    threshold: float

    def __post_init__(self) -> None:
        axes = {"mean": 1, "nuisance": 2, "weights": 1, "centres": 2, "coefficients": 2}
        arrays = {name: checked_array(getattr(self, name), name, [count]) for name, count in axes.items()}
        for name, array in arrays.items():
            last = {"weights": len(PARTS), "coefficients": array.shape[-1]}.get(name, LENGTH)
            if array.dtype.kind != "f" or not array.size or array.shape[-1] != last:
                raise ValueError(f"a ridge model cannot have {array.dtype} {name} of shape {array.shape}")
        if len(arrays["coefficients"]) != len(arrays["centres"]) or arrays["weights"].min() < 0:
            raise ValueError("a ridge model needs coefficients for each centre, and no negative weight")
        vars(self).update(
            arrays,
            sharpness=checked_number(self.sharpness, "sharpness", 0.001, 100),
            threshold=checked_number(self.threshold, "threshold", -np.inf),
        )


class Solution(NamedTuple):
    gamma: float
    coefficients: Float64s
    left_out: Float64s  # each example's scores from a fit to all the others


def fit_ridge(signatures: ArrayLike, classes: ArrayLike) -> RidgeModel:
    """Fit the default texture classifier in closed form. It has nothing to tune.

    Parameters
    ----------
    signatures : (n, views, length) array
        From `texture_signature`. Repeats within a class count once.
    classes : (n,) integer array
        Numbered from 0, with no gaps. There must be at least two.

    Examples
    --------
    >>> from refimpl import texture_signature
    >>> stripes = [np.tile(np.arange(32, dtype=np.uint8) % period * 20, (32, 1)) for period in (3, 9, 8)]
    >>> thin, thick, query = map(texture_signature, stripes)
    >>> scores, familiarity = ridge_scores(fit_ridge([thin, thick], [0, 1]), [query])
    >>> scores.argmax(axis=1).tolist()
    [1]
    """
    signatures = _checked_signatures(signatures)
    classes = _checked_classes(classes, len(signatures))
    vectors = embedding.blended(signatures)
    distinct = _distinct(vectors, classes)
    vectors, classes = vectors[distinct], classes[distinct]
    chosen = centres_among(classes)
    balance = 1 / np.bincount(classes[chosen])[classes[chosen]]

    mean, nuisance = embedding.fitted_whitening(signatures[distinct[chosen]], balance)
    vectors = embedding.whitened(vectors, mean, nuisance)
    if balance.min() < 1:
        weights = embedding.histogram_weights(vectors[chosen], classes[chosen], balance)
    else:
        weights = embedding.lone_weights(signatures[distinct[chosen]])
    vectors = embedding.weighted(vectors, weights)
    centres = vectors[chosen]
    similarities = vectors @ centres.T
    del vectors

    best = min(solutions(similarities, chosen, classes), key=lambda s: left_out_error(s.left_out, classes))
    gains = size_gains(best.left_out, classes)
    similarities[chosen, np.arange(len(chosen))] = -1
    threshold = fitted_threshold(familiarity_of(similarities, best.left_out * gains), classes)
    return RidgeModel(mean, nuisance, weights, centres, best.coefficients * gains, best.gamma, threshold)


def ridge_scores(model: RidgeModel, signatures: ArrayLike) -> tuple[Float64s, Float64s]:
    """Score signatures against every class.

    Returns
    -------
    scores : (m, classes) float64 array
        Near 1 for a texture like the class's examples, and near 0 for another. They are not probabilities.
    familiarity : (m,) float64 array
        Below `model.threshold`, the texture is of no known class.
    """
    signatures = _checked_signatures(signatures)
    scores, familiarity = np.empty((len(signatures), model.coefficients.shape[1])), np.empty(len(signatures))
    for batch in embedding.batches(len(signatures)):
        vectors = embedding.whitened(embedding.blended(signatures[batch]), model.mean, model.nuisance)
        similarities = embedding.weighted(vectors, model.weights) @ model.centres.T
        scores[batch] = kernel(similarities, model.sharpness) @ model.coefficients
        familiarity[batch] = familiarity_of(similarities, scores[batch])
    return scores, familiarity


def centres_among(classes: Int64s) -> Int64s:
    """Every example, or evenly spaced ones up to the same quota from each class."""
    sizes = np.bincount(classes)
    quotas = np.arange(1, min(sizes.max(), MAX_CENTRES) + 1)
    quota = max(1, int((np.minimum(sizes, quotas[:, None]).sum(axis=1) <= MAX_CENTRES).sum()))
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(sizes)[:-1])
    return np.concatenate([m[np.arange(k := min(len(m), quota)) * len(m) // k] for m in members])


def kernel(similarities: Float32s, gamma: float) -> Float64s:
    """k = exp(g (s - 1)) / g: a Gaussian of the distance, with slope 1 at s = 1 for every g. Eq. T10"""
    values = np.subtract(similarities, 1, dtype=np.float64)
    values *= gamma
    return np.divide(np.exp(values, out=values), gamma, out=values)


def solutions(similarities: Float32s, chosen: Int64s, classes: Int64s) -> Iterator[Solution]:
    """Ridge regression onto one-hot classes, at every gamma and ridge. Eqs. T11 and T12

    It runs on orthogonal features that span the centres. If all examples are centres, that is kernel ridge.
    """
    targets = np.equal.outer(classes, np.arange(classes.max() + 1)).astype(np.float64)
    for gamma in GAMMAS:
        values, axes = np.linalg.eigh(kernel(similarities[chosen], gamma))
        # Similarities are rounded to float32, so smaller eigenvalues are noise.
        values, axes = values[values > 1e-5], axes[:, values > 1e-5]
        basis = axes / np.sqrt(values)
        features = kernel(similarities, gamma) @ basis
        if len(chosen) < len(classes):
            values, axes = np.linalg.eigh(features.T @ features)
            basis, features = basis @ axes, features @ axes
        moments = features.T @ targets
        for ridge in RIDGES:
            slopes = moments / (values + ridge)[:, None]
            leverage = np.einsum("ij,ij,j->i", features, features, 1 / (values + ridge))
            left_out = targets - (targets - features @ slopes) / (1 - leverage)[:, None]
            yield Solution(gamma, basis @ slopes, left_out)


def left_out_error(left_out: Float64s, classes: Int64s) -> float:
    """A smooth count of mistakes, with classes weighing the same. Lone examples are not counted. Eq. T13"""
    sizes, rows = np.bincount(classes)[classes], np.arange(len(classes))
    rivals = left_out.copy()
    rivals[rows, classes] = -np.inf
    margins = (left_out[rows, classes] - rivals.max(axis=1)) / (left_out.std() + 1e-9)
    return float(((1 - np.tanh(margins)) * (sizes > 1) / sizes).sum())


def size_gains(left_out: Float64s, classes: Int64s) -> Float64s:
    """A class of n examples scores its own at about exp(-b / sqrt(n)). Fit b and undo that. Eq. T14"""
    sizes = np.bincount(classes)
    own = np.bincount(classes, left_out[np.arange(len(classes)), classes]) / sizes
    x, y = (sizes[sizes > 1] - 1) ** -0.5, -np.log(own[sizes > 1].clip(0.05))
    x = x - x.sum() / max(len(x), 1)
    # Where the sizes are too alike to show it, b is 1.
    slope = np.clip((x @ y + 0.01) / (x @ x + 0.01), 0, 3)
    return np.exp(slope * (sizes**-0.5 - sizes.max() ** -0.5))


def familiarity_of(similarities: Float32s, scores: Float64s) -> Float64s:
    """The mean of the similarity to the nearest centre and the best score. Eq. T15"""
    return (similarities.max(axis=1) + scores.max(axis=1)) / 2


def fitted_threshold(left_out_familiarity: Float64s, classes: Int64s) -> float:
    """A little under the familiarity that 95% of left-out examples reach, with classes weighing the same."""
    sizes = np.bincount(classes)[classes]
    if sizes.max() == 1:
        return ONE_EXAMPLE_THRESHOLD
    return 0.9 * float(
        np.quantile(left_out_familiarity, 0.05, method="inverted_cdf", weights=(sizes > 1) / sizes)
    )


def _distinct(vectors: Float32s, classes: Int64s) -> Int64s:
    """The first of each set of equal examples. With a copy left in, leaving one out would test nothing."""
    first: dict[tuple[int, bytes], int] = {}
    for row, (vector, number) in enumerate(zip(vectors, classes.tolist(), strict=True)):
        first.setdefault((number, vector.tobytes()), row)
    return np.array(list(first.values()))


def _checked_signatures(signatures: ArrayLike) -> Float32s:
    array = checked_array(signatures, "signatures", (3,))
    if array.shape[1:] != (VIEWS, LENGTH):
        raise ValueError(f"signatures must have shape (n, {VIEWS}, {LENGTH}), not {array.shape}")
    if array.size and not 0 <= array.min() <= array.max() <= 1.001:
        raise ValueError("signatures must lie between 0 and 1, as those of texture_signature do")
    return array.astype(np.float32, copy=False)


def _checked_classes(classes: ArrayLike, count: int) -> Array:
    array = checked_array(classes, "classes", (1,))
    if array.dtype.kind not in "iu" or len(array) != count:
        raise ValueError(f"classes must be {count} integers, one a signature, not {array.dtype}{array.shape}")
    present = np.unique(array)
    if len(present) < 2 or not np.array_equal(present, np.arange(len(present))):
        raise ValueError("classes must be numbered from 0 with no gaps, and there must be at least two")
    return array.astype(np.int64)
