"""One self-contained page that shows each query beside its nearest examples or matches."""

import base64
import io
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Literal

from PIL import Image

from fastimpl.app.batches import Failure, described
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.images import Reading, as_picture
from fastimpl.app.files.outputs import check_output, signature, write_output
from fastimpl.app.notes import collecting_notes
from refimpl._common.arrays import Uint8s

KIND = "report"

_VERDICTS = ("wrong", "defective", "doubtful", "fine")
_THUMBNAIL_SIDE = 112
# Browsers lay out only the open sections, which keeps a page of thousands of rows quick.
_ROWS_PER_SECTION = 100


@dataclass(frozen=True)
class Tile:
    path: FilePath
    caption: str
    jpeg: bytes | None = None
    """A drawing to show in place of the file's own thumbnail."""


@dataclass(frozen=True)
class Row:
    query: Tile
    neighbours: Sequence[Tile]
    headline: str
    verdict: Literal["wrong", "defective", "doubtful", "fine"]
    certainty: float
    """Orders the rows of one verdict, lowest first."""


def check_report(path: FilePath) -> None:
    """Raise unless a report may be written there. Call this before the work."""
    check_output(path, KIND)


def write_report(
    path: FilePath,
    title: str,
    summary: str,
    rows: Sequence[Row],
    reading: Reading | None = None,
    side: int = _THUMBNAIL_SIDE,
) -> None:
    """Write the page, with the wrong and the doubtful first. `reading` is how the pictures were read."""
    rows = sorted(rows, key=lambda row: (_VERDICTS.index(row.verdict), row.certainty))
    pictures = list(dict.fromkeys(_picture_of(tile) for row in rows for tile in (row.query, *row.neighbours)))
    # Each picture is embedded once, as a style, however many rows show it.
    styles, classes = [], {}
    for number, thumbnail in enumerate(described(partial(_thumbnail, reading, side), pictures)):
        if not isinstance(thumbnail, Failure):
            classes[pictures[number]] = f' class="t{number}"'
            styles.append(f".t{number} {{ background-image: url(data:image/jpeg;base64,{thumbnail}) }}")
    sections = (
        _section(rows[start : start + _ROWS_PER_SECTION], start, classes)
        for start in range(0, len(rows), _ROWS_PER_SECTION)
    )
    page = Template(files(__package__).joinpath("report.html").read_text(encoding="utf-8")).substitute(
        signature=signature(KIND),
        title=escape(title),
        summary=escape(summary),
        side=side,
        thumbnails="\n".join(styles),
        pages="\n".join(sections),
    )
    write_output(path, KIND, page.encode("utf-8", "backslashreplace"))


def jpeg_of(pixels: Uint8s, quality: int = 60) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=quality, optimize=True)
    return encoded.getvalue()


def _picture_of(tile: Tile) -> str | bytes:
    return tile.jpeg or str(tile.path)


def _thumbnail(reading: Reading | None, side: int, source: str | bytes) -> str:
    if isinstance(source, str):
        with collecting_notes():  # the user has had them already
            picture = as_picture(source, side, reading=reading)
        source = jpeg_of(picture.grey if picture.colour is None else picture.colour)
    return base64.b64encode(source).decode("ascii")


def _section(rows: Sequence[Row], start: int, classes: dict[str | bytes, str]) -> str:
    tally = ", ".join(f"{count} {verdict}" for verdict, count in Counter(row.verdict for row in rows).items())
    heading = f"<summary>Images {start + 1} to {start + len(rows)}: {tally}</summary>"
    articles = "\n".join(_article(row, classes) for row in rows)
    return f"<details{'' if start else ' open'}>{heading}\n{articles}</details>"


def _article(row: Row, classes: dict[str | bytes, str]) -> str:
    figures = "".join(
        f'<figure title="{escape(str(tile.path))}"><i{classes.get(_picture_of(tile), "")}></i>'
        f"<figcaption>{escape(tile.caption)}<small>{escape(Path(tile.path).name)}</small></figcaption></figure>"
        for tile in (row.query, *row.neighbours)
    )
    heading = f'<h2><mark class="{row.verdict}">{row.verdict}</mark>{escape(row.headline)}</h2>'
    return f"<article>{heading}<div>{figures}</div></article>"
