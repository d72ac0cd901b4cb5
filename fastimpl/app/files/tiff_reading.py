"""TIFF in all its dialects: which of a file's pages make stacks, and along which axes."""

import math
from collections.abc import Callable
from itertools import groupby
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import Image
from tifffile import PHOTOMETRIC, TiffFile, TiffPage, TiffPageSeries

from fastimpl.app.files.rasters import Stack
from fastimpl.app.files.tiff_metadata import calibration_of, channel_names_of, check_ome_size, no_data_of
from fastimpl.app.files.tiff_pages import Rendering
from refimpl._common.arrays import Array, Bools

_RAW_PHOTOMETRICS = (PHOTOMETRIC.CFA, PHOTOMETRIC.LINEAR_RAW)
# DNGVersion, and the tag with which Canon describes a sensor's strips.
_RAW_TAGS = (50706, 50752)
# The orientation and the palette, which may differ between pages that tifffile finds alike.
_VIEWING_TAGS = (274, 320)
_SLIDE_EXTRAS = ("Thumbnail", "Label", "Macro")
_CUT_SHORT = "the stack is cut short: it has fewer pages than its description says"
# No page is smaller than this, unless it shares the first one's directory.
_SMALLEST_PAGE_BYTES = 50


class TiffOrigin(NamedTuple):
    """What a writer needs to give a stack's copy the same layout and tags."""

    file: TiffFile
    pages: list[TiffPage]
    """Every page if they are plain. Otherwise the first, which describes the series."""
    series: TiffPageSeries | None
    rendering: Rendering


def open_tiff(file: IO[bytes] | Path) -> TiffFile:
    # One file of a set is read by itself, or each of them would give the whole set.
    return TiffFile(file, _multifile=False, is_mmstack=False, is_ndtiff=False)


def tiff_stacks(tiff: TiffFile, file: IO[bytes], indices: bool, mask_file: TiffFile | None) -> list[Stack]:
    """The file's stacks, without its overviews and thumbnails. GDAL may keep the mask in a `mask_file`."""
    if not tiff.pages:
        raise ValueError("the TIFF is cut short, or has no pages")
    opened: list[Image.Image] = []

    def pillow() -> Image.Image:
        if not opened:
            opened.append(Image.open(file, formats=["TIFF"]))
        return opened[0]

    if declared := _declared_series(tiff):
        return [_series_stack(series, Rendering(series.keyframe, indices, pillow)) for series in declared]
    pictures, masks = _plain_pages(tiff)
    if mask_file is not None and not masks:
        masks = [mask_file.pages.first]
    runs = [list(run) for _, run in groupby(pictures, _kind_of_page)] if len(pictures) > 1 else [pictures]
    return [_plain_stack(run, masks, Rendering(run[0], indices, pillow)) for run in runs]


def _declared_series(tiff: TiffFile) -> list[TiffPageSeries]:
    """The series whose axes the file declares, or none if it holds plain pages."""
    first = tiff.pages.first
    has_axes = (
        first.is_imagej or first.is_ome or first.is_stk or (first.is_shaped and "axes" in first.description)
    )
    if not (has_axes or tiff.pages.is_multipage or "truncated" in first.description):
        return []
    if first.is_ome:
        check_ome_size(tiff)
    series = tiff.series
    if first.is_imagej and not first.is_ome and series[0].kind == "generic":
        raise ValueError(_CUT_SHORT)
    is_one_page_each = all((one.axes, one.shape) == (one.keyframe.axes, one.keyframe.shape) for one in series)
    if series[0].kind in ("generic", "uniform") or (series[0].kind == "shaped" and is_one_page_each):
        return []
    return [series[0], *(one for one in series[1:] if one.name not in _SLIDE_EXTRAS)]


def _plain_pages(tiff: TiffFile) -> tuple[list[TiffPage], list[TiffPage]]:
    """The pictures and the masks, at full size."""
    first = tiff.pages.first
    pages = [page.aspage() for page in tiff.pages] if tiff.pages.is_multipage else [first]
    # Each page says where the next lies. tifffile stops at one that is not there, and only logs it.
    tiff.filehandle.seek(tiff.pages.next_page_offset or 0)
    next_page = tiff.filehandle.read(tiff.tiff.offsetsize)
    if int.from_bytes(next_page, "little" if tiff.byteorder == "<" else "big") >= tiff.filehandle.size:
        raise ValueError(f"the TIFF is cut short after {len(pages)} page(s)")
    if first.subifds:
        pages += [inner.aspage() for inner in first.pages or ()]
    if any(
        page.photometric in _RAW_PHOTOMETRICS or any(code in page.tags for code in _RAW_TAGS)
        for page in pages
    ):
        raise ValueError("is a raw camera file; develop it, and save a TIFF or a JPEG")
    whole = [page for page in pages if not page.is_reduced]
    pictures = [page for page in whole if not page.is_mask]
    if not pictures and len(pages) > 1:
        raise ValueError("holds only previews of its picture")
    return pictures or pages, [page for page in whole if page.is_mask]


