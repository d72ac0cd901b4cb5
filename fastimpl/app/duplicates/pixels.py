"""The last word on whether a file can be spared, which the two files' pixels have.

People delete what is not kept, so every doubt is settled in favour of keeping.
"""

import filecmp
import math
from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np
from PIL import Image, ImageChops, ImageFilter, UnidentifiedImageError

from fastimpl.app.files.images import Picture, Reading, as_picture
from refimpl._common.arrays import Array, Float64s, Uint8s
from refimpl.extensions.region_search.homography import mapped, outline, whole_onto_whole

ONE_PIXEL = (1, 1)
"""Maps here are between pictures taken as a single pixel each, so that they hold at any size."""

_COMPARED_SIDE = 2000
_SAME_SCALE = 0.99  # allows for the error of a fit
_CLEARLY_FINER = 1.25
_LEVEL = 0.003  # the tangent of an angle
_LOSSY_FORMATS = ("WEBP", "AVIF", "HEIF", "JPEG2000")
_SEAM_REACH = 6  # pixels to either side of an edge


def shows_all(kept: str, spare: str, relation: str, homography: Float64s, reading: Reading) -> bool:
    """Whether the file `kept`, only cropped and reduced, gives what the file `spare` shows.

    `homography` takes the spare picture to the kept one.
    """
    if filecmp.cmp(kept, spare, shallow=False):
        return True
    is_mirrored = bool(homography[1, 1] < 0)
    candidate = as_picture(spare, _COMPARED_SIDE, True, reading)
    if not candidate.is_whole or homography[0, 0] < 0:
        return False
    side = max(candidate.grey.shape) / min(abs(homography[0, 0]), abs(homography[1, 1]), 1)
    # With room to spare, since reducing it to near the candidate's size first would blur it twice.
    keeper = as_picture(kept, math.ceil(2 * min(side, _COMPARED_SIDE)), True, reading)
    if candidate.calibration.georeferencing not in ((), keeper.calibration.georeferencing):
        return False
    # The fit is a little off for an exact copy, and exact for one that was trimmed by a few pixels.
    maps = [whole_onto_whole(ONE_PIXEL, ONE_PIXEL, is_mirrored)] * (relation == "copy") + [homography]
    is_coarser = _compression_step(kept) > _compression_step(spare)
    return any(_gives(keeper, candidate, one, is_coarser) for one in maps)


def is_crop(grey: Uint8s, homography: Float64s) -> bool:
    """Whether a part, which the map places in `grey`, was cut from it and not pasted in it.

    A crop's edges run through the picture, so detail crosses them and they have no seam. One edge may follow
    a roof or a post by chance, if two others show that the picture carries on.
    """
    strips = list(_strips_along_edges(grey, _box(homography) * grey.shape))
    seamless = [strip for strip in strips if not _has_seam(strip)]
    seams = len(strips) - len(seamless)
    return seams <= 1 and sum(map(_is_crossed, seamless)) > seams


def _gives(keeper: Picture, candidate: Picture, homography: Float64s, is_coarser: bool) -> bool:
    """`shows_all` under one map. `is_coarser` says that the keeper is the more compressed."""
    assert keeper.source_shape is not None and candidate.source_shape is not None
    if max(abs(homography[0, 1] / homography[1, 1]), abs(homography[1, 0] / homography[0, 0])) > _LEVEL:
        return False
    shape = np.array(keeper.grey.shape)
    box = _box(homography) * shape
    slack = 1 + np.ptp(box, axis=0) / 1000
    if (box[0] < -slack).any() or (box[1] > shape + slack).any():
        return False
    # Nothing tells which of two pictures was mirrored, squashed or tinted, unless one is much smaller.
    scales = abs(np.diag(homography)[:2]) * keeper.source_shape / candidate.source_shape
    is_greyer = candidate.colour is None and keeper.colour is not None
    is_edited = homography[1, 1] < 0 or max(scales) > 1.02 * min(scales) or is_greyer
    if min(scales) < (_CLEARLY_FINER if is_edited or is_coarser else _SAME_SCALE):
        return False
    has_margins = (box[0] > slack).any() or (box[1] < shape - slack).any()
    if has_margins and not is_crop(keeper.grey, homography):
        return False
    view = partial(_view, box=box, shape=candidate.grey.shape, is_mirrored=homography[1, 1] < 0)
    kept, spare = view(keeper.grey), Image.fromarray(candidate.grey)
    if not _look_alike(kept, spare) or (min(scales) < 1.5 and _lacks_detail(kept, spare)):
        return False
    if candidate.mask is not None and (keeper.mask is None or keeper.mask.all()):
        return False
    if candidate.colour is None:
        return True
    return _have_like_colours(kept if keeper.colour is None else view(keeper.colour), candidate.colour)


