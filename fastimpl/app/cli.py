"""The `morphotex` command."""

import io
import os
import signal
import sys
import warnings
from importlib import import_module
from typing import Any

import typer

from fastimpl.app.commands.output import tell

COMMANDS = ("demo", "classify", "enroll", "evaluate", "index", "search", "segment", "filter", "show")

# Plain help, because Rich's takes longer to load than the rest of --help does.
app = typer.Typer(
    add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
)


@app.callback()
def morphotex() -> None:
    """Name textures from a few examples, and find pictures of the same object or scene."""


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
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        try:
            app(prog_name="morphotex")
        finally:
            sys.stdout.flush()
    except BrokenPipeError:
        os._exit(1)  # the reader has gone, and a normal exit would complain as it flushed again
    except (ValueError, OSError, ImportError, MemoryError) as error:
        from fastimpl.app.batches import explained

        tell(f"error: {explained(error)}")
        sys.exit(1)


def _show_note(message: Warning | str, *_: Any, **__: Any) -> None:
    tell(f"note: {message}")
