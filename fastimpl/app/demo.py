"""Each of the product's jobs on built-in pictures, through the calls that Python users have."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import numpy as np
from PIL import ImageOps

import fastimpl
from fastimpl.app import samples
from fastimpl.app.backends import package_of


class Answer(NamedTuple):
    query: str
    answer: str
    score: float | None
    right: bool


def _named_textures(backend: str) -> Iterator[Answer]:
    names = samples.TEXTURES * 3
    examples = [samples.texture(name, seed) for seed, name in enumerate(names)]
    classifier = fastimpl.TextureClassifier(backend=backend).fit(examples, names)
    for name in samples.TEXTURES:
        (decision,) = classifier.decide([samples.texture(name, seed=len(names))])
        yield Answer(f"new piece of {name}", decision.label, decision.score, decision.label == name)


def _found_scenes(backend: str) -> Iterator[Answer]:
    scenes, index = samples.scenes(), fastimpl.ImageIndex(backend=backend)
    index.add(scenes.values(), names=scenes.keys())
    for (name, scene), degrees in zip(scenes.items(), (25, -70, 140, 90), strict=True):
        (match,) = index.search(samples.another_view(scene, degrees), top=1)
        yield Answer(f"{name} turned by {degrees} degrees", match.key, match.score, match.key == name)


def _spared_copies(backend: str) -> Iterator[Answer]:
    with TemporaryDirectory() as folder:
        scenes = samples.scenes()
        for name, scene in scenes.items():
            scene.save(Path(folder, f"{name}.png"))
        ImageOps.mirror(scenes["flower"]).reduce(2).save(Path(folder, "mirrored.jpg"))
        for found in fastimpl.find_duplicates(folder, backend=backend):
            name = Path(found.image).name
            yield Answer(name, "keep" if found.keep else "spare", None, found.keep == (name == "flower.png"))


def _inspected_cloth(backend: str) -> Iterator[Answer]:
    good = [samples.texture("weave", seed) for seed in range(12)]
    detector = fastimpl.DefectDetector(backend=backend).fit(good)
    sound, holed = samples.texture("weave", 20), samples.texture("weave", 21)
    holed[60:72, 30:42] = 0
    for name, piece in (("sound weave", sound), ("weave with a hole", holed)):
        found = detector.inspect(piece)
        verdict = "defective" if found.defective else "good"
        yield Answer(name, verdict, found.score, found.defective == (piece is holed))


def _mapped_textures(backend: str) -> Iterator[Answer]:
    names = ["grain", "pebbles"]
    picture = np.hstack([samples.texture(name, seed=1) for name in names])
    found = fastimpl.segment(
        picture, [samples.texture(name, seed=0) for name in names], names, backend=backend
    )
    for name, half in zip(names, np.hsplit(found.labels, 2), strict=True):
        pixels = np.bincount(half.ravel())
        label = str(found.classes[pixels.argmax()])
        yield Answer(f"the half that is {name}", label, float(pixels.max() / half.size), label == name)


def _counted_grains(backend: str) -> Iterator[Answer]:
    picture, truth = samples.grains(seed=0)
    count = len(fastimpl.measure_objects(picture, backend=backend))
    yield Answer(f"{truth.max()} grains", f"{count} objects", None, bool(count == truth.max()))


def _removed_specks(backend: str) -> Iterator[Answer]:
    shapes = samples.grains(seed=0)[1] > 0
    specks = np.zeros_like(shapes)
    specks[0, ::4] = True
    changed = np.count_nonzero(package_of(backend).area_opening(shapes | specks, 2) != (shapes | specks))
    yield Answer(f"{specks.sum()} specks", f"{changed} pixels removed", None, bool(changed == specks.sum()))


JOBS = {
    "classify": (
        "Naming new pieces of five generated textures, from three examples of each.",
        _named_textures,
    ),
    "search": ("Finding four scenes again after they were turned, shrunk and dimmed.", _found_scenes),
    "duplicates": ("Finding a small mirror image among five files, and which to keep.", _spared_copies),
    "inspect": ("Inspecting cloth, from twelve good pieces of it.", _inspected_cloth),
    "segment": ("Mapping a picture of two textures, from one example of each.", _mapped_textures),
    "measure": ("Counting grains under uneven light, with no threshold.", _counted_grains),
    "filter": ("Removing specks from among the grains, without moving an edge.", _removed_specks),
}
