"""What all the tables share: which images to measure, within which masks, and in what unit."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.app.batches import all_results
from fastimpl.app.files.decoding import FilePath, read_rasters
from fastimpl.app.files.folders import find_images
from fastimpl.app.files.images import is_one_image, is_path, listed_sources, read_image
from fastimpl.app.files.masks import find_masks, read_mask
from fastimpl.app.files.rasters import Raster
from fastimpl.app.notes import note
from refimpl._common.arrays import Array, Bools
from refimpl._common.checks import checked_mask, checked_masked_image
from refimpl._common.grey_scale import on_grey_scale
from refimpl._common.tree_arguments import Spacing, checked_spacing

Row: TypeAlias = dict[str, Any]
Masks: TypeAlias = FilePath | ArrayLike | None
Runner: TypeAlias = Callable[[str, Callable[["Task"], Any], Sequence["Task"]], Iterable[tuple[int, Any]]]
"""Given a description, the work and the tasks, it gives (position, result) for each that succeeds."""


@dataclass(frozen=True)
class Task:
    """One image to measure. `name` is its path, or its position among images that are not files."""

    source: Any
    name: str | int
    mask: Masks

    def rasters(self, volume: bool | None, channel: int | str | None) -> Iterator[Raster]:
        if (
            isinstance(self.source, np.ndarray)
            and self.source.ndim == 3
            and (volume or not is_one_image(self.source))
        ):
            has_data = ~np.ma.getmaskarray(self.source) & np.isfinite(np.asarray(self.source))
            return iter([Raster(np.asarray(self.source)[..., None], has_data=has_data[..., None])])
        return read_rasters(self.source, volume=volume, channel=channel)

    def pixels_that_count(self, shape: tuple[int, ...], has_data: Bools | None) -> Bools | None:
        """Those in the mask that are data. One picture can mask every slice of a volume."""
        if self.mask is None:
            return has_data
        mask: Any = self.mask
        if len(shape) == 3 and is_path(mask):
            slices = next(read_rasters(mask, volume=True)).grey
            mask = slices if slices.ndim == 3 else mask
        inside = checked_mask(mask, shape) if np.ndim(mask) == 3 else read_mask(mask, shape[-2:])
        return np.broadcast_to(np.asarray(inside), shape) & (True if has_data is None else has_data)


def read_mended(source: Any, channel: int | str | None, plane: int | None) -> Array:
    """One grey picture with its no-data masked, and without the hot and dead pixels that `mser` ignores."""
    stored = read_image(source, channel=channel, plane=plane, masked=True)
    image, inside = checked_masked_image(stored, None)
    return np.ma.array(on_grey_scale(image, None, inside)[0], mask=np.ma.getmask(stored))


def tasks_for(images: Any, masks: Masks) -> list[Task]:
    """A task for each image. `images` is one or several, and a path may be a folder."""
    sources: list[Any] = []
    for image in [images] if is_one_image(images) or _is_numeric(images) else listed_sources(images):
        is_folder = isinstance(image, str | os.PathLike) and Path(image).is_dir()
        sources += find_images([str(image)]) if is_folder else [image]
    names = [str(source) if is_path(source) else number for number, source in enumerate(sources)]
    if isinstance(masks, str | os.PathLike):
        paths = [source if is_path(source) else f"{number}.png" for number, source in enumerate(sources)]
        return list(map(Task, sources, names, find_masks(paths, masks)))
    return [Task(source, name, masks) for source, name in zip(sources, names, strict=True)]


def _is_numeric(images: Any) -> bool:
    """An array of numbers is one picture or one volume, never a list of pictures."""
    return isinstance(images, np.ndarray) and images.dtype.kind in "biuf"


def results_of(
    work: Callable[[Task], Any], tasks: Sequence[Task], runner: Runner | None
) -> list[tuple[Task, Any]]:
    """Each task that succeeds, with its result. With no runner, the first failure raises ValueError."""

    def named(task: Task) -> Any:
        try:
            return work(task)
        except ValueError as error:
            if not is_path(task.source) or str(task.name) in str(error):
                raise
            raise ValueError(f"{task.name}: {error}") from error

    done = enumerate(all_results(named, tasks)) if runner is None else runner("Measuring", named, tasks)
    return [(tasks[position], result) for position, result in done]


def spacing_and_unit(raster: Raster, pixel_size: Spacing, unit: str | None) -> tuple[tuple[float, ...], str]:
    """The size of a pixel along each axis, and its unit: as given, else as in the file, else 1 pixel."""
    axes = raster.pixels.ndim - 1
    if pixel_size is None:
        if raster.spacing is None and raster.calibration.pixel_size is not None:
            note("a volume with no distance between its slices is measured in pixels; give a pixel size")
        if raster.spacing is None:
            return (1.0,) * axes, "pixel"
        return raster.spacing, raster.calibration.unit or "unit"
    given = np.atleast_1d(pixel_size).tolist()
    if len(given) == 1:  # The width. Pixels keep the proportions that the file gives them.
        own = raster.spacing or (1.0,) * axes
        given = [given[0] * (side / own[-1]) for side in own]
    return tuple(checked_spacing(given[-axes:], axes).tolist()), unit or "unit"
