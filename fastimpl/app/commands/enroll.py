"""`morphotex enroll`."""

from pathlib import Path
from typing import Annotated, Any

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
from fastimpl.app.commands.texture_options import with_texture_options
from fastimpl.app.commands.upkeep import (
    DropMissingOption,
    ListOption,
    RemoveOption,
    print_outcome,
    unwanted_keys,
)


@with_texture_options
def command(
    gallery: Annotated[Path, typer.Argument(help="The gallery, a folder that is created if need be.")],
    options: dict[str, Any],
    examples: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[EXAMPLES]...", help="Folders with one sub-folder per class."),
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="EXAMPLES are images, or folders of them, of this class."),
    ] = None,
    listing: ListOption = False,
    remove: RemoveOption = None,
    remove_class: Annotated[
        list[str] | None, typer.Option(metavar="CLASS", help="Forget this class. May be repeated.")
    ] = None,
    drop_missing: DropMissingOption = False,
    output: FormatOption = Format.table,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Save examples as a gallery, or bring one up to date."""
    if not (examples or listing or remove or remove_class or drop_missing):
        raise typer.BadParameter("give EXAMPLES, --list, --remove, --remove-class or --drop-missing")
    with running(jobs, scheduler) as run:
        from fastimpl.app.storage.updates import Changes
        from fastimpl.app.texture.gallery import Gallery

        paths, labels = _labelled(examples or [], label)
        opened = Gallery.for_enrolling(gallery, options, backend, len(paths))
        unwanted = unwanted_keys(opened.store, remove, drop_missing) + opened.keys_of(remove_class or [])
        removed = opened.remove(unwanted)
        changes = opened.enroll(paths, labels, run.client, progress) if paths else Changes()
        if paths or removed:
            opened.refit()
        print_outcome(run, opened.store, changes, removed, "label", listing, output)


def _labelled(sources: list[Path], label: str | None) -> tuple[list[Path], list[str]]:
    from fastimpl.app.files.folders import find_examples, find_images

    if label is None:
        return find_examples(*sources)
    if not label.strip():
        raise ValueError("--label is empty")
    paths = find_images(sources)
    return paths, [label] * len(paths)
