"""`morphotex enroll`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from fastimpl.app.commands.options import (
    Backend,
    BackendOption,
    ExcludeOption,
    Format,
    FormatOption,
    IncludeOption,
    JobsOption,
    MasksOption,
    SchedulerOption,
)
from fastimpl.app.commands.output import progress
from fastimpl.app.commands.running import Run, running
from fastimpl.app.commands.texture_options import with_texture_options
from fastimpl.app.commands.upkeep import (
    CheckOption,
    DropMissingOption,
    ListOption,
    RemoveOption,
    print_outcome,
)


@with_texture_options
def command(
    gallery: Annotated[Path, typer.Argument(help="The gallery, a folder that is created if need be.")],
    options: dict[str, Any],
    examples: Annotated[
        list[Path] | None,
        typer.Argument(
            metavar="[EXAMPLES]...", help="Folders with one sub-folder per class.", readable=False
        ),
    ] = None,
    label: Annotated[
        str | None,
        typer.Option(metavar="CLASS", help="EXAMPLES are images, or folders of them, of this class."),
    ] = None,
    masks: MasksOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    listing: ListOption = False,
    remove: RemoveOption = None,
    remove_class: Annotated[
        list[str] | None, typer.Option(metavar="CLASS", help="Forget this class. May be repeated.")
    ] = None,
    drop_missing: DropMissingOption = False,
    check: CheckOption = False,
    output: FormatOption = Format.table,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Save examples as a gallery, or bring one up to date."""
    if not (examples or listing or remove or remove_class or drop_missing or check):
        raise typer.BadParameter("give EXAMPLES, --list, --remove, --remove-class, --drop-missing or --check")
    with running(jobs, scheduler, include, exclude) as run:
        from fastimpl.app.storage.removals import keys_matching, missing_keys
        from fastimpl.app.storage.updates import Changes
        from fastimpl.app.texture.gallery import Gallery

        paths, labels = _labelled(run, examples, label) if examples else ([], [])
        opened = Gallery.for_enrolling(gallery, options, backend, len(paths))
        removed = opened.remove(
            keys_matching(opened.store, remove or []) + opened.keys_of(remove_class or [])
        )
        # Moved files are followed before missing ones are dropped, and damage is mended before the check.
        changes = (
            opened.enroll(paths, labels, run.client, progress, examples or [], masks) if paths else Changes()
        )
        if drop_missing:
            removed += opened.remove(missing_keys(opened.store))
        if check:
            opened.store.check()
        if paths or removed or (check and opened.store.is_writable()):
            opened.refit()
        print_outcome(run, opened.store, changes, removed, "label", listing, output)


def _labelled(run: Run, sources: list[Path], label: str | None) -> tuple[list[Path], list[str]]:
    if label is None:
        return run.examples(*sources)
    if not label.strip():
        raise ValueError("--label is empty")
    paths = run.images(sources)
    return paths, [label] * len(paths)
