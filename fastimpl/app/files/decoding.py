"""The one reader. A file's first bytes pick the library that opens it."""

import io
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import IO, Any, TypeAlias

import numpy as np
from PIL import Image

from fastimpl.app.files.photographs import (
    PNG_SIGNATURE,
    heif_stack,
    pillow_file_stack,
    pillow_image_stack,
)
from fastimpl.app.files.rasters import (
    ALL,
    Index,
    Raster,
    Stack,
    as_value_error,
    stack_of,
)
from fastimpl.app.notes import note
from refimpl._common.arrays import Array
from refimpl._common.checks import MAX_PIXELS

FilePath: TypeAlias = str | os.PathLike[str]
Encoded: TypeAlias = FilePath | bytes | bytearray | memoryview | IO[bytes]
"""An image file: its path, its content, or the file opened for reading bytes."""

_TIFF_SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# JPEG, GIF, BMP and WebP.
_EIGHT_BIT_SIGNATURES = (b"\xff\xd8", b"GIF8", b"BM", b"RIFF")
_HEVC_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx")


@dataclass
class ImageFile:
    """An open file. Most hold one stack; pages that differ in size or type make several.

    A `with` block closes it, and puts its name before the message of any ValueError.
    """

    name: str | None
    stacks: list[Stack]
    handles: list[Any] = field(default_factory=list)

    def __enter__(self) -> "ImageFile":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        for handle in reversed(self.handles):
            handle.close()
        if isinstance(error, ValueError) and self.name is not None:
            raise ValueError(f"{self.name}: {error}") from error

    @property
    def plane_count(self) -> int:
        return sum(stack.plane_count for stack in self.stacks)

    def rasters(self, volume: bool | None = None, channel: int | str | None = None) -> Iterator[Raster]:
        """Each separate picture or volume, read when it is asked for."""
        pages = 0
        for number, stack in enumerate(self.stacks, start=1):
            is_declared = stack.tiff is not None and stack.tiff.series is not None
            for index in stack.raster_indices(volume):
                raster = stack.raster(index, channel)
                pages += 1
                if len(self.stacks) > 1:
                    position = {"series": number, **raster.position} if is_declared else {"page": pages}
                    raster = replace(raster, position=position)
                yield raster

    def plane(self, number: int | None, middle: bool = True) -> tuple[Stack, Index]:
        """Where a plane lies, counting from 1 in stored order. A file of one plane leaves no choice.

        With no number it is the first, or the `middle` slice of the first volume, and a note says which.
        """
        count, first = self.plane_count, self.stacks[0]
        if count == 1:
            return first, tuple(ALL if axis in "YXCS" else 0 for axis in first.axes)
        if number is None:
            # In stored order, each slice is followed by the planes of the axes after Z.
            faster_axes = "".join(axis for axis in first.axes.partition("Z")[2] if axis not in "YXCS")
            number = 1 + (first.size("Z") // 2 * first.size(faster_axes) if middle else 0)
            note(f"{self.name or 'an image'}: has {count} pages or planes; plane {number} is used")
        before = 0
        for stack in self.stacks:
            if number <= before + stack.plane_count:
                return stack, next(islice(stack.raster_indices(False), number - before - 1, None))
            before += stack.plane_count
        raise ValueError(f"has {count} planes, so there is no plane {number}")


def open_image(
    source: Encoded | Array | Image.Image, *, longest_side: int | None = None, indices: bool = False
) -> ImageFile:
    """Open a file, or treat an array or a Pillow image as one.

    With `longest_side`, a JPEG may be decoded at a fraction of its size, but not under that. With `indices`,
    a palette picture gives its stored numbers and not their colours.
    """
    if isinstance(source, Image.Image):
        return ImageFile(None, [pillow_image_stack(source)])
    stream: IO[bytes]
    if isinstance(source, str | os.PathLike):
        file = ImageFile(os.fspath(source), [], [stream := open(source, "rb")])  # noqa: PTH123, SIM115
    elif is_in_memory(source):
        file = ImageFile(None, [], [stream := io.BytesIO(content_of(source))])
    else:
        return ImageFile(None, [_array_stack(source)])
    try:
        head = stream.read(32)
        stream.seek(0)
        if head[:4] in _TIFF_SIGNATURES:
            from fastimpl.app.files.tiff_reading import open_tiff, tiff_stacks

            file.handles.append(tiff := open_tiff(stream))
            mask_file = None
            if file.name is not None and (mask_path := Path(f"{file.name}.msk")).is_file():
                file.handles.append(mask_file := open_tiff(mask_path))
            file.stacks = tiff_stacks(tiff, stream, indices, mask_file)
        elif head[4:8] == b"ftyp" and any(brand in head for brand in _HEVC_BRANDS):
            file.stacks = [heif_stack(stream)]
        else:
            file.stacks = [pillow_file_stack(stream, longest_side, indices)]
    except Exception as error:  # decoders raise many types on damaged data
        with file:
            raise as_value_error(error) from error
    return file


def read_rasters(
    source: Encoded | Array | Image.Image, *, volume: bool | None = None, channel: int | str | None = None
) -> Iterator[Raster]:
    """Read the separate pictures or volumes of a file, one at a time.

    Parameters
    ----------
    source : path, bytes or open file
    volume : bool, optional
        By default the slices of a declared Z axis make a volume, and time points and plain pages are
        separate pictures. True makes a volume of plain pages too, and False makes every slice a picture.
    channel : int or str, optional
        One channel or band, by its number from 1 or by its name. The default is all of them.

    Yields
    ------
    Raster
        `pixels` has the stored values with the channels last, and `grey` one value a pixel. `mask` is True
        where a pixel is opaque data, or None if all are. `spacing` is the step along each axis in
        `calibration.unit`, or None. `position` says where in the file it lies.

    Examples
    --------
    >>> import io, numpy as np, tifffile, fastimpl
    >>> file, metadata = io.BytesIO(), {"axes": "TZYX", "unit": "um", "spacing": 2.0}
    >>> series = np.zeros((2, 5, 8, 9), np.uint16)
    >>> tifffile.imwrite(file, series, imagej=True, resolution=(4, 4), metadata=metadata)
    >>> [(one.position, one.grey.shape, one.spacing) for one in fastimpl.read_rasters(file.getvalue())][1]
    ({'time': 2}, (5, 8, 9), (2.0, 0.25, 0.25))
    """
    with open_image(source) as file:
        yield from file.rasters(volume, checked_channel(channel))


def may_be_deep(source: object) -> bool:
    """False if a glance shows that the samples have 8 bits or fewer, so that nothing need be decoded."""
    if isinstance(source, str | os.PathLike):
        with open(source, "rb") as file:  # noqa: PTH123
            source = file.read(32)
    if isinstance(source, bytes):
        is_shallow_png = source.startswith(PNG_SIGNATURE) and source[24:25] != b"\x10"  # the bit depth
        return not (is_shallow_png or source.startswith(_EIGHT_BIT_SIGNATURES))
    return not (isinstance(source, np.ndarray) and source.dtype == np.uint8)


def is_in_memory(source: object) -> bool:
    """Whether this is the content of a file, or a file that is open already."""
    return isinstance(source, bytes | bytearray | memoryview) or (
        hasattr(source, "read") and not hasattr(source, "columns")
    )


def content_of(source: Any) -> bytes:
    """The bytes of an open file, from its start if it can go back there. It is left open."""
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, io.TextIOBase):
        raise TypeError("an image file must be opened for bytes, with mode 'rb'")
    if hasattr(source, "seekable") and source.seekable():
        source.seek(0)
    return source.read()


