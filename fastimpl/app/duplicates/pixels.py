"""Whether a file can be spared, which the pixels of the two files decide.

People delete what is not kept, so every doubt is settled in favour of keeping.
"""

import filecmp
import math
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageChops

from fastimpl.app.duplicates.provenance import (
    blurred,
    compression_steps,
    detail_lacking,
    gap,
    is_compressed_from,
    repeated_lines,
)
from fastimpl.app.duplicates.seams import ONE_PIXEL, box_of, is_crop
from fastimpl.app.files.images import Picture, Reading, as_picture
from refimpl._common.arrays import Array, Float64s, Uint8s
from refimpl.extensions.region_search.homography import whole_onto_whole

_LEVEL = 0.003  # the tangent of an angle
_SHARP: dict[str, Any] = {"resample": Image.Resampling.LANCZOS}
_QUICK: dict[str, Any] = {"resample": Image.Resampling.BILINEAR, "reducing_gap": 1.5}
# The kept picture's pixels for each of the spare one's, along a side.
_SAME_SCALE, _LARGER, _CLEARLY_LARGER, _FAR_LARGER = 0.99, 1.03, 1.25, 1.5


def shows_all(kept: str, spare: str, relation: str, homography: Float64s, reading: Reading) -> bool:
    """Whether the file `kept`, only cropped and reduced, gives what the file `spare` shows.

    `homography` takes the spare picture to the kept one.
    """
    if filecmp.cmp(kept, spare, shallow=False):
        return True
    (down, slant), (tilt, across) = homography[:2, :2].tolist()
    if down <= 0 or abs(slant) > _LEVEL * abs(across) or abs(tilt) > _LEVEL * down:
        return False
    candidate = as_picture(spare, reading=reading)
    # Much larger than the candidate, since reducing it to near that size first would blur it twice.
    kept_side = 3 * max(candidate.grey.shape) / min(down, abs(across), 1)
    keeper = as_picture(kept, math.ceil(kept_side), reading=reading)
    if _holds_more(candidate, keeper):
        return False
    kept_steps, spare_steps = compression_steps(kept), compression_steps(spare)
    if kept_steps == spare_steps and _have_same_pixels(keeper, candidate):
        return True
    is_coarser = sum(kept_steps) > sum(spare_steps)
    is_lighter = relation == "copy" and Path(kept).stat().st_size < Path(spare).stat().st_size
    # The fit is a little off for an exact copy, and exact for one that was trimmed by a few pixels.
    maps = [whole_onto_whole(ONE_PIXEL, ONE_PIXEL, across < 0)] * (relation == "copy") + [homography]
    overlays = (_Overlay(keeper, candidate, one) for one in maps)
    return any(
        one.covers()
        and one.is_fine_enough(is_coarser)
        and one.agrees()
        and one.is_the_source(is_lighter, spare_steps)
        for one in overlays
    )


