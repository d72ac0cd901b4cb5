"""Every format but TIFF, as a viewer shows it. Pillow opens the file, and decodes most."""

import io
import logging
import math
import struct
import zlib
from collections.abc import Callable
from dataclasses import replace
from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image, ImageFile, PngImagePlugin

from fastimpl.app.files.rasters import Calibration, Stack, check_file_size, stack_of
from refimpl._common.arrays import Array, Uint8s

# Raster formats alone: Pillow hands some others, such as EPS, to outside programs.
PILLOW_FORMATS = ("JPEG", "PNG", "BMP", "GIF", "PPM", "WEBP", "JPEG2000", "AVIF")

PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_IMAGECODECS = {"PNG": "png_decode", "JPEG2000": "jpeg2k_decode", "AVIF": "avif_decode"}
# EXIF has at most 64 kB.
_TAIL = 2**16 + 64
# The turn that undoes each EXIF orientation. From 5 on, rows and columns change places.
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

# These log what they find odd in a file. That reaches a program that has set up logging, and no other.
for _library in "imagecodecs", "tifffile":
    logging.getLogger(_library).addHandler(logging.NullHandler())


def pillow_file_stack(file: IO[bytes], longest_side: int | None, indices: bool) -> Stack:
    """A JPEG far larger than `longest_side` is decoded at a fraction of its size, which is much quicker."""
    image = Image.open(_without_oversized_profile(file), formats=PILLOW_FORMATS)
    check_file_size(image.width * image.height)
    # A phone's JPEG often carries a depth map as a second frame, which nobody misses.
    if image.format != "MPO" and getattr(image, "is_animated", False):
        return _animation(image)
    columns, rows = image.size
    if longest_side and max(image.size) > longest_side:
        width, height = (math.ceil(side * longest_side / max(image.size)) for side in image.size)
        image.draft(None, (width, height))
    if (decode := _array_decoder(image)) is not None:
        file.seek(0)
        pixels, table = decode(content := file.read()), None
        # Pillow would decode a PNG again to look for EXIF after its pixels, so first see if there is any.
        orientation = _orientation(image, is_in_header=b"eXIf" not in content[-_TAIL:])
    elif image.mode == "P" and (indices or is_display_table(_palette(image))):
        pixels, table, orientation = np.asarray(image), _palette(image), _orientation(image)
    else:
        return pillow_image_stack(image, (rows, columns))
    return stack_of(upright(pixels, orientation), colour_table=table, **_metadata(image, orientation))


def heif_stack(file: IO[bytes]) -> Stack:
    """The primary picture of a HEIC file, which libheif turns upright."""
    try:
        import pi_heif
    except ImportError:
        raise ValueError("HEIC needs the package pi-heif, which has no wheel for Python 3.15") from None

    heif = pi_heif.open_heif(file, convert_hdr_to_8bit=False, hdr_to_16bit=False)
    check_file_size(math.prod(heif.size))
    # A copy, because libheif frees its pixels together with `heif`.
    return stack_of(np.array(heif), colour_profile=heif.info.get("icc_profile"))


def pillow_image_stack(image: Image.Image, full_size: tuple[int, int] | None = None) -> Stack:
    """The current frame of a Pillow image, which is left as it was. `full_size` is that before any draft."""
    image.load()  # which turns a TIFF upright by itself
    orientation = _orientation(image)
    metadata = _metadata(image, orientation)
    image = viewed(image if orientation == 1 else image.transpose(_TURNS[orientation]))
    if image.mode not in ("L", "LA", "RGB", "RGBA"):
        return stack_of(array_of(image), **metadata)
    samples, has_alpha = len(image.mode), image.mode.endswith("A")
    is_opaque = not has_alpha or image.getchannel("A").getextrema()[0] == 255
    return Stack(
        "YX" if samples == 1 else "YXS",
        (image.height, image.width) if samples == 1 else (image.height, image.width, samples),
        np.dtype(np.uint8),
        lambda _: np.asarray(image),
        is_rgb=samples >= 3,
        alpha_sample=samples - 1 if has_alpha else None,
        photograph=None if not is_opaque else image.convert(image.mode[:-1]) if has_alpha else image,
        full_size=full_size[::-1] if full_size and orientation >= 5 else full_size,
        **metadata,
    )


def viewed(image: Image.Image) -> Image.Image:
    """The image in its `viewed_mode`."""
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        from PIL import ImageCms

        screen = ImageCms.createProfile("sRGB")
        return ImageCms.buildTransform(io.BytesIO(profile), screen, "CMYK", "RGB").apply(image)
    mode = viewed_mode(image)
    return image if image.mode == mode else image.convert(mode)


def viewed_mode(image: Image.Image) -> str:
    """Grey or RGB, with alpha if the image has transparency. Deep grey stays as it is."""
    if image.mode[0] in "IF":
        return image.mode
    opaque, transparent = (image.mode, "LA") if image.mode in ("1", "L", "LA", "La") else ("RGB", "RGBA")
    return transparent if image.has_transparency_data else opaque


def array_of(image: Image.Image) -> Array:
    """Pillow stores True as 255, and keeps a file's byte order. This array does neither."""
    pixels = np.asarray(image)
    if image.mode == "1":
        return pixels.view(np.uint8) != 0
    return pixels.astype(pixels.dtype.newbyteorder("="), copy=False)


