"""TIFF in all its dialects. tifffile finds the stacks, and Pillow decodes the pages that need rendering."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import groupby
from typing import IO, Any

import numpy as np
from PIL import Image
from tifffile import EXTRASAMPLE, PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from fastimpl.app.files.photographs import is_display_table, upright, viewed
from fastimpl.app.files.rasters import Stack, check_file_size, stack_of
from fastimpl.app.files.tiff_metadata import calibration_of, channel_names_of, is_georeferenced, no_data_of
from refimpl._common.arrays import Array, Bools, Uint8s

_ALPHAS = (EXTRASAMPLE.ASSOCALPHA, EXTRASAMPLE.UNASSALPHA)
_RAW_PHOTOMETRICS = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
# DNGVersion, and the tag with which Canon describes a sensor's strips.
_RAW_TAGS = (50706, 50752)
_OLD_JPEG, _JPEG = 6, 7

# tifffile logs what it finds odd in a file. That reaches a program that has set up logging, and no other.
logging.getLogger("tifffile").addHandler(logging.NullHandler())


@dataclass(frozen=True)
class TiffOrigin:
    """What a writer needs to give a stack's copy the same layout and tags."""

    file: TiffFile
    pages: list[TiffPage]
    """Every page if they are plain. Otherwise the first, which describes the series."""
    series: TiffPageSeries | None
    is_as_stored: bool
    """False if colours were converted, so that the file's photometric tags no longer hold."""
    is_turned: bool
    """Whether rows and columns changed places to make the picture upright."""


def open_tiff(file: IO[bytes]) -> TiffFile:
    # One file of a set is read by itself, or each of them would give the whole set.
    return TiffFile(file, _multifile=False, is_mmstack=False, is_ndtiff=False)


def tiff_stacks(tiff: TiffFile, file: IO[bytes], indices: bool) -> list[Stack]:
    """The file's stacks, without its overviews and thumbnails."""
    if not tiff.pages:
        raise ValueError("the TIFF is cut short, or has no pages")
    first = tiff.pages.first
    _check_size(first)
    if (
        tiff.is_imagej
        or tiff.is_ome
        or tiff.pages.is_multipage
        or first.subifds
        or tiff.is_shaped
        or tiff.is_stk
    ):
        declared = _declared_series(tiff)
    else:
        declared = []
    if declared:
        return [_series_stack(tiff, file, series, indices) for series in declared]
    pages = [page.aspage() for page in tiff.pages]
    if _points_past_its_end(tiff):
        raise ValueError(f"the TIFF is cut short after {len(pages)} page(s)")
    pages += [inner.aspage() for inner in first.pages or ()]
    if any(page.photometric in _RAW_PHOTOMETRICS or any(map(page.tags.get, _RAW_TAGS)) for page in pages):
        raise ValueError("is a raw camera file; develop it, and save a TIFF or a JPEG")
    pictures = [page for page in pages if not page.is_reduced and not page.is_mask]
    if not pictures and len(pages) > 1:
        raise ValueError("holds only previews of its picture")
    masks = [page for page in pages if page.is_mask and not page.is_reduced]
    runs = groupby(pictures or pages, lambda page: (page.hash, _orientation(page), _palette_bytes(page)))
    return [_plain_stack(tiff, file, list(run), masks, indices) for _, run in runs]


def _points_past_its_end(tiff: TiffFile) -> bool:
    """Each page says where the next lies. tifffile stops at one that is not there, and only logs it."""
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    next_page = tiff.filehandle.read(tiff.tiff.offsetsize)
    return int.from_bytes(next_page, "little" if tiff.byteorder == "<" else "big") >= tiff.filehandle.size


def _declared_series(tiff: TiffFile) -> list[TiffPageSeries]:
    """The series whose axes the file declares, or none if it holds plain pages."""
    series = tiff.series
    if tiff.is_imagej and not tiff.is_ome and series[0].kind == "generic":
        raise ValueError("the stack is cut short: it has fewer pages than its description says")
    is_one_page_each = all(
        one.shape == one.keyframe.shape and one.axes == one.keyframe.axes for one in series
    )
    if series[0].kind in ("generic", "uniform") or (series[0].kind == "shaped" and is_one_page_each):
        return []
    return [one for one in series if one is series[0] or one.name not in ("Thumbnail", "Label", "Macro")]


