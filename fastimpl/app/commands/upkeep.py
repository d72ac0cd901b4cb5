"""What `enroll` and `index` share: their options for upkeep, and saying what changed."""

from typing import TYPE_CHECKING, Annotated

import typer

from fastimpl.app.commands.options import Format
from fastimpl.app.commands.output import print_rows
from fastimpl.app.commands.running import Run

if TYPE_CHECKING:
    from fastimpl.app.storage.store import Store
    from fastimpl.app.storage.updates import Changes

ListOption = Annotated[bool, typer.Option("--list", help="Print the stored images.")]
CheckOption = Annotated[
    bool,
    typer.Option("--check", help="Check every stored byte, and rebuild what can be without the pictures."),
]
RemoveOption = Annotated[
    list[str] | None,  # not Path, which turns an empty argument into the working folder
    typer.Option(metavar="PATH", help="Forget this image, or those below this folder. May be repeated."),
]
DropMissingOption = Annotated[
    bool, typer.Option("--drop-missing", help="Forget images whose files are gone.")
]


def print_outcome(
    run: Run, store: "Store", changes: "Changes", removed: int, label: str, listing: bool, output: Format
) -> None:
    """Name each failure, then print the counts or the entries. `label` heads the entries' second column."""
    for message in changes.failures:
        run.fail(message)
    stored = store.labels()
    if listing:
        print_rows([{"image": key, label: name} for key, name in stored.items()], output, ("image", label))
        return
    counts = {name: getattr(changes, name) for name in ("added", "refreshed", "moved", "skipped")}
    print_rows([counts | {"removed": removed, "failed": len(changes.failures), "total": len(stored)}], output)
