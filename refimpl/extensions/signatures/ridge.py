"""The default texture classifier: kernel ridge regression on whitened signatures, in closed form.

docs/methods/texture-default.md has the equations.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl._common.checks import checked_array, checked_number
from refimpl.extensions.signatures import embedding, familiarity, regression
from refimpl.extensions.signatures.copies import first_in_each_class, originals
from refimpl.extensions.signatures.embedding import WIDTH, WIDTHS
from refimpl.extensions.signatures.recipe import LENGTH, LEVELS, VIEWS

MAX_CENTRES = 2000
# Past either of these the levels are blended. Matching them one by one costs 16 times as much, and many
# examples of a class show its scales better than a shift does.
MAX_CENTRES_BY_LEVEL, MAX_EXAMPLES_BY_LEVEL = 256, 8
# So that queries may turn, `oriented` keeps only a share of its weight, unless the rest saves some error.
DAMPED_DIRECTION, WORTH_OF_DIRECTION = 0.25, 0.05
BATCH = 128


@dataclass(frozen=True, eq=False)
class RidgeModel:
    """What `fit_ridge` keeps. Building one checks every field, so it may come from a file.

    Attributes
    ----------
    mean, whitening : float32 arrays
        The centre and the whitening matrix of each histogram, side by side.
    weights : float32 array
        The share of each histogram in a similarity.
    centres : (k, levels, length) float32 array
        The examples as unit vectors; of more than 2,000, an equal number from each class.
    tones, structures : float32 arrays
        The centres' plain histograms, for familiarity. The last two `structures` are white noise.
    coefficients : (k, classes) float64 array
    sharpness : float
        The kernel's gamma: how fast it falls with similarity.
    threshold : float
        A query of lower familiarity is unknown.
    most_strangeness, least_contrast : float
        A query beyond either of these has a familiarity under the threshold.

    Examples
    --------
    >>> from refimpl import texture_signature
    >>> stripes = [np.tile(np.arange(32, dtype=np.uint8) % period * 20, (32, 1)) for period in (3, 9)]
    >>> fit_ridge([texture_signature(picture) for picture in stripes], [0, 1]).centres.shape[:2]
    (2, 4)
    """

    mean: Float32s
    whitening: Float32s
    weights: Float32s
    centres: Float32s
    tones: Float32s
    structures: Float32s
    coefficients: Float64s
    sharpness: float
    threshold: float
    most_strangeness: float
    least_contrast: float

    def __post_init__(self) -> None:
        count, levels, _ = checked_array(self.centres, "centres", [3]).shape
        weights = checked_array(self.weights, "weights", [1])
        if levels not in (1, LEVELS) or len(weights) != len(WIDTHS) or weights.min() < 0:
            raise ValueError("a ridge model needs 1 or 4 levels, and a weight from 0 up for each histogram")
        shapes = {
            "mean": (WIDTH,),
            "whitening": (max(WIDTHS.values()), WIDTH),
            "weights": weights.shape,
            "centres": (count, levels, np.dot(list(WIDTHS.values()), weights > 0)),
            "tones": (count, levels, sum(WIDTHS[name] for name in familiarity.TONES)),
            "structures": (count + 2, familiarity.STRUCTURE_WIDTH),
            "coefficients": (count, *np.shape(self.coefficients)[-1:]),
        }
        for name, shape in shapes.items():
            array = vars(self)[name] = checked_array(getattr(self, name), name, [len(shape)])
            if array.dtype.kind != "f" or not array.size or array.shape != shape:
                raise ValueError(f"a ridge model cannot have {array.dtype} {name} of shape {array.shape}")
        vars(self).update(
            sharpness=checked_number(self.sharpness, "sharpness", 0.001, 100),
            threshold=checked_number(self.threshold, "threshold", -np.inf),
            most_strangeness=checked_number(self.most_strangeness, "most_strangeness", 0),
            least_contrast=checked_number(self.least_contrast, "least_contrast", 1e-9),
        )


class _Space(NamedTuple):
    """The fields of a `RidgeModel` that compare pictures with its centres."""

    mean: Float32s
    whitening: Float32s
    weights: Float32s
    centres: Float32s
    tones: Float32s

    def measured(self, signatures: Float32s) -> tuple[Float32s, Float64s]:
        """Each picture's similarity to each centre, and its strangeness."""
        histograms = embedding.by_level(signatures, blend=self.centres.shape[1] == 1)
        vectors = embedding.joined(embedding.whitened(histograms, self.mean, self.whitening), self.weights)
        distances = familiarity.tone_distances(familiarity.tones_of(histograms), self.tones)
        strangeness = familiarity.strangeness(distances, familiarity.unevenness(signatures))
        return embedding.matched(vectors, self.centres), strangeness


