"""The chain from descriptions to class scores: WTA and LDA if they are asked for, then a classifier."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.texture.features import Signatures, plain
from fastimpl.app.texture.settings import Settings
from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl.extensions.signatures import RidgeModel
from refimpl.texture import Classifier, Lda

_PART_TYPES: dict[str, Any] = {"ridge": RidgeModel, "classifier": Classifier, "lda": Lda}


@dataclass(frozen=True)
class Model:
    """Holds `ridge`, or else `classifier` and perhaps `lda`."""

    ridge: RidgeModel | None = None
    classifier: Classifier | None = None
    lda: Lda | None = None

    @classmethod
    def fitted(cls, descriptions: Float32s, classes: Int64s, settings: Settings, backend: str) -> "Model":
        impl, method = package_of(backend), settings.method
        if method.classifier == "ridge":
            return cls(ridge=impl.fit_ridge(descriptions, classes))
        vectors = _vectors(descriptions, settings, backend)
        lda = impl.fit_lda(vectors, classes) if method.lda else None
        if lda is not None:
            vectors = impl.lda_project(lda, vectors)
        return cls(None, impl.fit_classifier(vectors, classes, method.classifier, method.regularisation), lda)

    def scores(
        self, descriptions: Float32s, settings: Settings, backend: str
    ) -> tuple[Float64s, Float64s | None]:
        """A score for each description and class, and each description's familiarity if we measure it."""
        impl = package_of(backend)
        if self.ridge is not None:
            return impl.ridge_scores(self.ridge, descriptions)
        vectors = _vectors(descriptions, settings, backend)
        if self.lda is not None:
            vectors = impl.lda_project(self.lda, vectors)
        return impl.class_scores(self.classifier, vectors), None

    def knows(self, familiarity: float | None) -> bool | None:
        return (
            None if self.ridge is None or familiarity is None else bool(familiarity >= self.ridge.threshold)
        )

    def flattened(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """The fields that are arrays and those that JSON can hold, each under "part.field"."""
        parts = {name: part for name in _PART_TYPES if (part := getattr(self, name)) is not None}
        values = {
            f"{name}.{field.name}": getattr(part, field.name)
            for name, part in parts.items()
            for field in fields(part)
        }
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        return arrays, {name: plain(value) for name, value in values.items() if name not in arrays}

    @classmethod
    def restored(cls, arrays: Mapping[str, Array], details: Mapping[str, Any]) -> "Model":
        """The inverse of `flattened`. Each part checks its own fields."""
        parts: dict[str, dict[str, Any]] = {}
        for key, value in {**arrays, **details}.items():
            name, _, field = key.partition(".")
            parts.setdefault(name, {})[field] = plain(value) if key in details else value
        return cls(**{name: _PART_TYPES[name](**values) for name, values in parts.items()})


def wta_vectors(vectors: Array, n_hashes: int, window: int, backend: str, seed: int = 0) -> Float32s:
    """One-hot WTA codes of unit length, for vectors or bags of them."""
    impl, rows = package_of(backend), vectors.reshape(-1, vectors.shape[-1])
    one_hot = impl.wta_one_hot(impl.wta_hash(rows, n_hashes, window, seed), window)
    # An empty cell has codes too, but must stay empty.
    weights = rows.any(axis=1, keepdims=True) * np.float32(n_hashes**-0.5)
    return (one_hot * weights).reshape(*vectors.shape[:-1], -1)


def _vectors(descriptions: Float32s, settings: Settings, backend: str) -> Array:
    """Unit vectors, or bags of them, as the paper's classifiers expect."""
    vectors, method = descriptions, settings.method
    if isinstance(settings.features, Signatures):
        vectors = descriptions.reshape(len(descriptions), -1)
        vectors = vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)
    return (
        wta_vectors(vectors, method.wta_hashes, method.wta_window, backend) if method.wta_hashes else vectors
    )
