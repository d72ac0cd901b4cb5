"""A folder that takes two result pictures for each image."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from fastimpl.app.files.folders import key_of
from fastimpl.app.files.outputs import check_output, output_stems


def output_paths(images: Sequence[Path], folder: Path, endings: tuple[str, str]) -> list[tuple[Path, Path]]:
    """Two PNG files for each image, named by `output_stems`. Their folders are made."""
    stems = output_stems(images, folder)
    for parent in {stem.parent for stem in stems}:
        parent.mkdir(parents=True, exist_ok=True)
    return [(Path(f"{stem}{endings[0]}.png"), Path(f"{stem}{endings[1]}.png")) for stem in stems]


def check_outputs(outputs: Sequence[tuple[Path, Path]], kind: str, inputs: Sequence[Path]) -> None:
    """Raise, before any work, if one of the results could not be written."""
    keys = set(map(key_of, inputs))
    for path in chain(*outputs):
        check_output(path, kind, keys & {key_of(path)})
