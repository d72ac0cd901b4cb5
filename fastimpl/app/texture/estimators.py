"""Each step of the texture paper as a scikit-learn estimator, for pipelines and parameter searches.

After `BifFeatures`, every step takes vectors (n, d) or bags of regions (n, cells, d). All of them have a
`backend`, "fast" or "reference".
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    assert_all_finite,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from fastimpl.app.backends import package_of
from fastimpl.app.batches import all_described
from fastimpl.app.files.images import Source, listed_sources
from fastimpl.app.texture.features import Features, chosen_features, trial_description
from fastimpl.app.texture.model import Chain, Model, wta_vectors
from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl._common.checks import checked_choice

__all__ = [
    "BifFeatures",
    "CollaborativeClassifier",
    "IterativeNeighboursClassifier",
    "LdaProjection",
    "LinearRegressionClassifier",
    "NearestMeanClassifier",
    "NearestNeighbourClassifier",
    "SparseClassifier",
    "WtaHasher",
]


class BifFeatures(TransformerMixin, BaseEstimator):
    """Square-rooted histograms of BIF or oBIF columns, from paths or arrays of any sizes.

    The parameters are those of `TextureClassifier`, and None means the default.

    Examples
    --------
    >>> images = [np.eye(40), np.tri(50, 30)]
    >>> BifFeatures("obif", pooling="regions", levels=(1, 2)).transform(images).shape
    (2, 5, 484)
    """

    def __init__(
        self,
        features: str = "bif",
        *,
        scales: Sequence[float] | None = None,
        orientations: int | None = None,
        scaling: str | None = None,
        leak: float | None = None,
        pooling: str | None = None,
        levels: Sequence[int] | None = None,
        backend: str = "fast",
    ) -> None:
        self.features, self.scales, self.orientations = features, scales, orientations
        self.scaling, self.leak = scaling, leak
        self.pooling, self.levels, self.backend = pooling, levels, backend

    def fit(self, X: Iterable[Source], y: ArrayLike | None = None) -> Self:
        """Check the parameters. There is nothing to learn."""
        trial_description(self._chosen())
        return self

    def fit_transform(self, X: Iterable[Source], y: ArrayLike | None = None) -> Float32s:
        """The same as `transform`."""
        return self.transform(X)

    def transform(self, X: Iterable[Source]) -> Float32s:
        """A float32 vector of unit length for each image, or with `pooling="regions"` a bag of them."""
        features = self._chosen()
        shape = trial_description(features).shape
        descriptions = all_described(partial(features.describe, backend=self.backend), listed_sources(X))
        return np.array(descriptions, np.float32).reshape(-1, *shape)

    def _chosen(self) -> Features:
        checked_choice(self.features, "features", ("bif", "obif"))
        package_of(self.backend)
        given = {name: value for name, value in self.get_params().items() if value is not None}
        del given["backend"]
        return chosen_features(**given)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.transformer_tags.preserves_dtype = False, []
        tags.input_tags.two_d_array, tags.input_tags.three_d_array, tags.input_tags.string = False, True, True
        return tags


class _OnVectors(BaseEstimator):
    """The checks of the steps that take vectors or bags."""

    def _vectors(self, X: ArrayLike, *, fitting: bool, **options: Any) -> Array:
        if not fitting:
            check_is_fitted(self)
        vectors = np.asarray(X) if isinstance(X, list | tuple) else X
        if getattr(vectors, "ndim", None) != 3:
            return validate_data(self, X, reset=fitting, **options)
        # The features of a bag are its last axis, so the number of cells is free to change.
        count, cells, dimensions = np.shape(vectors)
        rows = np.reshape(vectors, (count * cells, dimensions))
        return validate_data(self, rows, reset=fitting, **options).reshape(count, cells, dimensions)

    def _labelled(self, X: ArrayLike, y: ArrayLike) -> tuple[Array, Int64s]:
        vectors, labels = self._vectors(X, fitting=True), column_or_1d(y, warn=True)
        assert_all_finite(labels, input_name="y")
        check_consistent_length(vectors, labels)
        check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        return vectors, classes


class WtaHasher(TransformerMixin, _OnVectors):
    """One-hot winner-take-all codes of unit length: a dot product is the share of equal codes.

    Parameters
    ----------
    n_hashes, window, seed : int
        As for `wta_hash`. A vector becomes `n_hashes * window` float32 values.

    Examples
    --------
    >>> WtaHasher(n_hashes=4, window=2).fit_transform([[1, 5, 2, 9]]).tolist()
    [[0.0, 0.5, 0.0, 0.5, 0.5, 0.0, 0.5, 0.0]]
    """

    def __init__(
        self, n_hashes: int = 2048, window: int = 4, *, seed: int = 0, backend: str = "fast"
    ) -> None:
        self.n_hashes, self.window, self.seed, self.backend = n_hashes, window, seed, backend

    def fit(self, X: ArrayLike, y: ArrayLike | None = None) -> Self:
        """Note the length of the vectors, and check the parameters against it."""
        self._hashed(self._vectors(X, fitting=True, ensure_min_features=2)[:1])
        return self

    def transform(self, X: ArrayLike) -> Float32s:
        """The codes of each vector. One that is all zeros stays so."""
        return self._hashed(self._vectors(X, fitting=False))

    def _hashed(self, vectors: Array) -> Float32s:
        return wta_vectors(vectors, self.n_hashes, self.window, self.backend, self.seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class LdaProjection(TransformerMixin, _OnVectors):
    """Regularised LDA to one dimension fewer than there are classes, then unit length. See `fit_lda`."""

    def __init__(self, regularisation: float = 0.001, *, backend: str = "fast") -> None:
        self.regularisation, self.backend = regularisation, backend

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the directions, and keep them in `lda_`."""
        self.lda_ = package_of(self.backend).fit_lda(*self._labelled(X, y), self.regularisation)
        return self

    def transform(self, X: ArrayLike) -> Float64s:
        """Project each vector."""
        vectors = self._vectors(X, fitting=False)
        return package_of(self.backend).lda_project(self.lda_, vectors)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class _PaperClassifier(ClassifierMixin, _OnVectors):
    _classifier: ClassVar[str]

    def __init__(self, *, backend: str = "fast") -> None:
        self.backend = backend

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Keep the examples `X`, whose labels are `y`."""
        vectors, class_numbers = self._labelled(X, y)
        chain = Chain(self._classifier, self.get_params().get("regularisation"))
        self.model_ = Model(self.classes_.tolist(), chain, self.backend).fit(vectors, class_numbers)
        return self

    def class_scores(self, X: ArrayLike) -> Float64s:
        """One score for each query and each of `classes_`. Greater is better; they are not probabilities."""
        queries = self._vectors(X, fitting=False)
        return self.model_.scores(queries)[0]

    def decision_function(self, X: ArrayLike) -> Float64s:
        """`class_scores`, but for two classes one number for each query, positive for the second."""
        scores = self.class_scores(X)
        return np.diff(scores)[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        """The label with the greatest score; the first of equals."""
        winners = self.class_scores(X).argmax(axis=1)
        return self.classes_[winners]


class _Regularised(_PaperClassifier):
    """`regularisation` is lambda, for vectors of unit length. None means the paper's."""

    def __init__(self, regularisation: float | None = None, *, backend: str = "fast") -> None:
        self.regularisation, self.backend = regularisation, backend


