"""Results go to stdout; progress, notes and errors go to stderr. Users' text stays text in all of them."""

import csv
import io
import json
import os
import re
import sys
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from fastimpl.app.commands.options import Format

# A spreadsheet runs a cell that starts with one of these signs, or their full-width forms, as a formula.
# In many countries it also ends a cell at a semicolon, even inside the quotes of a comma-separated file.
_FORMULA_START = re.compile(r'(^|[;\t\r\n])(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])|^(?=[\t\r\n])')
_OTHER_SEPARATOR = re.compile(r"[;\t\r]")
# Unicode's marks for a change of writing direction, which can disguise a name.
_DIRECTION_MARKS = ("LRE", "RLE", "LRO", "RLO", "PDF", "LRI", "RLI", "FSI", "PDI")


def print_rows(rows: Sequence[Mapping[str, Any]], output: Format, fields: Sequence[str] = ()) -> None:
    """Print rows of str, int, float, bool or None. `fields` gives the columns even if there are no rows."""
    fields = list(fields or (rows[0] if rows else ()))
    if output == Format.json:
        objects = (json.dumps({field: row[field] for field in fields}, allow_nan=False) for row in rows)
        lines: Iterable[str] = ["[" + ",\n ".join(objects) + "]"]
    else:
        cells = [fields, *([row[field] for field in fields] for row in rows)]
        lines = map(_csv_line, cells) if output == Format.csv else _table_lines(cells)
    if output == Format.csv and sys.stdout.isatty():
        lines = map(_printable, lines)
    write_lines(sys.stdout, lines)


def tell(message: str) -> None:
    """One line on stderr."""
    write_lines(sys.stderr, [_printable(message)])


def write_lines(stream: TextIO, lines: Iterable[str]) -> None:
    """If the reader has gone, as `head` does, the command goes on: it may still have files to write."""
    try:
        stream.writelines(f"{line}\n" for line in lines)
        stream.flush()
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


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


def _csv_line(values: Sequence[Any]) -> str:
    needs_quotes = any(isinstance(value, str) and _OTHER_SEPARATOR.search(value) for value in values)
    line = io.StringIO()
    writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC if needs_quotes else csv.QUOTE_MINIMAL)
    writer.writerow(map(_csv_cell, values))
    return line.getvalue().removesuffix("\r\n")


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return _FORMULA_START.sub(r"\1'", value)
    return str(value).lower() if isinstance(value, bool) else value


def _printable(text: str) -> str:
    """Spell out control characters, which a terminal would obey."""
    if text.isprintable():
        return text
    return "".join(ascii(mark)[1:-1] if _is_control(mark) else mark for mark in text)


def _is_control(mark: str) -> bool:
    return unicodedata.category(mark) in ("Cc", "Cs") or unicodedata.bidirectional(mark) in _DIRECTION_MARKS


def _table_cell(value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:.4f}"
    return "-" if value is None else _printable(str(value))


def _table_lines(rows: list[list[Any]]) -> list[str]:
    # Padded by hand: a Rich table would cut long paths to fit, and takes seconds over thousands of rows.
    from rich.cells import cell_len

    columns = []
    for heading, *values in zip(*rows, strict=True):
        numeric = any(isinstance(value, int | float) and not isinstance(value, bool) for value in values)
        cells = [_table_cell(value) for value in (heading, *values)]
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        gaps = (" " * (width - cell_len(cell)) for cell in cells)
        columns.append([gap + cell if numeric else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    return ["  ".join(line).rstrip() for line in zip(*columns, strict=True)]
