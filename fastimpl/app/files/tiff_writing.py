"""TIFF output, signed as ours, that opens in Fiji and GDAL as its source did."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, Any
from xml.dom import minidom
from xml.etree import ElementTree

import numpy as np
from tifffile import PHOTOMETRIC, OmeXml, TiffPage, TiffWriter, imagej_description

from fastimpl.app.files.outputs import signature
from fastimpl.app.files.rasters import Calibration, Stack
from fastimpl.app.files.tiff_metadata import (
    GDAL_METADATA,
    GDAL_NO_DATA,
    GEO_TAGS,
    X_RESOLUTION,
    gdal_metadata,
)
from fastimpl.app.notes import note
from refimpl._common.arrays import Array, Uint8s

# A classic TIFF ends at 4 GB, and needs room for its directories.
_CLASSIC_BYTES = 2**32 - 2**26
_DEFLATE: dict[str, Any] = {"compression": "zlib", "compressionargs": {"level": 1}, "maxworkers": 1}
# Tags that still hold for new pixels, and point nowhere else in the file: the document's name, the camera,
# the page's name, position and number, the date, author and copyright, XMP, IPTC, and ImageJ's own.
_KEPT_TAGS = (269, 271, 272, 285, 286, 287, 297, 306, 315, 33432, 700, 33723, 50838, 50839)
_UNCOMPRESSED = 1


def check_copy(stack: Stack, source: Path, target: Path) -> None:
    """Raise if `write_like` would spoil the picture, and note what metadata it would lose."""
    if stack.tiff is None:
        return
    if stack.tiff.pages[0].dtype != stack.dtype and stack.tiff.pages[0].nbytes > stack.tiff.pages[0].size:
        raise ValueError("has CMYK or Lab of more than 8 bits, which would be written as 8; save it as RGB")
    # The files of an OME set find each other by name, and a renamed one would show the old pixels.
    if stack.tiff.file.is_ome and stack.tiff.series is None and source.name != target.name:
        raise ValueError("is one file of an OME set, so it must keep its name; filter it into another folder")
    if stack.tiff.series is not None and (maker := stack.tiff.series.kind) not in ("imagej", "ome", "shaped"):
        note(f"{source}: its axes are kept, but not the rest of its {maker.upper()} metadata")


def write_like(
    file: IO[bytes], kind: str, stacks: Sequence[Stack], pages_of: Callable[[Stack], Iterator[Array]]
) -> None:
    """Write new pages under the axes and metadata of the stacks that they came from, without overviews.

    Whatever was compressed is compressed without loss.
    """
    source = stacks[0].tiff
    size = sum(math.prod(stack.shape) * stack.dtype.itemsize for stack in stacks)
    is_big = size > _CLASSIC_BYTES or (source is not None and source.file.is_bigtiff)
    # Tags are copied as bytes, so they need the byte order that they had.
    with TiffWriter(file, bigtiff=is_big, byteorder=source.file.byteorder if source else None) as tiff:
        for stack, description in zip(stacks, _descriptions(stacks), strict=True):
            pages = map(np.invert, pages_of(stack)) if _is_inverted_back(stack) else pages_of(stack)
            if stack.tiff is None or stack.tiff.series is None:
                _write_plain_pages(tiff, kind, stack, pages)
                continue
            first, count = stack.tiff.pages[0], stack.page_numbers.size
            shape = first.shape if stack.tiff.rendering.is_as_stored else stack.shape[stack.paged_axes :]
            # One call for a whole series leaves its pages back to back, as ImageJ expects.
            tiff.write(
                (pixels.reshape(shape) for pixels in pages),
                shape=(count, *shape),
                dtype=stack.dtype,
                description=description,
                **_page_options(kind, stack, first),
            )


def write_calibrated(
    file: IO[bytes], kind: str, values: Array, calibration: Calibration, colour_table: Uint8s | None
) -> None:
    """A grey picture or volume, with its georeferencing, or with its pixel size as ImageJ states it."""
    options = _resolution(calibration)
    imagej: dict[str, Any] = {}
    if calibration.needs_tiff and not calibration.georeferencing:
        assert calibration.pixel_size is not None and calibration.unit is not None
        down, across = calibration.pixel_size
        options = {"resolution": (1 / across, 1 / down), "resolutionunit": "NONE"}
        imagej["unit"] = "".join(
            mark if mark.isascii() else f"\\u{ord(mark):04X}" for mark in calibration.unit
        )
        if calibration.slice_spacing is not None:
            imagej["spacing"] = calibration.slice_spacing
    if imagej or values.ndim == 3:
        options["description"] = imagej_description(values.shape, "ZYX"[-values.ndim :], rgb=False, **imagej)
    with TiffWriter(file, bigtiff=values.nbytes > _CLASSIC_BYTES) as tiff:
        tiff.write(
            values,
            photometric="minisblack" if colour_table is None else "palette",
            colormap=_colormap(colour_table),
            software=signature(kind),
            metadata=None,
            extratags=calibration.georeferencing,
            **options,
            **_DEFLATE,
        )


def _write_plain_pages(tiff: TiffWriter, kind: str, stack: Stack, pages: Iterator[Array]) -> None:
    for number, pixels in enumerate(pages):
        page = stack.tiff.pages[number] if stack.tiff else None
        options = _page_options(kind, stack, page)
        if stack.tiff is not None and page is not None:
            # A description that gives the shape would be wrong for a page that was turned or rendered.
            if stack.tiff.rendering.is_as_stored or not page.is_shaped:
                options["description"] = page.description.encode()
            if page.is_tiled and page.tilelength % 16 == page.tilewidth % 16 == 0 and page.imagedepth == 1:
                options["tile"] = (page.tilelength, page.tilewidth)
        tiff.write(pixels, **options)
        if stack.read_coverage is not None:
            coverage = stack.read_coverage(number)
            samples = tuple(n for n, axis in enumerate(stack.axes[stack.paged_axes :]) if axis not in "YX")
            as_mask = {"subfiletype": 4, "photometric": "mask", "tile": options.get("tile"), **_DEFLATE}
            tiff.write(coverage.all(axis=samples), metadata=None, software=False, **as_mask)


def _page_options(kind: str, stack: Stack, page: TiffPage | None) -> dict[str, Any]:
    """How a page's samples are laid out and shown, and the tags that it keeps."""
    options: dict[str, Any] = {
        "software": signature(kind),
        "metadata": None,
        "iccprofile": stack.colour_profile,
        "photometric": "rgb" if stack.is_rgb else "minisblack" if stack.colour_table is None else "palette",
    }
    if page is None or stack.tiff is None:
        options |= {"colormap": _colormap(stack.colour_table), **_resolution(stack.calibration)}
    else:
        options["extratags"] = list(_kept_tags(page))
        if page.compression != _UNCOMPRESSED:
            options |= _DEFLATE
        if stack.colour_table is not None:
            options["colormap"] = page.colormap
        if X_RESOLUTION in page.tags and min(page.resolution) > 0:
            across, down = (page.tags.valueof(f"{axis}Resolution", (1, 1)) for axis in "XY")
            options["resolution"] = (down, across) if stack.tiff.rendering.is_turned else (across, down)
            options["resolutionunit"] = page.resolutionunit
        is_shown_inverted = page.tags.valueof("PhotometricInterpretation") == PHOTOMETRIC.MINISWHITE
        if _is_inverted_back(stack) or (is_shown_inverted and not stack.tiff.rendering.is_inverted):
            options["photometric"] = "miniswhite"
        if stack.tiff.rendering.is_as_stored:
            if page.samplesperpixel > 1:
                options |= {"planarconfig": page.planarconfig, "extrasamples": page.extrasamples or None}
            return options | {"volumetric": page.imagedepth > 1}
    if "S" in stack.axes:
        extras = range(3 if stack.is_rgb else 1, stack.size("S"))
        options["planarconfig"] = "contig" if stack.axes.endswith("S") else "separate"
        options["extrasamples"] = ["unassalpha" if n == stack.alpha_sample else "unspecified" for n in extras]
    return options


