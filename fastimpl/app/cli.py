"""The `morphotex` command."""

import io
import signal
import sys
import warnings
from importlib import import_module
from typing import Annotated, Any

import typer

from fastimpl import __version__
from fastimpl.app.commands.output import tell, write_lines
from fastimpl.app.failures import explained

COMMANDS = (
    "demo",
    "classify",
    "enroll",
    "evaluate",
    "index",
    "search",
    "duplicates",
    "segment",
    "inspect",
    "measure",
    "filter",
    "show",
)

# Plain help, because Rich's takes longer to load than the rest of --help does.
app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)


def _print_version(asked: bool) -> None:
    if asked:
        write_lines(sys.stdout, [f"morphotex {__version__}"])
        raise typer.Exit


@app.callback()
def morphotex(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit."),
    ] = False,
) -> None:
    """Name textures, find pictures and their copies, inspect surfaces, and filter and measure shapes."""


for name in COMMANDS:
    module = import_module(f"fastimpl.app.commands.{name}")
    if hasattr(module, "app"):
        app.add_typer(module.app, name=name)
    else:
        app.command(name)(module.command)


def main() -> None:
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
        app(prog_name="morphotex")
    except (ValueError, OSError, ImportError, MemoryError) as error:
        tell(f"error: {explained(error)}")
        sys.exit(1)


def _show_note(message: Warning | str, *_: Any, **__: Any) -> None:
    tell(f"note: {message}")
