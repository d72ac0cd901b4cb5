"""`morphotex measure`"""

import inspect
from collections.abc import Callable
from enum import StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer

from fastimpl.app.commands.options import (
    Backend,
    BackendOption,
    ChannelOption,
    ExcludeOption,
    Format,
    FormatOption,
    ImagesArgument,
    IncludeOption,
    JobsOption,
    MasksOption,
    PlaneOption,
)
from fastimpl.app.commands.output import print_rows
from fastimpl.app.commands.running import running
from fastimpl.app.commands.texture_options import numbers_in

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Tables of sizes, objects and features.")


class Shapes(StrEnum):
    bright = "bright"
    dark = "dark"


class ObjectShapes(StrEnum):
    bright = "bright"
    dark = "dark"
    auto = "auto"


class Report(StrEnum):
    bins = "bins"
    summary = "summary"


class Features(StrEnum):
    signature = "signature"
    bif = "bif"
    spectrum = "spectrum"


def _search_options(
    shapes: Annotated[
        ObjectShapes,
        typer.Option(
            help="Objects brighter or darker than their surroundings; auto decides for each picture."
        ),
    ] = ObjectShapes.bright,
    pixel_size: Annotated[
        str | None,
        typer.Option(
            metavar="SIZE|Z,Y,X", help="Replaces the file's own.  [default: the file's, or 1 pixel]"
        ),
    ] = None,
    unit: Annotated[str | None, typer.Option(help="The unit of --pixel-size, such as um.")] = None,
    min_area: Annotated[float, typer.Option(help="The smallest object, in pixels or voxels.")] = 10,
    max_area: Annotated[float | None, typer.Option(help="The largest object, in pixels or voxels.")] = None,
    smoothing: Annotated[
        float | None,
        typer.Option(help="In pixels. More suits speckled objects.  [default: 1, or more in heavy noise]"),
    ] = None,
    split: Annotated[bool, typer.Option(help="Cut clumps of round objects apart at their necks.")] = True,
    on_edge: Annotated[
        bool,
        typer.Option("--keep-edge/--skip-edge", help="Objects that touch the edge of the image or mask."),
    ] = True,
    masks: MasksOption = None,
    channel: ChannelOption = None,
    volume: Annotated[
        bool | None,
        typer.Option(
            "--volume/--planes",
            help="Measure a stack as a volume, or plane by plane.  [default: only a Z axis is a volume]",
        ),
    ] = None,
) -> dict[str, Any]:
    sizes = None if pixel_size is None else numbers_in(pixel_size, float, "--pixel-size")
    chosen = {"shapes": shapes.value, "pixel_size": sizes, "unit": unit, "masks": masks, "channel": channel}
    return chosen | {
        "min_area": min_area,
        "max_area": max_area,
        "smoothing": smoothing,
        "split": split,
        "on_edge": on_edge,
        "volume": volume,
    }


def with_search_options(command: Callable[..., None]) -> Callable[..., None]:
    """Show the options of `_search_options` in place of the command's parameter `search`."""
    shared = inspect.signature(_search_options).parameters
    own = [one for one in inspect.signature(command).parameters.values() if one.name != "search"]

    @wraps(command)
    def expanded(**arguments: Any) -> None:
        search = _search_options(**{name: arguments.pop(name) for name in shared})
        command(**arguments, search=search)

    parameters = [one.replace(kind=one.KEYWORD_ONLY) for one in (*own, *shared.values())]
    expanded.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    expanded.__annotations__ = {one.name: one.annotation for one in parameters}
    return expanded


@app.command()
@with_search_options
def sizes(
    images: ImagesArgument,
    search: dict[str, Any],
    report: Annotated[
        Report, typer.Option(help="A row for each size bin, or D10, D50 and D90.")
    ] = Report.bins,
    output: FormatOption = Format.table,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
) -> None:
    """The size distribution of each image's grains, pores or particles, weighted by area or volume."""
    with running(jobs, None, include, exclude) as run:
        from fastimpl.app.measuring.objects import measure_sizes

        rows = measure_sizes(
            run.images(images), report=report.value, backend=backend.value, runner=run.each, **search
        )
        _print(rows, output, ("image", "unit", "equivalent_diameter", "share"))


@app.command()
@with_search_options
def objects(
    images: ImagesArgument,
    search: dict[str, Any],
    labels: Annotated[Path | None, typer.Option(metavar="FOLDER", help="Write label images here.")] = None,
    overlay: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write the pictures here, with objects outlined.")
    ] = None,
    output: FormatOption = Format.table,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
) -> None:
    """The size, place, shape and intensity of each object. Uneven light needs no threshold."""
    with running(jobs, None, include, exclude) as run:
        from fastimpl.app.measuring.objects import measure_objects

        rows = measure_objects(
            run.images(images),
            labels=labels,
            overlay=overlay,
            backend=backend.value,
            runner=run.each,
            **search,
        )
        _print(rows, output, ("image", "unit", "label", "area"))


@app.command()
def features(
    images: ImagesArgument,
    kind: Annotated[
        Features,
        typer.Option("--features", help="The texture signature, BIF columns or the pattern spectrum."),
    ] = Features.signature,
    shapes: Annotated[
        Shapes, typer.Option(help="Those brighter or darker than their surroundings.")
    ] = Shapes.bright,
    npy: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the values here, a row for each image.")
    ] = None,
    output: Annotated[
        Format | None, typer.Option("--format", help="[default: csv; with --npy, only a list of the images]")
    ] = None,
    masks: MasksOption = None,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
) -> None:
    """A row of features for each image, for a model of your own."""
    with running(jobs, None, include, exclude) as run:
        from fastimpl.app.files.outputs import check_output
        from fastimpl.app.measuring.features import KIND, measure_features

        if npy is not None:
            check_output(npy, KIND)
        table = measure_features(
            run.images(images),
            kind.value,
            shapes=shapes.value,
            masks=masks,
            channel=channel,
            plane=plane,
            backend=backend.value,
            runner=run.each,
        )
        if npy is not None:
            table.save(npy)
        if npy is not None and output is None:
            print_rows(
                [{"image": image, "row": row} for row, image in enumerate(table.images)],
                Format.csv,
                ["image", "row"],
            )
        else:
            _print(table.rows(), output or Format.csv, ("image", *table.names))


def _print(rows: list[dict[str, Any]], output: Format, fields_if_empty: tuple[str, ...]) -> None:
    if output == Format.table:  # Four decimals would show a cell's area in square millimetres as 0.
        rows = [{field: _readable(value) for field, value in row.items()} for row in rows]
    print_rows(rows, output, () if rows else fields_if_empty)


def _readable(value: Any) -> Any:
    return f"{value:.2e}" if isinstance(value, float) and 0 < abs(value) < 0.005 else value