def _series_stack(tiff: TiffFile, file: IO[bytes], series: TiffPageSeries, indices: bool) -> Stack:
    first = series.keyframe
    page_stack = _page_stack(tiff, file, first, series, indices)
    sizes = [
        (axis, size) for axis, size in zip(series.axes, series.shape, strict=True) if size > 1 or axis in "YX"
    ]
    axes, shape = "".join(axis for axis, _ in sizes), tuple(size for _, size in sizes)
    paged = next(count for count in range(len(shape) + 1) if math.prod(shape[count:]) <= first.size)
    if "Y" not in axes or "X" not in axes or math.prod(shape[paged:]) != first.size:
        raise ValueError(f"holds an array with the axes {series.axes}, not rows and columns")
    decode = _decoder(file, first, indices)

    def read_page(number: int) -> Array:
        if series.is_truncated:  # only the first page has a directory, and the others follow its pixels
            start = first.dataoffsets[0] + number * first.nbytes
            return tiff.filehandle.read_array(tiff.byteorder + series.dtype.char, first.size, start)
        if (page := series[number]) is None:
            raise ValueError(f"page {number + 1} of the stack is missing")
        return decode(page)

    assert page_stack.tiff is not None
    if not page_stack.tiff.is_as_stored:
        axes, shape = axes[:paged] + page_stack.axes, shape[:paged] + page_stack.shape
    return replace(
        page_stack,
        axes=axes,
        shape=shape,
        paged_axes=paged,
        read_page=lambda number: read_page(number).reshape(shape[paged:]),
        is_rgb=page_stack.is_rgb and "S" in axes,
        alpha_sample=page_stack.alpha_sample if "S" in axes else None,
    )


def _plain_stack(
    tiff: TiffFile, file: IO[bytes], pages: list[TiffPage], masks: list[TiffPage], indices: bool
) -> Stack:
    """A run of pages that are alike."""
    stack, decode = _page_stack(tiff, file, pages[0], None, indices), _decoder(file, pages[0], indices)
    assert stack.tiff is not None
    stack = replace(
        stack, read_page=lambda number: decode(pages[number]), tiff=replace(stack.tiff, pages=pages)
    )
    # GDAL writes a picture's mask after it, or after its overviews.
    own_masks = [mask for mask in masks if mask.index > pages[0].index][: len(pages)] if masks else []
    if len(own_masks) == len(pages) and own_masks[0].shape == (stack.size("Y"), stack.size("X")):
        page_shape = stack.shape
        spread = tuple(slice(None) if axis in "YX" else np.newaxis for axis in stack.axes)

        def read_coverage(number: int) -> Bools:
            return np.broadcast_to(own_masks[number].asarray()[spread] != 0, page_shape)

        stack = replace(stack, read_coverage=read_coverage)
    if len(pages) == 1:
        return stack
    return replace(stack, axes="I" + stack.axes, shape=(len(pages), *stack.shape), paged_axes=1)


def _page_stack(
    tiff: TiffFile, file: IO[bytes], page: TiffPage, series: TiffPageSeries | None, indices: bool
) -> Stack:
    """The description of one page."""
    _check_size(page)
    if page.dtype is None or page.dtype.kind not in "biuf":
        raise ValueError("its samples are not real numbers of a known type")
    is_as_stored = not _needs_pillow(page) and not _shows_palette(page, indices) and _orientation(page) == 1
    is_as_stored = is_as_stored and not _is_inverted(page)
    calibration = calibration_of(tiff, page, series, is_turned=_orientation(page) >= 5)
    description: dict[str, Any] = {
        "calibration": calibration,
        "no_data": no_data_of(page),
        "channel_names": channel_names_of(tiff, page, series),
        "colour_profile": None
        if page.photometric > PHOTOMETRIC.PALETTE and _needs_pillow(page)
        else page.iccprofile,
        "tiff": TiffOrigin(tiff, [page], series, is_as_stored, _orientation(page) >= 5),
    }
    if _needs_pillow(page) or _shows_palette(page, indices):
        return stack_of(_decoder(file, page, indices)(page), **description)
    axes, shape = page.axes, page.shape
    if _orientation(page) > 1:
        axes = "YXS"[: len(shape)]
        shape = upright(
            np.broadcast_to(0, page.shape).transpose(_channels_last(page)), _orientation(page)
        ).shape
    colours = page.samplesperpixel - len(page.extrasamples)
    alphas = [colours + place for place, kind in enumerate(page.extrasamples) if kind in _ALPHAS]
    return Stack(
        axes,
        shape,
        page.dtype,
        lambda _: page.asarray(),
        is_rgb=page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR),
        alpha_sample=alphas[0] if alphas else None,
        colour_table=None if page.colormap is None else _palette(page),
        **description,
    )


