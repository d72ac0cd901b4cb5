"""Describing textures on behalf of a command: under a progress bar, and past images that fail."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from fastimpl.app.commands.running import Run
from fastimpl.app.files.images import Source
from fastimpl.app.files.masks import Masked, find_masks, textured_picture_of, with_masks
from fastimpl.app.texture.examples import Examples
from fastimpl.app.texture.features import chosen_features
from fastimpl.app.texture.settings import Settings
from refimpl._common.arrays import Float32s, Int64s


def masks_of(paths: Sequence[Path], folder: Path | None) -> dict[Path, Path | None]:
    """Give all the images of a run at once, so that a mask that fits two of them is refused."""
    return dict(zip(paths, find_masks(paths, folder), strict=True))


def descriptions_of(
    run: Run,
    title: str,
    paths: Sequence[Path],
    settings: Settings,
    backend: str,
    masks: Mapping[Path, Path | None] = {},
) -> Iterator[tuple[int, Float32s]]:
    return run.each(
        title, partial(settings.describe, backend=backend), with_masks(paths, map(masks.get, paths))
    )


def examples_of(
    run: Run,
    paths: Sequence[Path],
    labels: Sequence[str],
    settings: Settings,
    backend: str,
    masks: Mapping[Path, Path | None] = {},
) -> Examples:
    settings.check_example_count(len(paths))
    numbered = descriptions_of(run, "Describing examples", paths, settings, backend, masks)
    return _of_every_class(paths, labels, numbered)


def examples_and_originals(
    run: Run,
    paths: Sequence[Path],
    labels: Sequence[str],
    settings: Settings,
    backend: str,
    masks: Mapping[Path, Path | None],
) -> tuple[Examples, Int64s]:
    """The examples, and for each the first one of the same picture, even if that was saved again.

    Only signatures show such a copy, so with the paper's features they are made too.
    """
    default = chosen_features()
    if settings.features == default:
        examples = examples_of(run, paths, labels, settings, backend, masks)
        return examples, default.originals(examples.descriptions)
    signatures = []

    def both(source: Source | Masked) -> tuple[Float32s, Float32s]:
        picture = textured_picture_of(source, settings.reading)
        return settings.describe(picture, backend), default.describe(picture, "fast")

    def numbered() -> Iterator[tuple[int, Float32s]]:
        sources = with_masks(paths, map(masks.get, paths))
        for position, (description, signature) in run.each("Describing examples", both, sources):
            signatures.append(signature)
            yield position, description

    settings.check_example_count(len(paths))
    examples = _of_every_class(paths, labels, numbered())
    return examples, default.originals(np.array(signatures))


def _of_every_class(
    paths: Sequence[Path], labels: Sequence[str], numbered: Iterator[tuple[int, Float32s]]
) -> Examples:
    examples = Examples.gathered([str(path) for path in paths], labels, numbered)
    # Going on without a class would put its images confidently in the others.
    if lost := sorted(set(labels) - set(examples.labels)):
        raise ValueError(f"no usable example is left of: {', '.join(lost)}")
    return examples
