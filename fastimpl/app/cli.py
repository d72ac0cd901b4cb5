"""The `morphotex` command."""

import gc
import io
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from fastimpl import __version__
from fastimpl.app.commands.output import tell, write_lines
from fastimpl.app.failures import explained

COMMANDS = {
    "demo": "Try each job on built-in pictures.",
    "classify": "Name the texture of each image, from examples.",
    "enroll": "Save examples as a gallery, or bring one up to date.",
    "evaluate": "Measure how well a job does on labelled images.",
    "index": "Create an index of images to search, or bring one up to date.",
    "search": "Find the stored images that show the same object or scene.",
    "duplicates": "Group copies and crops, and say which to keep.",
    "segment": "Label each pixel by its texture.",
    "inspect": "Find the flaws in a surface, from good samples.",
    "measure": "Make tables of sizes, objects and features.",
    "filter": "Remove shapes by size, elongation or contrast.",
    "show": "Draw what the methods see.",
}


def _print_version(asked: bool) -> None:
    if asked:
        write_lines(sys.stdout, [f"morphotex {__version__}"])
        raise typer.Exit


def morphotex(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Name textures, find pictures and their copies, inspect surfaces, and filter and measure shapes."""


def app_for(arguments: Sequence[str]) -> typer.Typer:
    """The command line. To start quickly, a command that the arguments do not name is only listed."""
    # Plain help, because Rich's takes longer to load than the rest of --help does.
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback()(morphotex)
    for name, summary in COMMANDS.items():
        module = import_module(f"fastimpl.app.commands.{name}") if name in arguments else None
        if module and hasattr(module, "app"):
            app.add_typer(module.app, name=name, short_help=summary)
        else:
            app.command(name, short_help=summary)(module.command if module else lambda: None)
    return app


def main() -> None:
    # By default the imports alone set off a search of every object for cycles, which finds next to none.
    gc.set_threshold(*gc.get_threshold()[:2], 50)
    # Python's own handler would wait for the running kernel. Stores are safe against a kill at any moment.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    warnings.showwarning = _show_note
    # Pillow warns from half of our limit on pixels, where ordinary scans lie, and about broken EXIF.
    warnings.filterwarnings("ignore", module=r"PIL\.")
    # Python gives None for a stream that was closed before the start.
    sys.stdout, sys.stderr = sys.stdout or io.StringIO(), sys.stderr or io.StringIO()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        # As a path, it would mean the current folder.
        if "" in sys.argv[1:]:
            raise ValueError("an argument is empty, as when a shell variable is not set")
        app_for(sys.argv[1:])(prog_name="morphotex")
    except (ValueError, OSError, ImportError, MemoryError) as error:
        tell(f"error: {explained(error)}")
        sys.exit(1)
    finally:
        gc.freeze()  # spares Python one last look through every object as it exits


def _show_note(message: Warning | str, *_: Any, **__: Any) -> None:
    tell(f"note: {message}")
