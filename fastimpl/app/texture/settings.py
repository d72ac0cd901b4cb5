"""From the options that a user gave, and those that a gallery recorded, to the settings that apply."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

from fastimpl.app.texture.features import (
    Features,
    Signatures,
    chosen_features,
    plain,
    recorded_features,
    shape_of,
)
from refimpl._common.checks import checked_choice, checked_integer, checked_number
from refimpl.texture.classifiers import METHODS

FEATURE_OPTIONS = ("features", "scales", "orientations", "scaling", "leak", "pooling", "levels")
METHOD_OPTIONS = ("classifier", "regularisation", "lda", "wta_hashes", "wta_window")
CLASSIFIERS = ("ridge", *METHODS)

MAX_EXAMPLES = 100_000
MAX_EXAMPLE_VALUES = 2**30


@dataclass(frozen=True)
class Method:
    """How vectors become class scores. Unlike the features, this can change without reading any image."""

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
        if self.classifier == "ridge" and (self.lda or self.wta_hashes or self.regularisation is not None):
            raise ValueError(
                "regularisation, lda and wta_hashes apply only to the paper's classifiers: choose one of "
                + ", ".join(CLASSIFIERS[1:])
            )


@dataclass(frozen=True)
class Settings:
    features: Features
    method: Method

    def __post_init__(self) -> None:
        if self.method.classifier == "ridge" and not isinstance(self.features, Signatures):
            raise ValueError("classifier: ridge needs the features auto")

    @classmethod
    def chosen(cls, **options: Any) -> "Settings":
        """An option that is None takes its default."""
        features = chosen_features(**_given(options, FEATURE_OPTIONS))
        classifier = _given(options).get("classifier", _classifier_for(features))
        return cls(features, Method(**dict(_given(options), classifier=classifier)))

    @classmethod
    def recorded(cls, record: Mapping[str, Any]) -> "Settings":
        features = recorded_features(record["features"])
        # Today's default could differ from what the gallery was made with.
        if missing := features.record().keys() - record["features"].keys():
            raise ValueError(f"these parameters are missing: {', '.join(sorted(missing))}")
        return cls(features, Method(**record["method"]))

    def record(self) -> dict[str, Any]:
        return {"features": self.features.record(), "method": asdict(self.method)}

    def options(self) -> dict[str, Any]:
        """The value of each option; None where it does not apply."""
        values = self.features.record() if not isinstance(self.features, Signatures) else {"features": "auto"}
        if values.get("pooling") == "none":
            del values["levels"]
        if values["features"] == "bif":
            del values["orientations"]
        return {name: values.get(name) for name in FEATURE_OPTIONS} | asdict(self.method)

    def conflicts(self, options: Mapping[str, Any], names: tuple[str, ...]) -> list[str]:
        """For each named option that was given with another value than ours, both values in words."""
        ours = self.options()
        return [
            f"{name} {_spelled(ours[name])}, not {_spelled(value)}"
            for name, value in _given(options, names).items()
            if value != ours[name]
        ]

    def with_method(self, options: Mapping[str, Any]) -> "Settings":
        given = _given(options)
        if given.get("classifier", self.method.classifier) != self.method.classifier:
            # One classifier's regularisation means nothing to another.
            given = {"regularisation": None} | given
        return replace(self, method=replace(self.method, **given))

    def check_example_count(self, count: int) -> None:
        if count > MAX_EXAMPLES:
            raise ValueError(f"{count:,} examples are too many; the limit is {MAX_EXAMPLES:,}")
        shape = shape_of(self.features)
        length = max(math.prod(shape), self.method.wta_hashes * self.method.wta_window * self.cells(shape))
        if count * length > MAX_EXAMPLE_VALUES:
            raise ValueError(
                f"{count:,} examples of {length:,} values each are past the limit of "
                f"{MAX_EXAMPLE_VALUES:,} values; use fewer examples, scales, levels or hashes"
            )

    def cells(self, shape: tuple[int, ...]) -> int:
        """How many vectors the paper's classifiers see in a description of this shape."""
        return 1 if isinstance(self.features, Signatures) else math.prod(shape[:-1])


def _given(options: Mapping[str, Any], names: tuple[str, ...] = METHOD_OPTIONS) -> dict[str, Any]:
    return {name: plain(options[name]) for name in names if options.get(name) is not None}


def _classifier_for(features: Features) -> str:
    if isinstance(features, Signatures):
        return "ridge"
    # SRC wins most of the paper's comparisons, but is slow over a pool of regions.
    return "lrc" if features.pooling == "regions" else "src"


def _spelled(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_spelled, value))
    return "unset" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
