"""What the reader returns: a file's stacks, and the pictures or volumes in them, as stored values."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from PIL import Image, UnidentifiedImageError

from refimpl._common.arrays import Array, Bools, Uint8s
from refimpl._common.checks import MAX_PIXELS

if TYPE_CHECKING:
    from fastimpl.app.files.tiff_reading import TiffOrigin

Index: TypeAlias = tuple[int | slice, ...]
TiffTag: TypeAlias = tuple[int, int, int, Any, bool]
"""Code, data type, count, value and whether only the first page has it, as tifffile writes a tag."""

ALL = slice(None)
CHANNEL_AXES = "CS"
LUMA = (0.299, 0.587, 0.114)

_AXIS_NAMES = {"T": "time", "Z": "slice"}
# Lossy files leave "opaque" a little short of full alpha.
_NEARLY = 0.98
# What is lighter than this share of white would not show on a white ground.
_TOO_LIGHT = 0.9
_NEARLY_LARGEST_FLOAT32 = 3.4e38
_SAMPLE_SIZE = 1024
_STRIP_PIXELS = 2**18


@dataclass(frozen=True)
class Calibration:
    """How large a file's pixels are, and where they lie on Earth. What the file does not say is None."""

    pixel_size: tuple[float, float] | None = None
    """From row to row and from column to column, in `unit`."""
    slice_spacing: float | None = None
    unit: str | None = None
    dpi: tuple[float, float] | None = None
    """Across and down, as the file states it, even if it is only a program's default."""
    georeferencing: tuple[TiffTag, ...] = ()

    @classmethod
    def of_dpi(cls, dpi: tuple[float, float], is_measured: bool = True) -> "Calibration":
        """A scan's resolution gives its pixel size. The defaults of 72 and 96 dpi say nothing."""
        across, down = map(float, dpi)
        if not (1 < across < math.inf and 1 < down < math.inf):
            return cls()
        if not is_measured or round(across) in (72, 96):
            return cls(dpi=(across, down))
        return cls((25.4 / down, 25.4 / across), None, "mm", (across, down))

    def spacing(self, axes: int) -> tuple[float, ...] | None:
        """The step along each axis of a picture or a volume, if all are known."""
        if self.pixel_size is None or axes == 2:
            return self.pixel_size
        return None if self.slice_spacing is None else (self.slice_spacing, *self.pixel_size)

    @property
    def needs_tiff(self) -> bool:
        """Whether it says more than the dots per inch that a PNG can hold."""
        return bool(self.georeferencing) or (self.pixel_size is not None and self.dpi is None)


