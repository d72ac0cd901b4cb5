"""Files and arrays as the pictures that recognition works on."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from PIL import Image

from fastimpl.app.files.decoding import FilePath, decode, viewed
from refimpl._common.arrays import Array, Uint8s
from refimpl._common.checks import checked_array, checked_image


@dataclass(frozen=True)
class Picture:
    """An 8-bit picture, perhaps smaller than its source."""

    grey: Uint8s
    colour: Uint8s | None = None
    """(rows, columns, 3) RGB, or None if the picture has no colour."""
    reduction: float = 1.0
    """Source pixels per pixel here, along either axis."""


Source: TypeAlias = FilePath | Array | Image.Image | Picture


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def listed_sources(images: Iterable[Source]) -> list[Source]:
    """Refuses a lone image, whose rows or letters would each be taken for one."""
    is_one_array = isinstance(images, np.ndarray) and images.ndim == 2 and images.dtype.kind in "biuf"
    if is_one_array or isinstance(images, str | os.PathLike | Image.Image | Picture):
        raise TypeError("expected several images, not one; put it in a list")
    return list(images)


def read_image(path: FilePath) -> Array:
    """Read a file as a 2-D grey array: upright, and on white where it is transparent.

    Grey files keep their depth and values. Colour becomes uint8 luma.
    """
    image, _ = decode(path)
    return image if isinstance(image, np.ndarray) else np.array(image.convert("L"))


def as_picture(source: Source, longest_side: int | None = None, colour: bool = True) -> Picture:
    """The 8-bit picture of a file, a Pillow image, or a grey, RGB or RGBA array.

    A larger picture is reduced to `longest_side`. A picture of one value is refused: it shows nothing.
    """
    if not isinstance(source, str | os.PathLike):
        return _picture_of(*_in_memory(source), longest_side, colour)
    image, source_side = decode(source, longest_side)
    try:
        return _picture_of(image, source_side, longest_side, colour)
    except ValueError as error:
        raise ValueError(f"{source}: {error}") from None


def eight_bit(values: Array) -> Uint8s:
    """Map any depth to 0..255, so that a deeper copy of an 8-bit picture gives that picture back.

    White is taken to be 1 (floats only), 255, 4095 or 65535, whichever is the first to hold the values.
    Data that fit none of these, or that would be crushed into under half of the levels, are stretched.
    """
    if values.dtype == np.uint8:
        return values
    low, high = float(values.min()), float(values.max())
    if low >= 0 and high <= 65535:
        if high <= 1:
            nominal = np.rint(values * np.float32(255)).astype(np.uint8)
        else:
            whole = (np.rint(values) if values.dtype.kind == "f" else values).astype(np.uint16, copy=False)
            nominal = (whole >> (0 if high <= 255 else 4 if high <= 4095 else 8)).astype(np.uint8)
        if np.ptp(nominal) >= 128 or len(np.unique(nominal)) == len(np.unique(values)):
            return nominal
    # Halves, because the range of a float64 image can overflow.
    half_range = high / 2 - low / 2 or 1.0
    return np.rint((values / np.float64(2) - low / 2) / half_range * 255).astype(np.uint8)


def _in_memory(source: Array | Image.Image | Picture) -> tuple[Image.Image | Array, float]:
    """What `decode` gives for a file."""
    if isinstance(source, Picture):
        pixels = source.grey if source.colour is None else source.colour
        return Image.fromarray(pixels), max(source.grey.shape) * source.reduction
    if isinstance(source, Image.Image):
        return viewed(source), max(source.size)
    array = np.asarray(source)
    if array.ndim != 3:
        return checked_image(array), max(array.shape)
    if array.shape[2] not in (1, 3, 4) or array.size == 0:
        raise ValueError(f"a picture must be grey, RGB or RGBA with channels last, not shape {array.shape}")
    if array.shape[2] == 1:
        return _in_memory(array[..., 0])
    return _in_memory(Image.fromarray(eight_bit(checked_array(array, "image", (3,)))))


def _picture_of(
    image: Image.Image | Array, source_side: float, longest_side: int | None, colour: bool
) -> Picture:
    if isinstance(image, np.ndarray):
        image = Image.fromarray(eight_bit(checked_image(image)))
    if not colour and image.mode != "L":
        image = image.convert("L")
    if longest_side and max(image.size) > longest_side:
        width, height = (max(1, round(side * longest_side / max(image.size))) for side in image.size)
        image = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2.0)
    grey = np.asarray(image if image.mode == "L" else image.convert("L"))
    if grey.min() == grey.max():
        raise ValueError("the picture is one constant value, so there is nothing to recognise")
    rgb = np.asarray(image) if image.mode == "RGB" else None
    if rgb is not None and all(np.array_equal(rgb[..., channel], grey) for channel in range(3)):
        rgb = None
    return Picture(grey, rgb, source_side / max(grey.shape))
