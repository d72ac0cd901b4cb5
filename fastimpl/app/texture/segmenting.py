"""Texture maps: which class of the examples each pixel of a picture shows."""

from collections.abc import Iterable
from typing import Any, cast

import numpy as np

from fastimpl.app.files.images import Reading, Source, listed_sources, reading_for
from fastimpl.app.surfaces.annotations import fit_to_annotations
from fastimpl.app.surfaces.cells import Each, every
from fastimpl.app.surfaces.crops import fit_to_crops
from fastimpl.app.surfaces.segmenter import Segmenter, TextureMap
from refimpl._common.checks import checked_integer


def segment(
    image: Source,
    examples: Iterable[Source],
    labels: Iterable[str] | None = None,
    window: int | None = None,
    *,
    annotations: Iterable[Source] | None = None,
    colour: bool | None = None,
    scores: bool = False,
    backend: str = "fast",
) -> TextureMap:
    """Label each pixel of a picture with the class of the examples that it resembles.

    To map several pictures, call `fit_segmenter` once instead.

    Parameters
    ----------
    image : path, Pillow image or array
    examples, labels, window, annotations, colour, backend
        As for `fit_segmenter`.
    scores : bool
        Also return each class's score at each pixel.

    Returns
    -------
    TextureMap
        `classes` in sorted order, the image of `labels`, the `values` that stand for the classes in it, the
        `pixels` of each class, and perhaps the `scores`, as (classes, rows, columns).

    Examples
    --------
    >>> noise = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
    >>> stripes = np.tile(np.uint8([0, 0, 255, 255]), (64, 16))
    >>> found = segment(np.hstack([stripes, noise.T]), [noise, stripes], ["noise", "stripes"])
    >>> found.classes, found.labels[32, [10, 118]].tolist()
    (('noise', 'stripes'), [1, 0])
    """
    segmenter = fit_segmenter(
        examples, labels, window, annotations=annotations, colour=colour, backend=backend
    )
    return segmenter.segment(image, scores)


def fit_segmenter(
    examples: Iterable[Source],
    labels: Iterable[str] | None = None,
    window: int | None = None,
    *,
    annotations: Iterable[Source] | None = None,
    colour: bool | None = None,
    channel: int | str | None = None,
    plane: int | None = None,
    backend: str = "fast",
    each: Each = every,
) -> Segmenter:
    """Learn 2 to 256 classes of texture, from examples with either `labels` or `annotations`.

    Parameters
    ----------
    examples : paths, Pillow images or arrays
        They show the textures at the scale and orientation that these will have.
    labels : strings, optional
        The class of each example, which shows nothing else.
    window : int, optional
        Let the cells within this many pixels, from 4 to 4096, vote on each other's labels. Larger is
        steadier, but loses regions narrower than itself. By default 32 with `labels`, and else no vote.
    annotations : paths, Pillow images or arrays, optional
        A label image for each example, whole or scribbled. Classes are 1 to 65535, and 0 is unlabelled.
    colour : bool, optional
        Whether to use brightness and colour. By default, each is used if the examples show that it helps.
    channel : int or str, optional
        One channel or band, by its number from 1 or by its name.
    plane : int, optional
        One page, slice or time point, by its number from 1.
    backend : {"fast", "reference"}
    each : callable, optional
        Runs `work` over `items`, as `each(title, work, items)`, and yields (position, result) pairs. The
        command gives one that shows progress and goes on past a broken example.

    Returns
    -------
    Segmenter
        Its `segment(image, scores=False)` returns what `segment` does. It can be pickled.

    Examples
    --------
    >>> noise = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
    >>> stripes = np.tile(np.uint8([0, 0, 255, 255]), (64, 16))
    >>> scribbles = np.zeros((64, 128), np.uint8)
    >>> scribbles[30:33, 5:55], scribbles[30:33, 70:120] = 3, 7
    >>> segmenter = fit_segmenter([np.hstack([noise, stripes])], annotations=[scribbles])
    >>> segmenter.segment(np.hstack([stripes, noise.T])).labels[32, [10, 118]].tolist()
    [7, 3]
    """
    if (labels is None) == (annotations is None):
        raise TypeError("give either the examples' labels, or their label images as annotations")
    if window is not None:
        window = checked_integer(window, "window", 4, 4096)
    sources = listed_sources(examples)
    answers: list[Any] = (
        list(cast(Iterable[str], labels)) if annotations is None else listed_sources(annotations)
    )
    if len(sources) != len(answers):
        kind = "annotations" if labels is None else "labels"
        raise ValueError(f"there are {len(sources)} examples but {len(answers)} {kind}")
    reading = reading_for(sources, Reading(channel, plane))
    if labels is None:
        return fit_to_annotations(sources, answers, window, colour, reading, backend, each)
    if any(np.ndim(label) for label in answers):
        raise TypeError("labels are the names of classes; give label images as annotations")
    return fit_to_crops(sources, list(map(str, answers)), window, colour, reading, backend, each)
