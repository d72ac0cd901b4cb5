"""Masks that say which pixels of a picture count: finding each picture's mask file, and reading it."""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import find_images, key_of
from fastimpl.app.files.images import read_image
from fastimpl.app.notes import note
from refimpl._common.arrays import Bools
from refimpl._common.checks import checked_mask


def find_masks(images: Sequence[FilePath], masks: FilePath | None) -> list[Path | None]:
    """The mask file of each image, or None where it has none. `masks` is a folder, or one file for all.

    A mask's path within the folder is the end of its image's path, with any suffix and perhaps `_mask`:
    `oak/1.png` and `1_mask.png` both fit `examples/oak/1.jpg`. The longest match is taken.
    """
    if masks is None:
        return [None] * len(images)
    if Path(masks).is_file():
        return [Path(masks)] * len(images)
    by_ending = defaultdict(list)
    image_keys = set(map(key_of, images))  # masks may lie beside their images
    for mask in find_images([masks]):
        if key_of(mask) not in image_keys:
            by_ending[*mask.relative_to(masks).parent.parts, mask.stem.removesuffix("_mask")].append(mask)
    found: list[Path | None] = []
    owners: dict[Path, Path] = {}
    for image in (Path(os.path.abspath(image)) for image in images):  # noqa: PTH100, as links must stay
        parts = image.with_suffix("").parts
        candidates = next((by_ending[parts[at:]] for at in range(len(parts)) if parts[at:] in by_ending), [])
        if len(candidates) > 1:
            raise ValueError(f"{image}: both {candidates[0]} and {candidates[1]} could be its mask")
        for mask in candidates:
            if owners.setdefault(mask, image).parent != image.parent:
                raise ValueError(
                    f"{mask}: could be the mask of {owners[mask]} or of {image}; "
                    "put it in a sub-folder named like its image's"
                )
        found.append(candidates[0] if candidates else None)
    if images and not owners:
        raise ValueError(f"{masks}: no mask here is named like an image, such as {Path(images[0]).stem}.png")
    if None in found:
        note(f"{found.count(None)} image(s), such as {images[found.index(None)]}, have no mask: used whole")
    return found


def read_mask(mask: FilePath | ArrayLike | None, shape: tuple[int, ...]) -> Bools | None:
    """True where a mask, as a file or an array, is not zero. It must have the picture's shape."""
    if not isinstance(mask, str | os.PathLike):
        return checked_mask(mask, shape)
    values = read_image(mask)
    if Path(mask).suffix.lower() in (".jpg", ".jpeg"):
        values = np.greater(values, values.max() / 2)  # JPEG leaves faint ripples in the black
    try:
        return checked_mask(values, shape)
    except ValueError as error:
        raise ValueError(f"{mask}: {error}") from None
