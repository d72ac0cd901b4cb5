"""Files and arrays as the 8-bit pictures that recognition works on."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from PIL import Image

from fastimpl.app.batches import results_or_failures
from fastimpl.app.files.decoding import (
    Encoded,
    ImageFile,
    checked_channel,
    content_of,
    is_in_memory,
    may_be_deep,
    open_image,
)
from fastimpl.app.files.eight_bits import Scale, eight_bit, eight_bit_of_format_1, scale_of, shared_scale
from fastimpl.app.files.rasters import LUMA, Calibration, Index, Raster, Stack, luma
from fastimpl.app.notes import collecting_notes, note
from refimpl._common.arrays import Array, Bools, Uint8s
from refimpl._common.checks import checked_integer

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class Picture:
    """An 8-bit picture, perhaps smaller than its source."""

    grey: Uint8s
    colour: Uint8s | None = None
    """(rows, columns, 3) RGB, or None if the picture has no colour."""
    reduction: float = 1.0
    """Source pixels per pixel here, along either axis."""
    mask: Bools | None = None
    """True where a pixel counts, because it is opaque and not no-data. None if all do."""
    source_shape: tuple[int, int] | None = None
    """The rows and columns of the upright source. `as_picture` always gives them."""
    is_whole: bool = True
    """False if the source has more to it: other planes or channels, or more than 8 bits."""
    calibration: Calibration = field(default_factory=Calibration)
    """That of the source's pixels."""


Source: TypeAlias = Encoded | Array | Image.Image | Picture


@dataclass(frozen=True)
class Reading:
    """How a file becomes one 8-bit picture. A store keeps it, and reads its queries the same way."""

    channel: int | str | None = None
    """A number from 1, or a name. None takes all."""
    plane: int | None = None
    """A number from 1. None takes the first page, or the middle slice of the first volume."""
    scale: Scale | None = None
    """The grey scale that deep pictures share. With none, each has its own."""
    format_1: bool = False
    """Read as a format-1 store's pictures were: the first page, and deep values at their nominal depth."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "channel", checked_channel(self.channel))
        if self.plane is not None:
            object.__setattr__(self, "plane", checked_integer(self.plane, "plane, which counts from 1,", 1))

    def conflicts(self, asked: "Reading") -> list[str]:
        """For a channel or plane that is asked for, and is not this store's, both choices in words."""
        choices = {"channel": (self.channel, asked.channel), "plane": (self.plane, asked.plane)}
        return [
            f"{name} {ours or 'unset'}, not {theirs}"
            for name, (ours, theirs) in choices.items()
            if theirs not in (None, ours)
        ]

    def for_queries(self, asked: "Reading") -> "Reading":
        """A query may be any plane of its file, and any channel if the store has chosen none."""
        if self.channel is not None and asked.channel not in (None, self.channel):
            raise ValueError(
                f"the store was made with channel {self.channel}, not {asked.channel}. Leave the option out"
            )
        return replace(self, channel=asked.channel or self.channel, plane=asked.plane or self.plane)

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, record: dict[str, Any] | None) -> "Reading":
        """A store with no record is of format 1."""
        if record is None:
            return cls(format_1=True)
        return cls(**{**record, "scale": record["scale"] and Scale(**record["scale"])})


_DEFAULT = Reading()


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def is_one_image(images: object) -> bool:
    """Whether this is a single image, and not several.

    An array of three axes is one picture if its last has 1, 3 or 4 entries, and else a stack of grey ones.
    """
    if isinstance(images, np.ndarray) and images.dtype.kind in "biuf":
        return images.ndim == 2 or (images.ndim == 3 and images.shape[2] in (1, 3, 4))
    return isinstance(images, str | os.PathLike | Image.Image | Picture) or is_in_memory(images)


