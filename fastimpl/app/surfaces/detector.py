"""Inspection as a scikit-learn outlier detector."""

from collections.abc import Iterable
from functools import partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.utils.validation import check_is_fitted

from fastimpl.app.batches import all_results
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.images import Reading, Source, listed_sources, reading_for
from fastimpl.app.files.masks import Mask, picture_of, with_masks
from fastimpl.app.surfaces.cells import every
from fastimpl.app.surfaces.good_samples import fit_inspector
from fastimpl.app.surfaces.inspector import Inspection, checked_false_alarms
from fastimpl.app.surfaces.saved import load_inspector, save_inspector
from refimpl._common.arrays import Float64s, Int64s

if TYPE_CHECKING:
    from distributed import Client


class DefectDetector(OutlierMixin, BaseEstimator):
    """Finds flaws in a surface, given only good samples of it.

    Each cell of 8 x 8 pixels is compared with the most similar cell of the good samples, and a picture is
    judged by its worst place. The threshold comes from scoring each good sample against the others.

    An image is a path, a Pillow image, or a grey, RGB or RGBA array; sizes may differ. `masks` has a path,
    an array or None for each image, and pixels where it is zero do not count. With a Dask `client`, its
    workers do the work.

    Parameters
    ----------
    false_alarms : float
        The share of good pictures that the threshold aims to flag, from 1e-6 to 0.5. It can be changed
        without fitting again.
    channel : int or str, optional
        One channel or band, by its number from 1 or by its name.
    plane : int, optional
        One page, slice or time point, by its number from 1.
    backend : "fast" or "reference"

    Attributes
    ----------
    threshold_ : float
        A picture with a higher score is defective. A typical good picture scores 1.
    offset_ : float
        Minus the threshold, as scikit-learn has it.

    Examples
    --------
    >>> from fastimpl.app.samples import texture
    >>> detector = DefectDetector().fit([texture("weave", seed) for seed in range(12)])
    >>> sound, holed = texture("weave", 20), texture("weave", 21)
    >>> holed[60:72, 30:42] = 0
    >>> detector.predict([sound, holed]).tolist()
    [1, -1]
    >>> flaw = detector.inspect(holed).flaws[0]
    >>> holed[flaw.top : flaw.bottom, flaw.left : flaw.right].shape
    (12, 12)
    """

    def __init__(
        self,
        false_alarms: float = 0.05,
        *,
        channel: int | str | None = None,
        plane: int | None = None,
        backend: str = "fast",
    ) -> None:
        self.false_alarms = false_alarms
        self.channel = channel
        self.plane = plane
        self.backend = backend

    def fit(
        self,
        X: Iterable[Source],
        y: object = None,
        masks: Iterable[Mask] | None = None,
        client: "Client | None" = None,
    ) -> Self:
        """Learn from the good samples `X`. One is enough, and twenty are better. `y` is ignored."""
        checked_false_alarms(self.false_alarms)
        sources = listed_sources(X)
        reading = reading_for(sources, Reading(self.channel, self.plane), client)
        each = partial(every, client=client)
        self.inspector_ = fit_inspector(with_masks(sources, masks), reading, self.backend, each)
        return self

    @property
    def threshold_(self) -> float:
        check_is_fitted(self)
        return self.inspector_.threshold(self.false_alarms)

    @property
    def offset_(self) -> float:
        return -self.threshold_

    def inspect(self, image: Source, mask: Mask = None) -> Inspection:
        """One picture's `score`, whether it is `defective`, its `flaws`, its `heat_map` and their `mask`."""
        threshold, [item] = self.threshold_, with_masks([image], [mask])
        return self.inspector_.inspect(picture_of(item, self.inspector_.reading), threshold)

    def score_samples(
        self, X: Iterable[Source], masks: Iterable[Mask] | None = None, client: "Client | None" = None
    ) -> Float64s:
        """Minus each picture's score: in scikit-learn, lower is more abnormal."""
        check_is_fitted(self)
        return -np.array(all_results(self.inspector_.score, with_masks(listed_sources(X), masks), client))

    def decision_function(
        self, X: Iterable[Source], masks: Iterable[Mask] | None = None, client: "Client | None" = None
    ) -> Float64s:
        """The threshold less each picture's score, which is negative for a defective one."""
        return self.score_samples(X, masks, client) - self.offset_

    def predict(
        self, X: Iterable[Source], masks: Iterable[Mask] | None = None, client: "Client | None" = None
    ) -> Int64s:
        """1 for each good picture, and -1 for each defective one."""
        return np.where(self.decision_function(X, masks, client) < 0, -1, 1)

    def fit_predict(self, X: Iterable[Source], y: object = None, **options: Any) -> Int64s:
        """`fit`, then `predict` the same pictures, which finds a few flawed ones among many good ones."""
        sources = listed_sources(X)
        return self.fit(sources, **options).predict(sources, **options)

    def save(self, path: FilePath) -> None:
        """Write an inspector, which `morphotex inspect` reads too. Only another inspector is replaced."""
        check_is_fitted(self)
        save_inspector(path, self.inspector_, self.false_alarms)

    @classmethod
    def load(cls, path: FilePath, backend: str = "fast") -> Self:
        """The detector in a store from `save` or `morphotex inspect --save`."""
        inspector, false_alarms = load_inspector(path, backend)
        reading = inspector.reading
        loaded = cls(false_alarms, channel=reading.channel, plane=reading.plane, backend=backend)
        loaded.inspector_ = inspector
        return loaded

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags
