"""Texture maps: a fitted segmenter gives every pixel a score for each class, and so a label."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from fastimpl.app.files.images import Picture, Reading, Source, as_picture
from fastimpl.app.surfaces.cells import cells_of, loops_of
from fastimpl.app.surfaces.tiles import Tile, cropped, stitched
from fastimpl.texture import pool_codes
from refimpl._common.arrays import Array, Float32s
from refimpl.extensions.surfaces import maps
from refimpl.extensions.surfaces.networks import Network

MAX_CLASSES = 256
TILE = 512  # pixels a side
SCORES_AT_ONCE = 2**24  # cells times classes
REGION_MARGIN = 128  # pixels; it holds the reach of the features, the context and the borders


@dataclass(frozen=True)
class TextureMap:
    """`labels` is an image in which the pixels of `classes[i]` hold `values[i]`."""

    classes: tuple[str, ...]
    labels: Array
    values: tuple[int, ...]
    """Positions from 0 for classes of examples; for label images, their own numbers."""
    scores: Float32s | None = None
    """(classes, rows, columns), if they were asked for. The greatest wins; they are not probabilities."""

    @property
    def value_count(self) -> int:
        """Every label is less than this. No-data is 0, or one past the last class if 0 is a class."""
        return max(self.values) + 1 + (0 in self.values)

    @property
    def pixels(self) -> list[int]:
        """The area of each class."""
        return pool_codes(self.labels, self.value_count, levels=[1])[0][list(self.values)].tolist()


@dataclass(frozen=True)
class Features:
    """Which description of its cells a segmenter uses."""

    cell: int
    octaves: int
    directions: bool = True
    brightness: bool = True
    colour: bool = True

    @property
    def reach(self) -> int:
        """Pixels farther away than this do not change a cell."""
        return 3 * 2**self.octaves

    def of(self, impl: ModuleType, picture: Picture) -> Float32s:
        """The coarsest level is the brightness, and the finer ones are taken relative to it."""
        cells = cells_of(impl, picture, self.cell, self.octaves, self.colour, directions=self.directions)
        grey = cells[:-2] if self.colour else cells
        levels = grey.reshape(self.octaves, -1, *cells.shape[1:])[:, -1]
        levels[:-1] -= levels[1:]
        levels[-1] *= self.brightness
        return cells

    def narrowed(self, cells: Float32s) -> Float32s:
        """What `of` gives, from what it would give with brightness and colour."""
        return np.concatenate([cells[:-3], cells[-3:-2] * self.brightness, cells[-2:][: 2 * self.colour]])


@dataclass(frozen=True)
class Segmenter:
    """All that is kept of the examples."""

    classes: tuple[str, ...]
    values: tuple[int, ...]
    features: Features
    first: Network
    second: Network | None
    """It reads the first one's scores in their surroundings. Only label images can teach that."""
    window: int | None
    reading: Reading
    backend: str

    def segment(self, image: Source, scores: bool = False) -> TextureMap:
        """Map one picture. With `scores`, the result also has each class's score at each pixel."""
        picture = image if isinstance(image, Picture) else as_picture(image, reading=self.reading)
        impl, values = loops_of(self.backend), np.array(self.values, np.min_scalar_type(max(self.values)))
        every_score = self._by_tiles(picture, labelled=False) if scores else None
        if every_score is None:
            labels = values[self._by_tiles(picture, labelled=True)]
        else:
            labels = values[impl.greatest_plane(every_score)]
        if picture.mask is not None:
            no_class = len(self.values) if 0 in self.values else 0
            labels = labels.astype(np.promote_types(labels.dtype, np.min_scalar_type(no_class)), copy=False)
            labels[~picture.mask] = no_class
        return TextureMap(self.classes, labels, self.values, every_score)

    def _by_tiles(self, picture: Picture, labelled: bool) -> Array:
        """Scores of cells are held for one large region at a time, and those of pixels for a tile of it."""
        impl, cell = loops_of(self.backend), self.features.cell

        def of_region(region: Tile) -> Array:
            part = cropped(picture, region.outer)
            scores = self._cell_scores(impl, part)

            def of_tile(tile: Tile) -> Array:
                nearby = scores[:, *tile.in_cells(cell).outer]
                pixels = maps.along_borders(impl, nearby, part.grey[tile.outer], cell)
                return (impl.greatest_plane(pixels) if labelled else pixels)[..., *tile.inner]

            return stitched(of_tile, part.grey.shape, TILE // 2, 4 * cell)[..., *region.inner]

        side = max(int(cell * (SCORES_AT_ONCE / len(self.classes)) ** 0.5) // TILE, 1) * TILE
        # Votes seldom carry past four windows. A multiple of 8 keeps each region on the same grid of cells.
        margin = REGION_MARGIN + 4 * (self.window or 0) // 8 * 8
        return stitched(of_region, picture.grey.shape, side, margin, threaded=False)

    def _cell_scores(self, impl: ModuleType, picture: Picture) -> Float32s:
        scores = first_scores(impl, picture, self.features, self.first)
        if (second := self.second) is not None:
            first = scores

            def of_tile(tile: Tile) -> Float32s:
                return impl.network_scores(maps.context(impl, first[:, *tile.outer])[:, *tile.inner], *second)

            scores = stitched(of_tile, first.shape[1:], TILE, max(maps.CONTEXT_RADII))
        if self.window is not None:
            scores = maps.voted(impl, scores, min(self.window // self.features.cell, max(scores.shape[1:])))
        return scores


def first_scores(impl: ModuleType, picture: Picture, features: Features, network: Network) -> Float32s:
    def of_tile(tile: Tile) -> Float32s:
        cells = features.of(impl, cropped(picture, tile.outer))
        return impl.network_scores(cells[:, *tile.in_cells(features.cell).inner], *network)

    return stitched(of_tile, picture.grey.shape, TILE, features.reach, features.cell)


def check_class_count(count: int) -> None:
    if not 2 <= count <= MAX_CLASSES:
        raise ValueError(f"a texture map needs 2 to {MAX_CLASSES} classes of examples, not {count}")
