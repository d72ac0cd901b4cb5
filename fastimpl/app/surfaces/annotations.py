"""Fitting a segmenter to examples with label images, whole or scribbled."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from fastimpl.app.files.images import Picture, Reading, Source, is_path
from fastimpl.app.files.labels import read_labels
from fastimpl.app.files.masks import find_masks, picture_of
from fastimpl.app.notes import collecting_notes, note
from fastimpl.app.surfaces.cells import Each, loops_of
from fastimpl.app.surfaces.choosing import errors_of, folds_of, with_helpful_colours
from fastimpl.app.surfaces.segmenter import TILE, Features, Segmenter, check_class_count, first_scores
from fastimpl.app.surfaces.tiles import cropped, spread, tiles_of
from fastimpl.threads import in_threads
from refimpl._common.arrays import Array, Float32s
from refimpl.extensions.surfaces.maps import context
from refimpl.extensions.surfaces.networks import Samples, regression_network

FEATURES = Features(cell=2, octaves=3)
MAX_LABEL = 65535
PATCHES_A_CLASS = 16
MARGIN = 64  # pixels around a patch, which give its cells their context
SAMPLED = 24_000  # pixels
WINDOW = 32  # pixels a side
UNITS = 192
SECOND_UNITS_A_CLASS = 40
MOST_SECOND_UNITS = 512


class Patch(NamedTuple):
    """A tile of an example, with a margin in which nothing is labelled."""

    example: int
    picture: Picture
    labels: Array
    areas: dict[int, int]
    """The pixels that have each label."""


def find_annotated(images: Sequence[Path], folder: Path) -> tuple[list[Path], list[Path]]:
    """The images that have a label image in the folder, and those label images."""
    # Leave out the label images: by their folder, or by their names if it is the examples' own folder.
    images = [image for image in images if not image.resolve().is_relative_to(folder.resolve())] or [
        image for image in images if not image.stem.endswith("_mask")
    ]
    with collecting_notes():  # the note below replaces its note, which speaks of masks
        found = find_masks(images, folder)
    if None in found:
        note(f"{found.count(None)} example(s), such as {images[found.index(None)]}, have no labels: not used")
    return list(compress(images, found)), list(filter(None, found))


def fit_to_annotations(
    examples: Sequence[Source],
    annotations: Sequence[Source],
    window: int | None,
    colour: bool | None,
    reading: Reading,
    backend: str,
    each: Each,
) -> Segmenter:
    numbered = list(zip(range(len(examples)), examples, annotations, strict=True))
    patches: list[Patch] = []
    for _, more in each("Reading examples", partial(_patches_of, reading), numbered):
        patches += more
    patches = _enough(patches)
    areas = sum((Counter(patch.areas) for patch in patches), Counter[int]())
    check_class_count(len(areas))
    # Classes are sorted by area, so that renumbering them changes no decision.
    values = [value for value, _ in areas.most_common()]
    impl, sampled = loops_of(backend), _sampler(patches, {value: areas[value] for value in values})
    # Without directions there are fewer features to learn, which wins unless the classes have a grain.
    choices = [replace(FEATURES, directions=directions) for directions in (False, True)]
    plain, directed = (sampled(partial(features.of, impl)) for features in choices)
    has_grain = errors_of(directed, choices[1])[0] < 0.9 * errors_of(plain, choices[0])[0]
    samples = directed if has_grain else plain
    features = with_helpful_colours(samples, choices[has_grain], colour)
    first = regression_network(samples._replace(cells=features.narrowed(samples.cells)), UNITS)
    contexts = sampled(lambda picture: context(impl, first_scores(impl, picture, features, first)))
    second = regression_network(contexts, min(SECOND_UNITS_A_CLASS * len(values), MOST_SECOND_UNITS))
    second, values = second.reordered(np.argsort(values)), sorted(values)
    return Segmenter(
        tuple(map(str, values)), tuple(values), features, first, second, window, reading, backend
    )


def _patches_of(reading: Reading, numbered: tuple[int, Source, Any]) -> list[Patch]:
    example, image, annotation = numbered
    picture, labels = picture_of(image, reading), read_labels(annotation)
    name = str(annotation) if is_path(annotation) else f"the label image at position {example}"
    if labels.shape != picture.grey.shape:
        raise ValueError(f"{name}: has shape {labels.shape}, but its example has shape {picture.grey.shape}")
    if labels.min() < 0 or labels.max() > MAX_LABEL:
        raise ValueError(f"{name}: labels must be between 0 and {MAX_LABEL}")
    patches = []
    for tile in tiles_of(labels.shape, TILE, MARGIN):
        part = cropped(picture, tile.outer)
        own = np.zeros(part.grey.shape, np.uint16)
        own[tile.inner] = labels[tile.core]
        if part.mask is not None:
            own *= part.mask
        areas = {value: area for value, area in enumerate(np.bincount(own[own > 0]).tolist()) if area}
        patches.append(Patch(example, part, own, areas))
    return deepcopy(_enough(patches))  # copies let go of the rest of a large picture


def _enough(patches: list[Patch]) -> list[Patch]:
    """A few patches for each label, spread over those that have it."""
    kept: set[int] = set()
    for value in {value for patch in patches for value in patch.areas}:
        holders = [at for at, patch in enumerate(patches) if value in patch.areas]
        kept.update(holders[at] for at in spread(len(holders), PATCHES_A_CLASS))
    return [patches[at] for at in sorted(kept)]


def _sampler(
    patches: list[Patch], areas: dict[int, int]
) -> Callable[[Callable[[Picture], Float32s]], Samples]:
    """Draw some labelled pixels, and give a function that takes their cells from any description.

    A class's share goes as the square root of its area, so a rare one is neither lost nor seen everywhere.
    """
    random, scale = np.random.default_rng(0), SAMPLED / sum(area**0.5 for area in areas.values())
    drawn = []
    for at, patch in enumerate(patches):
        for number, (value, area) in enumerate(areas.items()):
            if value in patch.areas:
                count = math.ceil(scale * patch.areas[value] / area**0.5)
                pixels = random.choice(np.flatnonzero(patch.labels == value), count)
                drawn.append(np.broadcast_arrays(at, *np.unravel_index(pixels, patch.labels.shape), number))
    table = np.hstack(drawn)
    _, windows = np.unique(table // np.array([[1], [WINDOW], [WINDOW], [1]]), axis=1, return_inverse=True)
    (patch_of, rows, columns, classes), windows = table[:, windows.argsort(kind="stable")], np.sort(windows)
    folds = folds_of(classes, np.array([patch.example for patch in patches])[patch_of], windows)

    def sampled(describe: Callable[[Picture], Float32s]) -> Samples:
        def of_patch(at: int) -> Float32s:
            own = patch_of == at
            return describe(patches[at].picture)[:, rows[own] // FEATURES.cell, columns[own] // FEATURES.cell]

        return Samples(np.hstack(in_threads(of_patch, range(len(patches)))), classes, windows, folds)

    return sampled