def _is_inverted_back(stack: Stack) -> bool:
    """Whole numbers in which white is zero are filtered as they show, and stored as they were."""
    return stack.tiff is not None and stack.tiff.rendering.is_inverted and stack.dtype.kind != "f"


def _kept_tags(page: TiffPage) -> Iterator[Any]:
    for code in (*_KEPT_TAGS, *GEO_TAGS, GDAL_NO_DATA):
        if code in page.tags:
            yield page.tags[code].astuple()
    if GDAL_METADATA in page.tags:
        items = gdal_metadata(page)
        # The old pixels' statistics would be stale.
        items[:] = [item for item in items if not item.get("name", "").startswith("STATISTICS_")]
        yield GDAL_METADATA, "s", 0, ElementTree.tostring(items, encoding="utf-8"), True


def _descriptions(stacks: Sequence[Stack]) -> list[bytes | None]:
    """The text that declares each series' axes. ImageJ's and OME's one text covers the whole file."""
    source = stacks[0].tiff
    others: list[bytes | None] = [None] * (len(stacks) - 1)
    if source is None or source.series is None:
        return [None, *others]
    if source.series.kind == "imagej":
        return [(source.pages[0].imagej_description or "").encode(), *others]
    if source.series.kind == "ome":
        return [_ome_pointing_here(source.file.ome_metadata or "", stacks), *others]
    if source.series.kind != "shaped" and all(set(stack.axes) <= set("TZCYXS") for stack in stacks):
        return [_new_ome(stacks), *others]
    descriptions: list[bytes | None] = []
    for stack, own in zip(stacks, source.file.shaped_metadata or [{}] * len(stacks), strict=True):
        record = {name: value for name, value in own.items() if name != "truncated"}
        if not own or not source.rendering.is_as_stored:
            record |= {"shape": stack.shape, "axes": stack.axes}
        descriptions.append(json.dumps(record).encode())
    return descriptions


