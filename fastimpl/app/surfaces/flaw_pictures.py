"""An inspection as pictures: its heat map and mask as files, and its row on a page."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from PIL import Image

from fastimpl.app.files.images import Picture, Source
from fastimpl.app.files.labels import labels_suffix, write_labels
from fastimpl.app.files.masks import Masked, picture_of, portable, source_of
from fastimpl.app.files.rasters import Calibration
from fastimpl.app.files.reports import Row, Tile, jpeg_of
from fastimpl.app.surfaces.inspector import CELL, Inspection, Inspector
from fastimpl.app.surfaces.tiles import Box
from refimpl._common.arrays import Array, Uint8s
from refimpl.extensions.surfaces.grids import dilated

Maps = tuple[Path, Path]

KIND = "inspect"
ENDINGS = ("-heat", "-mask")
SIDE = 224  # of a picture on the page
CLOSE_UPS = 2
OUTLINE = (255, 40, 40)
AT_THRESHOLD, AN_OCTAVE = 128, 64  # levels of a heat map
# Blue below the threshold, then red, yellow and white. Hotter is always brighter, so it prints in grey too.
_STOPS = {
    0: (0, 0, 0),
    88: (0, 0, 40),
    127: (40, 70, 200),
    128: (230, 40, 30),
    160: (255, 220, 0),
    255: (255,) * 3,
}
HEAT_COLOURS = np.column_stack(
    [np.interp(range(256), list(_STOPS), channel) for channel in zip(*_STOPS.values(), strict=True)]
).astype(np.uint8)


def examined(
    inspector: Inspector,
    threshold: float,
    outlines: bool,
    draw: bool,
    maps: Mapping[Path, Maps],
    image: Source | Masked,
) -> tuple[Inspection, Calibration, list[tuple[str, bytes]]]:
    """All that needs the pixels, so that a worker sends home only the results.

    The maps are written here too, if `maps` says by its absolute path where each image's go.
    """
    picture = picture_of(image, inspector.reading)
    found = inspector.inspect(picture, threshold, outlines)
    if maps:
        write_maps(maps[portable(source_of(image))], found, threshold, picture.calibration)
    return found, picture.calibration, drawings(picture, found, threshold) if draw else []


def write_maps(paths: Maps, found: Inspection, threshold: float, calibration: Calibration) -> None:
    height, width = found.shape
    heat = _heat_levels(found, threshold, (width, height))
    suffix = labels_suffix(calibration, heat)
    heat_path, mask_path = (path.with_suffix(suffix) for path in paths)
    write_labels(heat_path, KIND, heat, calibration, HEAT_COLOURS)
    write_labels(mask_path, KIND, found.mask, calibration)


def drawings(picture: Picture, found: Inspection, threshold: float) -> list[tuple[str, bytes]]:
    """Captions and JPEGs: the picture with its flaws outlined, its heat, and the worst flaws close up."""
    pixels, mask = picture.grey if picture.colour is None else picture.colour, found.mask
    whole = _outlined(pixels, mask)
    heat = HEAT_COLOURS.take(_heat_levels(found, threshold, whole.shape[1::-1]), axis=0)
    drawn = [(f"{len(found.flaws)} flaw(s)", whole), ("heat", heat)]
    for flaw in found.flaws[:CLOSE_UPS]:
        box = _square_around(flaw.top, flaw.left, flaw.bottom, flaw.right, found.shape)
        caption = f"{flaw.score:.2f}: {flaw.area:,} pixels at row {flaw.top}, column {flaw.left}"
        drawn.append((caption, _outlined(pixels[box], mask[box])))
    return [(caption, jpeg_of(image, quality=80)) for caption, image in drawn]


def report_row(path: Path, found: Inspection, drawn: list[tuple[str, bytes]]) -> Row:
    whole, *others = (Tile(path, caption, jpeg) for caption, jpeg in drawn)
    return Row(
        whole, others, f"{found.score:.2f}  {path}", "defective" if found.defective else "fine", -found.score
    )


def _heat_levels(found: Inspection, threshold: float, size: tuple[int, ...]) -> Uint8s:
    """The heat map at this width and height. When it is shrunk, each place keeps its greatest heat."""
    ratios = np.maximum(found.cell_scores / threshold, 1e-6)
    levels = np.clip(AT_THRESHOLD + AN_OCTAVE * np.log2(ratios), 0, 255).astype(np.uint8)
    step = max(found.shape[1] // (CELL * size[0]), 1)
    height, width = (length / (CELL * step) for length in found.shape)
    shrunk = Image.fromarray(_block_maxima(levels, step))
    return np.asarray(shrunk.resize((size[0], size[1]), Image.Resampling.BILINEAR, (0, 0, width, height)))


def _outlined(pixels: Uint8s, mask: Array) -> Uint8s:
    """The pixels at the page's size, with a line just outside the mask. No flaw is lost to shrinking."""
    width, height = (max(round(length * SIDE / max(mask.shape)), 1) for length in mask.shape[::-1])
    shown = np.array(Image.fromarray(pixels).resize((width, height), reducing_gap=2).convert("RGB"))
    if mask.any():
        blocks = _block_maxima(mask, -(-max(mask.shape) // SIDE))
        marked = np.asarray(Image.fromarray(blocks).resize((width, height)))
        shown[np.nonzero(dilated(marked, 2) & ~marked)] = OUTLINE
    return shown


def _block_maxima(values: Array, side: int) -> Array:
    for axis in (0, 1) if side > 1 else ():
        values = np.maximum.reduceat(values, range(0, values.shape[axis], side), axis)
    return values


def _square_around(top: int, left: int, bottom: int, right: int, shape: tuple[int, ...]) -> Box:
    side = max(bottom - top, right - left) + 6 * CELL
    row = max(min((top + bottom - side) // 2, shape[0] - side), 0)
    column = max(min((left + right - side) // 2, shape[1] - side), 0)
    return slice(row, row + side), slice(column, column + side)
