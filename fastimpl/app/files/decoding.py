"""Image files as a viewer shows them. Pillow decodes; the rules for each of its modes are here."""

import io
import math
import os
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, TypeAlias

import numpy as np
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from fastimpl.app.notes import note
from refimpl._common.arrays import Array

FilePath: TypeAlias = str | os.PathLike[str]

# Raster formats alone: Pillow hands some others, such as EPS, to outside programs.
FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "TIFF", "WEBP", "JPEG2000", "AVIF")

_BITS_TAG, _PHOTOMETRIC_TAG, _SAMPLE_FORMAT_TAG = 258, 262, 339
_WHITE_IS_ZERO, _UNSIGNED, _SIGNED = 0, 1, 2

# Pillow refuses files past its pixel limit, and warns from half of it, where ordinary scans lie.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)


@contextmanager
def opened(path: FilePath) -> Iterator[Image.Image]:
    """The file's first frame, not yet decoded. Any failure to read it names the file."""
    with open(path, "rb") as file:  # noqa: PTH123
        try:
            image = Image.open(file, formats=FORMATS)
            # A phone's JPEG often carries a depth map as a second frame, which nobody misses.
            if image.format != "MPO" and getattr(image, "is_animated", False):
                note(f"{path}: has several pages or frames; only the first is used")
            yield image
        except UnidentifiedImageError:
            raise ValueError(f"{path}: not a readable image ({', '.join(FORMATS)})") from None
        except MemoryError:
            raise
        except Exception as error:  # decoders raise many types on damaged data
            raise ValueError(f"{path}: {error}") from error


def viewed(image: Image.Image) -> Image.Image | Array:
    """Upright and on a white ground: an L or RGB image, or a 2-D array if it is grey and deeper."""
    _rescale_transparent_key(image)
    tags = getattr(image, "tag_v2", {})
    image.load()  # which turns a TIFF upright by itself
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode[0] in "IF" or (image.mode == "L" and tags.get(_SAMPLE_FORMAT_TAG) == (_SIGNED,)):
        return _deep_grey(image, tags)
    if image.has_transparency_data:
        return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert(
            "RGB"
        )
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        screen = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(io.BytesIO(profile), screen, "CMYK", "RGB").apply(image)
    mode = "L" if image.mode in ("1", "L") else "RGB"
    return image if image.mode == mode else image.convert(mode)


def decode(path: FilePath, longest_side: int | None = None) -> tuple[Image.Image | Array, int]:
    """`viewed` of a file, and its longest side as stored.

    A JPEG far larger than `longest_side` is decoded at a fraction of its size, which is much quicker.
    """
    with opened(path) as image:
        stored_side = max(image.size)
        if longest_side and stored_side > longest_side:
            width, height = (math.ceil(side * longest_side / stored_side) for side in image.size)
            image.draft(None, (width, height))
        return viewed(image), stored_side


def _rescale_transparent_key(image: Image.Image) -> None:
    """Pillow brings a PNG's samples to 8 bits, but leaves its transparent colour at the file's depth."""
    key, tiles = image.info.get("transparency"), getattr(image, "tile", None)
    if key is None or not tiles:
        return
    if tiles[0].args in ("L;2", "L;4"):
        step = 85 if tiles[0].args == "L;2" else 17
        image.info["transparency"] = key * step if key * step <= 255 else key
    elif tiles[0].args == "RGB;16B":
        image.info["transparency"] = tuple(sample >> 8 for sample in key)


def _deep_grey(image: Image.Image, tags: Mapping[int, Any]) -> Array:
    grey = np.asarray(image)
    # Pillow holds several sample types in its modes L and I; give each its own dtype back.
    dtype = grey.dtype.newbyteorder("=")
    if image.mode in ("I", "L") and tags:
        kind = "u" if tags.get(_SAMPLE_FORMAT_TAG, (_UNSIGNED,))[0] == _UNSIGNED else "i"
        dtype = np.dtype(f"{kind}{tags[_BITS_TAG][0] // 8}")
    elif image.mode == "I" and image.format == "PPM":
        dtype = np.dtype(np.uint16)
    grey = grey.astype(dtype)
    if "transparency" in image.info:
        grey[grey == image.info["transparency"]] = np.iinfo(np.uint16).max
    if tags.get(_PHOTOMETRIC_TAG) == _WHITE_IS_ZERO:
        return grey.max() - grey if dtype.kind == "f" else ~grey
    return grey
