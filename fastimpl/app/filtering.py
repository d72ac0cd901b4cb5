"""Attribute filtering of image files, at their own depth."""

import io
import math
import struct
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin

from fastimpl.app.backends import package_of
from fastimpl.app.files.decoding import FilePath, opened, viewed
from fastimpl.app.files.outputs import check_output, signature, write_output
from fastimpl.app.notes import note
from fastimpl.threads import in_threads
from refimpl._common.arrays import Array
from refimpl._common.checks import checked_array, checked_choice, checked_integer, checked_number
from refimpl.morphology.filters import RULES
from refimpl.morphology.spectra import NAMED_ATTRIBUTES

DEFAULT_AREA = 64

_KIND = "filter"
_FORMATS = {".png": "PNG", ".tif": "TIFF", ".tiff": "TIFF"}
_PNG_DTYPES = ("bool", "uint8", "uint16")
_TREES = {"bright": ["max_tree"], "dark": ["min_tree"], "both": ["max_tree", "min_tree"]}
_BITS_TAG, _SOFTWARE_TAG, _SAMPLE_FORMAT_TAG = 258, 305, 339
_UNSIGNED, _SIGNED = 1, 2


@dataclass(frozen=True)
class Sieve:
    """Keeps the shapes whose attribute lies from `lowest` to `highest`; with neither, areas from 64."""

    attribute: str = "area"
    lowest: float | None = None
    highest: float | None = None
    shapes: str = "bright"
    rule: str = "subtractive"
    connectivity: int = 1

    def __post_init__(self) -> None:
        checked_choice(self.attribute, "attribute", NAMED_ATTRIBUTES)
        checked_choice(self.shapes, "shapes", _TREES)
        checked_choice(self.rule, "rule", RULES)
        checked_integer(self.connectivity, "connectivity", 1, 2)
        if self.lowest is not None:
            checked_number(self.lowest, "--min", 0)
        if self.highest is not None:
            checked_number(self.highest, "--max", self.lowest or 0)
        if self.lowest is None and self.highest is None and self.attribute != "area":
            raise ValueError(f"filtering by {self.attribute} needs --min or --max")

    def apply(self, image: Array, backend: str = "fast") -> Array:
        """Filter a grey image, or each channel of a (rows, columns, channels) one."""
        if image.ndim == 3:
            channels = [image[..., channel] for channel in range(image.shape[2])]
            return np.dstack(in_threads(lambda channel: self.apply(channel, backend), channels))
        impl = package_of(backend)
        lowest = DEFAULT_AREA if self.lowest is None and self.highest is None else self.lowest or 0
        highest = math.inf if self.highest is None else self.highest
        for builder in _TREES[self.shapes]:
            if self.attribute == "area" and self.highest is None:  # all rules agree, and this is quicker
                sieve = impl.area_opening if builder == "max_tree" else impl.area_closing
                image = sieve(image, math.ceil(min(lowest, image.size)), self.connectivity)
                continue
            tree = getattr(impl, builder)(image, self.connectivity)
            values = getattr(impl, self.attribute)(tree)
            image = impl.attribute_filter(tree, (lowest <= values) & (values <= highest), self.rule)
        return image


def filter_file(source: FilePath, target: FilePath, sieve: Sieve, backend: str = "fast") -> float:
    """Write the filtered picture as PNG or TIFF. Returns the share of pixels that changed."""
    file_format = _FORMATS.get(Path(target).suffix.lower())
    if file_format is None:
        raise ValueError(f"{target}: the output must be .png or .tif, which store every value exactly")
    check_output(target, _KIND, [source])
    image, metadata = _read(source)
    if file_format == "PNG" and image.dtype.name not in _PNG_DTYPES:
        raise ValueError(f"{target}: PNG cannot hold the {image.dtype} values of {source}; write a .tif")
    filtered = sieve.apply(image, backend)
    write_output(target, _KIND, (_png if file_format == "PNG" else _tiff)(filtered, metadata))
    changed = filtered != image
    return float((changed.any(axis=2) if changed.ndim == 3 else changed).mean())


def _read(path: FilePath) -> tuple[Array, dict[str, Any]]:
    """The picture as a viewer shows it, and the metadata that still describes it."""
    with opened(path) as file:
        if file.mode[0] not in "IF" and (bits := _stored_bits(file, path)) > 8:
            raise ValueError(
                f"has {bits} bits a channel, which would be read as 8; filter each channel as a grey file"
            )
        if file.has_transparency_data:
            note(f"{path}: transparent parts are written on white")
        metadata = {"dpi": file.info["dpi"]} if all(side > 0 for side in file.info.get("dpi", [0])) else {}
        if file.info.get("icc_profile") and file.mode not in ("CMYK", "LAB"):
            metadata["icc_profile"] = file.info["icc_profile"]
        image = checked_array(np.asarray(viewed(file)), "the picture", (2, 3))
        if file.mode == "1" and image.ndim == 2:
            return image != 0, metadata
        if image.ndim == 3 and file.mode in ("1", "L", "LA"):
            return image[..., 0], metadata
        return image, metadata


def _stored_bits(file: Image.Image, path: FilePath) -> int:
    """The depth of a channel in the file, which Pillow does not report when it reduces colour to 8 bits."""
    if file.format == "TIFF":
        return max(getattr(file, "tag_v2", {}).get(_BITS_TAG, (1,)))
    if file.format == "PPM":
        layout = getattr(file, "tile")[0].args  # noqa: B009
        return int(layout[-1]).bit_length() if file.mode == "RGB" and not isinstance(layout, str) else 8
    with Path(path).open("rb") as stream:
        head = stream.read(1 << 20)
    if file.format == "PNG":
        return head[24]
    if file.format == "JPEG2000" and (size_segment := head.find(b"\xff\x4f\xff\x51")) >= 0:
        return (head[size_segment + 42] & 0x7F) + 1
    if file.format == "AVIF" and (codec_box := head.find(b"av1C")) >= 0:
        return {0x40: 10, 0x60: 12}.get(head[codec_box + 6] & 0x60, 8)
    return 8


def _png(image: Array, metadata: dict[str, Any]) -> bytes:
    text = PngImagePlugin.PngInfo()
    text.add_text("Software", signature(_KIND))
    content = io.BytesIO()
    # Higher levels take several times as long as the filter itself.
    Image.fromarray(image).save(content, "PNG", pnginfo=text, compress_level=1, **metadata)
    return content.getvalue()


def _tiff(image: Array, metadata: dict[str, Any]) -> bytes:
    """Pillow has no modes for int8, int16 or uint32, so their bits are written under the right tag."""
    tags: dict[int, Any] = {_SOFTWARE_TAG: signature(_KIND)}
    stored = image
    if image.dtype.name in ("int8", "int16"):
        stored, tags[_SAMPLE_FORMAT_TAG] = image.view(f"u{image.itemsize}"), _SIGNED
    elif image.dtype.name == "uint32":
        stored = image.view(np.int32)
    content = io.BytesIO()
    Image.fromarray(stored).save(content, "TIFF", tiffinfo=tags, **metadata)
    if image.dtype.name != "uint32":
        return content.getvalue()
    # Pillow insists that 32-bit samples are signed. The directory comes before the pixels.
    signed, unsigned = (struct.pack("<HHII", _SAMPLE_FORMAT_TAG, 3, 1, kind) for kind in (_SIGNED, _UNSIGNED))
    return content.getvalue().replace(signed, unsigned, 1)