def checked_channel(channel: int | str | None) -> int | str | None:
    """A channel's number from 1, which may be written in digits, or its name."""
    if channel is None or (isinstance(channel, str) and not channel.lstrip("-").isdecimal()):
        return channel
    if int(channel) < 1:
        raise ValueError(f"channels count from 1, so there is no channel {channel}")
    return int(channel)


def _array_stack(source: Any) -> Stack:
    pixels = np.asarray(source)
    if pixels.dtype.kind not in "biuf" or pixels.dtype.itemsize > 8:
        raise TypeError(f"image must hold bools, integers or floats of up to 64 bits, not {pixels.dtype}")
    if pixels.ndim != 2 and not (pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4)):
        raise ValueError(f"a picture must be grey, RGB or RGBA with channels last, not shape {pixels.shape}")
    if pixels.size == 0:
        raise ValueError(f"image has no pixels: its shape is {pixels.shape}")
    if (count := pixels.shape[0] * pixels.shape[1]) > MAX_PIXELS:
        raise ValueError(f"image has {count:,} pixels; the limit is {MAX_PIXELS:,}")
    if pixels.dtype.kind == "f" and not np.isfinite(np.ma.compressed(source)).all():
        raise ValueError("image holds NaN or infinity; to leave those pixels out, pass a masked array")
    pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
    if not np.ma.is_masked(source):
        return stack_of(pixels)
    return stack_of(pixels, read_coverage=lambda _: ~np.ma.getmaskarray(source))
