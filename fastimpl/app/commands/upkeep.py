"""What `enroll` and `index` share: removing entries, and saying what changed."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from fastimpl.app.commands.options import Format
from fastimpl.app.commands.output import print_rows
from fastimpl.app.commands.running import Run

if TYPE_CHECKING:
    from fastimpl.app.storage.store import Store
    from fastimpl.app.storage.updates import Changes

ListOption = Annotated[bool, typer.Option("--list", help="Print the stored images.")]
RemoveOption = Annotated[
    list[Path] | None,
    typer.Option(metavar="PATH", help="Forget this image, or those below this folder. May be repeated."),
]
DropMissingOption = Annotated[
    bool, typer.Option("--drop-missing", help="Forget images whose files are gone.")
]


def unwanted_keys(store: "Store", remove: Sequence[Path] | None, drop_missing: bool) -> list[str]:
    from fastimpl.app.storage.updates import keys_matching, missing_keys

    return (keys_matching(store, remove) if remove else []) + (missing_keys(store) if drop_missing else [])


def print_outcome(
    run: Run, store: "Store", changes: "Changes", removed: int, label: str, listing: bool, output: Format
) -> None:
    """Name each failure, then print the counts or the entries. `label` heads the entries' second column."""
    for message in changes.failures:
        run.fail(message)
    stored = store.stamps()
    if listing:
        print_rows(
            [{"image": key, label: name} for key, (name, _) in stored.items()], output, ("image", label)
        )
        return
    counts = {"added": changes.added, "refreshed": changes.refreshed, "skipped": changes.skipped}
    print_rows([counts | {"removed": removed, "failed": len(changes.failures), "total": len(stored)}], output)
