"""Tables of the objects in image files, and of their sizes."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from fastimpl.app.backends import package_of
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.outputs import output_stems
from fastimpl.app.files.rasters import Calibration, Raster
from fastimpl.app.measuring.pictures import LABELS, OVERLAY, write_label_image, write_overlay
from fastimpl.app.measuring.tasks import Masks, Row, Runner, Task, results_of, spacing_and_unit, tasks_for
from fastimpl.app.notes import note
from refimpl._common.arrays import Array
from refimpl._common.checks import checked_choice
from refimpl._common.tree_arguments import Spacing, checked_spacing
from refimpl.extensions.objects import Objects, size_distribution


@dataclass(frozen=True, kw_only=True)
class ObjectSearch:
    """Which objects to look for in a file, and in what unit to measure them.

    Parameters
    ----------
    shapes, min_area, max_area, smoothing, split
        As for `find_objects`. Sizes are in pixels.
    on_edge : bool
        Whether to keep the objects that touch the edge of the image or of its mask, and so may be cut short.
    pixel_size : float, or one for each axis in the order (z, y, x), optional
        It replaces the file's own. With neither, the unit is the pixel.
    unit : str, optional
        The name of the unit of `pixel_size`.
    channel, volume
        As for `read_rasters`. An array of three axes is a volume, unless its last has 1, 3 or 4 channels.
    backend : "fast" or "reference"

    Examples
    --------
    >>> ObjectSearch(shapes="dark", pixel_size=0.25, unit="um").min_area
    10
    """

    shapes: str = "bright"
    min_area: float = 10
    max_area: float | None = None
    smoothing: float | None = None
    split: bool = True
    on_edge: bool = True
    pixel_size: Spacing = None
    unit: str | None = None
    channel: int | str | None = None
    volume: bool | None = None
    backend: str = "fast"

    def __post_init__(self) -> None:
        # A trial on one pixel refuses a bad option once, before any file is read.
        self._objects(np.zeros((1, 1), np.uint8), smoothing=self.smoothing or 0)
        if self.pixel_size is not None:
            checked_spacing(self.pixel_size, min(max(np.size(self.pixel_size), 1), 3))
        elif self.unit is not None:
            raise ValueError("a unit needs a pixel size: the file's own size comes with its own unit")

    def in_file(self, task: Task) -> Iterator[tuple[Raster, Objects, Row]]:
        """Each picture or volume of a file, its objects, and the fields that all its rows start with."""
        for raster in task.rasters(self.volume, self.channel):
            grey, (spacing, unit) = raster.grey, spacing_and_unit(raster, self.pixel_size, self.unit)
            mask = task.pixels_that_count(grey.shape, raster.mask)
            objects = self._objects(grey, smoothing=self.smoothing, mask=mask, spacing=spacing)
            objects = objects if self.on_edge else objects[~objects.on_edge]
            if not len(objects):
                note(f"{task.name}: no objects stand out; try more smoothing, or the other shapes")
            yield raster, objects, {"image": task.name, **raster.position, "unit": unit}

    def _objects(self, image: Array, **more: Any) -> Objects:
        options = {name: getattr(self, name) for name in ("shapes", "min_area", "max_area", "split")}
        return package_of(self.backend).find_objects(image, **options, **more)


def measure_objects(
    images: Any,
    *,
    masks: Masks = None,
    labels: FilePath | None = None,
    overlay: FilePath | None = None,
    runner: Runner | None = None,
    **search: Any,
) -> list[Row]:
    """A table of the objects in images or volumes, found by `find_objects` and measured in real units.

    Parameters
    ----------
    images : a file, a folder or an array, or a list of these
    masks : a folder of masks named like the images, or one file or array for all, optional
        Only pixels where it is not zero count. No-data and transparent pixels never do.
    labels, overlay : folders, optional
        Where to write each picture's label image, and the picture with its objects outlined.
    runner : callable, optional
        It runs the work on each image, to show progress or pass over failures. By default one raises.
    **search
        The options of `ObjectSearch`, such as `shapes="dark"` or `pixel_size=0.5`.

    Returns
    -------
    list of dict
        A row for each object, as `pandas.DataFrame` takes: `image`, the place in the file if it holds several
        pictures, `unit`, the columns of `Objects.columns`, and `shapes`, which is "bright" or "dark".

    Examples
    --------
    >>> (row,) = measure_objects(np.pad(np.ones((20, 30)), 9), smoothing=0, pixel_size=0.5, unit="um")
    >>> row["area"], row["unit"]
    (150.0, 'um')
    """
    finder, tasks = ObjectSearch(**search), tasks_for(images, masks)
    names = [str(task.name) for task in tasks]
    inputs = [
        name for name in names if name.endswith((LABELS, OVERLAY))
    ]  # those that an output could replace
    stems = dict(zip(names, output_stems(names, ""), strict=True))

    def rows(task: Task) -> Iterator[Row]:
        for raster, objects, first in finder.in_file(task):
            stem = "-".join(
                [str(stems[str(task.name)]), *(f"{axis}{at}" for axis, at in raster.position.items())]
            )
            if labels is not None:
                write_label_image(Path(labels, stem), objects, _calibrated(raster, objects, finder), inputs)
            if overlay is not None:
                write_overlay(Path(overlay, stem), objects, raster, inputs)
            yield from _rows(first, objects.columns(), _shapes(objects))

    return _table(rows, tasks, runner)


def measure_sizes(
    images: Any, *, report: str = "bins", masks: Masks = None, runner: Runner | None = None, **search: Any
) -> list[Row]:
    """A table of each image's size distribution, weighted by area or volume: see `size_distribution`.

    Parameters
    ----------
    images, masks, runner, **search
        As for `measure_objects`.
    report : "bins" or "summary"

    Returns
    -------
    list of dict
        Rows that start and end as those of `measure_objects` do. With "bins" there is one for each size bin,
        with the columns of `SizeDistribution.columns`. With "summary" there is one for each picture: `count`,
        the share of the picture that the objects cover as `coverage`, and `d10`, `d50` and `d90`, or None.

    Examples
    --------
    >>> (row,) = measure_sizes(np.pad(np.ones((20, 30)), 9), report="summary", smoothing=0)
    >>> row["count"], round(row["d50"], 1), row["unit"]
    (1, 27.6, 'pixel')
    """
    finder, is_summary = (
        ObjectSearch(**search),
        checked_choice(report, "report", ("bins", "summary")) != "bins",
    )

    def rows(task: Task) -> Iterator[Row]:
        for _, objects, first in finder.in_file(task):
            sizes = size_distribution(objects)
            if not is_summary:
                yield from _rows(first, sizes.columns(), _shapes(objects))
                continue
            deciles = {name: getattr(sizes, name) if len(objects) else None for name in ("d10", "d50", "d90")}
            yield first | {"count": len(objects), "coverage": objects.coverage} | deciles | _shapes(objects)

    return _table(rows, tasks_for(images, masks), runner)


def _shapes(objects: Objects) -> Row:
    return {"shapes": "bright" if objects.bright else "dark"}


def _rows(first: Row, columns: Mapping[str, Array], last: Row) -> list[Row]:
    values = zip(*(column.tolist() for column in columns.values()), strict=True)
    return [first | dict(zip(columns, row, strict=True)) | last for row in values]


def _table(rows: Callable[[Task], Iterator[Row]], tasks: list[Task], runner: Runner | None) -> list[Row]:
    """All the rows, with the same fields: one that does not apply to a row, such as `volume`, is None."""
    table = [row for _, part in results_of(lambda task: list(rows(task)), tasks, runner) for row in part]
    layouts = dict.fromkeys(map(tuple, table))
    if len(layouts) < 2:
        return table
    places = [field for layout in layouts for field in layout[: layout.index("unit")]]
    blank = dict.fromkeys([*places, *(field for layout in layouts for field in layout)])
    return [blank | row for row in table]


def _calibrated(raster: Raster, objects: Objects, search: ObjectSearch) -> Calibration:
    """The file's calibration, with the pixel size that the user gave, if it came with a unit."""
    if search.unit is None:
        return raster.calibration
    *slices, down, across = objects.spacing.tolist()
    return replace(
        raster.calibration,
        pixel_size=(down, across),
        slice_spacing=next(iter(slices), None),
        unit=search.unit,
        dpi=None,
    )
