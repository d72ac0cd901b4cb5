"""How an image becomes vectors. A gallery records these parameters, and its queries use them."""

from dataclasses import asdict, dataclass
from typing import Any, Protocol

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.files.images import Picture, Reading, Source
from fastimpl.app.files.masks import Masked, textured_picture_of
from refimpl._common.arrays import Array, Float32s, Int64s
from refimpl._common.checks import checked_choice
from refimpl.extensions.signatures import SignatureParameters, copies
from refimpl.extensions.signatures.signature import checked_texture

NAMES = ("auto", "bif", "obif")
_SCALES = {"bif": (1, 2, 4, 8), "obif": (1, 4)}
_LEVELS = {"none": (1,), "pyramid": (1, 2, 4), "regions": (1, 2, 3)}


class Features(Protocol):
    """One way to describe a texture."""

    @property
    def default_classifier(self) -> str: ...

    def record(self) -> dict[str, Any]:
        """Every parameter, for a gallery to keep."""

    def options(self) -> dict[str, Any]:
        """The options that apply to these features, with their values."""

    def describe(self, source: Source | Masked, backend: str, reading: Reading | None = None) -> Float32s: ...

    def as_vectors(self, descriptions: Array) -> Array:
        """Unit vectors, or bags of them, as the paper's classifiers expect."""

    def originals(self, descriptions: Array) -> Int64s:
        """For each description, the first one of the same picture: itself, unless it is a later copy."""


@dataclass(frozen=True)
class Signatures:
    """The default features."""

    parameters: SignatureParameters
    default_classifier = "ridge"

    def record(self) -> dict[str, Any]:
        return self.options() | asdict(self.parameters)

    def options(self) -> dict[str, Any]:
        return {"features": "auto"}

    def as_vectors(self, descriptions: Array) -> Array:
        vectors = descriptions.reshape(len(descriptions), -1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(np.finfo(np.float32).tiny)

    def describe(self, source: Source | Masked, backend: str, reading: Reading | None = None) -> Float32s:
        picture = textured_picture_of(source, reading)  # never reduced: that would change the texture's scale
        return package_of(backend).texture_signature(
            picture.grey, picture.colour, self.parameters, mask=picture.mask
        )

    def originals(self, descriptions: Array) -> Int64s:
        return copies.originals(descriptions)


@dataclass(frozen=True)
class Histograms:
    """The paper's features: one vector for the image or its pyramid, or one for each of its regions."""

    features: str
    scales: tuple[float, ...]
    pooling: str
    levels: tuple[int, ...]
    orientations: int = 4
    scaling: str = "full"
    leak: float = 0.0
    flatness: float = 1e-4

    @property
    def default_classifier(self) -> str:
        # SRC wins most of the paper's comparisons, but is slow when every region is an atom.
        return "lrc" if self.pooling == "regions" else "src"

    def record(self) -> dict[str, Any]:
        return asdict(self)

    def options(self) -> dict[str, Any]:
        applies = {
            "flatness": False,
            "levels": self.pooling != "none",
            "orientations": self.features == "obif",
        }
        return {name: value for name, value in self.record().items() if applies.get(name, True)}

    def as_vectors(self, descriptions: Array) -> Array:
        return descriptions

    def describe(self, source: Source | Masked, backend: str, reading: Reading | None = None) -> Float32s:
        impl, picture = package_of(backend), textured_picture_of(source, reading, colour=False)
        grey, _, inside = checked_texture(picture.grey, None, picture.mask)
        counts = impl.pooled_histograms(
            grey,
            mask=inside,
            scales=self.scales,
            oriented=self.features == "obif",
            levels=self.levels,
            orientations=self.orientations,
            scaling=self.scaling,
            leak=self.leak,
            flatness=self.flatness,
        )
        if not counts.any():
            raise ValueError("every pixel is flat at some scale, so there is no texture to recognise")
        cells = impl.root_normalised(counts).astype(np.float32)
        return cells if self.pooling == "regions" else cells.ravel() / np.float32(np.sqrt(len(cells)))

    def originals(self, descriptions: Array) -> Int64s:
        """Exact copies alone: one histogram cannot tell a picture saved again from another like it."""
        first: dict[int, int] = {}
        return np.array([first.setdefault(hash(one.tobytes()), at) for at, one in enumerate(descriptions)])


def chosen_features(features: str = "auto", **given: Any) -> Features:
    """The features with these options, and defaults for the rest."""
    if checked_choice(features, "features", NAMES) == "auto":
        if given:
            raise ValueError(f"{', '.join(given)}: applies only to the features bif and obif, not to auto")
        return Signatures(SignatureParameters())
    pooling = checked_choice(given.get("pooling", "none"), "pooling", _LEVELS)
    if pooling == "none" and "levels" in given:
        raise ValueError("levels: applies only to the pooling pyramid or regions")
    if features == "bif" and "orientations" in given:
        raise ValueError("orientations: applies only to the features obif")
    defaults = {"scales": _SCALES[features], "pooling": pooling, "levels": _LEVELS[pooling]}
    return recorded_features({"features": features} | defaults | given)


def recorded_features(record: dict[str, Any]) -> Features:
    """The inverse of `record()`, also after a trip through JSON."""
    fields = {name: plain(value) for name, value in dict(record).items()}
    if checked_choice(fields["features"], "features", NAMES) != "auto":
        return Histograms(**fields)
    del fields["features"]
    return Signatures(SignatureParameters(**fields))


def trial_description(features: Features) -> Float32s:
    """The description of some noise. Making it checks the parameters, and shows a description's shape."""
    noise = np.random.default_rng(0).integers(256, size=(16, 16), dtype=np.uint8)
    return features.describe(Picture(noise), "fast")


def plain(value: Any) -> Any:
    """Python numbers and tuples in place of NumPy's and lists, so that equal options compare equal."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    return tuple(map(plain, value)) if isinstance(value, list | tuple | range) else value