class _Trial(NamedTuple):
    weights: Float32s
    centres: Float32s
    similarities: Float32s
    solution: regression.Solution


def fit_ridge(signatures: ArrayLike, classes: ArrayLike) -> RidgeModel:
    """Fit the default texture classifier in closed form. It has nothing to tune.

    With K the kernel of the examples' similarities and Y their classes as one-hot rows:

        coefficients = (K + rho I)^-1 Y        Eq. T12 of docs/methods/texture-default.md

    Leaving out one example at a time chooses rho, the kernel's gamma, whether a texture's direction
    counts, and the threshold of familiarity.

    Parameters
    ----------
    signatures : (n, 7, 2132) array
        From `texture_signature`. Copies of one picture within a class count once, also if saved again.
    classes : (n,) integer array
        Numbered from 0, with no gaps. There must be at least two.

    Returns
    -------
    RidgeModel

    Examples
    --------
    >>> from refimpl import texture_signature
    >>> stripes = [np.tile(np.arange(32, dtype=np.uint8) % period * 20, (32, 1)) for period in (3, 9)]
    >>> fit_ridge([texture_signature(picture) for picture in stripes], [0, 1]).coefficients.shape
    (2, 2)
    """
    signatures = _checked_signatures(signatures)
    classes = _checked_classes(classes, len(signatures))
    distinct = first_in_each_class(originals(signatures), classes)
    chosen = distinct[centres_among(classes[distinct])]
    others = np.setdiff1d(distinct, chosen, assume_unique=True)
    examples, own_classes, classes = signatures[chosen], classes[chosen], classes[np.r_[chosen, others]]
    blend = len(chosen) > min(MAX_CENTRES_BY_LEVEL, MAX_EXAMPLES_BY_LEVEL * (classes.max() + 1))
    balance = 1 / np.bincount(own_classes)[own_classes]  # every class weighs the same

    histograms = embedding.by_level(examples)
    mean, whitening = embedding.fitted_whitening(examples, histograms, balance)
    histograms = embedding.blended(histograms) if blend else histograms
    vectors, tones = embedding.whitened(histograms, mean, whitening), familiarity.tones_of(histograms)

    # The centres, each left out in turn, choose the weighting and the kernel.
    trials = [
        _tried(one, vectors, own_classes) for one in _weightings(examples, vectors, own_classes, balance)
    ]
    needs_direction = trials[0].solution.error < trials[-1].solution.error - WORTH_OF_DIRECTION
    weights, centres, similarities, solution = trials[0 if needs_direction else -1]
    distances = familiarity.tone_distances(tones, tones)
    distances[:, np.eye(len(chosen), dtype=bool)] = np.inf
    strangeness = familiarity.strangeness(distances, familiarity.unevenness(examples))

    space = _Space(mean, whitening, weights, centres, tones)
    if len(others):
        more = [space.measured(signatures[others[batch]]) for batch in _batches(len(others))]
        similarities, strangeness = map(np.concatenate, zip((similarities, strangeness), *more, strict=True))
        solution = regression.best_solution(
            regression.nystrom_solutions, similarities, classes, solution.gamma
        )

    gains = regression.size_gains(solution.left_out, classes)
    np.fill_diagonal(similarities, -1)
    resemblance = familiarity.resemblance(similarities, solution.left_out * gains)
    return RidgeModel(
        *space,
        familiarity.example_structures(examples),
        solution.coefficients * gains,
        solution.gamma,
        *familiarity.limits(resemblance, strangeness, classes),
        familiarity.least_contrast(examples),
    )