@dataclass(frozen=True, eq=False)
class Raster:
    """One picture or volume, with the values that its file stores."""

    pixels: Array
    """(rows, columns, channels), or (slices, rows, columns, channels). Alpha is not among the channels."""
    is_rgb: bool = False
    alpha: Array | None = None
    has_data: Bools | None = None
    """Shaped like `pixels`: False at NaN and at the file's no-data. None if every sample is data."""
    calibration: Calibration = Calibration()
    position: Mapping[str, int] = field(default_factory=dict)
    """Where it lies in its file, counting from 1, such as {"time": 3}. Empty if the file holds no other."""

    @property
    def spacing(self) -> tuple[float, ...] | None:
        """The step along each axis of `grey`, in `calibration.unit`, if the file gives them all."""
        return self.calibration.spacing(self.pixels.ndim - 1)

    @property
    def mask(self) -> Bools | None:
        """True where a pixel counts, because it is data and opaque. None if all do."""
        counts = self.data_mask
        if self.alpha is not None and not self.is_drawing:
            counts = self._opaque if counts is None else counts & self._opaque
        return None if counts is None or counts.all() else counts

    @property
    def data_mask(self) -> Bools | None:
        """True where a pixel is data. As in GDAL, one channel is enough: a pure red has no green."""
        if self.has_data is None:
            return None
        counts = np.asarray(self.has_data.any(axis=-1))
        return counts & np.isfinite(self.pixels).all(axis=-1) if self.pixels.dtype.kind == "f" else counts

    @property
    def grey(self) -> Array:
        """One value a pixel, in the stored dtype: the luma of RGB, or the mean of other channels.

        Transparent parts show the `ground`.
        """
        shown = self.shown()
        if shown.shape[-1] == 1:
            return shown[..., 0]
        if self.is_rgb and shown.dtype == np.uint8:
            return luma(shown.reshape(-1, *shown.shape[-2:])).reshape(shown.shape[:-1])
        return _rounded(
            shown @ np.array(LUMA) if self.is_rgb else shown.mean(axis=-1, dtype=float), shown.dtype
        )

    @property
    def is_drawing(self) -> bool:
        """Whether the opaque part has one colour, so that the picture lies in the alpha channel."""
        if self.alpha is None or self.calibration.georeferencing:
            return False
        # A sample settles it for nearly every picture.
        return _is_one_colour(self._opaque_sample) and _is_one_colour(self.pixels[self._opaque])

    @property
    def ground(self) -> float:
        """The value behind transparent parts: white, or 0 if what is opaque is itself nearly white."""
        white = self._white
        return 0 if self._opaque_sample.mean() > _TOO_LIGHT * white else white

    def shown(self) -> Array:
        """`pixels` over the `ground`."""
        if self.alpha is None or self.alpha.min() == self.full_alpha:
            return self.pixels
        if self.pixels.dtype == self.alpha.dtype == np.uint8 and self.pixels.shape[2:] == (3,):
            ground = Image.new("RGB", self.alpha.shape[::-1], (int(self.ground),) * 3)
            return np.asarray(
                Image.composite(Image.fromarray(self.pixels), ground, Image.fromarray(self.alpha))
            )
        opacity = self.alpha[..., np.newaxis] / np.float32(self.full_alpha)
        return _rounded(self.pixels * opacity + np.float32(self.ground) * (1 - opacity), self.pixels.dtype)

    @cached_property
    def _opaque_sample(self) -> Array:
        places = np.flatnonzero(self._opaque)
        return self.pixels[np.unravel_index(places[:: len(places) // _SAMPLE_SIZE | 1], self._opaque.shape)]

    @cached_property
    def _opaque(self) -> Bools:
        assert self.alpha is not None
        return self.alpha >= _NEARLY * self.alpha.max().item()

    @property
    def full_alpha(self) -> float:
        """In a file that leaves most of its type unused, the greatest alpha is taken to be opaque."""
        assert self.alpha is not None
        if self.alpha.dtype == np.uint8:
            return 255
        greatest = self.alpha.max().item()
        return 65535 if 32768 <= greatest <= 65535 else greatest or 1

    @property
    def _white(self) -> float:
        return 255 if self.pixels.dtype == np.uint8 else max(self.full_alpha, np.nanmax(self.pixels).item())


@dataclass(eq=False)
class Stack:
    """An array in a file, which is read a page at a time.

    Each axis has a letter, as in tifffile: Y and X are rows and columns, Z slices, T time, C channels and
    S the samples of a pixel. Any other letter, such as I, numbers plain pages.
    """

    axes: str
    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    read_page: Callable[[int], Array]
    paged_axes: int = 0
    """How many of the leading axes number the pages. A page spans the others."""
    is_rgb: bool = False
    """Whether the first three samples are red, green and blue."""
    alpha_sample: int | None = None
    no_data: float | None = None
    read_coverage: Callable[[int], Bools] | None = None
    """The mask that the file keeps beside a page, if any."""
    calibration: Calibration = Calibration()
    channel_names: tuple[str, ...] = ()
    colour_profile: bytes | None = None
    colour_table: Uint8s | None = None
    """(entries, 3): the colours in which a viewer shows the values of a single channel."""
    photograph: Image.Image | None = None
    """The same pixels, if they are one opaque 8-bit picture that Pillow holds. Using it saves two copies."""
    full_size: tuple[int, int] | None = None
    """Rows and columns in the file, if the picture was decoded smaller."""
    tiff: "TiffOrigin | None" = None

    @cached_property
    def page_numbers(self) -> Array:
        """The number of each page, at its place along the paged axes."""
        counts = self.shape[: self.paged_axes]
        return np.arange(math.prod(counts)).reshape(counts)

    def size(self, axes: str) -> int:
        return math.prod([size for axis, size in zip(self.axes, self.shape, strict=True) if axis in axes])

    @property
    def channel_count(self) -> int:
        return self.size("C") * (self.size("S") - (self.alpha_sample is not None))

    @property
    def plane_count(self) -> int:
        if self.axes in ("YX", "YXS"):
            return 1
        return math.prod(self.shape) // self.size("YX" + CHANNEL_AXES)

    def plain_picture(self) -> Image.Image | Array | None:
        """The one grey or RGB picture, if that is all there is. Most files are such, and this is quicker."""
        if self.photograph is not None:
            return self.photograph
        is_plain = self.axes == "YX" or (self.axes == "YXS" and self.is_rgb and self.shape[2] == 3)
        if not is_plain or self.no_data is not None or self.read_coverage is not None:
            return None
        is_usual = self.dtype == np.uint8 or (self.axes == "YX" and self.dtype == np.uint16)
        return _decoded(self.read_page, 0) if is_usual else None

    def volume_axis(self, volume: bool | None) -> int | None:
        """The axis of a volume's slices: Z by default, none if False, and if True the last that it can be."""
        if volume is not False and "Z" in self.axes:
            return self.axes.index("Z")
        others = [number for number, axis in enumerate(self.axes) if axis not in "YX" + CHANNEL_AXES]
        return others[-1] if volume and others else None

    def indices(self, whole_axes: set[int]) -> Iterator[Index]:
        """Each index that takes all of `whole_axes` and one place along every other axis, in stored order."""
        places = ([ALL] if axis in whole_axes else range(size) for axis, size in enumerate(self.shape))
        return product(*places)

    def raster_indices(self, volume: bool | None) -> Iterator[Index]:
        whole = {number for number, axis in enumerate(self.axes) if axis in "YX" + CHANNEL_AXES}
        slices = self.volume_axis(volume)
        return self.indices(whole if slices is None else whole | {slices})

    def read(self, index: Index) -> tuple[Array, Bools | None]:
        """The samples at an index that has an entry for every axis, and which are data, unless all are."""
        numbers = self.page_numbers[index[: self.paged_axes]]
        if (voxels := numbers.size * self.size("YX")) > MAX_PIXELS and self.axes[self.paged_axes] != "X":
            raise ValueError(f"a volume of {voxels:,} voxels is past the limit of {MAX_PIXELS:,}")
        within = index[self.paged_axes :]
        samples = _gathered(lambda number: _decoded(self.read_page, number)[within], numbers)
        has_data = np.isfinite(samples) if samples.dtype.kind == "f" else None
        if self.no_data is not None:
            has_data = _both(has_data, ~_is_no_data(samples, self.no_data))
        if (read_coverage := self.read_coverage) is not None:
            has_data = _both(
                has_data, _gathered(lambda number: _decoded(read_coverage, number)[within], numbers)
            )
        return samples, None if has_data is None or has_data.all() else has_data

    def raster(self, index: Index, channel: int | str | None = None) -> Raster:
        """The picture or volume at one of the `raster_indices`, with all its channels or one."""
        kept = [axis for axis, place in zip(self.axes, index, strict=True) if place == ALL]
        order = sorted(range(len(kept)), key=lambda number: "YXCS".find(kept[number]))
        extent = sum(axis not in CHANNEL_AXES for axis in kept)
        channels = self._chosen_channels(channel)

        def channels_last(samples: Array) -> Array:
            samples = samples.transpose(order)
            return samples.reshape(*samples.shape[:extent], -1)

        samples, has_data = self.read(index)
        samples = channels_last(samples)
        pixels = samples[..., channels]
        position = {
            _AXIS_NAMES.get(axis, "page"): place + 1
            for axis, place in zip(self.axes, index, strict=True)
            if isinstance(place, int)
        }
        return Raster(
            pixels,
            self.is_rgb and pixels.shape[-1] == 3,
            None if self.alpha_sample is None else samples[..., self.alpha_sample],
            None if has_data is None else channels_last(has_data)[..., channels],
            self.calibration,
            position,
        )

    def _chosen_channels(self, channel: int | str | None) -> slice | list[int]:
        samples = self.size("S")
        channels = [n for n in range(self.size(CHANNEL_AXES)) if n % samples != self.alpha_sample]
        if channel is not None and len(channels) > 1:
            channels = [channels[self._channel_number(channel) - 1]]
        # A slice is a view, where a list would copy.
        is_run = channels[-1] - channels[0] == len(channels) - 1
        return slice(channels[0], channels[-1] + 1) if is_run else channels

    def _channel_number(self, channel: int | str) -> int:
        if isinstance(channel, int):
            if channel > self.channel_count:
                raise ValueError(f"has {self.channel_count} channels, so there is no channel {channel}")
            return channel
        names = self.channel_names or (("red", "green", "blue") if self.is_rgb else ())
        folded = [name.casefold() for name in names]
        if channel.casefold() not in folded:
            known = f"its channels are {', '.join(names)}" if names else "choose one by its number"
            raise ValueError(f"has no channel named {channel!r}; {known}")
        return folded.index(channel.casefold()) + 1


def stack_of(pixels: Array, **description: Any) -> Stack:
    """A stack of one page, from grey, grey and alpha, RGB or RGBA pixels with their channels last."""
    samples = pixels.shape[2] if pixels.ndim == 3 else 1
    return Stack(
        "YXS"[: pixels.ndim],
        pixels.shape,
        pixels.dtype,
        lambda _: pixels,
        is_rgb=samples >= 3,
        alpha_sample=samples - 1 if samples in (2, 4) else None,
        **description,
    )


def luma(rgb: Uint8s) -> Uint8s:
    """Pillow's grey of an RGB picture. It converts a copy, so it is given strips that stay in the cache."""
    grey, rows = np.empty(rgb.shape[:2], np.uint8), _STRIP_PIXELS // rgb.shape[1] + 1
    for top in range(0, len(rgb), rows):
        grey[top : top + rows] = np.asarray(Image.fromarray(rgb[top : top + rows]).convert("L"))
    return grey


def pixel_limit() -> int:
    """The most pixels that a file's picture may have: where Pillow's guard refuses, if the host keeps it."""
    guard = Image.MAX_IMAGE_PIXELS
    return MAX_PIXELS if guard is None else min(2 * int(guard), MAX_PIXELS)


def check_file_size(pixels: int, samples: int = 0) -> None:
    """Refuse what a header claims, before anything is decoded. Many bands count as RGBA would."""
    if max(pixels, samples // 4) > pixel_limit():
        raise _too_large()


def as_value_error(error: Exception) -> Exception:
    """What a decoder raised, as the error that callers expect of a bad file."""
    if isinstance(error, UnidentifiedImageError):
        return ValueError(
            "not a readable image (JPEG, PNG, TIFF, HEIC, BMP, GIF, WebP, AVIF, JPEG 2000, PNM)"
        )
    if isinstance(error, Image.DecompressionBombError):
        return _too_large()
    return error if isinstance(error, MemoryError) else ValueError(str(error) or "the file is damaged")


def _too_large() -> ValueError:
    return ValueError(f"is past the limit of {pixel_limit():,} pixels in a picture")


def _gathered(read: Callable[[int], Array], numbers: Array) -> Array:
    first = read(int(numbers.flat[0]))
    if numbers.ndim == 0:
        return first
    pages = np.empty((numbers.size, *first.shape), first.dtype)
    pages[0] = first
    for place, number in enumerate(numbers.ravel().tolist()[1:], start=1):
        pages[place] = read(number)
    return pages.reshape(*numbers.shape, *first.shape)


def _decoded(read: Callable[[int], Array], number: int) -> Array:
    try:
        return read(number)
    except Exception as error:  # decoders raise many types on damaged data
        raise as_value_error(error) from error


def _is_no_data(samples: Array, no_data: float) -> Bools:
    """Mapping programs mark holes with the largest float, but often state it to six digits only."""
    if samples.dtype.kind == "f" and _NEARLY_LARGEST_FLOAT32 < abs(no_data) < math.inf:
        return samples / no_data > 1 - 1e-5
    return np.asarray(samples == no_data)


def _both(first: Bools | None, second: Bools) -> Bools:
    return second if first is None else first & second


def _is_one_colour(pixels: Array) -> bool:
    return bool((pixels == pixels[0]).all())


def _rounded(values: Array, dtype: np.dtype[Any]) -> Array:
    return (values if dtype.kind == "f" else np.rint(values)).astype(dtype)
