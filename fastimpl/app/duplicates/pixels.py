"""Whether a file can be spared, which the pixels of the two files decide.

People delete what is not kept, so every doubt is settled in favour of keeping.
"""

import filecmp
import io
import math
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np
from PIL import Image, ImageChops, ImageFilter, ImageStat, UnidentifiedImageError

from fastimpl.app.duplicates.seams import ONE_PIXEL, box_of, is_crop
from fastimpl.app.files.images import Picture, Reading, as_picture
from refimpl._common.arrays import Array, Float64s, Uint8s
from refimpl.extensions.region_search.homography import whole_onto_whole

_COMPARED_SIDE = 2000
_LEVEL = 0.003  # the tangent of an angle
_LOSSY_FORMATS = ("WEBP", "AVIF", "HEIF", "JPEG2000")
_LOSSLESS, _LOSSY, _PALETTE = [1] * 64, [16] * 64, [40] * 64  # as if they were a JPEG's quantisation steps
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
    candidate, keeper = _read(spare, kept, homography, reading, _COMPARED_SIDE)
    if candidate.reduction > 1 and min(_scales_of(keeper, candidate, homography)) >= _LARGER:
        # Only its finest detail can tell an original from its enlargement.
        whole_side = math.ceil(max(candidate.grey.shape) * candidate.reduction)
        candidate, keeper = _read(spare, kept, homography, reading, whole_side)
    if _holds_more(candidate, keeper):
        return False
    kept_steps, spare_steps = _compression_steps(kept), _compression_steps(spare)
    is_coarser = sum(kept_steps) > sum(spare_steps)
    is_lighter = relation == "copy" and Path(kept).stat().st_size < Path(spare).stat().st_size
    # The fit is a little off for an exact copy, and exact for one that was trimmed by a few pixels.
    maps = [whole_onto_whole(ONE_PIXEL, ONE_PIXEL, across < 0)] * (relation == "copy") + [homography]
    overlays = (_Overlay(keeper, candidate, one) for one in maps)
    return any(
        one.covers()
        and one.is_fine_enough(is_coarser)
        and one.agrees()
        and one.is_the_source(is_lighter, kept_steps, spare_steps)
        for one in overlays
    )


def _read(
    spare: str, kept: str, homography: Float64s, reading: Reading, side: int
) -> tuple[Picture, Picture]:
    candidate = as_picture(spare, side, True, reading)
    # Much larger than the candidate, since reducing it to near that size first would blur it twice.
    kept_side = 3 * max(candidate.grey.shape) / min(*abs(np.diag(homography)[:2]), 1)
    return candidate, as_picture(kept, min(math.ceil(kept_side), 2 * side), True, reading)


def _scales_of(keeper: Picture, candidate: Picture, homography: Float64s) -> Float64s:
    """The kept file's pixels for each of the spare one's, along each side."""
    assert keeper.source_shape is not None and candidate.source_shape is not None
    return abs(np.diag(homography)[:2]) * keeper.source_shape / candidate.source_shape


class _Overlay:
    """The keeper laid over the candidate by a level map."""

    def __init__(self, keeper: Picture, candidate: Picture, homography: Float64s) -> None:
        self._keeper, self._candidate, self._homography = keeper, candidate, homography
        self._box = box_of(homography) * keeper.grey.shape
        self._is_mirrored = homography[1, 1] < 0
        self._scales = _scales_of(keeper, candidate, homography)
        self._spare = Image.fromarray(candidate.grey)

    def covers(self) -> bool:
        """Whether the candidate is the whole keeper or a crop of it, and not something pasted in it."""
        margins = np.array([self._box[0], self._keeper.grey.shape - self._box[1]])
        slack = 1 + np.ptp(self._box, axis=0) / 1000
        if (margins < -slack).any():
            return False
        return (margins <= slack).all() or is_crop(self._keeper.grey, self._homography)

    def is_fine_enough(self, is_coarser: bool) -> bool:
        """Nothing tells which of two pictures was mirrored, squashed or tinted, unless one is far smaller."""
        is_greyer = self._candidate.colour is None and self._keeper.colour is not None
        is_edited = self._is_mirrored or max(self._scales) > 1.02 * min(self._scales) or is_greyer
        return bool(min(self._scales) >= (_CLEARLY_LARGER if is_edited or is_coarser else _SAME_SCALE))

    def agrees(self) -> bool:
        """Whether the two differ only as compression would make them."""
        colour = self._candidate.colour
        if self._candidate.mask is not None and self._keeper.mask is not None:
            masks = self._view(self._keeper.mask * np.uint8(255)), Image.fromarray(self._candidate.mask)
            if not _look_alike(masks[0], masks[1].convert("L")):
                return False
        return _look_alike(self._kept, self._spare) and (
            colour is None
            or _have_like_colours(
                self._kept if self._keeper.colour is None else self._view(self._keeper.colour), colour
            )
        )

    def is_the_source(self, is_lighter: bool, kept_steps: list[int], spare_steps: list[int]) -> bool:
        """More pixels or more bytes may only be an enlargement, added grain, or a poor copy saved again."""
        scale = min(self._scales)
        if _detail_lacking(self._kept, self._spare) > (0.03 if scale < _FAR_LARGER else 0.2):
            return False
        if scale < _LARGER:
            if (
                self._spare.size != self._keeper.grey.shape[::-1]
            ):  # a crop, or a picture that was read reduced
                return True
            return self._differs_by_compression(kept_steps, spare_steps)
        # A photograph has about as much detail in each finer band of scales, and an enlargement has little.
        step = min(scale, 2)
        finer, coarser = self._view(self._keeper.grey, step), self._view(self._keeper.grey, 1 / step)
        least = (1.4 if is_lighter else 1) / step**1.1
        return _gap(finer, self._kept) >= least * _gap(self._kept, coarser) + 0.5

    def _differs_by_compression(self, kept_steps: list[int], spare_steps: list[int]) -> bool:
        """For two pictures of one size: compress the keeper as the candidate was, and see what that does."""
        pixels = self._keeper.grey if self._keeper.colour is None else self._keeper.colour
        gap, again = _gap(self._kept, self._spare), _compressed(self._view(pixels), spare_steps).convert("L")
        if kept_steps != _LOSSLESS:
            return gap <= 1.2 * _gap(self._kept, again) + 0.5
        # A lossless file may be an edit of the JPEG. If it is the source, this comes close to the JPEG.
        return gap < 0.1 or _gap(again, self._spare) <= 0.65 * gap + 0.1

    @cached_property
    def _kept(self) -> Image.Image:
        return self._view(self._keeper.grey)

    def _view(self, pixels: Uint8s, zoom: float = 1) -> Image.Image:
        """The keeper's part at the candidate's size. Halving an odd side makes it reach a little outside."""
        margin = math.ceil(max(-self._box.min(), *(self._box[1] - pixels.shape[:2]), 0))
        if margin:
            pixels = np.pad(pixels, [(margin, margin)] * 2 + [(0, 0)] * (pixels.ndim - 2), "edge")
        (top, left), (bottom, right) = (self._box + margin).tolist()
        size = math.ceil(self._spare.width * zoom), math.ceil(self._spare.height * zoom)
        image = Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS, (left, top, right, bottom))
        return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self._is_mirrored else image


