"""`morphotex duplicates`."""

from pathlib import Path
from typing import Annotated

import typer

from fastimpl.app.commands.options import (
    Backend,
    BackendOption,
    ChannelOption,
    ExcludeOption,
    Format,
    FormatOption,
    HtmlOption,
    IncludeOption,
    JobsOption,
    PlaneOption,
    SchedulerOption,
)
from fastimpl.app.commands.output import print_rows, progress, tell
from fastimpl.app.commands.running import Run, running

_FIELDS = ("group", "image", "relation", "width", "height", "bytes", "keep", "match")


def command(
    images: Annotated[
        list[Path],
        typer.Argument(metavar="IMAGES...", help="Image files or folders, or one index.", readable=False),
    ],
    against: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="OTHER", help="Match IMAGES only with this folder or index, all of which is kept."
        ),
    ] = None,
    scenes: Annotated[
        bool, typer.Option("--scenes", help="Also group other shots of the same thing.")
    ] = False,
    longest_side: Annotated[
        int | None,
        typer.Option(
            metavar="PIXELS", help="Raise it to find small things in large pictures.  [default: 640]"
        ),
    ] = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    html: HtmlOption = None,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
    output: FormatOption = Format.table,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Group copies and crops, and say which to keep. No file is changed."""
    with running(jobs, scheduler, include, exclude) as run:
        from fastimpl.app.duplicates.finding import find_duplicates
        from fastimpl.app.duplicates.review import summary_of, write_groups
        from fastimpl.app.files.images import Reading
        from fastimpl.app.files.reports import check_report

        if html:
            check_report(html)
        found = find_duplicates(
            _pictures(run, images),
            against=_pictures(run, against) if against else None,
            scenes=scenes,
            progress=progress,
            fail=run.fail,
            longest_side=longest_side,
            channel=channel,
            plane=plane,
            backend=backend.value,
            client=run.client,
        )
        print_rows([vars(one) for one in found], output, _FIELDS)
        if output == Format.table:
            tell(summary_of(found))
        if html:
            write_groups(html, found, Reading(channel, plane))


def _pictures(run: Run, paths: list[Path]) -> list[Path]:
    from fastimpl.app.storage.store import is_store

    if len(paths) > 1 or not is_store(paths[0]):
        return run.images(paths)
    if run.include or run.exclude:
        raise ValueError(f"{paths[0]}: --include and --exclude choose among files, not within an index")
    return paths
