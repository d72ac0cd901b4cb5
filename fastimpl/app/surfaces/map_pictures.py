"""A texture map as files: the labels, and the picture tinted by class."""

import colorsys
import json
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont

from fastimpl.app.files.images import Picture
from fastimpl.app.files.labels import write_labels
from fastimpl.app.files.outputs import write_output
from fastimpl.app.files.png_writing import png_bytes
from fastimpl.app.files.rasters import Calibration
from fastimpl.app.notes import note
from fastimpl.app.surfaces.segmenter import TextureMap
from fastimpl.app.surfaces.tiles import tiles_of
from refimpl._common.arrays import Uint8s

KIND = "segment"
ENDINGS = ("-labels", "-overlay")
NAMED_TINTS = ("blue", "orange", "green", "red", "cyan", "magenta", "yellow", "purple", "lime", "brown")
TINT_SHARE = 0.4
GOLDEN_TURN = 0.381966  # successive hues stay far apart


def tint_of(position: int) -> str:
    """A CSS colour for each class."""
    if position < len(NAMED_TINTS):
        return NAMED_TINTS[position]
    channels = colorsys.hsv_to_rgb(position * GOLDEN_TURN % 1, 0.9, (1, 0.75, 0.5)[position % 3])
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def write_map(labels: Path, overlay: Path, picture: Picture, found: TextureMap, with_legend: bool) -> None:
    names = {"classes": json.dumps(found.classes)}
    calibration = picture.calibration
    if labels.suffix.lower() == ".png" and calibration.needs_tiff:
        note(f"{labels}: a PNG cannot keep the picture's place or unit; --out writes a TIFF that does")
        calibration = Calibration()
    write_labels(labels, KIND, found.labels, calibration, text=names)
    drawn = tinted(picture.grey, found)
    if with_legend:
        drawn = np.vstack([drawn, legend(found, drawn.shape[1])])
    write_output(overlay, KIND, png_bytes(drawn, KIND, picture.calibration, text=names))


def _blends(count: int) -> Uint8s:
    """(classes, 256, 3): each grey level under each class's tint."""
    tints = np.array([ImageColor.getrgb(tint_of(position)) for position in range(count)])
    return (TINT_SHARE * tints[:, None] + (1 - TINT_SHARE) * np.arange(256)[:, None]).round().astype(np.uint8)


def tinted(grey: Uint8s, found: TextureMap) -> Uint8s:
    """Pixels that have no class are black."""
    table = np.zeros((found.value_count, 256, 3), np.uint8)
    table[list(found.values)] = _blends(len(found.values))
    drawn = np.empty((*grey.shape, 3), np.uint8)
    for tile in tiles_of(grey.shape, 512, 0):
        entries = found.labels[tile.core].astype(np.intp) << 8 | grey[tile.core]
        drawn[tile.core] = table.reshape(-1, 3).take(entries, axis=0)
    return drawn


def legend(found: TextureMap, width: int) -> Uint8s:
    """A strip that gives each class's tint, name and share of the area, in as many lines as that takes."""
    size, areas = max(width // 50, 12), found.pixels
    font, line = ImageFont.load_default(size), size * 3 // 2
    captions = [
        f"{name}: {area / max(sum(areas), 1):.1%}" for name, area in zip(found.classes, areas, strict=True)
    ]
    step = int(max(font.getlength(caption.replace("\n", " ")) for caption in captions)) + 2 * line
    across = max(width // step, 1)
    strip = Image.new("RGB", (width, -(-len(captions) // across) * line + size // 2), "white")
    draw = ImageDraw.Draw(strip)
    for position, (caption, blend) in enumerate(zip(captions, _blends(len(captions)), strict=True)):
        left, top = position % across * step + size // 2, position // across * line + size // 2
        draw.rectangle((left, top, left + size, top + size), tuple(blend[128].tolist()))
        draw.text((left + line, top), caption.replace("\n", " "), "black", font)
    return np.asarray(strip)
