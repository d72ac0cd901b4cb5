"""Describing textures on behalf of a command: under a progress bar, and past images that fail."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path

from fastimpl.app.commands.running import Run
from fastimpl.app.files.masks import find_masks, with_masks
from fastimpl.app.texture.examples import Examples
from fastimpl.app.texture.settings import Settings
from refimpl._common.arrays import Float32s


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
    examples = Examples.gathered([str(path) for path in paths], labels, numbered)
    # Going on without a class would put its images confidently in the others.
    if lost := sorted(set(labels) - set(examples.labels)):
        raise ValueError(f"no usable example is left of: {', '.join(lost)}")
    return examples
