"""From descriptions to class scores and decisions.

The commands, `TextureClassifier` and the classifier estimators all run on `Model`. It does not import
scikit-learn, which would take longer to load than a gallery takes to answer.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.texture.features import plain
from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl._common.checks import checked_choice, checked_integer, checked_number

CLASSIFIERS = ("ridge", "nnc", "nmc", "src", "crc", "innc", "lrc")
_BATCH_BYTES = 16 * 2**20


@dataclass(frozen=True)
class Chain:
    """The steps after the features: WTA and LDA if they are asked for, then a classifier.

    Unlike the features, these can change without reading any image again.
    """

    classifier: str
    regularisation: float | None = None
    lda: bool = False
    wta_hashes: int = 0
    wta_window: int = 4

    def __post_init__(self) -> None:
        checked_choice(self.classifier, "classifier", CLASSIFIERS)
        checked_choice(self.lda, "lda", (False, True))
        checked_integer(self.wta_hashes, "wta_hashes", 0)
        checked_integer(self.wta_window, "wta_window", 2)
        if self.regularisation is not None:
            checked_number(self.regularisation, "regularisation", 0)
        if self.is_ridge and (self.lda or self.wta_hashes or self.regularisation is not None):
            raise ValueError(
                "regularisation, lda and wta_hashes apply only to the paper's classifiers: choose one of "
                + ", ".join(CLASSIFIERS[1:])
            )

    @property
    def is_ridge(self) -> bool:
        return self.classifier == "ridge"


@dataclass(frozen=True)
class Decision:
    """The answer for one image. Scores rank its classes, and are not probabilities."""

    label: Any
    score: float
    runner_up: Any
    margin: float
    familiarity: float | None
    """How well the examples explain the image. Only the default classifier measures it."""
    known: bool | None


@dataclass
class Model:
    """A chain of steps, and what they keep of the examples once `fit` or `restore` has run."""

    classes: Sequence[Any]
    chain: Chain
    backend: str
    as_vectors: Callable[[Array], Array] = np.asarray
    """Turns descriptions into what the paper's steps take: unit vectors, or bags of them."""
    lda: Any = None
    classifier: Any = None

    def fit(self, descriptions: Array, class_numbers: Int64s) -> Self:
        impl, chain = package_of(self.backend), self.chain
        if chain.is_ridge:
            self.classifier = impl.fit_ridge(descriptions, class_numbers)
            return self
        vectors = self._hashed(descriptions)
        self.lda = impl.fit_lda(vectors, class_numbers) if chain.lda else None
        vectors = self._projected(vectors)
        self.classifier = impl.fit_classifier(vectors, class_numbers, chain.classifier, chain.regularisation)
        return self

    def scores(self, descriptions: Array) -> tuple[Float64s, Float64s | None]:
        """A score for each description and class; and, from ridge, each description's familiarity."""
        impl = package_of(self.backend)
        if self.chain.is_ridge:
            return impl.ridge_scores(self.classifier, descriptions)
        return impl.class_scores(self.classifier, self._projected(self._hashed(descriptions))), None

    def decide(self, descriptions: Array) -> list[Decision]:
        scores, familiarities = self.scores(descriptions)
        decisions = []
        for row, (best, second) in enumerate(np.argsort(-scores, axis=1, kind="stable")[:, :2]):
            score, margin = float(scores[row, best]), float(scores[row, best] - scores[row, second])
            familiarity = None if familiarities is None else float(familiarities[row])
            known = None if familiarity is None else familiarity >= self.classifier.threshold
            decisions.append(
                Decision(self.classes[best], score, self.classes[second], margin, familiarity, known)
            )
        return decisions

    def flattened(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """The fitted fields that are arrays, and those that JSON can hold, each under "step.field"."""
        values = {
            f"{step}.{field.name}": getattr(getattr(self, step), field.name)
            for step, kind in self._fitted_types().items()
            for field in fields(kind)
        }
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return arrays, {name: plain(value) for name, value in values.items() if name not in arrays}

    def restore(self, arrays: Mapping[str, Array], numbers: Mapping[str, Any]) -> Self:
        """The inverse of `flattened`. Each step checks its own fields."""
        values = {**arrays, **{name: plain(value) for name, value in numbers.items()}}
        for step, kind in self._fitted_types().items():
            setattr(self, step, kind(*(values[f"{step}.{field.name}"] for field in fields(kind))))
        return self

    def _fitted_types(self) -> dict[str, Any]:
        impl = package_of(self.backend)
        classifier = impl.RidgeModel if self.chain.is_ridge else impl.Classifier
        return {"classifier": classifier} | ({"lda": impl.Lda} if self.chain.lda else {})

    def _hashed(self, descriptions: Array) -> Array:
        vectors, hashes = self.as_vectors(descriptions), self.chain.wta_hashes
        return wta_vectors(vectors, hashes, self.chain.wta_window, self.backend) if hashes else vectors

    def _projected(self, vectors: Array) -> Array:
        return vectors if self.lda is None else package_of(self.backend).lda_project(self.lda, vectors)


def wta_vectors(vectors: Array, n_hashes: int, window: int, backend: str, seed: int = 0) -> Float32s:
    """One-hot WTA codes of unit length, for vectors or bags of them."""
    impl, rows = package_of(backend), vectors.reshape(-1, vectors.shape[-1])
    one_hot = impl.wta_one_hot(impl.wta_hash(rows, n_hashes, window, seed), window)
    # An empty cell has codes too, but must stay empty.
    weights = rows.any(axis=1, keepdims=True) * np.float32(n_hashes**-0.5)
    return (one_hot * weights).reshape(*vectors.shape[:-1], -1)


def in_batches(numbered: Iterable[tuple[int, Float32s]]) -> Iterator[tuple[list[int], Float32s]]:
    """Stacks (position, description) pairs: enough at a time for BLAS, and never all of them."""
    positions, descriptions = [], []
    for position, description in numbered:
        positions.append(position)
        descriptions.append(description)
        if len(descriptions) * description.nbytes >= _BATCH_BYTES:
            yield positions, np.stack(descriptions)
            positions, descriptions = [], []
    if positions:
        yield positions, np.stack(descriptions)
