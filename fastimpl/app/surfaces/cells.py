"""From files, with their masks and colours, to the dense description of their cells."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.app.backends import package_of
from fastimpl.app.batches import all_described
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.images import Picture, Reading, Source, as_picture, is_path
from fastimpl.app.files.masks import read_mask
from refimpl._common.arrays import Bools, Float32s
from refimpl.extensions.surfaces.description import tints

Mask: TypeAlias = FilePath | ArrayLike | None
# Gives (position, work(item)) for the items that succeed. A command's shows progress under the title.
Each: TypeAlias = Callable[[str, Callable[[Any], Any], Sequence[Any]], Iterable[tuple[int, Any]]]


class Masked(NamedTuple):
    source: Source
    mask: Mask


def with_masks(sources: Sequence[Source], masks: Iterable[Mask] | None) -> list[Source | Masked]:
    """Pair the sources that have a mask with it."""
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


def picture_of(item: Source | Masked, reading: Reading) -> Picture:
    """The picture at its full size. Its mask leaves out what the given one does, and what holds no data."""
    picture = as_picture(source_of(item), reading=reading)
    mask = read_mask(item.mask, picture.grey.shape) if isinstance(item, Masked) else None
    if mask is None:
        return picture
    return replace(picture, mask=mask if picture.mask is None else mask & picture.mask)


def every(title: str, work: Callable[[Any], Any], items: Sequence[Any], client: Any = None) -> Any:
    """An `Each` for Python callers: the first failure raises ValueError."""
    return enumerate(all_described(work, items, client))


def loops_of(backend: str) -> ModuleType:
    return import_module(f"{package_of(backend).__name__}.extensions.surfaces")


def cells_of(
    impl: ModuleType, picture: Picture, cell: int, octaves: int, tinted: bool, **options: bool
) -> Float32s:
    """`surface_description`, then two planes of tints if they are wanted. A grey picture's tints are zero."""
    picture = _filled(picture)
    cells: Float32s = impl.surface_description(picture.grey, cell, octaves, **options)
    if not tinted:
        return cells
    colours = np.zeros_like(cells[:2]) if picture.colour is None else tints(impl, picture.colour, cell)
    return np.concatenate([cells, colours])


def whole_cells(mask: Bools, cell: int) -> Bools:
    """The cells in which every pixel counts."""
    for axis in (0, 1):
        mask = np.logical_and.reduceat(mask, range(0, mask.shape[axis], cell), axis)
    return mask


def _filled(picture: Picture) -> Picture:
    """Mirror the pixels that count across the mask's edge, so that what it hides leaves no trace."""
    mask = picture.mask
    if mask is None or mask.all() or not mask.any():
        return picture
    from scipy.ndimage import distance_transform_edt

    nearest = distance_transform_edt(~mask, return_distances=False, return_indices=True)[:, ~mask]
    mirrored = np.clip(2 * nearest - np.nonzero(~mask), 0, np.subtract(mask.shape, 1)[:, np.newaxis])
    origins = tuple(np.where(mask[*mirrored], mirrored, nearest))
    grey, colour = picture.grey.copy(), None if picture.colour is None else picture.colour.copy()
    for pixels in (grey, colour):
        if pixels is not None:
            pixels[~mask] = pixels[origins]
    return replace(picture, grey=grey, colour=colour)
