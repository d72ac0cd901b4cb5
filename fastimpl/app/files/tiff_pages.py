"""How the samples of a TIFF's page become pixels. Pillow decodes the pages that need rendering."""

from collections.abc import Callable
from operator import add
from typing import Any

import numpy as np
from PIL import Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, TiffPage

from fastimpl.app.files.photographs import array_of, is_display_table, upright, viewed, viewed_mode
from fastimpl.app.files.rasters import check_file_size
from fastimpl.app.files.tiff_metadata import is_georeferenced
from refimpl._common.arrays import Array

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_ORIENTATION, _PHOTOMETRIC = 274, 262
# libtiff is given the whole file, so a larger one is left to tifffile.
_LARGEST_FOR_LIBTIFF = 2**27


class Rendering:
    """The layout of the pixels of every page that is like the first, and their decoder.

    With `indices`, a palette picture gives its stored numbers. `pillow` opens the same file in Pillow.
    """

    def __init__(self, first: TiffPage, indices: bool, pillow: Callable[[], Image.Image]) -> None:
        check_file_size(
            max(first.imagelength * first.imagewidth, first.tilelength * first.tilewidth), first.size
        )
        if first.dtype is None or first.dtype.kind not in "biuf":
            raise ValueError("its samples are not real numbers of a known type")
        # Fiji and GDAL work on stored values, whatever the tags say about showing them.
        is_for_viewing = not (first.is_imagej or first.is_ome or is_georeferenced(first))
        orientation = first.tags.valueof(_ORIENTATION, 1) if is_for_viewing else 1
        self.orientation = int(orientation) if orientation in range(2, 9) else 1
        self.axes, self.shape, self.dtype = first.axes, first.shape, first.dtype
        self.is_rgb = first.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
        extras = enumerate(first.extrasamples, first.samplesperpixel - len(first.extrasamples))
        self.alpha_sample = next((sample for sample, kind in extras if kind in _ALPHAS), None)
        self.colour_profile = (
            first.iccprofile if self.is_rgb or first.photometric <= PHOTOMETRIC.PALETTE else None
        )
        self.colour_table = self._palette = None
        self._first, self._pillow = first, pillow if _needs_pillow(first, is_for_viewing) else None
        self.is_inverted = is_for_viewing and first.tags.valueof(_PHOTOMETRIC) == PHOTOMETRIC.MINISWHITE

        if self._pillow is not None:
            image = self._pillow()
            image.seek(first.index)
            self._show_as(viewed_mode(image))
        elif first.photometric == PHOTOMETRIC.PALETTE and first.colormap is not None:
            # The standard has 16 bits an entry, but many programs write 8.
            table = (first.colormap if first.colormap.max() < 256 else first.colormap >> 8).T.astype(np.uint8)
            if is_for_viewing and not indices and first.bitspersample <= 8 and not is_display_table(table):
                self._palette = table
                self._show_as("RGB")
            else:
                self.colour_table = table
        if self.orientation > 1:
            self.shape = self._upright(np.broadcast_to(0, self.shape), self.axes).shape
            self.axes = "YXS"[: len(self.shape)]

    @property
    def is_as_stored(self) -> bool:
        """False if the pages are rendered or turned, so that the file's own layout no longer holds."""
        return self._pillow is None and self._palette is None and self.orientation == 1

    @property
    def is_turned(self) -> bool:
        """Whether rows and columns change places to make the picture upright."""
        return self.orientation >= 5

    def decode(self, page: Any) -> Array:
        if self._pillow is not None:
            image = self._pillow()
            image.seek(page.index)
            image.load()  # which turns it upright
            return array_of(viewed(image))
        pixels = _samples(page, self._first)
        if self.orientation > 1:
            pixels = self._upright(pixels, self._first.axes)
        if self.is_inverted:
            return np.nanmax(pixels) - pixels if pixels.dtype.kind == "f" else ~pixels
        return pixels if self._palette is None else self._palette.take(pixels, axis=0)

    def _show_as(self, mode: str) -> None:
        size = (self._first.imagelength, self._first.imagewidth)
        self.axes, self.shape = ("YX", size) if len(mode) == 1 else ("YXS", (*size, len(mode)))
        self.dtype, self.is_rgb = np.dtype(bool if mode == "1" else np.uint8), mode.startswith("RGB")
        self.alpha_sample = len(mode) - 1 if mode.endswith("A") else None

    def _upright(self, pixels: Array, axes: str) -> Array:
        return upright(
            pixels.transpose([axes.index(axis) for axis in "YXS" if axis in axes]), self.orientation
        )


def _needs_pillow(page: TiffPage, is_for_viewing: bool) -> bool:
    """CMYK, Lab, YCbCr, premultiplied colour and greys of under 8 bits, which tifffile leaves as stored."""
    if page.photometric == PHOTOMETRIC.PALETTE:
        return page.samplesperpixel > 1
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression != COMPRESSION.JPEG
    if page.photometric > PHOTOMETRIC.PALETTE or page.compression == COMPRESSION.OJPEG:
        return True
    is_premultiplied = page.extrasamples == (EXTRASAMPLE.ASSOCALPHA,) and page.samplesperpixel == 4
    return is_for_viewing and (
        page.bitspersample in (1, 2, 4) or (is_premultiplied and page.bitspersample == 8)
    )


def _samples(page: Any, first: TiffPage) -> Array:
    # The JPEG decoder would make up the missing part.
    if (
        first.compression == COMPRESSION.JPEG
        and max(map(add, page.dataoffsets, page.databytecounts)) > first.parent.filehandle.size
    ):
        raise ValueError("the TIFF is cut short")
    if first.compression != COMPRESSION.LZW or not _is_a_usual_scan(first):
        return page.asarray(maxworkers=1)
    # libtiff decodes LZW in two thirds of tifffile's time.
    import imagecodecs

    first.parent.filehandle.seek(0)
    return imagecodecs.tiff_decode(first.parent.filehandle.read())


def _is_a_usual_scan(page: TiffPage) -> bool:
    """A file of one 8-bit grey or RGB page, with no gaps."""
    tiff = page.parent
    is_alone = not tiff.pages.is_multipage and page is tiff.pages.first
    is_plain = page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB) and page.axes in ("YX", "YXS")
    is_whole = tiff.filehandle.size < _LARGEST_FOR_LIBTIFF and all(page.databytecounts)
    return is_alone and is_plain and is_whole and page.bitspersample == 8 and not page.extrasamples
