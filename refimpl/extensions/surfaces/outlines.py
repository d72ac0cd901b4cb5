"""Flaws: the heat says where they are, and a component tree gives their outlines to the pixel.

`impl` is either package. The equations are those of docs/methods/surfaces.md.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from types import ModuleType

import numpy as np

from refimpl._common.arrays import Array, Bools, Float32s, Uint8s
from refimpl.extensions.surfaces.description import at_pixels
from refimpl.extensions.surfaces.grids import dilated
from refimpl.extensions.surfaces.scratches import scratches

SURROUNDINGS = 3  # cells around a warm region, which show what the sound surface is like
MOST_PIXELS = 2**20  # a larger region is outlined by its heat
AREA_POWER = 0.3
LEAD = 1.5  # a flaw stands out this many times more than any shape in its surroundings
SHARE_INSIDE = 0.8
SHARE_OF_BEST = 0.25  # fainter shapes beside a flaw are its fringes
SPECK_HEAT = 48  # pixels; the heat of one small shape is no longer than this
SLIGHT = 0.1  # of the hot area
GAP = 9  # pixels; pieces that are nearer than this are one flaw
THREAD = 5  # pixels; a narrower gap in a flaw is the weave showing through it


@dataclass(frozen=True)
class Flaw:
    """One flaw. Its box is `image[top:bottom, left:right]`, and `pixels` marks it within that box."""

    score: float
    top: int
    left: int
    bottom: int
    right: int
    area: int
    pixels: Bools = field(repr=False)


def flaws_of(
    impl: ModuleType, grey: Uint8s, counts: Bools | None, scores: Float32s, cell: int, threshold: float
) -> list[Flaw]:
    """The flaws of a picture whose cells have these scores, worst first. `counts` is its mask."""
    flaws: list[Flaw] = []
    for region, cells in _warm_regions(scores, threshold):
        rows, columns = (slice(span.start * cell, span.stop * cell) for span in cells)
        levels = grey[rows, columns]
        heat = at_pixels(impl.extensions.surfaces, scores[cells][np.newaxis], cell, levels.shape)[0]
        warm = region.repeat(cell, 0).repeat(cell, 1)[: len(levels), : levels.shape[1]]
        sound = ~warm if counts is None else ~warm & counts[rows, columns]
        pieces = _pieces(impl, levels, heat, warm, sound, min(threshold, 1))
        found = list(_flaws_in(pieces, heat, rows.start, columns.start))
        # The hottest piece answers for the region, so the worst flaw has the picture's score.
        lift = float(scores[cells][region].max()) - max(flaw.score for flaw in found)
        flaws += [replace(flaw, score=flaw.score + lift) for flaw in found]
    return sorted((flaw for flaw in flaws if flaw.score > threshold), key=lambda flaw: -flaw.score)


def _pieces(
    impl: ModuleType, levels: Uint8s, heat: Float32s, warm: Bools, sound: Bools, cool: float
) -> Array:
    """The pixels of each flaw in a warm region, numbered from 1."""
    from scipy import ndimage

    peak = heat.max(where=warm, initial=0)
    hot = warm & (heat >= min(peak, (peak + cool) / 2))
    if sound.any() and levels.size <= MOST_PIXELS:
        marked = standing_out(impl, levels, warm, sound)
        if _may_be_fragments(marked, hot):
            marked |= scratches(levels, warm, sound)
        if marked.any():
            marked |= warm & ~dilated(~dilated(marked, THREAD // 2), THREAD // 2, outside=True)
            return ndimage.label(dilated(marked, GAP // 2))[0] * marked
    # A flaw in the weave, say, is neither darker nor brighter. Take the upper half of its heat.
    return hot.view(np.uint8)


def _may_be_fragments(marked: Bools, hot: Bools) -> bool:
    """Whether the shapes are too slight to have made all that heat."""
    length = max(hot.any(axis=0).sum(), hot.any(axis=1).sum())
    return bool(not marked.any() or (length > SPECK_HEAT and marked.sum() < SLIGHT * hot.sum()))


def _flaws_in(pieces: Array, heat: Float32s, top: int, left: int) -> Iterator[Flaw]:
    from scipy import ndimage

    for number, (down, across) in enumerate(ndimage.find_objects(pieces), 1):
        pixels = pieces[down, across] == number
        box = top + down.start, left + across.start, top + down.stop, left + across.stop
        yield Flaw(float(heat[down, across].max(where=pixels, initial=0)), *box, int(pixels.sum()), pixels)


def standing_out(impl: ModuleType, levels: Uint8s, warm: Bools, sound: Bools) -> Bools:
    """The dark or bright shapes of the warm region that stand out more than the sound one's (Eq. S11)."""
    counts = warm | sound
    ground, grain = np.median(levels[sound]), np.std(levels[sound])
    shapes = []
    for build, sign in (impl.min_tree, -1), (impl.max_tree, 1):
        tree = build(levels, 2, None if counts.all() else counts)
        own_area, own_inside = (
            np.bincount(tree.node_of_pixel[one], None, len(tree)) for one in (counts, warm)
        )
        own = np.column_stack([own_area, own_area * tree.level, own_inside])
        area, total, area_inside = impl.accumulate(tree, own).T
        salience = (sign * (total / area - ground) - grain) * area**AREA_POWER
        rival = salience.max(where=area_inside == 0, initial=0)
        shapes.append((tree, np.where(area_inside >= SHARE_INSIDE * area, salience, 0), rival))
    marked = np.zeros_like(warm)
    best = max(salience.max() for _, salience, _ in shapes)
    for tree, salience, rival in shapes:
        is_clear = salience > max(LEAD * rival, SHARE_OF_BEST * best)
        if not is_clear.any():
            continue
        # Of nested shapes, the most salient is the outline.
        on_branch = np.maximum(impl.accumulate(tree, salience, "max"), impl.propagate(tree, salience, "max"))
        marked |= impl.propagate(tree, is_clear & (salience == on_branch), "max")[tree.node_of_pixel] & counts
    return marked


def _warm_regions(scores: Float32s, threshold: float) -> Iterator[tuple[Bools, tuple[slice, ...]]]:
    """Connected cells that score over 1 and somewhere pass the threshold; each within a box around it."""
    from scipy import ndimage

    regions, _ = ndimage.label(scores > min(threshold, 1), np.ones((3, 3)))
    boxes = ndimage.find_objects(regions)
    for number in np.unique(regions[scores > threshold]):
        box = tuple(
            slice(max(span.start - SURROUNDINGS, 0), span.stop + SURROUNDINGS) for span in boxes[number - 1]
        )
        yield regions[box] == number, box