class _BySubspaces(_Regularised):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn scores classifiers on points in a plane, which any one class spans.
        tags.classifier_tags.poor_score = True
        return tags


class NearestNeighbourClassifier(_PaperClassifier):
    """NNC: the class of the nearest example. Over bags it is naive Bayes nearest neighbour."""

    _classifier = "nnc"


class NearestMeanClassifier(_PaperClassifier):
    """NMC: the class with the nearest mean."""

    _classifier = "nmc"


class IterativeNeighboursClassifier(_Regularised):
    """INNC: the class with most weight among neighbours found in turn. `regularisation` defaults to 0.05."""

    _classifier = "innc"


class SparseClassifier(_BySubspaces):
    """SRC: the class whose part of a lasso fit leaves the least. `regularisation` defaults to 0.05.

    Examples
    --------
    >>> SparseClassifier().fit(np.eye(3), ["cork", "wool", "wool"]).predict([[0.6, 0.5, 0.5]]).tolist()
    ['wool']
    """

    _classifier = "src"


class CollaborativeClassifier(_BySubspaces):
    """CRC: as SRC, but with one ridge regression on all the examples. `regularisation` defaults to 0.001."""

    _classifier = "crc"


class LinearRegressionClassifier(_BySubspaces):
    """LRC: the class whose own ridge regression leaves the least. `regularisation` defaults to 0.001."""

    _classifier = "lrc"
