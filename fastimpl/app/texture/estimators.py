"""Each step of the texture paper as a scikit-learn estimator, for pipelines and parameter searches.

After `BifFeatures`, every step takes vectors (n, d) or bags of regions (n, cells, d). All of them have a
`backend`, "fast" or "reference".
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import (
    assert_all_finite,
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from fastimpl.app.backends import package_of
from fastimpl.app.batches import all_results
from fastimpl.app.files.images import Source, listed_sources
from fastimpl.app.texture.features import Features, chosen_features, trial_description
from fastimpl.app.texture.model import Chain, Model, wta_vectors
from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl._common.checks import checked_choice, checked_integer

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


def checked_labels(y: ArrayLike) -> Array:
    """One label for each example. Numbers that are not whole are refused, as they are no classes."""
    labels = column_or_1d(y, warn=True)
    assert_all_finite(labels, input_name="y")
    # Given each label twice, scikit-learn does not warn that one example a class looks like regression.
    check_classification_targets(np.repeat(labels, 2))
    return labels


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin):
    """Names its columns, which is what `set_output` needs."""


class BifFeatures(_Transformer, BaseEstimator):
    """Square-rooted histograms of BIF or oBIF columns, from paths or arrays of any sizes.

    Timofte and Van Gool 2012, Sections 2.1 and 2.2. Transparent and masked pixels are not counted.

    Parameters
    ----------
    features : "bif" or "obif"
    scales, orientations, scaling, leak, pooling, levels
        As for `TextureClassifier`. None means the default.
    backend : "fast" or "reference"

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
        descriptions = all_results(partial(features.describe, backend=self.backend), listed_sources(X))
        return np.array(descriptions, np.float32).reshape(-1, *shape)

    @property
    def _n_features_out(self) -> int:
        return trial_description(self._chosen()).shape[-1]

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
        vectors, labels = self._vectors(X, fitting=True), checked_labels(y)
        check_consistent_length(vectors, labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        return vectors, classes


class WtaHasher(_Transformer, _OnVectors):
    """One-hot winner-take-all codes of unit length: a dot product is the share of equal codes.

    Parameters
    ----------
    n_hashes, window, seed : int
        As for `wta_hash`. A vector becomes `n_hashes * window` float32 values. A window is cut
        to the length of shorter vectors.
    backend : "fast" or "reference"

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
        first = self._vectors(X, fitting=True, ensure_min_features=2)[:1]
        self._n_features_out = self._hashed(first).shape[-1]
        return self

    def transform(self, X: ArrayLike) -> Float32s:
        """The codes of each vector. One that is all zeros stays so."""
        return self._hashed(self._vectors(X, fitting=False))

    def _hashed(self, vectors: Array) -> Float32s:
        window = min(checked_integer(self.window, "window", 2), vectors.shape[-1])
        return wta_vectors(vectors, self.n_hashes, window, self.backend, self.seed)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags


class LdaProjection(_Transformer, _OnVectors):
    """Regularised LDA to one dimension fewer than there are classes, then unit length.

    It solves S_b v = eta (S_t + lambda I) v, as `fit_lda` does. Timofte and Van Gool 2012, Section 3.4

    Parameters
    ----------
    regularisation : float
        lambda, in the units of the total scatter S_t.
    backend : "fast" or "reference"

    Examples
    --------
    >>> LdaProjection().fit([[0, 0], [0, 9], [1, 0], [1, 9]], [0, 0, 1, 1]).transform([[3, 2]]).tolist()
    [[1.0]]
    """

    def __init__(self, regularisation: float = 0.001, *, backend: str = "fast") -> None:
        self.regularisation, self.backend = regularisation, backend

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Find the directions, and keep them in `lda_`."""
        self.lda_ = package_of(self.backend).fit_lda(*self._labelled(X, y), self.regularisation)
        self._n_features_out = len(self.lda_.directions)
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
    def __init__(self, regularisation: float | None = None, *, backend: str = "fast") -> None:
        self.regularisation, self.backend = regularisation, backend


class _BySubspaces(_Regularised):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        # scikit-learn scores classifiers on points in a plane, which any one class spans.
        tags.classifier_tags.poor_score = True
        return tags


class NearestNeighbourClassifier(_PaperClassifier):
    """NNC: the class of the nearest example. Over bags it is naive Bayes nearest neighbour.

    A class scores minus the least ‖y - x‖² among its examples x.
    Timofte and Van Gool 2012, Section 2.4

    Parameters
    ----------
    backend : "fast" or "reference"

    Examples
    --------
    >>> model = NearestNeighbourClassifier().fit(np.eye(3), ["cork", "wool", "wool"])
    >>> model.predict([[0.8, 0.6, 0.0]]).tolist()
    ['cork']
    """

    _classifier = "nnc"


class NearestMeanClassifier(_PaperClassifier):
    """NMC: the class with the nearest mean.

    A class scores -‖y - m‖², where m is the mean of its examples.
    Timofte and Van Gool 2012, Section 2.4

    Parameters
    ----------
    backend : "fast" or "reference"

    Examples
    --------
    >>> model = NearestMeanClassifier().fit(np.eye(3), ["cork", "wool", "wool"])
    >>> model.predict([[0.8, 0.6, 0.0]]).tolist()
    ['cork']
    """

    _classifier = "nmc"


class IterativeNeighboursClassifier(_Regularised):
    """INNC: the class with most weight among neighbours that are found in turn.

    The k-th neighbour x weighs lambda / (1 + lambda)^k, and moves the query by q += lambda (q - x).
    Timofte and Van Gool 2012, Section 2.4

    Parameters
    ----------
    regularisation : float, optional
        lambda, for vectors of unit length; 0.05 by default.
    backend : "fast" or "reference"

    Examples
    --------
    >>> model = IterativeNeighboursClassifier().fit(np.eye(3), ["cork", "wool", "wool"])
    >>> model.predict([[0.8, 0.6, 0.0]]).tolist()
    ['cork']
    """

    _classifier = "innc"


class SparseClassifier(_BySubspaces):
    """SRC: the class whose part of a lasso fit leaves the least.

    The code a minimises ‖y - Xa‖² / 2 + lambda ‖a‖₁, and class c scores -‖y - X_c a_c‖.
    Timofte and Van Gool 2012, Section 2.4

    Parameters
    ----------
    regularisation : float, optional
        lambda, for vectors of unit length; 0.05 by default.
    backend : "fast" or "reference"

    Examples
    --------
    >>> model = SparseClassifier().fit(np.eye(3), ["cork", "wool", "wool"])
    >>> model.predict([[0.8, 0.6, 0.0]]).tolist()
    ['cork']
    """

    _classifier = "src"


class CollaborativeClassifier(_BySubspaces):
    """CRC: as SRC, but with one ridge regression on all the examples.

    The code is a = (X'X + lambda I)^-1 X'y, and the class with the least ‖y - X_c a_c‖ / ‖a_c‖ wins.
    Timofte and Van Gool 2012, Section 2.4

    Parameters
    ----------
    regularisation : float, optional
        lambda, for vectors of unit length; 0.001 by default.
    backend : "fast" or "reference"

    Examples
    --------
    >>> model = CollaborativeClassifier().fit(np.eye(3), ["cork", "wool", "wool"])
    >>> model.predict([[0.8, 0.6, 0.0]]).tolist()
    ['cork']
    """

    _classifier = "crc"


class LinearRegressionClassifier(_BySubspaces):
    """LRC: the class whose own ridge regression leaves the least.

    Class c scores -‖y - X_c a‖, with a = (X_c'X_c + lambda I)^-1 X_c'y.
    This one is not in the paper.

    Parameters
    ----------
    regularisation : float, optional
        lambda, for vectors of unit length; 0.001 by default.
    backend : "fast" or "reference"

    Examples
    --------
    >>> model = LinearRegressionClassifier().fit(np.eye(3), ["cork", "wool", "wool"])
    >>> model.predict([[0.8, 0.6, 0.0]]).tolist()
    ['cork']
    """

    _classifier = "lrc"
