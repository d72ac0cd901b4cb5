"""From the options that a user gave, and those that a gallery recorded, to the settings that apply."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import TYPE_CHECKING, Any

from fastimpl.app.files.images import Reading, Source, reading_for
from fastimpl.app.files.masks import Masked
from fastimpl.app.texture.examples import Examples, check_class_count
from fastimpl.app.texture.features import (
    Features,
    chosen_features,
    plain,
    recorded_features,
    trial_description,
)
from fastimpl.app.texture.model import Chain, Model
from refimpl._common.arrays import Float32s
from refimpl.extensions.signatures.copies import first_in_each_class

if TYPE_CHECKING:
    from distributed import Client

FEATURE_OPTIONS = ("features", "scales", "orientations", "scaling", "leak", "pooling", "levels")
CHAIN_OPTIONS = ("classifier", "regularisation", "lda", "wta_hashes", "wta_window")

MAX_EXAMPLES = 100_000
MAX_EXAMPLE_VALUES = 2**30


@dataclass(frozen=True)
class Settings:
    features: Features
    chain: Chain
    reading: Reading = field(default_factory=Reading)

    def __post_init__(self) -> None:
        if self.chain.is_ridge and self.features.default_classifier != "ridge":
            raise ValueError("classifier: ridge needs the features auto")

    @classmethod
    def chosen(cls, **options: Any) -> "Settings":
        """An option that is None takes its default."""
        features = chosen_features(**_given(options, FEATURE_OPTIONS))
        classifier = _given(options).get("classifier", features.default_classifier)
        return cls(features, Chain(**dict(_given(options), classifier=classifier)), asked_reading(options))

    @classmethod
    def recorded(cls, record: Mapping[str, Any]) -> "Settings":
        features = recorded_features(record["features"])
        # Today's default could differ from what the gallery was made with.
        if missing := features.record().keys() - record["features"].keys():
            raise ValueError(f"these parameters are missing: {', '.join(sorted(missing))}")
        return cls(features, Chain(**record["method"]), Reading.from_json(record.get("reading")))

    def record(self) -> dict[str, Any]:
        return {
            "features": self.features.record(),
            "method": asdict(self.chain),
            "reading": self.reading.to_json(),
        }

    def options(self) -> dict[str, Any]:
        """The value of each option; None where it does not apply."""
        choice = {"channel": self.reading.channel, "plane": self.reading.plane}
        return dict.fromkeys(FEATURE_OPTIONS) | self.features.options() | asdict(self.chain) | choice

    def conflicts(self, options: Mapping[str, Any], names: tuple[str, ...]) -> list[str]:
        """For each named option that was given with another value than ours, both values in words."""
        ours = self.options()
        return [
            f"{name} {_spelled(ours[name])}, not {_spelled(value)}"
            for name, value in _given(options, names).items()
            if value != ours[name]
        ]

    def with_chain(self, options: Mapping[str, Any]) -> "Settings":
        given = _given(options)
        if given.get("classifier", self.chain.classifier) != self.chain.classifier:
            # One classifier's regularisation means nothing to another.
            given = {"regularisation": None} | given
        return replace(self, chain=replace(self.chain, **given))

    def for_examples(self, examples: Sequence[Source], client: "Client | None" = None) -> "Settings":
        """With the grey scale that these examples share, if any are deep."""
        return replace(self, reading=reading_for(examples, self.reading, client))

    def describe(self, source: Source | Masked, backend: str) -> Float32s:
        return self.features.describe(source, backend, self.reading)

    def check_example_count(self, count: int) -> None:
        if count > MAX_EXAMPLES:
            raise ValueError(f"{count:,} examples are too many; the limit is {MAX_EXAMPLES:,}")
        *cells, dimensions = self.features.as_vectors(trial_description(self.features)[None]).shape
        length = math.prod(cells) * max(dimensions, self.chain.wta_hashes * self.chain.wta_window)
        if count * length > MAX_EXAMPLE_VALUES:
            raise ValueError(
                f"{count:,} examples of {length:,} values each are past the limit of "
                f"{MAX_EXAMPLE_VALUES:,} values; use fewer examples, scales, levels or hashes"
            )

    def model(self, classes: list[str], backend: str) -> Model:
        """A model with these settings that is yet to be fitted or restored."""
        check_class_count(classes)
        return Model(classes, self.chain, backend, self.features.as_vectors)

    def fitted(self, examples: Examples, backend: str) -> Model:
        """The model of these examples, in which copies of a picture count once."""
        model, originals = (
            self.model(examples.classes, backend),
            self.features.originals(examples.descriptions),
        )
        examples.name_copies_in_two_classes(originals)
        examples = examples.subset(first_in_each_class(originals, examples.class_numbers))
        return model.fit(examples.descriptions, examples.class_numbers)


def asked_reading(options: Mapping[str, Any]) -> Reading:
    return Reading(options.get("channel"), options.get("plane"))


def _given(options: Mapping[str, Any], names: tuple[str, ...] = CHAIN_OPTIONS) -> dict[str, Any]:
    return {name: plain(options[name]) for name in names if options.get(name) is not None}


def _spelled(value: Any) -> str:
    if isinstance(value, tuple):
        return ",".join(map(_spelled, value))
    return "unset" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
