"""Results go to stdout; progress, notes and errors go to stderr. Users' text stays text in all of them."""

import csv
import json
import sys
import unicodedata
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from fastimpl.app.commands.options import Format

# A spreadsheet runs a cell that starts with one of these as a formula.
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def print_rows(rows: Sequence[Mapping[str, Any]], output: Format, fields: Sequence[str] = ()) -> None:
    """Print rows of str, int, float, bool or None. `fields` gives the columns even if there are no rows."""
    fields = list(fields or (rows[0] if rows else ()))
    if output == Format.json:
        lines = (json.dumps({field: row[field] for field in fields}, allow_nan=False) for row in rows)
        print("[" + ",\n ".join(lines) + "]")
    elif output == Format.csv:
        writer = csv.writer(sys.stdout, lineterminator="\n")
        writer.writerow(map(_csv_cell, fields))
        writer.writerows([_csv_cell(row[field]) for field in fields] for row in rows)
    else:
        _print_table(fields, [[row[field] for field in fields] for row in rows])


def tell(message: str) -> None:
    """One line on stderr."""
    print(_printable(message), file=sys.stderr)


@contextmanager
def progress(description: str, total: int) -> Iterator[Callable[[], None]]:
    """A function that advances a bar by one. The bar is drawn only when stderr is a terminal."""
    if total < 2 or not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as bars:
        console.show_cursor(True)  # Ctrl-C ends the process at once, with no chance to restore it
        task = bars.add_task(description, total=total)
        yield lambda: bars.advance(task)


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str) and (value.startswith(_FORMULA_STARTS) or value.lstrip().startswith("=")):
        return "'" + value
    return str(value).lower() if isinstance(value, bool) else value


def _printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(ascii(mark)[1:-1] if unicodedata.category(mark) in ("Cc", "Cs") else mark for mark in text)


def _table_cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    return "-" if value is None else _printable(str(value))


def _print_table(fields: list[str], rows: list[list[Any]]) -> None:
    # Padded by hand: a Rich table would cut long paths to fit, and takes seconds over thousands of rows.
    from rich.cells import cell_len

    columns = []
    for heading, *values in zip(fields, *rows, strict=True):
        numeric = any(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
        cells = [_table_cell(value) for value in (heading, *values)]
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        gaps = (" " * (width - cell_len(cell)) for cell in cells)
        columns.append([gap + cell if numeric else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    for line in zip(*columns, strict=True):
        print("  ".join(line).rstrip())
