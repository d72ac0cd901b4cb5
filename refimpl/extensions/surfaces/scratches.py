"""Scratches: lines so thin or faint that the grain breaks them up in a component tree.

The equations are those of docs/methods/surfaces.md.
"""

from functools import reduce

import numpy as np

from refimpl._common.arrays import Array, Bools, Float32s, Uint8s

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
        # A strong line also answers a little to the directions that cross it.
        least = np.maximum(ndimage.maximum_filter(strength, HALF_LENGTH + 1) / 2, FAINT)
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
    for angle in np.arange(DIRECTIONS) * np.pi / DIRECTIONS:
        along, across = np.array([[np.sin(angle), np.cos(angle)], [np.cos(angle), -np.sin(angle)]])
        steps = range(-HALF_LENGTH, HALF_LENGTH + 1)
        totals = reduce(np.add, (_shifted(padded, step * along, HALF_LENGTH) for step in steps))
        left, middle, right = (_shifted(totals, step * across, FLANK) for step in (-FLANK, 0, FLANK))
        # The edge of a stain differs from one side only.
        contrasts = np.array([np.minimum(left, right) - middle, middle - np.maximum(left, right)], np.float32)
        usual = contrasts[:, sound]  # a brushed surface has lines of its own in one direction
        np.maximum(strengths, (contrasts - usual.mean()) / (usual.std() + 1), out=strengths)
    return strengths


def _shifted(values: Array, offset: Array, margin: int) -> Array:
    """What lies at this offset, to the nearest pixel, from each place within the margin."""
    top, left = (margin + round(length) for length in offset.tolist())
    return values[top : len(values) - 2 * margin + top, left : values.shape[1] - 2 * margin + left]