def _holds_more(candidate: Picture, keeper: Picture) -> bool:
    """Whether the candidate's file has planes, depth, transparency or a place on Earth that would be lost."""
    is_placed = candidate.calibration.georeferencing not in ((), keeper.calibration.georeferencing)
    return not candidate.is_whole or is_placed or (candidate.mask is not None and keeper.mask is None)


def _compression_steps(path: str) -> list[int]:
    """A JPEG's quantisation table for brightness, or one that stands for another format."""
    with suppress(UnidentifiedImageError), Image.open(path) as image:
        if tables := getattr(image, "quantization", None):
            return list(tables[min(tables)])
        if image.mode in ("P", "1"):
            return _PALETTE
        if image.format in _LOSSY_FORMATS:
            return _LOSSY
    return _LOSSLESS


def _compressed(image: Image.Image, steps: list[int]) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", qtables=[steps])
    return Image.open(file)


def _look_alike(kept: Image.Image, spare: Image.Image) -> bool:
    """Compression spreads small errors everywhere. A changed digit or a blink stands out above them."""
    blurred = (image.filter(ImageFilter.BoxBlur(1)) for image in (kept, spare))
    median, usual, worst = _quantiles(ImageChops.difference(*blurred), (0.5, 0.95, 1))
    return bool(median <= 4 and worst <= min(8 + 4 * usual, 48))


def _have_like_colours(kept: Image.Image, spare: Uint8s) -> bool:
    """Over squares of 16 pixels, in which a poor JPEG has one colour; and of 4, to see a pen line."""
    fine = [image.convert("RGB").reduce(4).convert("YCbCr") for image in (kept, Image.fromarray(spare))]
    gaps = np.asarray(ImageChops.difference(*(image.reduce(4) for image in fine)))[..., 1:]
    usual, worst = _quantiles(ImageChops.lighter(*ImageChops.difference(*fine).split()[1:]), (0.95, 1))
    return bool(gaps.mean() <= 3 and gaps.max() <= 16 and worst <= 20 + 3 * usual)


def _detail_lacking(kept: Image.Image, spare: Image.Image) -> float:
    """The share of the area in which the kept picture is the smoother, less that in which it is rougher."""
    kept_detail, spare_detail = (
        np.asarray(ImageChops.difference(one, one.filter(ImageFilter.BoxBlur(1))).convert("F").reduce(4))
        for one in (kept, spare)
    )
    lost, gained = (kept_detail + 0.3 < 0.7 * spare_detail), (spare_detail + 0.3 < 0.7 * kept_detail)
    return float(lost.mean() - gained.mean())


def _gap(fine: Image.Image, coarse: Image.Image) -> float:
    """The root mean square of the difference, at the size of the fine picture."""
    return ImageStat.Stat(
        ImageChops.difference(fine, coarse.resize(fine.size, Image.Resampling.LANCZOS))
    ).rms[0]


def _quantiles(image: Image.Image, shares: tuple[float, ...]) -> Array:
    counts = np.cumsum(image.histogram())
    return np.searchsorted(counts, np.multiply(shares, counts[-1]))