def _decoder(file: IO[bytes], first: TiffPage, indices: bool) -> Callable[[Any], Array]:
    """The function that gives the pixels of any page that is like `first`."""
    if _needs_pillow(first):
        file.seek(0)
        image = Image.open(file, formats=["TIFF"])

        def render(page: Any) -> Array:
            image.seek(page.index)
            image.load()
            pixels = np.asarray(viewed(image))
            return pixels != 0 if image.mode == "1" else pixels

        return render
    palette = _palette(first) if _shows_palette(first, indices) else None
    orientation, is_inverted = _orientation(first), _is_inverted(first)

    def decode(page: Any) -> Array:
        pixels = page.asarray(maxworkers=1)
        if orientation > 1:
            pixels = upright(pixels.transpose(_channels_last(first)), orientation)
        if is_inverted:
            return np.nanmax(pixels) - pixels if pixels.dtype.kind == "f" else ~pixels
        return pixels if palette is None else palette.take(pixels, axis=0)

    return decode


def _needs_pillow(page: TiffPage) -> bool:
    """CMYK, Lab, YCbCr, premultiplied colour and greys of under 8 bits, which tifffile leaves as stored."""
    if page.photometric == PHOTOMETRIC.PALETTE:
        return page.samplesperpixel > 1
    if page.photometric == PHOTOMETRIC.YCBCR:
        return page.compression != _JPEG
    is_premultiplied = page.extrasamples == (EXTRASAMPLE.ASSOCALPHA,) and page.bitspersample == 8
    if page.photometric > PHOTOMETRIC.PALETTE or page.compression == _OLD_JPEG:
        return True
    is_shallow = isinstance(page.bitspersample, int) and page.bitspersample in (1, 2, 4)
    return not _holds_measurements(page) and (is_shallow or (is_premultiplied and page.samplesperpixel == 4))


def _holds_measurements(page: TiffPage) -> bool:
    """Fiji and GDAL work on stored values, whatever the tags say about showing them."""
    return page.parent.is_imagej or page.parent.is_ome or is_georeferenced(page)


def _is_inverted(page: TiffPage) -> bool:
    is_white_zero = page.photometric == PHOTOMETRIC.MINISWHITE and "PhotometricInterpretation" in page.tags
    return is_white_zero and not _holds_measurements(page)


def _shows_palette(page: TiffPage, indices: bool) -> bool:
    """Whether the page is read as its palette's colours, and not as values that have a display table."""
    if page.photometric != PHOTOMETRIC.PALETTE or page.colormap is None or indices:
        return False
    return page.bitspersample <= 8 and not _holds_measurements(page) and not is_display_table(_palette(page))


def _palette(page: TiffPage) -> Uint8s:
    """The standard has 16 bits an entry, but many programs write 8."""
    assert page.colormap is not None
    table = page.colormap.T
    return (table if table.max() < 256 else table >> 8).astype(np.uint8)


def _palette_bytes(page: TiffPage) -> bytes:
    return b"" if page.colormap is None else page.colormap.tobytes()


def _orientation(page: TiffPage) -> int:
    orientation = page.tags.valueof("Orientation", 1)
    return int(orientation) if orientation in range(2, 9) and not _holds_measurements(page) else 1


def _channels_last(page: TiffPage) -> list[int]:
    return [page.axes.index(axis) for axis in "YXS" if axis in page.axes]


def _check_size(page: TiffPage) -> None:
    check_file_size(max(page.imagelength * page.imagewidth, page.tilelength * page.tilewidth), page.size)