def _compression_step(path: str) -> float:
    """A JPEG's mean quantisation step, 1 for the other lossy formats, and 0 for a lossless one."""
    with suppress(UnidentifiedImageError), Image.open(path) as image:
        if tables := getattr(image, "quantization", None):
            return float(np.mean(tables[min(tables)]))
        return float(image.format in _LOSSY_FORMATS)
    return 0


def _box(homography: Float64s) -> Float64s:
    """[[top, left], [bottom, right]] of where a map puts one picture, from 0 to 1 in the other."""
    corners = mapped(homography, outline(ONE_PIXEL)) + 0.5
    return np.array([corners.min(axis=0), corners.max(axis=0)])


def _view(pixels: Uint8s, box: Float64s, shape: tuple[int, ...], is_mirrored: bool) -> Image.Image:
    """What lies in the box, at another size. Halving an odd side makes a box reach a little way outside."""
    margin = math.ceil(max(-box.min(), *(box[1] - pixels.shape[:2]), 0))
    if margin:
        pixels = np.pad(pixels, [(margin, margin)] * 2 + [(0, 0)] * (pixels.ndim - 2), "edge")
    (top, left), (bottom, right) = (box + margin).tolist()
    size = shape[1], shape[0]
    image = Image.fromarray(pixels).resize(size, Image.Resampling.LANCZOS, (left, top, right, bottom))
    return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if is_mirrored else image


def _look_alike(kept: Image.Image, spare: Image.Image) -> bool:
    """Compression spreads small errors everywhere. A changed digit or a blink stands out above them."""
    blurred = (image.filter(ImageFilter.BoxBlur(1)) for image in (kept, spare))
    median, usual, worst = _quantiles(ImageChops.difference(*blurred), (0.5, 0.95, 1))
    return bool(median <= 4 and worst <= min(8 + 4 * usual, 48))


def _have_like_colours(kept: Image.Image, spare: Uint8s) -> bool:
    """Over squares of 16 pixels, for each of which a poor JPEG has one colour."""
    coarse = (image.convert("RGB").reduce(16).convert("YCbCr") for image in (kept, Image.fromarray(spare)))
    gaps = np.asarray(ImageChops.difference(*coarse))[..., 1:]
    return bool(gaps.mean() <= 3 and gaps.max() <= 16)


def _lacks_detail(kept: Image.Image, spare: Image.Image) -> bool:
    """Whether the kept picture is the smoother of the two, as it is if it was blurred or badly compressed."""
    kept_detail, spare_detail = (
        np.asarray(ImageChops.difference(one, one.filter(ImageFilter.BoxBlur(1))).convert("F").reduce(4))
        for one in (kept, spare)
    )
    lost, gained = (kept_detail + 0.3 < 0.7 * spare_detail), (spare_detail + 0.3 < 0.7 * kept_detail)
    return bool(lost.mean() > gained.mean() + 0.03)


def _quantiles(image: Image.Image, shares: tuple[float, ...]) -> Array:
    counts = np.cumsum(image.histogram())
    return np.searchsorted(counts, np.multiply(shares, counts[-1]))


def _strips_along_edges(grey: Uint8s, box: Float64s) -> Iterator[Array]:
    """For each edge of the box that has room beyond it, the lines from inside it to outside."""
    (top, left), (bottom, right) = np.rint(box).astype(int).clip(0, grey.shape).tolist()
    across = np.arange(-_SEAM_REACH, _SEAM_REACH + 1)
    for lines, first, last in ((grey[:, left:right], top, bottom - 1), (grey[top:bottom].T, left, right - 1)):
        for rows in (first - across, last + across):
            if lines.size and rows.min() >= 0 and rows.max() < len(lines):
                yield lines[rows].astype(np.float32)


def _has_seam(strip: Array) -> bool:
    """Whether most of the edge has a sharper step than the lines beside it, or the detail stops there."""
    steps = np.median(abs(strip[2:] - strip[:-2]), axis=1)
    inside, edge, outside = steps[:3].mean(), steps[4:-3].max(), steps[-3:].mean()
    return bool(edge > 1.5 * max(inside, outside) + 1 or outside < inside / 5 - 0.5)


def _is_crossed(strip: Array) -> bool:
    """Whether the lines to either side of the edge have the same pattern."""
    before, after = (line - line.mean() for line in strip[[_SEAM_REACH - 2, _SEAM_REACH + 2]])
    return bool((before * after).mean() > max(0.4 * before.std() * after.std(), 16))
