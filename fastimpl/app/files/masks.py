"""Masks that say which pixels of a picture count: finding, reading and applying them."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import find_images, key_of
from fastimpl.app.files.images import Picture, Reading, Source, as_picture, is_path, read_image
from fastimpl.app.notes import note
from refimpl._common.arrays import Bools
from refimpl._common.checks import checked_mask

Mask: TypeAlias = FilePath | ArrayLike | None


class Masked(NamedTuple):
    source: Source
    mask: Mask


def with_masks(sources: Sequence[Source], masks: Iterable[Mask] | None) -> list[Source | Masked]:
    """Pair the sources that have a mask with it."""
    if is_path(masks):
        raise TypeError("masks must be a list, with an array, a file or None for each image")
    masks = [None] * len(sources) if masks is None else list(masks)
    if len(masks) != len(sources):
        raise ValueError(f"there are {len(sources)} images but {len(masks)} masks")
    return [
        source if mask is None else Masked(portable(source), portable(mask))
        for source, mask in zip(sources, masks, strict=True)
    ]


def portable(item: Any) -> Any:
    """A path made absolute, so that a worker on a cluster can follow it. Anything else is left as it is."""
    return Path(item).absolute() if is_path(item) else item


def source_of(item: Source | Masked) -> Source:
    return item.source if isinstance(item, Masked) else item


def picture_of(item: Source | Masked, reading: Reading | None, colour: bool = True) -> Picture:
    """The picture at its full size. Its mask leaves out what the given one does, and what holds no data."""
    picture = as_picture(source_of(item), colour=colour, reading=reading)
    mask = read_mask(item.mask, picture.grey.shape) if isinstance(item, Masked) else None
    if mask is None:
        return picture
    return replace(picture, mask=mask if picture.mask is None else mask & picture.mask)


def textured_picture_of(item: Source | Masked, reading: Reading | None, colour: bool = True) -> Picture:
    """`picture_of`, but a given mask must leave some texture to describe."""
    picture = picture_of(item, reading, colour)
    if isinstance(item, Masked) and item.mask is not None:
        counted = picture.grey[picture.mask]
        if not counted.size or np.ptp(counted) == 0:
            name = f"{item.source!s}: " if is_path(item.source) else ""
            raise ValueError(f"{name}its mask leaves no pixels, or one constant value")
    return picture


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
    for mask in find_images([masks], drawings=True):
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


def read_mask(mask: Mask, shape: tuple[int, ...]) -> Bools | None:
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
