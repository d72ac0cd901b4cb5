"""Attribute filtering of image files: every picture or volume in them, at its own depth."""

import math
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import IO

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.files.decoding import FilePath, ImageFile, naming, open_image
from fastimpl.app.files.outputs import check_output, write_output, writing
from fastimpl.app.files.png_writing import png_bytes, what_png_would_lose
from fastimpl.app.files.rasters import ALL, Index, Raster, Stack
from fastimpl.threads import in_threads, streamed
from refimpl._common.arrays import Array, Bools
from refimpl._common.checks import checked_choice, checked_integer, checked_number
from refimpl._common.tree_arguments import NAMED_ATTRIBUTES, RULES

DEFAULT_AREA = 64

_KIND = "filter"
_TIFF_SUFFIXES = (".tif", ".tiff")
_TREES = {"bright": ["max_tree"], "dark": ["min_tree"], "both": ["max_tree", "min_tree"]}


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
        checked_integer(self.connectivity, "connectivity", 1, 3)
        if self.lowest is not None:
            checked_number(self.lowest, "--min", 0)
        if self.highest is not None:
            checked_number(self.highest, "--max", self.lowest or 0)
        if self.lowest is None and self.highest is None and self.attribute != "area":
            raise ValueError(f"filtering by {self.attribute} needs --min or --max")

    def apply(self, image: Array, backend: str = "fast", mask: Bools | None = None) -> Array:
        """Filter a grey picture or volume. Pixels outside the mask stay as they are."""
        impl, connectivity = package_of(backend), min(self.connectivity, image.ndim)
        lowest = DEFAULT_AREA if self.lowest is None and self.highest is None else self.lowest or 0
        highest = math.inf if self.highest is None else self.highest
        for builder in _TREES[self.shapes]:
            if self.attribute == "area" and self.highest is None:  # all rules agree, and this is quicker
                sieve = impl.area_opening if builder == "max_tree" else impl.area_closing
                image = sieve(image, math.ceil(min(lowest, image.size)), connectivity, mask)
                continue
            tree = getattr(impl, builder)(image, connectivity, mask)
            values = getattr(impl, self.attribute)(tree)
            filtered = impl.attribute_filter(tree, (lowest <= values) & (values <= highest), self.rule)
            image = filtered if mask is None else np.where(mask, filtered, image)
        return image


def filter_file(
    source: FilePath, target: FilePath, sieve: Sieve, backend: str = "fast", *, volume: bool | None = None
) -> float:
    """Filter every picture or volume of a file, and write them back with their axes and metadata.

    Each channel or band is filtered on its own. No-data and transparent pixels stay as they are.

    Parameters
    ----------
    source : path
    target : path
        A .tif file, or a .png file if that can hold all that the source has. An existing file is replaced
        only if this function wrote it.
    sieve : Sieve
        Which shapes to keep.
    backend : {"fast", "reference"}
    volume : bool, optional
        By default the slices of a declared Z axis make a volume, and time points and plain pages are
        separate pictures. True makes a volume of plain pages too, and False makes every slice a picture.

    Returns
    -------
    float
        The share of the pixels that changed.

    Examples
    --------
    >>> import pathlib, tempfile, numpy as np, tifffile, fastimpl
    >>> folder = pathlib.Path(tempfile.mkdtemp())
    >>> tifffile.imwrite(folder / "in.tif", np.uint16([[0, 900, 0, 700, 700]]))
    >>> fastimpl.filter_file(folder / "in.tif", folder / "out.tif", fastimpl.Sieve("area", lowest=2))
    0.2
    >>> tifffile.imread(folder / "out.tif").tolist()
    [[0, 0, 0, 700, 700]]
    """
    suffix = Path(target).suffix.lower()
    if suffix not in (".png", *_TIFF_SUFFIXES):
        raise ValueError(f"{target}: the output must be .png or .tif, which store every value exactly")
    check_output(target, _KIND, [source])
    with open_image(source) as file, naming(file.name):
        filtering = _Filtering(sieve, backend, volume, Path(target).parent)
        if suffix == ".png":
            write_output(target, _KIND, _as_png(file, filtering))
        else:
            from fastimpl.app.files.tiff_writing import write_like

            with writing(target, _KIND) as output:
                write_like(output, _KIND, file.stacks, filtering.pages)
    return filtering.changed / filtering.total


def _as_png(file: ImageFile, filtering: "_Filtering") -> bytes:
    if lost := what_png_would_lose(file):
        raise ValueError(f"PNG cannot hold {lost}; write a .tif")
    (stack,) = file.stacks
    (page,) = filtering.pages(stack)
    pixels = np.moveaxis(page, 0, -1) if stack.axes.startswith("S") else page
    return png_bytes(pixels, _KIND, stack.calibration, stack.colour_table, stack.colour_profile)