def ridge_scores(model: RidgeModel, signatures: ArrayLike) -> tuple[Float64s, Float64s]:
    """Score signatures against every class, and say how like the examples each is.

        scores = k' coefficients        Eq. T12 of docs/methods/texture-default.md

    where k is the kernel of a query's similarity to each centre. Familiarity is Eq. T18.

    Parameters
    ----------
    model : RidgeModel
        From `fit_ridge`.
    signatures : (m, 7, 2132) array
        From `texture_signature`, with the parameters that the examples had.

    Returns
    -------
    scores : (m, classes) float64 array
        Near 1 for a texture like the class's examples, and near 0 for another. They are not probabilities.
    familiarity : (m,) float64 array
        Below `model.threshold`, the picture is of no known class.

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
    space = _Space(model.mean, model.whitening, model.weights, model.centres, model.tones)
    scores, familiar = np.empty((len(signatures), model.coefficients.shape[1])), np.empty(len(signatures))
    for batch in _batches(len(signatures)):
        similarities, strangeness = space.measured(signatures[batch])
        scores[batch] = regression.kernel(similarities, model.sharpness) @ model.coefficients
        tests = [
            familiarity.resemblance(similarities, scores[batch]),
            model.threshold * model.most_strangeness / strangeness,
            model.threshold * familiarity.unlike_noise(signatures[batch], model.structures),
            model.threshold * familiarity.contrast(signatures[batch]) / model.least_contrast,
        ]
        familiar[batch] = np.min(tests, axis=0)
    return scores, familiar


def centres_among(classes: Int64s) -> Int64s:
    """Every example, or evenly spaced ones up to the same quota from each class."""
    sizes = np.bincount(classes)
    quotas = np.arange(1, min(sizes.max(), MAX_CENTRES) + 1)
    quota = max(1, int((np.minimum(sizes, quotas[:, None]).sum(axis=1) <= MAX_CENTRES).sum()))
    members = np.split(np.argsort(classes, kind="stable"), np.cumsum(sizes)[:-1])
    return np.concatenate([m[np.arange(k := min(len(m), quota)) * len(m) // k] for m in members])


def _weightings(
    examples: Float32s, vectors: dict[str, Float32s], classes: Int64s, balance: Float64s
) -> list[Float32s]:
    """The histograms' weights; and, if examples can be left out to choose, the same with direction damped."""
    has_colour = bool(vectors["colour"].any())
    if balance.min() == 1:
        return [embedding.histogram_weights(np.array(embedding.lone_separations(examples)), has_colour)]
    separations = embedding.separations(vectors.values(), classes, balance)
    weights = embedding.histogram_weights(np.array(separations), has_colour)
    damped = np.where(np.equal(list(WIDTHS), "oriented"), weights * DAMPED_DIRECTION, weights)
    return [weights, damped / damped.sum()]


def _tried(weights: Float32s, vectors: dict[str, Float32s], classes: Int64s) -> _Trial:
    centres = embedding.joined(vectors, weights)
    similarities = embedding.matched(centres, centres)
    # The best of several shifts is not a dot product.
    solver = regression.exact_solutions if centres.shape[1] == 1 else regression.nystrom_solutions
    return _Trial(weights, centres, similarities, regression.best_solution(solver, similarities, classes))


def _batches(count: int) -> Iterator[slice]:
    return (slice(start, start + BATCH) for start in range(0, count, BATCH))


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