class _Overlay:
    """The keeper laid over the candidate by a level map."""

    def __init__(self, keeper: Picture, candidate: Picture, homography: Float64s) -> None:
        self._keeper, self._candidate, self._homography = keeper, candidate, homography
        self._box = box_of(homography) * keeper.grey.shape
        self._is_mirrored = homography[1, 1] < 0
        assert keeper.source_shape is not None
        self._scales = abs(np.diag(homography)[:2]) * keeper.source_shape / candidate.grey.shape
        self._margins = np.array([self._box[0], keeper.grey.shape - self._box[1]])
        self._slack = 1 + np.ptp(self._box, axis=0) / 1000
        self._is_whole = (self._margins <= self._slack).all()
        self._is_same_size = candidate.grey.shape == keeper.source_shape
        self._spare = Image.fromarray(candidate.grey)

    def covers(self) -> bool:
        """Whether the candidate is the whole keeper or a crop of it, and not something pasted in it."""
        if (self._margins < -self._slack).any():
            return False
        return self._is_whole or is_crop(self._keeper.grey, self._homography)

    def is_fine_enough(self, is_coarser: bool) -> bool:
        """Nothing tells which of two pictures was mirrored, squashed or tinted, unless one is far smaller."""
        is_greyer = self._candidate.colour is None and self._keeper.colour is not None
        is_edited = self._is_mirrored or max(self._scales) > 1.02 * min(self._scales) or is_greyer
        # A few more pixels may be an enlargement, so only a crop or a copy of the same size gets by without.
        least = _LARGER if self._is_whole and not self._is_same_size else _SAME_SCALE
        return bool(min(self._scales) >= (_CLEARLY_LARGER if is_edited or is_coarser else least))

    def agrees(self) -> bool:
        """Whether the two differ only as compression would make them."""
        if self._candidate.mask is not None and self._keeper.mask is not None:
            masks = self._view(self._keeper.mask * np.uint8(255)), Image.fromarray(self._candidate.mask)
            if not _look_alike(masks[0], masks[1].convert("L")):
                return False
        if not _look_alike(self._kept, self._spare):
            return False
        if self._candidate.colour is None:
            return True
        pixels = self._keeper.grey if self._keeper.colour is None else self._keeper.colour
        kept = self._view(pixels, 1 / 4, _QUICK)
        return _have_like_colours(kept, Image.fromarray(self._candidate.colour).resize(kept.size, **_QUICK))

    def is_the_source(self, is_lighter: bool, spare_steps: list[int]) -> bool:
        """Whether the candidate was made from the keeper, and not the keeper from it."""
        scale = min(self._scales)
        if detail_lacking(self._kept, self._spare) > (0.03 if scale < _FAR_LARGER else 0.2):
            return False
        if self._is_same_size:
            return is_compressed_from(Image.fromarray(self._keeper.grey), self._spare, spare_steps)
        if scale < _LARGER:  # a crop
            return True
        # The hard edges of an enlargement would pass for fine detail below.
        if repeated_lines(self._keeper.grey) > min(0.1, (scale - 1) / 2):
            return False
        # A photograph has about as much detail in each finer band of scales, and an enlargement has little.
        step = min(scale, 2)
        finer, coarser = self._view(self._keeper.grey, step), self._view(self._keeper.grey, 1 / step)
        least = (1.4 if is_lighter else 1) / step**1.1
        return gap(finer, self._kept) >= least * gap(self._kept, coarser) + 0.5

    @cached_property
    def _kept(self) -> Image.Image:
        return self._view(self._keeper.grey)

    def _view(self, pixels: Uint8s, zoom: float = 1, resizing: dict[str, Any] = _SHARP) -> Image.Image:
        """The keeper's part at the candidate's size. Halving an odd side makes it reach a little outside."""
        margin = math.ceil(max(-self._box.min(), *(self._box[1] - pixels.shape[:2]), 0))
        if margin:
            pixels = np.pad(pixels, [(margin, margin)] * 2 + [(0, 0)] * (pixels.ndim - 2), "edge")
        (top, left), (bottom, right) = (self._box + margin).tolist()
        size = math.ceil(self._spare.width * zoom), math.ceil(self._spare.height * zoom)
        image = Image.fromarray(pixels).resize(size, box=(left, top, right, bottom), **resizing)
        return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self._is_mirrored else image


def _holds_more(candidate: Picture, keeper: Picture) -> bool:
    """Whether the candidate's file has planes, depth, transparency or a place on Earth that would be lost."""
    is_placed = candidate.calibration.georeferencing not in ((), keeper.calibration.georeferencing)
    return not candidate.is_whole or is_placed or (candidate.mask is not None and keeper.mask is None)


def _have_same_pixels(one: Picture, other: Picture) -> bool:
    return all(
        np.array_equal(getattr(one, name), getattr(other, name)) for name in ("grey", "colour", "mask")
    )


def _look_alike(kept: Image.Image, spare: Image.Image) -> bool:
    """Compression spreads small errors everywhere. A changed digit or a blink stands out above them."""
    median, usual, worst = _quantiles(ImageChops.difference(blurred(kept), blurred(spare)), (0.5, 0.95, 1))
    return bool(median <= 4 and worst <= min(8 + 4 * usual, 48))


def _have_like_colours(kept: Image.Image, spare: Image.Image) -> bool:
    """Reduced 4 times, as given, they show a pen line. Reduced 16 times, a poor JPEG is true in colour."""
    fine = [image.convert("YCbCr") for image in (kept, spare)]
    gaps = np.asarray(ImageChops.difference(*(image.reduce(4) for image in fine)))[..., 1:]
    usual, worst = _quantiles(ImageChops.lighter(*ImageChops.difference(*fine).split()[1:]), (0.95, 1))
    return bool(gaps.mean() <= 3 and gaps.max() <= 16 and worst <= 20 + 3 * usual)


def _quantiles(image: Image.Image, shares: tuple[float, ...]) -> Array:
    counts = np.cumsum(image.histogram())
    return np.searchsorted(counts, np.multiply(shares, counts[-1]))
