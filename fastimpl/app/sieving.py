"""Which shapes a filter keeps, and how it runs over the pictures and volumes of a stack."""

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
from fastimpl.app.files.rasters import ALL, Index, Raster, Stack
from fastimpl.threads import in_threads, streamed
from refimpl._common.arrays import Array, Bools
from refimpl._common.checks import checked_choice, checked_integer, checked_number
from refimpl._common.tree_arguments import NAMED_ATTRIBUTES, RULES

DEFAULT_AREA = 64

_TREES = {"bright": ["max_tree"], "dark": ["min_tree"], "both": ["max_tree", "min_tree"]}


@dataclass(frozen=True)
class Sieve:
    """Which shapes a filter keeps: those whose attribute lies from `lowest` to `highest`, ends included.

    Parameters
    ----------
    attribute : {"area", "noncompactness", "contrast", "height", "volume", "inertia", "perimeter", "entropy"}
    lowest, highest : float, optional
        In pixels or voxels, and the image's own grey levels. With neither, areas from 64 are kept.
    shapes : {"bright", "dark", "both"}
        Both is bright, then dark.
    rule : {"subtractive", "direct", "min", "max", "viterbi"}
        What happens inside a removed shape, as in `attribute_filter`.
    connectivity : {1, 2, 3}
        Along how many axes neighbours may differ. A picture takes 3 as 2.

    Examples
    --------
    >>> import numpy as np, fastimpl
    >>> fastimpl.Sieve("area", highest=2).apply(np.uint8([[0, 5, 5, 5, 0, 7, 0]])).tolist()
    [[0, 0, 0, 0, 0, 7, 0]]
    """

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

    def apply(
        self,
        image: Array,
        backend: str = "fast",
        mask: Bools | None = None,
        spacing: tuple[float, ...] | None = None,
    ) -> Array:
        """Filter a grey picture or volume. Pixels outside the mask stay as they are.

        `spacing` is the step along each axis, with which noncompactness measures true shapes.
        """
        impl, connectivity = package_of(backend), min(self.connectivity, image.ndim)
        lowest = DEFAULT_AREA if self.lowest is None and self.highest is None else self.lowest or 0
        highest = math.inf if self.highest is None else self.highest
        for builder in _TREES[self.shapes]:
            if self.attribute == "area" and self.highest is None:  # all rules agree, and this is quicker
                sieve = impl.area_opening if builder == "max_tree" else impl.area_closing
                image = sieve(image, math.ceil(min(lowest, image.size)), connectivity, mask)
                continue
            tree = getattr(impl, builder)(image, connectivity, mask)
            is_shape = self.attribute == "noncompactness"
            values = impl.noncompactness(tree, spacing) if is_shape else getattr(impl, self.attribute)(tree)
            filtered = impl.attribute_filter(tree, (lowest <= values) & (values <= highest), self.rule)
            image = filtered if mask is None else np.where(mask, filtered, image)
        return image


@dataclass
class StackFilter:
    """One file's filtering. A thread holds one block: the fewest pages that make a picture or a volume."""

    sieve: Sieve
    backend: str
    volume: bool | None
    changed: int = 0
    total: int = 0
    reading: Lock = field(default_factory=Lock)

    def pages(self, stack: Stack, folder: Path) -> Iterator[Array]:
        """The stack's filtered pages, in their stored order. `folder` may hold a temporary file."""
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

        return _in_order(numbered_pages(), folder)

    def _block(self, stack: Stack, index: Index, spatial: set[int]) -> tuple[Array, Bools]:
        """The filtered samples, and which pixels changed."""
        with self.reading:
            samples, has_data = stack.read(index)
        # Regroup the block as a row of pictures or volumes, each with the samples of a pixel last.
        axes = [number for number, place in enumerate(index) if place == ALL]
        order = np.argsort([2 if stack.axes[axis] == "S" else axis in spatial for axis in axes], stable=True)
        shape = (-1, *(stack.shape[axis] for axis in sorted(spatial)), stack.size("S"))
        before = samples.transpose(order).reshape(shape)
        masks = None if has_data is None else has_data.transpose(order).reshape(shape)
        after = np.empty_like(before)
        for number, pixels in enumerate(before):
            self._filter_into(after[number], stack, pixels, None if masks is None else masks[number])
        changed = after != before if masks is None else (after != before) & masks
        if stack.no_data is not None:
            _step_off(after, before, changed & (after == stack.no_data))
        restored = after.reshape(np.take(samples.shape, order)).transpose(np.argsort(order))
        return restored, changed[..., 0] if stack.size("S") == 1 else changed.any(axis=-1)

    def _filter_into(self, after: Array, stack: Stack, pixels: Array, has_data: Bools | None) -> None:
        """One picture or volume, with its samples last."""
        samples, spacing = (
            list(range(pixels.shape[-1])),
            stack.calibration.spacing(3) if pixels.ndim == 4 else None,
        )
        if (alpha := stack.alpha_sample) is not None:
            samples.remove(alpha)
            after[...], opacity = pixels, pixels[..., alpha]
            raster = Raster(pixels[..., samples], alpha=opacity, calibration=stack.calibration)
            if raster.is_drawing and pixels.dtype.kind == "u":
                # A drawing is filtered as it shows, and on a white ground more ink is darker.
                as_shown = np.invert if raster.ground else np.asarray
                after[..., alpha] = as_shown(self.sieve.apply(as_shown(opacity), self.backend))
                return
            visible = np.broadcast_to(opacity[..., np.newaxis] > 0, pixels.shape)
            has_data = visible if has_data is None else has_data & visible

        def filter_sample(sample: int) -> None:
            values, mask = pixels[..., sample], None if has_data is None else has_data[..., sample]
            is_empty = mask is not None and not mask.any()
            after[..., sample] = values if is_empty else self.sieve.apply(values, self.backend, mask, spacing)

        in_threads(filter_sample, samples)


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