def listed_sources(images: Iterable[Source]) -> list[Source]:
    """The images of a list, an array or a table of one column. A lone image is refused."""
    if is_one_image(images):
        raise TypeError("expected several images, not one; put it in a list")
    is_table = hasattr(images, "columns") or (isinstance(images, np.ndarray) and images.ndim == 2)
    if not is_table:
        # An open file may be needed twice, or on another machine.
        return [content_of(image) if is_in_memory(image) else image for image in images]
    table = np.asarray(images)
    if table.shape[1] != 1:
        raise ValueError(f"a table of images must have one column, not {table.shape[1]}")
    return table[:, 0].tolist()


def read_image(
    path: Encoded, *, channel: int | str | None = None, plane: int | None = None, masked: bool = False
) -> Array:
    """Read one picture of a file as a grey array, upright and with its stored depth and values.

    RGB becomes its luma, and other channels their mean. Transparent parts are white, or black behind a white
    drawing. A 1-bit picture has the values 0 and 255.

    Parameters
    ----------
    path : path, bytes or open file
    channel : int or str, optional
        One channel or band, by its number from 1 or by its name.
    plane : int, optional
        One page, slice or time point, by its number from 1 in the file's order. The default is the first
        page, or the middle slice of the first volume.
    masked : bool
        Return a masked array, in which transparent pixels and no-data are masked.

    Returns
    -------
    ndarray of shape (rows, columns)

    Examples
    --------
    >>> import fastimpl
    >>> fastimpl.read_image(b"P2 2 1 4095 7 1846")
    array([[   7, 1846]], dtype=uint16)
    """
    reading = _DEFAULT if channel is None and plane is None else Reading(channel, plane)
    with open_image(path) as file:
        stack, index = file.plane(reading.plane)
        if channel is None and (plain := stack.plain_picture()) is not None:
            grey, mask = _grey(plain), None
        else:
            raster = stack.raster(index, reading.channel)
            grey, mask = raster.grey, raster.mask if masked else None
    grey = grey * np.uint8(255) if grey.dtype == bool else grey if grey.flags.carray else grey.copy()
    return np.ma.array(grey, mask=False if mask is None else ~mask) if masked else grey


def as_picture(
    source: Source, longest_side: int | None = None, colour: bool = True, reading: Reading | None = None
) -> Picture:
    """The 8-bit picture of a file, a Pillow image, or a grey, RGB or RGBA array, which may be masked.

    A larger picture is reduced to `longest_side`. A picture of one value is refused: it shows nothing.
    """
    if isinstance(source, Picture):
        grey, rgb, mask = _reduced(
            source.grey if source.colour is None else source.colour, source.mask, longest_side, colour
        )
        source_side = (
            max(source.source_shape) if source.source_shape else max(source.grey.shape) * source.reduction
        )
        shape = source.source_shape or source.grey.shape
        return Picture(
            grey, rgb, source_side / max(grey.shape), mask, shape, source.is_whole, source.calibration
        )
    reading = reading or _DEFAULT
    with open_image(source, longest_side=longest_side) as file:
        stack, index, channel = _chosen(file, reading)
        pixels, mask = stack.plain_picture() if channel is None and stack.dtype == np.uint8 else None, None
        if pixels is None:
            raster = _eight_bit(stack.raster(index, channel), reading, file)
            pixels, mask = _grey_or_rgb(raster), raster.mask
        grey, rgb, mask = _reduced(pixels, mask, longest_side, colour)
    shape, channels = stack.full_size or (stack.size("Y"), stack.size("X")), stack.channel_count
    has_every_channel = channels == 1 or (stack.is_rgb and channels == 3 and channel is None)
    is_whole = has_every_channel and stack.dtype in (np.uint8, np.bool_) and file.plane_count == 1
    return Picture(grey, rgb, max(shape) / max(grey.shape), mask, shape, is_whole, stack.calibration)


def reading_for(examples: Sequence[Source], reading: Reading, client: "Client | None" = None) -> Reading:
    """The reading with the grey scale that the deep examples share, unless it has one already.

    An example that cannot be read is passed over here, and fails when it is described.
    """
    if reading.scale is not None or reading.format_1:
        return reading
    unsure = []
    for example in examples:
        with suppress(OSError):
            if not isinstance(example, Picture) and may_be_deep(example):
                unsure.append(example)
    scales = results_or_failures(partial(_own_scale, reading=reading), unsure, client)
    return replace(reading, scale=shared_scale([scale for scale in scales if isinstance(scale, Scale)]))