def _ome_pointing_here(text: str, stacks: Sequence[Stack]) -> bytes:
    """OME-XML names the file that holds each plane. Left as it was, it would send a viewer to the input."""
    document, first_page = minidom.parseString(text), 0
    for pixels, stack in zip(document.getElementsByTagNameNS("*", "Pixels"), stacks, strict=False):
        kept, *others = pixels.getElementsByTagNameNS("*", "TiffData")
        for other in others:
            pixels.removeChild(other)
        planes = document.createElement(kept.tagName)
        planes.setAttribute("IFD", str(first_page))
        planes.setAttribute("PlaneCount", str(stack.page_numbers.size))
        pixels.replaceChild(planes, kept)
        first_page += stack.page_numbers.size
    if (root := document.documentElement) is not None and root.hasAttribute("UUID"):
        root.removeAttribute("UUID")
    return document.toxml(encoding="UTF-8")


def _new_ome(stacks: Sequence[Stack]) -> bytes:
    """A microscope maker's own tags cannot be copied, so its axes and pixel size are stated in OME-XML."""
    ome = OmeXml()
    for stack in stacks:
        assert stack.tiff is not None
        calibration = stack.calibration
        sizes: dict[str, Any] = {}
        for axis, size in zip(
            "ZYX", (calibration.slice_spacing, *(calibration.pixel_size or ())), strict=False
        ):
            if size is not None:
                sizes |= {f"PhysicalSize{axis}": size, f"PhysicalSize{axis}Unit": calibration.unit}
        stored = (stack.page_numbers.size, *stack.tiff.pages[0].shaped)
        ome.addimage(stack.dtype, stack.shape, stored, axes=stack.axes, **sizes)
    return ome.tostring(declaration=True).encode()


def _resolution(calibration: Calibration) -> dict[str, Any]:
    return {} if calibration.dpi is None else {"resolution": calibration.dpi, "resolutionunit": "INCH"}


def _colormap(colour_table: Uint8s | None) -> Array | None:
    if colour_table is None:
        return None
    return np.pad(colour_table, ((0, 256 - len(colour_table)), (0, 0))).T.astype(np.uint16) * 257