def upright(pixels: Array, orientation: int) -> Array:
    """Undo an EXIF orientation, on an array whose first two axes are rows and columns."""
    if orientation >= 5:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    return pixels[::-1] if orientation in (3, 4, 7, 8) else pixels


def is_display_table(palette: Uint8s) -> bool:
    """Whether a palette only tints one channel: a straight ramp from black to a colour other than grey."""
    if len(palette) != 256 or np.ptp(palette[-1]) == 0:
        return False
    return bool(np.abs(palette - np.linspace(0, palette[-1], 256)).max() < 2)


def _palette(image: Image.Image) -> Uint8s:
    return np.array(image.getpalette(), np.uint8).reshape(-1, 3)


def _orientation(image: Image.Image, is_in_header: bool = False) -> int:
    try:
        exif = Image.Image.getexif(image) if is_in_header else image.getexif()
        orientation = exif.get(ExifTags.Base.Orientation)
    except (SyntaxError, struct.error):  # broken EXIF says nothing about the pixels
        return 1
    return orientation if orientation in _TURNS else 1


def _metadata(image: Image.Image, orientation: int = 1) -> dict[str, Any]:
    """The resolution, and the colour profile if it describes the colours that `viewed` gives."""
    profile = None if image.mode in ("CMYK", "LAB") else image.info.get("icc_profile")
    dpi, is_photograph = image.info.get("dpi", (0, 0)), "exif" in image.info
    # Pillow reports 72 dpi for a JPEG whose EXIF gives no resolution.
    if "dpi" not in image.info or (is_photograph and dpi == (72, 72)):
        return {"colour_profile": profile}
    # A camera's dpi is a suggestion for printing, not the size of what it saw.
    calibration = Calibration.of_dpi(dpi[::-1] if orientation >= 5 else dpi, not is_photograph)
    return {"colour_profile": profile, "calibration": calibration}


def _animation(image: ImageFile.ImageFile) -> Stack:
    mode = viewed_mode(image)  # a GIF's later frames come in another mode than its first

    def read_frame(number: int) -> Array:
        image.seek(number)
        return array_of(image.convert(mode))

    first = stack_of(read_frame(0), **_metadata(image))
    frames = getattr(image, "n_frames", 1)
    return replace(
        first, axes="I" + first.axes, shape=(frames, *first.shape), read_page=read_frame, paged_axes=1
    )


def _array_decoder(image: ImageFile.ImageFile) -> Callable[[bytes], Array] | None:
    """The decoder of a file whose samples Pillow would rescale, or whose transparent colour it would miss.

    Grey and RGB PNGs go to libpng too, which is quicker and gives an array without holding the GIL.
    """
    if image.format == "PPM":
        return _deep_pnm_decoder(image)
    if isinstance(image, PngImagePlugin.PngImageFile) and image.png is not None:
        is_keyed = "transparency" in image.info and image.mode != "P"
        if not is_keyed and image.png.im_rawmode not in ("L", "RGB", "LA;16B", "RGB;16B", "RGBA;16B"):
            return None
    elif image.format not in ("JPEG2000", "AVIF") or image.mode in ("P", "PA", "CMYK"):
        return None
    import imagecodecs

    return getattr(imagecodecs, _IMAGECODECS[str(image.format)])


def _deep_pnm_decoder(image: ImageFile.ImageFile) -> Callable[[bytes], Array] | None:
    """Pillow reads the header. After it come bare numbers, as text or as big-endian pairs of bytes."""
    codec, _, start, layout = image.tile[0]
    is_rescaled = codec != "raw" and isinstance(layout, tuple) and layout[-1] > 255
    if layout != "I;16B" and not is_rescaled:
        return None
    shape = (image.height, image.width, 3) if image.mode == "RGB" else (image.height, image.width)

    def decode(content: bytes) -> Array:
        if codec == "ppm_plain":
            return np.array(content[start:].split()[: math.prod(shape)], np.uint16).reshape(shape)
        return np.frombuffer(content, ">u2", math.prod(shape), start).astype(np.uint16).reshape(shape)

    return decode


def _without_oversized_profile(file: IO[bytes]) -> IO[bytes]:
    """Pillow refuses a whole PNG for a profile or a text past its guard, so such a chunk is left out."""
    if file.read(8) != PNG_SIGNATURE:
        return file
    chunks, guard = PngImagePlugin.ChunkStream(file), PngImagePlugin.MAX_TEXT_CHUNK
    while (chunk := chunks.read())[0] not in (b"IDAT", b"IEND"):
        kind, start, length = chunk
        # Deflate shrinks nothing by much more than a thousand times.
        if kind in (b"iCCP", b"zTXt") and length > guard // 1100:
            packed = file.read(length).partition(b"\0")[2][1:]
            if len(zlib.decompressobj().decompress(packed, guard + 1)) > guard:
                file.seek(0)
                content = file.read()
                return _without_oversized_profile(
                    io.BytesIO(content[: start - 8] + content[start + length + 4 :])
                )
        file.seek(start + length + 4)
    return file