def _own_scale(source: Encoded | Array | Image.Image, reading: Reading) -> Scale | None:
    # Any note is given when the picture is described.
    with collecting_notes(), open_image(source) as file:
        stack, index, channel = _chosen(file, reading)
        return None if stack.dtype == np.uint8 else scale_of(stack.raster(index, channel))


def _chosen(file: ImageFile, reading: Reading) -> tuple[Stack, Index, int | str | None]:
    """The plane and the channel to read."""
    stack, index = file.plane(reading.plane, middle=not reading.format_1)
    return stack, index, reading.channel or (1 if reading.format_1 and "C" in stack.axes else None)


def _eight_bit(raster: Raster, reading: Reading, file: ImageFile) -> Raster:
    if reading.format_1:
        return eight_bit_of_format_1(raster, is_file=bool(file.handles))
    own = scale_of(raster)
    if own and reading.scale and own.passes(reading.scale):
        black, white = reading.scale.shared_bounds()
        note(
            f"{file.name or 'an image'}: its values, {own.low:g} to {own.high:g}, pass the examples' "
            f"grey scale of {black:g} to {white:g}. It is scaled to fit, so its brightness is lost"
        )
    return eight_bit(raster, own, reading.scale)


def _grey_or_rgb(raster: Raster) -> Uint8s:
    """Channels that are not RGB give their mean as the grey, and in three groups they tint it."""
    shown = raster.shown()
    if raster.is_rgb or shown.shape[2] == 1:
        return shown if raster.is_rgb else shown[..., 0]
    grey = shown.mean(axis=2, dtype=np.float32)
    groups = np.array_split(shown, 3, axis=2)
    tints = np.dstack([group.mean(axis=2, dtype=np.float32) if group.size else grey for group in groups])
    tinted = tints + (grey - tints @ np.array(LUMA, np.float32))[..., np.newaxis]
    return np.rint(tinted.clip(0, 255)).astype(np.uint8)


def _reduced(
    pixels: Image.Image | Array, mask: Bools | None, longest_side: int | None, colour: bool
) -> tuple[Uint8s, Uint8s | None, Bools | None]:
    """The grey, the colour and the mask of a grey or RGB picture, within `longest_side`."""
    size = pixels.size if isinstance(pixels, Image.Image) else pixels.shape[1::-1]
    if longest_side and max(size) > longest_side:
        width, height = (max(1, round(side * longest_side / max(size))) for side in size)
        image = _image(pixels) if colour else _image(pixels).convert("L")
        pixels = image.resize((width, height), Image.Resampling.BICUBIC, reducing_gap=2.0)
        if mask is not None:
            shares = Image.fromarray(mask * np.uint8(255)).resize(pixels.size, Image.Resampling.BOX)
            mask = np.asarray(shares) > 127
    grey = _grey(pixels)
    counted = grey if mask is None else grey[mask]
    if counted.size == 0:
        raise ValueError("the picture has no data, so there is nothing to recognise")
    # One row shows of nearly every picture that it varies, and that it has colour.
    if not (mask is None and (grey[0] != grey[0, 0]).any()) and counted.min() == counted.max():
        raise ValueError("the picture is one constant value, so there is nothing to recognise")
    if not colour or (pixels.mode == "L" if isinstance(pixels, Image.Image) else pixels.ndim == 2):
        return grey, None, mask
    rgb = np.ascontiguousarray(pixels)
    has_colour = (rgb[0, :, 0] != grey[0]).any() or any(
        (rgb[..., channel] != grey).any() for channel in range(3)
    )
    return grey, rgb if has_colour else None, mask


def _grey(pixels: Image.Image | Array) -> Array:
    if isinstance(pixels, Image.Image):
        return np.asarray(pixels if pixels.mode == "L" else pixels.convert("L"))
    return np.ascontiguousarray(pixels) if pixels.ndim == 2 else luma(pixels)


def _image(pixels: Image.Image | Array) -> Image.Image:
    return pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
