"""A folder that takes a few result pictures for each image."""

from collections.abc import Sequence
from pathlib import Path

from fastimpl.app.files.folders import key_of
from fastimpl.app.files.outputs import check_output, output_stems


def checked_stems(
    images: Sequence[Path], folder: Path, endings: Sequence[str], kind: str, other_inputs: Sequence[Path]
) -> list[Path]:
    """`output_stems`, with their folders made. Raises before any work if a result could not be written."""
    stems, inputs = output_stems(images, folder), set(map(key_of, [*images, *other_inputs]))
    for stem in stems:
        stem.parent.mkdir(parents=True, exist_ok=True)
        for path in (Path(f"{stem}{ending}.png") for ending in endings):
            check_output(path, kind, inputs & {key_of(path)})
    return stems
