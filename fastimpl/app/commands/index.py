"""`morphotex index`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fastimpl.app.commands.options import (
    Backend,
    BackendOption,
    Format,
    FormatOption,
    JobsOption,
    SchedulerOption,
)
from fastimpl.app.commands.output import progress
from fastimpl.app.commands.running import running
from fastimpl.app.commands.upkeep import (
    DropMissingOption,
    ListOption,
    RemoveOption,
    print_outcome,
    unwanted_keys,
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
        list[Path] | None, typer.Argument(metavar="[IMAGES]...", help="Image files or folders.")
    ] = None,
    features: FeaturesOption = None,
    categories: Annotated[
        bool, typer.Option("--categories", help="IMAGES are folders with one sub-folder per category.")
    ] = False,
    listing: ListOption = False,
    remove: RemoveOption = None,
    drop_missing: DropMissingOption = False,
    check: Annotated[
        bool, typer.Option("--check", help="Check every stored byte, and mend the shortlist.")
    ] = False,
    output: FormatOption = Format.table,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Create an index of images to search, or bring one up to date."""
    if not (images or listing or remove or drop_missing or check):
        raise typer.BadParameter("give IMAGES, --list, --remove, --drop-missing or --check")
    with running(jobs, scheduler) as run:
        from fastimpl.app.retrieval.index import ImageIndex
        from fastimpl.app.storage.updates import Changes

        opened = ImageIndex(index, features and features.value, backend=backend.value, client=run.client)
        wanted = _wanted(images, categories) if images else []
        removed = 0
        if remove or (drop_missing and (len(opened) or not wanted)):
            removed = opened.store.remove(unwanted_keys(opened.store, remove, drop_missing))
        if check and (len(opened) or not wanted):
            opened.check(progress)
        changes = opened.update(wanted, progress) if wanted else Changes()
        if removed and not wanted:
            opened.tidy(progress)
        print_outcome(run, opened.store, changes, removed, "category", listing, output)


def _wanted(images: list[Path], categories: bool) -> list["Wanted"]:
    from fastimpl.app.files.folders import find_examples, find_images, key_of
    from fastimpl.app.storage.updates import Wanted

    if not categories:
        return [Wanted(key_of(path), path) for path in find_images(images)]
    return [Wanted(key_of(path), path, name) for path, name in zip(*find_examples(*images), strict=True)]
