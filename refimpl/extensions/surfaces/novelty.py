"""How unusual each cell of a surface is: its distance from the nearest of some remembered good cells.

Fitting uses BLAS, so it agrees between machines to rounding. Scoring with a given memory is exact.
The equations are those of docs/methods/surfaces.md.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from types import ModuleType

import numpy as np

from refimpl._common.arrays import Array, Bools, Float32s, Int64s
from refimpl.extensions.surfaces.units import Units, whitening

REMEMBERED = 3072  # cells
FIRST_DRAWN = 256  # cells, against which the rarity of the others is measured
RIDGE = 0.02
FEW_CELLS = 100
NEIGHBOURS = 30
SPACING_POWER = 0.9
LEAST_SPACING = 0.1  # so that cells which repeat exactly do not make every other infinitely strange
FAINT_TINT = 0.03  # what noise and white balance may give a grey surface
HEAT_RADIUS = 3  # cells


@dataclass(frozen=True)
class Memory:
    """Whitened good cells, a row each, and for each the distance that is usual around it."""

    whitening: Units
    cells: Float32s
    spacings: Float32s

    @cached_property
    def units(self) -> Units:
        return _units_of(self.cells)

    def only(self, kept: Bools) -> "Memory":
        return replace(self, cells=self.cells[kept], spacings=self.spacings[kept])


def remember(impl: ModuleType, cells: Float32s, owners: Int64s) -> tuple[Memory, Int64s]:
    """A memory of these (features, cells), and which of them it holds.

    An owner is a picture, or a part of one. There must be at least two.
    """
    # Few cells seem to vary less in some directions than the surface does, so they need a higher ridge.
    units = whitening(cells, RIDGE + FEW_CELLS / cells.shape[1])
    white = impl.responses(cells, units)
    chosen = _drawn_where_rare(impl, white)
    remembered = np.ascontiguousarray(white.T[chosen])
    return Memory(units, remembered, _spacings(remembered, owners[chosen])), chosen


def novelty(impl: ModuleType, cells: Float32s, memory: Memory) -> Float32s:
    """Each cell's distance from the nearest remembered cell, over the spacing there (Eq. S7)."""
    nearest, distance = _nearest(impl, impl.responses(cells, memory.whitening), memory.units)
    return distance / memory.spacings[nearest]


def novelty_of_tints(tints: Float32s) -> Float32s:
    """What colour adds to each cell's novelty, if the good samples had none to remember (Eq. S7a)."""
    return np.maximum(abs(tints).max(axis=0) / np.float32(FAINT_TINT) - 1, 0)


def heat_of(impl: ModuleType, novelties: Float32s) -> Float32s:
    """The mean novelty around each cell (Eq. S8). Beyond the picture's edge, it is zero."""
    core = slice(HEAT_RADIUS, -HEAT_RADIUS)
    padded = np.zeros([1, *(length + 2 * HEAT_RADIUS for length in novelties.shape)], np.float32)
    padded[0, core, core] = novelties
    return impl.smoothed(padded, HEAT_RADIUS)[0, core, core]


def _units_of(rows: Float32s) -> Units:
    """The row b that is nearest to x is the one with the greatest b.x - b.b / 2."""
    return Units.of(rows, -(rows**2).sum(axis=1) / 2)


def _nearest(impl: ModuleType, cells: Float32s, rows: Units) -> tuple[Array, Float32s]:
    """The nearest row to each cell, and how far it is."""
    nearest = impl.strongest_unit(cells, rows)
    return nearest, np.sqrt(((cells - rows.weights[nearest].T) ** 2).sum(axis=0))


def _drawn_where_rare(impl: ModuleType, cells: Float32s) -> Int64s:
    """Some cells drawn evenly, and the rest with chances that go as their distance from those, cubed."""
    random = np.random.default_rng(0)
    first = random.permutation(cells.shape[1])[:FIRST_DRAWN]
    _, distance = _nearest(impl, cells, _units_of(cells.T[first]))
    # The earliest of exponential waiting times are a weighted draw without replacement.
    waits = random.exponential(size=len(distance)) / (distance + LEAST_SPACING) ** 3
    waits[first] = 0
    return np.argsort(waits, kind="stable")[:REMEMBERED]


def _spacings(cells: Float32s, owners: Int64s) -> Float32s:
    """Eq. S6: from each cell's distances to the nearest cells of other owners."""
    lengths = (cells**2).sum(axis=1)
    spacings = np.empty(len(cells), np.float32)
    for owner in np.unique(owners):
        own = owners == owner
        squares = lengths[own, np.newaxis] + lengths[~own] - 2 * cells[own] @ cells[~own].T
        spacings[own] = np.sort(squares, axis=1)[:, :NEIGHBOURS].mean(axis=1)
    return np.maximum(spacings, LEAST_SPACING**2) ** np.float32(SPACING_POWER / 2)
