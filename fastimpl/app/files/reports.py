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

from PIL import Image

from fastimpl.app.batches import results_or_failures
from fastimpl.app.failures import Failure
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.images import Reading, as_picture
from fastimpl.app.files.outputs import check_output, signature, write_output
from fastimpl.app.notes import collecting_notes
from refimpl._common.arrays import Uint8s

KIND = "report"

_VERDICTS = ("wrong", "defective", "doubtful", "fine", "copy", "part", "scene", "none", "")
_THUMBNAIL_SIDE = 112
_LARGE_SIDE, _MOST_LARGE_PICTURES = 320, 2000
# Browsers lay out only the open sections, which keeps a page of thousands of rows quick.
_ROWS_PER_SECTION = 100


@dataclass(frozen=True)
class Tile:
    path: FilePath
    caption: str
    jpeg: bytes | None = None
    """A drawing to show in place of the file's own thumbnail."""
    outlines: Sequence[Sequence[Sequence[float]]] = ()
    """The (row, column) corners of each area to mark, from 0 to 1 within the picture."""
    badge: str = ""
    """A word before the file's name, which the page's style may colour."""


@dataclass(frozen=True)
class Row:
    query: Tile
    neighbours: Sequence[Tile]
    headline: str
    verdict: str
    """One of `_VERDICTS`, in whose order the rows are shown."""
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
    items: str = "Images",
) -> None:
    """Write the page, with the wrong and the doubtful first. `reading` is how the pictures were read.

    `side` is that of a thumbnail, and `items` says what the rows are.
    """
    rows = sorted(rows, key=lambda row: (_VERDICTS.index(row.verdict), row.certainty))
    pictures = list(dict.fromkeys(_picture_of(tile) for row in rows for tile in (row.query, *row.neighbours)))
    # Each picture is embedded once, as a style, however many rows show it.
    styles, classes = [], {}
    for number, thumbnail in enumerate(results_or_failures(partial(_style, reading, side), pictures)):
        if not isinstance(thumbnail, Failure):
            classes[pictures[number]] = f' class="t{number}"'
            styles.append(f".t{number} {{ {thumbnail} }}")
    sections = (
        _section(rows[start : start + _ROWS_PER_SECTION], start, items, classes)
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


def side_to_judge_by(rows: Sequence[Row]) -> int:
    """Thumbnails large enough to tell copies apart, unless that would make the page too large to open."""
    return (
        _LARGE_SIDE
        if sum(1 + len(row.neighbours) for row in rows) <= _MOST_LARGE_PICTURES
        else _LARGE_SIDE // 2
    )


def jpeg_of(pixels: Uint8s, quality: int = 60) -> bytes:
    encoded = io.BytesIO()
    Image.fromarray(pixels).save(encoded, "JPEG", quality=quality, optimize=True)
    return encoded.getvalue()


def _picture_of(tile: Tile) -> str | bytes:
    return tile.jpeg or str(tile.path)


def _style(reading: Reading | None, side: int, source: str | bytes) -> str:
    """A box of the picture's own shape, so that an outline can be laid over it."""
    if isinstance(source, str):
        with collecting_notes():  # the user has had them already
            picture = as_picture(source, side, reading=reading)
        source = jpeg_of(picture.grey if picture.colour is None else picture.colour)
    size = Image.open(io.BytesIO(source)).size
    width, height = (round(length * side / max(size)) for length in size)
    url = f"data:image/jpeg;base64,{base64.b64encode(source).decode('ascii')}"
    return f"width: {width}px; height: {height}px; background-image: url({url})"


def _section(rows: Sequence[Row], start: int, items: str, classes: dict[str | bytes, str]) -> str:
    counts = Counter(row.verdict for row in rows if row.verdict)
    tally = ", ".join(f"{count} {verdict}" for verdict, count in counts.items())
    heading = f"<summary>{items} {start + 1} to {start + len(rows)}{tally and ': '}{tally}</summary>"
    articles = "\n".join(_article(row, classes) for row in rows)
    return f"<details{'' if start else ' open'}>{heading}\n{articles}</details>"


def _article(row: Row, classes: dict[str | bytes, str]) -> str:
    figures = "".join(
        _figure(tile, classes.get(_picture_of(tile), "")) for tile in (row.query, *row.neighbours)
    )
    return f"<article><h2>{_mark(row.verdict)}{escape(row.headline)}</h2><div>{figures}</div></article>"


def _figure(tile: Tile, picture_class: str) -> str:
    corners = (" ".join(f"{column:.4f},{row:.4f}" for row, column in outline) for outline in tile.outlines)
    polygons = "".join(f'<polygon points="{points}"/>' for points in corners)
    drawing = f'<svg viewBox="0 0 1 1" preserveAspectRatio="none">{polygons}</svg>'
    path = Path(tile.path)
    folder = f"<small>{escape(str(path.parent))}</small>" if path.parent.name else ""
    return (
        f"<figure><i{picture_class}>{drawing if polygons and picture_class else ''}</i><figcaption>"
        f"<cite>{_mark(tile.badge)}{escape(path.name)}</cite>{escape(tile.caption)}{folder}"
        "</figcaption></figure>"
    )


def _mark(word: str) -> str:
    return word and f'<mark class="{escape(word)}">{escape(word)}</mark>'
