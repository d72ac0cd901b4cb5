"""Describing textures on behalf of a command: under a progress bar, and past images that fail."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from fastimpl.app.commands.running import Run
from fastimpl.app.texture.examples import Examples
from fastimpl.app.texture.settings import Settings
from refimpl._common.arrays import Float32s


def descriptions_of(
    run: Run, title: str, paths: Sequence[Path], settings: Settings, backend: str
) -> Iterator[tuple[int, Float32s]]:
    return run.each(title, partial(settings.describe, backend=backend), paths)


def examples_of(
    run: Run, paths: Sequence[Path], labels: Sequence[str], settings: Settings, backend: str
) -> Examples:
    settings.check_example_count(len(paths))
    numbered = descriptions_of(run, "Describing examples", paths, settings, backend)
    examples = Examples.gathered([str(path) for path in paths], labels, numbered)
    # Going on without a class would put its images confidently in the others.
    if lost := sorted(set(labels) - set(examples.labels)):
        raise ValueError(f"no usable example is left of: {', '.join(lost)}")
    return examples