def _kind_of_page(page: TiffPage) -> tuple[Any, ...]:
    return page.hash, *(np.asarray(page.tags.valueof(code, 0)).tobytes() for code in _VIEWING_TAGS)


def _series_stack(series: TiffPageSeries, rendering: Rendering) -> Stack:
    first = series.keyframe
    sizes = [
        (axis, size) for axis, size in zip(series.axes, series.shape, strict=True) if size > 1 or axis in "YX"
    ]
    axes, shape = "".join(axis for axis, _ in sizes), tuple(size for _, size in sizes)
    paged = next(count for count in range(len(shape) + 1) if math.prod(shape[count:]) <= first.size)
    if "Y" not in axes or "X" not in axes or math.prod(shape[paged:]) != first.size:
        raise ValueError(f"holds an array with the axes {series.axes}, not rows and columns")
    page_bytes = first.nbytes if series.is_truncated else _SMALLEST_PAGE_BYTES
    if math.prod(shape[:paged]) * page_bytes > first.parent.filehandle.size:
        raise ValueError(_CUT_SHORT)
    if not rendering.is_as_stored:
        axes, shape = axes[:paged] + rendering.axes, shape[:paged] + rendering.shape

    def read_page(number: int) -> Array:
        if series.is_truncated:  # only the first page has a directory, and the others follow its pixels
            start, tiff = first.dataoffsets[0] + number * first.nbytes, first.parent
            pixels = tiff.filehandle.read_array(tiff.byteorder + series.dtype.char, first.size, start)
        elif (page := series[number]) is not None:
            pixels = rendering.decode(page)
        else:
            raise ValueError(f"page {number + 1} of the stack is missing")
        return pixels.reshape(shape[paged:])

    return Stack(
        axes, shape, rendering.dtype, read_page, paged, **_description([first], series, rendering, axes)
    )


def _plain_stack(pages: list[TiffPage], masks: list[TiffPage], rendering: Rendering) -> Stack:
    """A run of pages that are alike."""
    axes, shape = rendering.axes, rendering.shape
    return Stack(
        axes if len(pages) == 1 else "I" + axes,
        shape if len(pages) == 1 else (len(pages), *shape),
        rendering.dtype,
        lambda number: rendering.decode(pages[number]),
        paged_axes=int(len(pages) > 1),
        read_coverage=_coverage_reader(pages, masks, rendering) if masks else None,
        **_description(pages, None, rendering, axes),
    )


def _coverage_reader(
    pages: list[TiffPage], masks: list[TiffPage], rendering: Rendering
) -> Callable[[int], Bools] | None:
    """GDAL writes a picture's mask after it, or after its overviews."""
    own = [mask for mask in masks if mask.parent is not pages[0].parent or mask.index > pages[0].index][
        : len(pages)
    ]
    if len(own) < len(pages) or own[0].shape != (pages[0].imagelength, pages[0].imagewidth):
        return None
    spread = tuple(slice(None) if axis in "YX" else np.newaxis for axis in rendering.axes)
    return lambda number: np.broadcast_to(own[number].asarray()[spread] != 0, rendering.shape)


def _description(
    pages: list[TiffPage], series: TiffPageSeries | None, rendering: Rendering, axes: str
) -> dict[str, Any]:
    """The fields of a `Stack` that say what its values mean."""
    first = pages[0]
    return {
        "is_rgb": rendering.is_rgb and "S" in axes,
        "alpha_sample": rendering.alpha_sample if "S" in axes else None,
        "no_data": no_data_of(first),
        "calibration": calibration_of(first.parent, first, series, rendering.is_turned),
        "channel_names": channel_names_of(first.parent, first, series),
        "colour_profile": rendering.colour_profile,
        "colour_table": rendering.colour_table,
        "tiff": TiffOrigin(first.parent, pages, series, rendering),
    }
