"""Scratches: lines so thin or faint that the grain breaks them up in a component tree.

The equations are those of docs/methods/surfaces.md.
"""

import math
from collections.abc import Iterator, Sequence
from functools import reduce

import numpy as np

from refimpl._common.arrays import Array, Bools, Float32s, Uint8s
from refimpl.extensions.surfaces.grids import dilated

DIRECTIONS = 16
HALF_LENGTH = 8  # pixels
FLANK = 2  # pixels from a line to the ground on either side
FAINT, CLEAR = 2.5, 4.5  # standard deviations
SHORTEST = 32  # pixels


def scratches(levels: Uint8s, warm: Bools, sound: Bools) -> Bools:
    """The long lines of the warm region, which are clear somewhere and at least faint all along."""
    from scipy import ndimage

    marked = np.zeros_like(warm)
    for strength in line_strengths(levels, sound):
        if not (strength[warm] > CLEAR).any():
            continue
        # A strong line also answers a little to the directions that cross it.
        least = np.maximum(dilated(strength, HALF_LENGTH // 2) / 2, FAINT)
        lines, _ = ndimage.label(warm & (strength > least), np.ones((3, 3)))
        for number, box in enumerate(ndimage.find_objects(lines), 1):
            line = lines[box] == number
            if max(line.shape) >= SHORTEST and strength[box][line].max() > CLEAR:
                marked[box] |= line
    return marked


def line_strengths(levels: Uint8s, sound: Bools) -> Float32s:
    """How clearly a dark line, and a bright one, runs through each pixel in its best direction (Eq. S11a)."""
    padded = np.pad(levels.astype(np.int16), HALF_LENGTH + FLANK, "reflect")
    strengths = np.zeros((2, *levels.shape), np.float32)
    places = np.flatnonzero(sound)
    for angle in np.arange(DIRECTIONS) * np.pi / DIRECTIONS:
        down, across = math.sin(angle), math.cos(angle)
        totals = reduce(np.add, _along(padded, down, across, range(-HALF_LENGTH, HALF_LENGTH + 1)))
        left, middle, right = _along(totals, across, -down, (-FLANK, 0, FLANK))
        # The edge of a stain differs from one side only.
        contrasts = np.array([np.minimum(left, right) - middle, middle - np.maximum(left, right)], np.float32)
        usual = contrasts.reshape(2, -1).take(places, 1)  # a brushed surface has lines of its own
        np.maximum(strengths, (contrasts - usual.mean()) / (usual.std() + 1), out=strengths)
    return strengths


def _along(values: Array, down: float, across: float, steps: Sequence[int]) -> Iterator[Array]:
    """What lies each number of steps away, to the nearest pixel, from the places that have room for all."""
    margin = max(steps)
    rows, columns = (length - 2 * margin for length in values.shape)
    for step in steps:
        top, left = margin + round(step * down), margin + round(step * across)
        yield values[top : top + rows, left : left + columns]
