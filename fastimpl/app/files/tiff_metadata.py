"""What ImageJ, OME and GeoTIFF files say about their pixels: size, place, no-data and channel names."""

import math
from contextlib import suppress
from xml.etree import ElementTree

import numpy as np
from tifffile import RESUNIT, TiffFile, TiffPage, TiffPageSeries

from fastimpl.app.files.rasters import Calibration, check_file_size

PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, GEO_KEYS, RPC_MODEL = 33550, 33922, 34264, 34735, 50844
GEO_TAGS = (PIXEL_SCALE, TIE_POINTS, TRANSFORMATION, GEO_KEYS, 34736, 34737, RPC_MODEL)
GDAL_METADATA, GDAL_NO_DATA, X_RESOLUTION, _EXIF = 42112, 42113, 282, 34665

_MAP_UNITS = {9001: "m", 9002: "ft", 9003: "US survey ft", 9036: "km"}
_GEOGRAPHIC_MODEL = 2
_MOST_OME_PLANES = 1_000_000
_PER_INCH: dict[int, float] = {RESUNIT.INCH: 1, RESUNIT.CENTIMETER: 2.54}
_METRES = {"m": 1.0, "cm": 1e-2, "mm": 1e-3, "µm": 1e-6, "nm": 1e-9, "pm": 1e-12, "Å": 1e-10}
_SPELLINGS = {"micron": "µm", "microns": "µm", "\\u00B5m": "µm", "\\u00b5m": "µm"}


def is_georeferenced(page: TiffPage) -> bool:
    return any(map(page.tags.__contains__, GEO_TAGS))


def calibration_of(
    tiff: TiffFile, page: TiffPage, series: TiffPageSeries | None, is_turned: bool
) -> Calibration:
    if is_georeferenced(page):
        return _map_calibration(page)
    if series is not None and series.kind == "ome":
        return _ome_calibration(ome_pixels(tiff, series))
    if page.is_lsm and (lsm := tiff.lsm_metadata):
        step, down, across = (lsm[f"VoxelSize{axis}"] * 1e6 for axis in "ZYX")
        return Calibration((down, across), step or None, "µm")
    if X_RESOLUTION not in page.tags:
        return Calibration()
    across, down = page.resolution[::-1] if is_turned else page.resolution
    if not (across > 0 and down > 0):
        return Calibration()
    imagej = (page.is_imagej and tiff.imagej_metadata) or {}
    if (unit := str(imagej.get("unit", "pixel"))) not in ("pixel", "pixels"):
        # ImageJ leaves out a spacing of 1.
        return Calibration(
            (1 / down, 1 / across), abs(imagej.get("spacing", 1.0)), _SPELLINGS.get(unit, unit)
        )
    per_inch = _PER_INCH.get(page.resolutionunit, 0)
    return Calibration.of_dpi((across * per_inch, down * per_inch), is_measured=_EXIF not in page.tags)


def no_data_of(page: TiffPage) -> float | None:
    """The declared no-data value, as the samples' type holds it."""
    if GDAL_NO_DATA not in page.tags or page.dtype is None:
        return None
    text = str(page.tags.valueof(GDAL_NO_DATA)).replace(",", ".")
    with suppress(ValueError), np.errstate(over="ignore"):
        if page.dtype.kind == "f":
            return page.dtype.type(text).item()
        return int(text) if text.isdecimal() else float(text)
    return None


def channel_names_of(tiff: TiffFile, page: TiffPage, series: TiffPageSeries | None) -> tuple[str, ...]:
    if series is not None and series.kind == "ome":
        return tuple(channel.get("Name", "") for channel in ome_pixels(tiff, series).findall("{*}Channel"))
    if series is not None and series.kind == "imagej" and "C" in series.axes:
        return tuple((tiff.imagej_metadata or {}).get("Labels", ())[: series.sizes["channel"]])
    if GDAL_METADATA not in page.tags:
        return ()
    bands = {
        item.get("sample"): item.text for item in gdal_metadata(page) if item.get("role") == "description"
    }
    return tuple(bands.get(str(band)) or "" for band in range(page.samplesperpixel)) if bands else ()


def gdal_metadata(page: TiffPage) -> ElementTree.Element:
    with suppress(ElementTree.ParseError):
        return ElementTree.fromstring(page.tags.valueof(GDAL_METADATA))
    return ElementTree.Element("GDALMetadata")


def check_ome_size(tiff: TiffFile) -> None:
    """tifffile makes a list of all the planes that the description claims, before it looks for them."""
    with suppress(ElementTree.ParseError):
        for pixels in ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image/{*}Pixels"):
            rows, columns, *others = (int(pixels.get(f"Size{axis}", 1)) for axis in "YXZCT")
            check_file_size(rows * columns)
            if math.prod(others) > _MOST_OME_PLANES:
                raise ValueError(f"is past the limit of {_MOST_OME_PLANES:,} planes in an OME series")


def ome_pixels(tiff: TiffFile, series: TiffPageSeries) -> ElementTree.Element:
    """The element that describes a series."""
    return ElementTree.fromstring(tiff.ome_metadata or "").findall("{*}Image/{*}Pixels")[
        tiff.series.index(series)
    ]


def _ome_calibration(pixels: ElementTree.Element) -> Calibration:
    unit = pixels.get("PhysicalSizeXUnit", "µm")

    def size(axis: str) -> float | None:
        own_unit = pixels.get(f"PhysicalSize{axis}Unit", "µm")
        if own_unit != unit and not {own_unit, unit} <= _METRES.keys():
            return None
        scale = 1.0 if own_unit == unit else _METRES[own_unit] / _METRES[unit]
        return float(pixels.get(f"PhysicalSize{axis}", 0)) * scale or None

    down, across = size("Y"), size("X")
    return Calibration((down, across), size("Z"), unit) if down and across else Calibration()


def _map_calibration(page: TiffPage) -> Calibration:
    tags = [tag for tag in map(page.tags.get, GEO_TAGS) if tag is not None]
    georeferencing = tuple(
        (
            tag.code,
            int(tag.dtype),
            tag.count,
            tag.value.encode() if isinstance(tag.value, str) else tag.value,
            True,
        )
        for tag in tags
    )
    if PIXEL_SCALE in page.tags:
        across, down = np.abs(page.tags.valueof(PIXEL_SCALE)[:2]).tolist()
    elif TRANSFORMATION in page.tags:
        across, down = np.hypot(*np.reshape(page.tags.valueof(TRANSFORMATION), (4, 4))[:2, :2]).tolist()
    else:
        return Calibration(georeferencing=georeferencing)
    keys = page.geotiff_tags or {}
    is_geographic = keys.get("GTModelTypeGeoKey") == _GEOGRAPHIC_MODEL
    unit = "degree" if is_geographic else _MAP_UNITS.get(keys.get("ProjLinearUnitsGeoKey", 0), "map unit")
    return Calibration((down, across), None, unit, None, georeferencing)
