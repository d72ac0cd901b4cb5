"""`morphotex index`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fastimpl.app.commands.options import (
    Backend,
    BackendOption,
    ChannelOption,
    ExcludeOption,
    Format,
    FormatOption,
    IncludeOption,
    JobsOption,
    PlaneOption,
    SchedulerOption,
)
from fastimpl.app.commands.output import progress
from fastimpl.app.commands.running import Run, running
from fastimpl.app.commands.upkeep import (
    CheckOption,
    DropMissingOption,
    ListOption,
    RemoveOption,
    print_outcome,
)

if TYPE_CHECKING:
    from fastimpl.app.storage.updates import Wanted


class SearchFeatures(StrEnum):
    auto = "auto"
    si_lps = "si-lps"
    sv_lps = "sv-lps"


FeaturesOption = Annotated[
    SearchFeatures | None,
    typer.Option(
        help="Our default, or the paper's local pattern spectra.  [default: the index's; else auto]"
    ),
]


def command(
    index: Annotated[Path, typer.Argument(help="The index, a folder that is created if need be.")],
    images: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[IMAGES]...", help="Image files or folders.", readable=False),
    ] = None,
    features: FeaturesOption = None,
    longest_side: Annotated[
        int | None,
        typer.Option(
            metavar="PIXELS",
            help="Raise it to find small things in large pictures.  [default: the index's; else 640]",
        ),
    ] = None,
    categories: Annotated[
        bool, typer.Option("--categories", help="IMAGES are folders with one sub-folder per category.")
    ] = False,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    listing: ListOption = False,
    remove: RemoveOption = None,
    drop_missing: DropMissingOption = False,
    check: CheckOption = False,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
    output: FormatOption = Format.table,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Create an index of images to search, or bring one up to date."""
    if not (images or listing or remove or drop_missing or check):
        raise typer.BadParameter("give IMAGES, --list, --remove, --drop-missing or --check")
    with running(jobs, scheduler, include, exclude) as run:
        from fastimpl.app.retrieval.index import ImageIndex
        from fastimpl.app.storage.removals import keys_matching, missing_keys
        from fastimpl.app.storage.updates import Changes

        opened = ImageIndex(
            index,
            features and features.value,
            longest_side=longest_side,
            channel=channel,
            plane=plane,
            backend=backend.value,
            client=run.client,
        )
        wanted = _wanted(run, images, categories) if images else []
        removed = opened.store.remove(keys_matching(opened.store, remove)) if remove else 0
        # Moved files are followed before missing ones are dropped, and damage is mended before the check.
        changes = opened.update(wanted, progress, images) if images and wanted else Changes()
        if drop_missing:
            removed += opened.store.remove(missing_keys(opened.store))
        if check:
            opened.check(progress)
        elif removed:
            opened.tidy(progress)
        print_outcome(run, opened.store, changes, removed, "category", listing, output)


def _wanted(run: Run, images: list[Path], categories: bool) -> list["Wanted"]:
    from fastimpl.app.files.folders import key_of
    from fastimpl.app.storage.updates import Wanted

    if not categories:
        return [Wanted(key_of(path), path) for path in run.images(images)]
    return [Wanted(key_of(path), path, name) for path, name in zip(*run.examples(*images), strict=True)]
