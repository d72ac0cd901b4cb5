"""PNG output, signed as ours."""

import io

import numpy as np
from PIL import Image, PngImagePlugin

from fastimpl.app.files.decoding import ImageFile
from fastimpl.app.files.outputs import signature
from fastimpl.app.files.rasters import Calibration
from refimpl._common.arrays import Array, Uint8s

# Higher levels take several times as long as a filter does.
_COMPRESSION = 1
_HEADER_BYTES = 33


def what_png_would_lose(file: ImageFile) -> str | None:
    stack = file.stacks[0]
    if file.plane_count > 1:
        return f"its {file.plane_count} pages or planes"
    if stack.channel_count != (3 if stack.is_rgb else 1) or stack.paged_axes:
        return f"its {stack.channel_count} channels"
    if stack.dtype.name not in ("bool", "uint8", "uint16"):
        return f"the {stack.dtype} values"
    if stack.calibration.needs_tiff:
        return "its georeferencing" if stack.calibration.georeferencing else "the unit of its pixel size"
    if stack.no_data is not None or stack.read_coverage is not None:
        return "its no-data mask"
    if stack.colour_table is not None and stack.dtype != np.uint8:
        return "its display table"
    return None


def png_bytes(
    pixels: Array,
    kind: str,
    calibration: Calibration,
    colour_table: Uint8s | None = None,
    colour_profile: bytes | None = None,
    text: dict[str, str] | None = None,
) -> bytes:
    """A PNG of 1, 8 or 16 bits: grey or RGB, with or without alpha, and channels last."""
    chunks = PngImagePlugin.PngInfo()
    for key, value in {"Software": signature(kind), **(text or {})}.items():
        chunks.add_text(key, value)
    is_deep_colour = pixels.ndim == 3 and pixels.dtype == np.uint16
    image = Image.new("L", (1, 1)) if is_deep_colour else Image.fromarray(pixels)
    if colour_table is not None:
        image.putpalette(colour_table.tobytes())
    content = io.BytesIO()
    image.save(
        content,
        "PNG",
        pnginfo=chunks,
        compress_level=_COMPRESSION,
        dpi=calibration.dpi,
        icc_profile=colour_profile,
    )
    if not is_deep_colour:
        return content.getvalue()
    # Pillow cannot write these pixels and imagecodecs cannot write metadata, so each gives its own chunks.
    import imagecodecs

    deep = bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels), level=_COMPRESSION))
    signed = content.getvalue()
    metadata = signed[_HEADER_BYTES : signed.rindex(b"IDAT") - 4]
    return deep[:_HEADER_BYTES] + metadata + deep[_HEADER_BYTES:]
