"""A texture map as files: the labels, and the picture tinted by class."""

import colorsys
import io
import json

import numpy as np
from PIL import Image, ImageColor
from PIL.PngImagePlugin import PngInfo

from fastimpl.app.files.outputs import signature
from fastimpl.app.texture.segmenting import TextureMap
from fastimpl.texture.pooling import bands
from refimpl._common.arrays import Uint8s

KIND = "segment"
NAMED_TINTS = ("blue", "orange", "green", "red", "cyan", "magenta", "yellow", "purple", "lime", "brown")
TINT_SHARE = 0.4
GOLDEN_TURN = 0.381966  # successive hues stay far apart


def tint_of(position: int) -> str:
    """A CSS colour for each class."""
    if position < len(NAMED_TINTS):
        return NAMED_TINTS[position]
    channels = colorsys.hsv_to_rgb(position * GOLDEN_TURN % 1, 0.9, (1, 0.75, 0.5)[position % 3])
    return "#" + bytes(round(255 * channel) for channel in channels).hex()


def overlay(grey: Uint8s, found: TextureMap) -> Image.Image:
    """The picture in grey, with each class's tint over it."""
    tints = np.array([ImageColor.getrgb(tint_of(position)) for position in range(len(found.classes))])
    blends = TINT_SHARE * tints[:, None] + (1 - TINT_SHARE) * np.arange(256)[:, None]
    table = blends.round().astype(np.uint8).reshape(-1, 3)
    picture = Image.new("RGB", grey.shape[::-1])
    for top, bottom in bands(0, *grey.shape):
        entries = found.labels[top:bottom].astype(np.uint16) << 8 | grey[top:bottom]
        picture.paste(Image.fromarray(table.take(entries, axis=0)), (0, top))
    return picture


def signed_png(picture: Image.Image, classes: tuple[str, ...]) -> bytes:
    """PNG bytes that name the classes, in the order of their labels."""
    text, file = PngInfo(), io.BytesIO()
    text.add_text("Software", signature(KIND))
    text.add_text("classes", json.dumps(classes))
    picture.save(file, "PNG", pnginfo=text, compress_level=1)
    return file.getvalue()
