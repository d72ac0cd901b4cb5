"""Inspection: score a picture against a memory of good cells, and outline its flaws."""

from dataclasses import dataclass, field
from types import ModuleType

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.files.images import Picture, Reading, Source
from fastimpl.app.files.masks import Masked, picture_of
from fastimpl.app.surfaces.cells import cells_of, loops_of, whole_cells
from fastimpl.app.surfaces.tiles import Tile, cropped, stitched
from fastimpl.threads import in_threads
from refimpl._common.arrays import Bools, Float32s
from refimpl._common.checks import checked_number
from refimpl.extensions.surfaces.baseline import Baseline
from refimpl.extensions.surfaces.description import ENERGIES, at_pixels
from refimpl.extensions.surfaces.novelty import Memory, heat_of, novelty, novelty_of_tints
from refimpl.extensions.surfaces.outlines import Flaw, flaws_of

CELL = 8
OCTAVES = 3
GREY_FEATURES = (ENERGIES + 1) * OCTAVES
BRIGHTNESS = slice(ENERGIES, GREY_FEATURES, ENERGIES + 1)
FINEST_WEIGHT = 0.25  # the finest octave shows a camera's noise and focus as much as the surface
TILE, REACH = 512, 32  # pixels; nothing farther away than REACH changes a cell
CELLS_AT_ONCE = 2**13


@dataclass(frozen=True)
class Inspection:
    """What was found in one picture. A `score` of 1 is that of a typical good picture; higher is worse."""

    score: float
    defective: bool
    flaws: list[Flaw]
    """Worst first. There are none unless the picture is `defective`."""
    shape: tuple[int, ...]
    cell_scores: Float32s = field(repr=False)

    @property
    def heat_map(self) -> Float32s:
        """The score of each pixel."""
        return at_pixels(loops_of("fast"), self.cell_scores[np.newaxis], CELL, self.shape)[0]

    @property
    def mask(self) -> Bools:
        """True on the pixels of the flaws."""
        mask = np.zeros(self.shape, bool)
        for flaw in self.flaws:
            mask[flaw.top : flaw.bottom, flaw.left : flaw.right] |= flaw.pixels
        return mask


@dataclass(frozen=True)
class Inspector:
    """All that is kept of the good samples."""

    memory: Memory
    baseline: Baseline
    reading: Reading
    backend: str

    def threshold(self, false_alarms: float) -> float:
        return self.baseline.threshold(checked_false_alarms(false_alarms))

    def cell_scores(self, picture: Picture) -> Float32s:
        impl = loops_of(self.backend)
        cells, counts = inspected_cells(impl, picture, is_tinted(self.memory) or picture.colour is not None)
        remembered = self.memory.cells.shape[1]
        novelties = novelties_of(impl, cells[:remembered], self.memory)
        if len(cells) > remembered:
            novelties += novelty_of_tints(cells[remembered:])
        heat = heat_of(impl, novelties * counts) * counts
        return heat / np.float32(self.baseline.unit(int(counts.sum())))

    def score(self, image: Source | Masked) -> float:
        return float(self.cell_scores(picture_of(image, self.reading)).max())

    def inspect(self, picture: Picture, threshold: float, outlines: bool = True) -> Inspection:
        scores = self.cell_scores(picture)
        score, flaws = float(scores.max()), []
        if score > threshold and outlines:
            flaws = flaws_of(package_of(self.backend), picture.grey, picture.mask, scores, CELL, threshold)
        return Inspection(score, score > threshold, flaws, picture.grey.shape, scores)


def checked_false_alarms(rate: float) -> float:
    return checked_number(rate, "the rate of false alarms, as a fraction,", 1e-6, 0.5)


def is_tinted(memory: Memory) -> bool:
    """Whether some good picture had colour."""
    return memory.cells.shape[1] > GREY_FEATURES


def inspected_cells(impl: ModuleType, picture: Picture, tinted: bool) -> tuple[Float32s, Bools]:
    """The cells, with their brightness relative to the picture's median; and which of them count."""

    def core_of(tile: Tile) -> Float32s:
        cells = cells_of(impl, cropped(picture, tile.outer), CELL, OCTAVES, tinted, overlap=True)
        return cells[:, *tile.in_cells(CELL).inner]

    cells = stitched(core_of, picture.grey.shape, TILE, REACH, CELL)
    counts = np.ones(cells.shape[1:], bool) if picture.mask is None else whole_cells(picture.mask, CELL)
    if not counts.any():
        raise ValueError(f"the mask leaves no whole cell of {CELL} x {CELL} pixels to inspect")
    cells[BRIGHTNESS] -= np.median(cells[ENERGIES][counts])
    cells[: ENERGIES + 1] *= FINEST_WEIGHT
    return cells, counts


def novelties_of(impl: ModuleType, cells: Float32s, memory: Memory) -> Float32s:
    columns = cells.reshape(len(cells), -1)
    batches = [columns[:, at : at + CELLS_AT_ONCE] for at in range(0, columns.shape[1], CELLS_AT_ONCE)]
    novelties = in_threads(lambda batch: novelty(impl, batch, memory), batches)
    return np.concatenate(novelties).reshape(cells.shape[1:])