@dataclass
class _Filtering:
    """One file's filtering. A thread holds one block: the fewest pages that make a picture or a volume."""

    sieve: Sieve
    backend: str
    volume: bool | None
    folder: Path
    changed: int = 0
    total: int = 0
    reading: Lock = field(default_factory=Lock)

    def pages(self, stack: Stack) -> Iterator[Array]:
        """The stack's filtered pages, in their stored order."""
        slices = stack.volume_axis(self.volume)
        spatial = {number for number, axis in enumerate(stack.axes) if axis in "YX" or number == slices}
        blocks = list(stack.indices(spatial | set(range(stack.paged_axes, len(stack.axes)))))
        filtered = streamed(lambda index: self._block(stack, index, spatial), blocks, ahead=1)

        def numbered_pages() -> Iterator[tuple[int, Array]]:
            for index, (block, changed) in zip(blocks, filtered, strict=True):
                self.changed += int(np.count_nonzero(changed))
                self.total += changed.size
                numbers = stack.page_numbers[index[: stack.paged_axes]].ravel().tolist()
                yield from zip(numbers, block.reshape(-1, *stack.shape[stack.paged_axes :]), strict=True)

        return _in_order(numbered_pages(), self.folder)

    def _block(self, stack: Stack, index: Index, spatial: set[int]) -> tuple[Array, Bools]:
        """The filtered samples, and which pixels changed."""
        with self.reading:
            samples, has_data = stack.read(index)
        kept = [number for number, place in enumerate(index) if place == ALL]
        # The block as a row of pictures or volumes, each with the samples of a pixel last.
        order = sorted(
            range(len(kept)),
            key=lambda n: (stack.axes[kept[n]] == "S" and kept[n] not in spatial, kept[n] in spatial),
        )
        shape = (-1, *(stack.shape[number] for number in sorted(spatial)), stack.size("S"))
        before = samples.transpose(order).reshape(shape)
        masks = None if has_data is None else has_data.transpose(order).reshape(shape)
        after = np.stack(
            [
                self._pixels(stack, pixels, None if masks is None else masks[n])
                for n, pixels in enumerate(before)
            ]
        )
        changed = after != before if masks is None else (after != before) & masks
        if stack.no_data is not None:
            _step_off(after, before, changed & (after == stack.no_data))
        restored = after.reshape([samples.shape[n] for n in order]).transpose(np.argsort(order))
        return restored, changed.any(axis=-1)

    def _pixels(self, stack: Stack, pixels: Array, has_data: Bools | None) -> Array:
        """One picture or volume, with its samples last."""
        alpha = stack.alpha_sample
        visible = None
        if alpha is not None:
            raster = Raster(
                np.delete(pixels, alpha, -1), alpha=pixels[..., alpha], calibration=stack.calibration
            )
            if raster.is_drawing and pixels.dtype.kind == "u":
                return np.insert(raster.pixels, alpha, self._drawing(pixels[..., alpha], raster.ground), -1)
            visible = pixels[..., alpha] > 0

        def filtered(sample: int) -> Array:
            masks = [
                mask
                for mask in (visible, has_data if has_data is None else has_data[..., sample])
                if mask is not None
            ]
            mask = np.logical_and.reduce(masks) if masks else None
            if sample == alpha or (mask is not None and not mask.any()):
                return pixels[..., sample]
            return self.sieve.apply(pixels[..., sample], self.backend, mask)

        return np.stack(in_threads(filtered, range(pixels.shape[-1])), axis=-1)

    def _drawing(self, alpha: Array, ground: float) -> Array:
        """Filter a drawing as it shows. On a white ground, more ink is darker."""
        return ~self.sieve.apply(~alpha, self.backend) if ground else self.sieve.apply(alpha, self.backend)


def _step_off(after: Array, before: Array, clashes: Bools) -> None:
    """A new value that equals the no-data value would become a hole, so it moves one step back."""
    new, old = after[clashes], before[clashes]
    after[clashes] = (
        np.nextafter(new, old) if after.dtype.kind == "f" else np.where(old > new, new + 1, new - 1)
    )


def _in_order(pages: Iterator[tuple[int, Array]], folder: Path) -> Iterator[Array]:
    """Where a file interleaves its volumes, the pages that come early wait on disk, and not in memory."""
    with ExitStack() as opened:
        spool: IO[bytes] | None = None
        waiting: dict[int, int] = {}
        turn = 0
        for number, page in pages:
            if number > turn:
                spool = spool or opened.enter_context(tempfile.TemporaryFile(dir=folder))
                waiting[number] = spool.seek(0, 2 if waiting else 0)
                np.save(spool, page)
                continue
            yield page
            turn += 1
            while spool is not None and turn in waiting:
                spool.seek(waiting.pop(turn))
                yield np.load(spool)
                turn += 1
            if spool is not None and not waiting:
                spool.truncate(0)
