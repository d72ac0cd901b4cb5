"""Which of two like pictures was made from the other.

More pixels or more bytes may only be an enlargement, a filter, or a poor copy saved again. So a picture
passes for the source only on evidence, which a very smooth one seldom holds.
"""

import io
from contextlib import suppress

import numpy as np
from PIL import Image, ImageChops, ImageStat, UnidentifiedImageError

from refimpl._common.arrays import Float32s, Uint8s

_LOSSY_FORMATS = ("WEBP", "AVIF", "HEIF", "JPEG2000")
_LOSSLESS, _LOSSY, _PALETTE = [1] * 64, [16] * 64, [40] * 64  # as if they were a JPEG's quantisation steps
_ROWS_IN_CACHE = 32
_BLOCK = 8  # the side of a JPEG's blocks
_OFF_THE_BLOCKS = 3, 5  # pixels across and down


def compression_steps(path: str) -> list[int]:
    """A JPEG's quantisation table for brightness, or one that stands for another format."""
    with suppress(UnidentifiedImageError), Image.open(path) as image:
        if tables := getattr(image, "quantization", None):
            return list(tables[min(tables)])
        if image.mode in ("P", "1"):
            return _PALETTE
        if image.format in _LOSSY_FORMATS:
            return _LOSSY
    return _LOSSLESS


def is_compressed_from(source: Image.Image, copy: Image.Image, steps: list[int]) -> bool:
    """Whether a grey `copy` differs from `source` just as a JPEG of it with these steps would."""
    if steps in (_LOSSLESS, _LOSSY, _PALETTE):  # only a JPEG says how it was compressed
        return False
    # A picture that was made from the copy is already rounded to its steps, until it is shifted.
    shifted = ImageChops.offset(source, *_OFF_THE_BLOCKS)
    error, usual_error = _difference(source, copy), _difference(shifted, _compressed(shifted, steps))
    # Compression moves the mean of every block. A slight filter, or saving again, hardly does.
    moved, usually_moved = (np.median(abs(_block_means(one))) for one in (error, usual_error))
    if not 0.65 * usually_moved < moved < 1.4 * usually_moved:
        return False
    if gap(_compressed(source, steps), copy) <= 0.3 * _rms(error):
        return True
    # The two may still come from one file. But the error of a blur or a sharpening follows the copy's detail.
    detail = _difference(copy, blurred(copy))
    follows_detail = not -0.6 * _rms(error) * _rms(detail) < (error * detail).mean() < 0
    least = max(0.8 * _rms(usual_error), 1)  # less than a grey level may be mere rounding
    return least < _rms(error) < 1.15 * _rms(usual_error) and not follows_detail


def repeated_lines(grey: Uint8s) -> float:
    """The share of rows, or of columns if that is less, at which the step to the next one jumps.

    In a photograph, each line differs from the next about as much as from the last. An enlargement with
    hard pixel edges repeats some lines, and steps between the others.
    """
    image, shares = Image.fromarray(grey), []
    for across, down in (1, 0), (0, 1):
        steps = np.asarray(ImageChops.difference(image, ImageChops.offset(image, across, down)))
        profile = np.minimum(steps, 8).mean(axis=down) + 0.1  # so that no one strong edge counts for much
        jumps = abs(np.diff(np.log(profile))) > 0.2
        shares.append(jumps[np.arange(1, len(profile)) % _BLOCK > 1].mean())  # a JPEG's blocks have edges too
    return float(min(shares))


def detail_lacking(kept: Image.Image, spare: Image.Image) -> float:
    """The share of the area in which the kept picture is the smoother, less that in which it is rougher."""
    kept_detail, spare_detail = (
        np.asarray(ImageChops.difference(one, blurred(one)).convert("F").reduce(4)) for one in (kept, spare)
    )
    lost, gained = (kept_detail + 0.3 < 0.7 * spare_detail), (spare_detail + 0.3 < 0.7 * kept_detail)
    return float(lost.mean() - gained.mean())


def gap(fine: Image.Image, coarse: Image.Image) -> float:
    """The root mean square of the difference, at the size of the fine picture."""
    enlarged = coarse.resize(fine.size, Image.Resampling.LANCZOS)
    return ImageStat.Stat(ImageChops.difference(fine, enlarged)).rms[0]


def blurred(image: Image.Image) -> Image.Image:
    """The mean of each 3 x 3 grey pixels. Pillow's box blur takes ten times as long."""
    padded, means = np.pad(np.asarray(image), 1, "edge"), np.empty(image.size[::-1], np.uint8)
    for top in range(0, len(means), _ROWS_IN_CACHE):
        strip = padded[top : top + _ROWS_IN_CACHE + 2].astype(np.uint16)
        rows = strip[:-2] + strip[1:-1] + strip[2:]
        means[top : top + _ROWS_IN_CACHE] = (rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:] + 4) // 9
    return Image.fromarray(means)


def _compressed(image: Image.Image, steps: list[int]) -> Image.Image:
    file = io.BytesIO()
    image.save(file, "JPEG", qtables=[steps])
    return Image.open(file)


def _difference(one: Image.Image, other: Image.Image) -> Float32s:
    return np.asarray(one, np.float32) - np.asarray(other)


def _block_means(values: Float32s) -> Float32s:
    return np.asarray(Image.fromarray(values).reduce(_BLOCK))


def _rms(values: Float32s) -> float:
    return float(np.sqrt((values * values).mean()))
