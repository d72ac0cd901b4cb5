"""Fitting a segmenter to examples with label images, whole or scribbled."""

import math
from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastimpl.app.files.images import Picture, Reading, Source, is_path
from fastimpl.app.files.labels import read_labels
from fastimpl.app.files.masks import find_masks
from fastimpl.app.notes import collecting_notes, note
from fastimpl.app.surfaces.cells import Each, loops_of, picture_of, portable
from fastimpl.app.surfaces.choosing import errors_of, folds_of, with_helpful_colours
from fastimpl.app.surfaces.segmenter import TILE, Features, Segmenter, check_class_count, first_scores
from fastimpl.app.surfaces.tiles import Box, cropped, spread, tiles_of
from fastimpl.threads import in_threads
from refimpl._common.arrays import Array, Float32s, Int64s
from refimpl.extensions.surfaces.maps import context
from refimpl.extensions.surfaces.networks import Samples, regression_network

FEATURES = Features(cell=2, octaves=3)
MAX_LABEL = 65535
PATCHES_A_CLASS = 16
SAMPLED = 24_000  # pixels
WINDOW = 32  # pixels a side
UNITS = 192
SECOND_UNITS_A_CLASS = 40


class Patch(NamedTuple):
    """A tile of an example, with a margin in which nothing is labelled."""

    picture: Picture
    labels: Array
    counts: dict[int, int]
    """The pixels that have each label."""


def find_annotated(images: Sequence[Path], folder: Path) -> tuple[list[Path], list[Path]]:
    """The images that have a label image in the folder, and those label images."""
    # The folder may lie among the examples, or be theirs.
    images = [image for image in images if not image.resolve().is_relative_to(folder.resolve())] or [
        image for image in images if not image.stem.endswith("_mask")
    ]
    with collecting_notes():  # its note is about masks
        found = find_masks(images, folder)
    if None in found:
        note(f"{found.count(None)} example(s), such as {images[found.index(None)]}, have no label image: not used")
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
    pairs = [(portable(example), portable(labels)) for example, labels in zip(examples, annotations, strict=True)]
    found = [(at, patch) for at, some in each("Reading examples", partial(_patches_of, reading), pairs) for patch in some]
    owners, patches = zip(*(found[at] for at in _enough([patch for _, patch in found])), strict=True) if found else ((), ())
    values = sorted({value for patch in patches for value in patch.counts})
    check_class_count(len(values))
    impl, places = loops_of(backend), _drawn(patches, values)
    classes = np.searchsorted(values, np.concatenate([patch.labels[*at] for patch, at in zip(patches, places, strict=True)]))
    patch_of = np.repeat(range(len(patches)), [at.shape[1] for at in places])
    keys = np.array([classes, *np.hstack(places)[::-1] // WINDOW, patch_of])
    order = np.lexsort(keys)
    windows = np.cumsum(np.diff(keys[:, order], prepend=0).any(axis=0))
    folds = folds_of(classes[order], np.take(owners, patch_of)[order], windows)

    def sampled(describe: Callable[[Picture], Float32s]) -> Samples:
        def of_patch(at: int) -> Float32s:
            return describe(patches[at].picture)[:, *places[at] // FEATURES.cell]

        return Samples(np.hstack(in_threads(of_patch, range(len(patches))))[:, order], classes[order], windows, folds)

    # Without directions there are fewer features to learn, which wins unless the classes have a grain.
    choices = [replace(FEATURES, directions=directions) for directions in (False, True)]
    described = {features: sampled(partial(features.of, impl)) for features in choices}
    features = min(choices, key=lambda one: errors_of(described[one], one)[0] * (1.1 if one.directions else 1))
    samples = described[features]
    features = with_helpful_colours(samples, features, colour)
    first = regression_network(samples._replace(cells=features.narrowed(samples.cells)), UNITS)
    contexts = sampled(lambda picture: context(impl, first_scores(impl, picture, features, first)))
    second = regression_network(contexts, min(SECOND_UNITS_A_CLASS * len(values), 2 * UNITS))
    return Segmenter(tuple(map(str, values)), tuple(values), features, first, second, window, reading, backend)


def _patches_of(reading: Reading, pair: tuple[Source, Source]) -> list[Patch]:
    picture, labels = picture_of(pair[0], reading), read_labels(pair[1])
    name = str(pair[1]) if is_path(pair[1]) else "a label image"
    if labels.shape != picture.grey.shape:
        raise ValueError(f"{name}: has shape {labels.shape}, but its example has shape {picture.grey.shape}")
    if labels.min() < 0 or labels.max() > MAX_LABEL:
        raise ValueError(f"{name}: labels must be between 0 and {MAX_LABEL}")
    patches = []
    for tile in tiles_of(labels.shape, TILE, FEATURES.reach):
        if labels[tile.core].any():
            part = cropped(picture, tile.outer)
            own = np.zeros(part.grey.shape, np.uint16)
            own[tile.inner] = labels[tile.core]
            if part.mask is not None:
                own *= part.mask
            counts = np.bincount(own.ravel())
            patches.append(Patch(part, own, {int(value): counts[value] for value in np.flatnonzero(counts) if value}))
    # Copies let go of the rest of a large picture.
    return [deepcopy(patches[at]) for at in _enough(patches)]


def _enough(patches: Sequence[Patch]) -> list[int]:
    """The positions of a few patches for each label, spread over those that have it."""
    kept: set[int] = set()
    for value in {value for patch in patches for value in patch.counts}:
        holders = [at for at, patch in enumerate(patches) if value in patch.counts]
        kept.update(holders[at] for at in spread(len(holders), PATCHES_A_CLASS))
    return sorted(kept)


def _drawn(patches: Sequence[Patch], values: list[int]) -> list[Int64s]:
    """The rows and columns of some labelled pixels of each patch.

    A class's share goes as the square root of its area, so a rare one is neither lost nor seen everywhere.
    """
    random = np.random.default_rng(0)
    areas = {value: sum(patch.counts.get(value, 0) for patch in patches) for value in values}
    scale = SAMPLED / sum(area**0.5 for area in areas.values())
    places = []
    for patch in patches:
        drawn = [
            random.choice(np.flatnonzero(patch.labels == value), math.ceil(scale * count / areas[value] ** 0.5))
            for value, count in patch.counts.items()
        ]
        places.append(np.array(np.unravel_index(np.concatenate(drawn), patch.labels.shape)))
    return places
