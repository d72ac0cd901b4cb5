"""Working through a large picture in overlapping tiles, so that memory does not grow with its size."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import product

import numpy as np

from fastimpl.app.files.images import Picture
from fastimpl.threads import streamed
from refimpl._common.arrays import Array
from refimpl.extensions.surfaces.description import grid_shape

Box = tuple[slice, slice]


@dataclass(frozen=True)
class Tile:
    core: Box
    outer: Box
    """The core, and as much of its margin as lies within the picture."""

    @property
    def inner(self) -> Box:
        """Where the core lies within `outer`."""
        rows, columns = (
            slice(core.start - outer.start, core.stop - outer.start)
            for core, outer in zip(self.core, self.outer, strict=True)
        )
        return rows, columns

    def in_cells(self, cell: int) -> "Tile":
        def scaled(box: Box) -> Box:
            rows, columns = (slice(span.start // cell, -(-span.stop // cell)) for span in box)
            return rows, columns

        return Tile(scaled(self.core), scaled(self.outer))


def tiles_of(shape: tuple[int, ...], side: int, margin: int) -> list[Tile]:
    """Tiles that cover the shape, row by row. The last of a row or column may be longer by a margin."""

    def spans(length: int) -> list[tuple[slice, slice]]:
        starts = range(0, max(length - margin, 1), side)
        return [
            (slice(start, stop), slice(max(start - margin, 0), min(stop + margin, length)))
            for start, stop in zip(starts, [*starts[1:], length], strict=True)
        ]

    return [Tile((down[0], across[0]), (down[1], across[1])) for down, across in product(*map(spans, shape))]


def stitched(
    core_of: Callable[[Tile], Array],
    shape: tuple[int, ...],
    side: int,
    margin: int,
    cell: int = 1,
    threaded: bool = True,
) -> Array:
    """Join each tile's result, whose last two axes are the cells of its core."""
    tiles = tiles_of(shape, side, margin)
    if len(tiles) == 1:
        return core_of(tiles[0])
    whole, cores = None, streamed(core_of, tiles, ahead=2) if threaded else map(core_of, tiles)
    for tile, core in zip(tiles, cores, strict=True):
        if whole is None:
            whole = np.empty((*core.shape[:-2], *grid_shape(shape, cell)), core.dtype)
        whole[..., *tile.in_cells(cell).core] = core
    assert whole is not None
    return whole


def spread(count: int, most: int) -> Array:
    """At most `most` of the positions below `count`, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def cropped(picture: Picture, box: Box) -> Picture:
    colour = None if picture.colour is None else picture.colour[box]
    return Picture(picture.grey[box], colour, mask=None if picture.mask is None else picture.mask[box])
