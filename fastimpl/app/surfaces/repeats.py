"""Good samples that show the same piece: copies, second shots, overlapping views and mirror images.

A sample that is left out would find its cells in its repeat. The threshold would then be so low that every
new piece is flagged. Pieces of one surface look alike, but only views of one piece have the same grain.
"""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image

from fastimpl.app.files.images import Picture
from fastimpl.extensions.surfaces.grids import smoothed
from refimpl._common.arrays import Array, Float32s

PROBES = 512  # pixels by which two pictures are compared
COPY_GAP = 0.75  # as a share of the median step between neighbouring pixels
SIDE = 128  # of the grain
BAND = SIDE // 4  # the highest frequency that survives a shift by part of a pixel
TURNS = (-5, -4, -3, -2, -1, 1, 2, 3, 4, 5)  # degrees, for a piece that was laid down again
LATEST = 24  # samples that each is compared with, which keeps many from costing their square
LEAST_PEAK = 0.2
PEAK_AREA = 25  # shifts
PARTS = 5  # along each side of an overlap
LEAST_AGREEMENT = 0.35
BOLD = 5  # the largest tenth of the steps between pixels, over their median; pure noise has 2.4


class Look(NamedTuple):
    """What tells a piece from others."""

    levels: Array
    """Grey levels at places that depend on the picture's size alone."""
    steps: Array
    """From each of those to the next pixel."""
    grain: Array
    """Of the reduced picture: 1 where it is brighter than its surroundings, -1 where darker, 0 if masked."""


def look_of(picture: Picture) -> Look:
    probed = np.random.default_rng(0).integers(picture.grey.size - 1, size=PROBES)
    levels, next_levels = picture.grey.take([probed, probed + 1]).astype(np.int16)
    # The means need floats, but a whole scan in floats would fill the memory.
    image = Image.fromarray(picture.grey).reduce(max(picture.grey.shape) // (8 * SIDE) or 1)
    small = np.asarray(image.convert("F").reduce(-(-max(image.size) // SIDE)))[np.newaxis]
    grain = np.sign(smoothed(small, 1) - smoothed(small, 3))[0].astype(np.int8)
    if picture.mask is not None:
        grain *= np.asarray(Image.fromarray(picture.mask).resize(grain.shape[::-1]))
    return Look(levels, abs(next_levels - levels), grain)


def distinct_pieces(looks: dict[int, Look]) -> list[int]:
    """The first sample of each piece."""
    originals = _without_copies(looks)
    pieces = _without_overlaps({at: looks[at].grain for at in originals})
    if not pieces or 2 * len(pieces) > len(originals):
        return pieces
    # Bold marks that most samples share are a print, which the pieces to come will have too.
    usual, large = np.quantile([looks[at].steps for at in pieces], [0.5, 0.9])
    return originals if large > BOLD * max(usual, 1) else pieces


def _without_copies(looks: dict[int, Look]) -> list[int]:
    """A copy differs from its original by less than a grey level, and than a pixel does from the next."""
    kept: list[int] = []
    seen = np.empty((len(looks), PROBES), np.int16)
    for at, (levels, steps, _) in looks.items():
        if not (abs(seen[: len(kept)] - levels).mean(axis=1) <= min(COPY_GAP * np.median(steps), 1)).any():
            seen[len(kept)] = levels
            kept.append(at)
    return kept


def _without_overlaps(grains: dict[int, Array]) -> list[int]:
    kept: list[int] = []
    phases = np.empty((0, 2 * BAND, BAND + 1), np.complex64)
    for at, grain in grains.items():
        latest = [grains[other] for other in kept[-LATEST:]]
        if not any(_overlaps(view, latest, phases) for view in _views_of(grain.astype(np.float32))):
            kept.append(at)
            phases = np.concatenate([phases, _phases(grain)[np.newaxis]])[-LATEST:]
    return kept


def _views_of(grain: Float32s) -> Iterator[Float32s]:
    for side, quarters in product((grain, grain.T), range(4)):
        yield np.rot90(side, quarters)
    for degrees in TURNS:
        yield np.asarray(Image.fromarray(grain).rotate(degrees))


def _overlaps(grain: Float32s, others: list[Array], their_phases: Array) -> bool:
    """Phase correlation: if a shift lays one grain on another, there is one sharp peak. A weave has many."""
    correlations = np.fft.irfft2(their_phases * _phases(grain).conj())
    for at in np.flatnonzero(correlations.max(axis=(1, 2)) > LEAST_PEAK):
        scores = correlations[at]
        place = np.array(np.unravel_index(scores.argmax(), scores.shape))
        down, across = 2 * ((place + BAND) % (2 * BAND) - BAND)
        if scores.max() - np.sort(scores, None)[-PEAK_AREA] > LEAST_PEAK and any(
            _agree_everywhere(grain, others[at], down + more_down, across + more_across)
            for more_down, more_across in product((0, -1, 1), repeat=2)
        ):
            return True
    return False


def _agree_everywhere(grain: Float32s, other: Array, down: int, across: int) -> bool:
    """Different pieces can share a background or a design, but not the grain of every part."""
    grain, other = grain[max(-down, 0) :, max(-across, 0) :], other[max(down, 0) :, max(across, 0) :]
    height, width = np.minimum(grain.shape, other.shape)
    if min(height, width) < PARTS:
        return False
    products = grain[:height, :width] * other[:height, :width]
    agreeing, counting = (
        np.asarray(Image.fromarray(one).resize((PARTS, PARTS), Image.Resampling.BOX))
        for one in (products, abs(products))
    )
    return bool((agreeing >= LEAST_AGREEMENT * counting).all())


def _phases(grain: Array) -> Array:
    """Tapered towards the highest frequency, so that a peak between two shifts is nearly as high."""
    frequencies = np.r_[:BAND, -BAND:0]
    spectrum = np.fft.rfft2(grain.astype(np.float32), (SIDE, SIDE))[frequencies, : BAND + 1]
    taper = np.sqrt(np.pi / 2 * np.cos(np.pi / 2 * frequencies / BAND)).astype(np.float32)
    return spectrum / (abs(spectrum) + 1) * np.outer(taper, taper[: BAND + 1])
