"""From pictures, with their masks and colours, to the dense description of their cells."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from importlib import import_module
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.batches import all_results
from fastimpl.app.files.images import Picture
from refimpl._common.arrays import Bools, Float32s
from refimpl.extensions.surfaces.description import tints

# Gives (position, work(item)) for the items that succeed. A command's shows progress under the title.
Each: TypeAlias = Callable[[str, Callable[[Any], Any], Sequence[Any]], Iterable[tuple[int, Any]]]


def every(title: str, work: Callable[[Any], Any], items: Sequence[Any], client: Any = None) -> Any:
    """An `Each` for Python callers: the first failure raises ValueError."""
    return enumerate(all_results(work, items, client))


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
