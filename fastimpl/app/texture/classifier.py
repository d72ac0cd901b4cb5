"""The texture method as one scikit-learn estimator, from images to labels."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from fastimpl.app.batches import results_or_failures
from fastimpl.app.failures import Failure
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import key_of
from fastimpl.app.files.images import Source, is_path, listed_sources
from fastimpl.app.files.masks import Mask, with_masks
from fastimpl.app.texture.estimators import checked_labels
from fastimpl.app.texture.examples import Examples, check_class_count
from fastimpl.app.texture.gallery import Gallery
from fastimpl.app.texture.model import Decision, Model, in_batches
from fastimpl.app.texture.settings import Settings
from refimpl._common.arrays import Array, Float32s, Float64s

if TYPE_CHECKING:
    from distributed import Client

Masks: TypeAlias = Iterable[Mask] | None

_LABEL_READERS: dict[str, Any] = {"i": int, "u": int, "f": float, "b": ("False", "True").index}
_LABEL_DTYPES = {"i": np.int64, "u": np.uint64, "f": np.float64, "b": np.bool_}


class TextureClassifier(ClassifierMixin, BaseEstimator):
    """Names a texture, material or writer from a few examples.

    An image is a path, a Pillow image, or a grey, RGB or RGBA array; sizes may differ. Deep examples
    share one grey scale with their queries. An option that is None takes its default.
    Options from `scales` to `levels` need the paper's features, and those from
    `regularisation` to `wta_window` need one of its classifiers.

    Transparent pixels, no-data and the masked entries of a NumPy masked array are not described. The methods
    that take images also take `masks`, a list with an array, a file or None for each image, of which only the
    pixels that are not zero count; and `client`, a Dask client whose workers then describe the images.

    Parameters
    ----------
    features : "auto", "bif" or "obif"
    classifier : "ridge", "nnc", "nmc", "src", "crc", "lrc" or "innc"
        By default ridge for the features auto, lrc for a bag of regions, and otherwise src.
    scales : sequence of float
        The sigmas of a column, in pixels. By default (1, 2, 4, 8) for bif and (1, 4) for obif.
    orientations : int
        The n of obif; 4 by default.
    scaling : "full" or "shrink"
        Reach coarse scales by larger filters (the default), or by shrinking the image as the paper does.
    leak : float
        The share of the brightness that is taken from the Laplacian; the paper's 7 x 7 filters have 0.008.
    pooling : "none", "pyramid" or "regions"
    levels : sequence of int
        Cells along a side at each level. By default (1, 2, 4) for a pyramid and (1, 2, 3) for regions.
    regularisation : float
        The classifier's lambda; the paper's by default.
    lda : bool
        Project by LDA before classifying.
    wta_hashes, wta_window : int
        Classify this many WTA codes, each the largest of `wta_window` (by default 4) values.
    channel : int or str
        One channel or band of each image, by its number from 1 or by its name. By default all are used.
    plane : int
        One page, slice or time point of each file, from 1. By default the first, or the middle slice.
    backend : "fast" or "reference"

    Attributes
    ----------
    classes_ : array
        The labels, sorted.

    Examples
    --------
    >>> from fastimpl.app.samples import texture
    >>> names = ["weave", "weave", "grain", "grain"]
    >>> model = TextureClassifier().fit([texture(name, seed) for seed, name in enumerate(names)], names)
    >>> model.predict([texture("grain", seed=9, side=200)]).tolist()
    ['grain']
    """

    def __init__(
        self,
        features: str = "auto",
        classifier: str | None = None,
        *,
        scales: Sequence[float] | None = None,
        orientations: int | None = None,
        scaling: str | None = None,
        leak: float | None = None,
        pooling: str | None = None,
        levels: Sequence[int] | None = None,
        regularisation: float | None = None,
        lda: bool = False,
        wta_hashes: int | None = None,
        wta_window: int | None = None,
        channel: int | str | None = None,
        plane: int | None = None,
        backend: str = "fast",
    ) -> None:
        self.features = features
        self.classifier = classifier
        self.scales = scales
        self.orientations = orientations
        self.scaling = scaling
        self.leak = leak
        self.pooling = pooling
        self.levels = levels
        self.regularisation = regularisation
        self.lda = lda
        self.wta_hashes = wta_hashes
        self.wta_window = wta_window
        self.channel = channel
        self.plane = plane
        self.backend = backend

    def fit(
        self, X: Iterable[Source], y: ArrayLike, client: "Client | None" = None, *, masks: Masks = None
    ) -> Self:
        """Describe the examples `X`, whose labels are `y`. Copies of one picture count once."""
        settings = Settings.chosen(**self.get_params())
        sources, labels = listed_sources(X), checked_labels(y)
        if len(sources) != len(labels):
            raise ValueError(f"there are {len(sources)} images but {len(labels)} labels")
        texts = [str(label) for label in labels.tolist()]
        check_class_count(texts)
        settings.check_example_count(len(sources))
        settings = settings.for_examples(sources, client)
        examples = Examples.gathered(
            _names_of(sources), texts, self._descriptions(settings, sources, client, masks)
        )
        return self._adopt(settings, settings.fitted(examples, self.backend), examples, labels.dtype.kind)

    def class_scores(
        self, X: Iterable[Source], client: "Client | None" = None, *, masks: Masks = None
    ) -> Float64s:
        """One score for each image and each of `classes_`. Greater is better; they are not probabilities."""
        batches = self._batches(X, client, masks=masks)
        scores = [self.model_.scores(batch)[0] for batch in batches]
        return np.concatenate([np.empty((0, len(self.classes_))), *scores])[:, self._columns]

    def decision_function(
        self, X: Iterable[Source], client: "Client | None" = None, *, masks: Masks = None
    ) -> Float64s:
        """`class_scores`; but for two classes, as scikit-learn has it, the second's lead over the first."""
        scores = self.class_scores(X, client, masks=masks)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: Iterable[Source], client: "Client | None" = None, *, masks: Masks = None) -> Array:
        """The best class for each image."""
        best = self.class_scores(X, client, masks=masks).argmax(axis=1)
        return self.classes_[best]

    def decide(
        self, X: Iterable[Source], client: "Client | None" = None, *, masks: Masks = None
    ) -> list[Decision]:
        """For each image: the label, the runner-up, the margin between them, and whether it is known."""
        batches = self._batches(X, client, masks=masks)
        texts = [self.model_.classes[column] for column in self._columns]
        label_of = dict(zip(texts, self.classes_.tolist(), strict=True))
        return [
            replace(decision, label=label_of[decision.label], runner_up=label_of[decision.runner_up])
            for batch in batches
            for decision in self.model_.decide(batch)
        ]

    def save(self, path: FilePath) -> None:
        """Write a gallery, which the commands read too. Only another gallery at the path is replaced."""
        check_is_fitted(self)
        Gallery.save(path, self.settings_, self.model_, self.examples_, self.classes_.dtype.kind)

    @classmethod
    def load(cls, path: FilePath, backend: str = "fast") -> Self:
        """The classifier in a gallery from `save` or `morphotex enroll`."""
        gallery = Gallery(path, {}, backend)
        snapshot = gallery.store.snapshot()
        label_type = str(gallery.store.parameters.get("label_type"))
        loaded = cls(**gallery.settings.options(), backend=backend)
        return loaded._adopt(
            gallery.settings, gallery.model(snapshot), gallery.examples(snapshot), label_type
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags

    def _adopt(self, settings: Settings, model: Model, examples: Examples, label_type: str) -> Self:
        """Galleries hold labels as text, whose order may differ from that of the labels themselves."""
        try:
            labels: Array = np.array(
                [*map(_LABEL_READERS[label_type], model.classes)], _LABEL_DTYPES[label_type]
            )
        except (KeyError, ValueError):  # text, or numbers to which `enroll` has since added named classes
            labels = np.array(model.classes)
        self._columns = np.argsort(labels, kind="stable")
        self.classes_ = labels[self._columns]
        self.settings_, self.model_, self.examples_ = settings, model, examples
        return self

    def _batches(self, images: Iterable[Source], client: "Client | None", masks: Masks) -> Iterator[Float32s]:
        check_is_fitted(self)
        descriptions = self._descriptions(self.settings_, listed_sources(images), client, masks)
        return (batch for _, batch in in_batches(descriptions))

    def _descriptions(
        self, settings: Settings, sources: Sequence[Source], client: "Client | None", masks: Masks
    ) -> Iterator[tuple[int, Float32s]]:
        describe = partial(settings.describe, backend=self.backend)
        for position, result in enumerate(results_or_failures(describe, with_masks(sources, masks), client)):
            if isinstance(result, Failure):
                named = is_path(sources[position])
                raise ValueError(result.message if named else f"image {position}: {result.message}")
            yield position, result


def _names_of(sources: Sequence[Any]) -> list[str]:
    """Distinct keys for a gallery: a file's path, with a number if it is given again."""
    names, seen = [], Counter[str]()
    for source in sources:
        name = key_of(source) if is_path(source) else "array"
        seen[name] += 1
        names.append(name if is_path(source) and seen[name] == 1 else f"{name} #{seen[name]:06}")
    return names
