"""Arguments and options that several commands share."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"


class Backend(StrEnum):
    fast = "fast"
    reference = "reference"


# With Typer's own check, one unreadable path in a list would stop the whole run.
ImagesArgument = Annotated[
    list[Path], typer.Argument(metavar="IMAGES...", help="Image files or folders.", readable=False)
]
IncludeOption = Annotated[
    list[str] | None,
    typer.Option(metavar="GLOB", help="Take only images with such a name or folder. May be repeated."),
]
ExcludeOption = Annotated[
    list[str] | None,
    typer.Option(
        metavar="GLOB", help="Pass over such names or folders, as in '*_mask.png'. May be repeated."
    ),
]
FormatOption = Annotated[Format, typer.Option("--format", help="How to print the results.")]
BackendOption = Annotated[Backend, typer.Option(help="The compiled kernels, or the slow oracle.")]
JobsOption = Annotated[
    int | None,
    typer.Option(min=1, help="Most threads to use.  [default: MORPHOTEX_THREADS, or every usable core]"),
]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Dask cluster with this scheduler.")
]
HtmlOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write a self-contained page with thumbnails.")
]
MasksOption = Annotated[
    Path | None,
    typer.Option(
        metavar="FOLDER", help="Masks named like the images, or one file for all. Black pixels do not count."
    ),
]
ChannelOption = Annotated[
    str | None,
    typer.Option(metavar="NUMBER|NAME", help="Use one channel or band, counting from 1.  [default: all]"),
]
PlaneOption = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="NUMBER",
        help="The page, slice or time point, from 1.  [default: first, or middle slice]",
    ),
]
