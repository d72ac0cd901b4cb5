"""Files that say which images match which query. docs/evaluating.md shows the layouts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import dropwhile, zip_longest
from pathlib import Path

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.text_files import ImageNames, read_lines
from fastimpl.app.notes import note

_COLON = re.compile(r" ?:(?![\\/])")  # not that of C:\photos
_QUERY = re.compile(r"^query[ _]?(image|file|name|path|id)?$", re.I)
_MATCH = re.compile(r"match|relevant|positive|result|target|candidate|reference", re.I)
_VERDICT = re.compile(r"relevan|is.?match|^match$|label|same|similar|correct|good|valid|tru[et]", re.I)
_RELEVANCE = re.compile(r"(is.?)?relevan(t|ce)\??", re.I)
_NEGATIVE = re.compile(r"(hard.)?negative|irrelevant|junk|distractor|(mis|no[nt]?.?)(match|relevant)", re.I)
_NO = re.compile(r"(0|-1)([.,]0+)?|false|no?|bad|wrong|incorrect|different", re.I)


def read_ground_truth(path: FilePath, images: Sequence[Path]) -> dict[Path, list[Path]]:
    """The matches of each query, as far as both are among `images`. Other names are ignored, with a note."""
    names, absent = ImageNames(images), []
    matches: dict[Path | None, list[Path]] = defaultdict(list)
    for place, row in _rows(path, names):
        query, *others = found = [names.image(name, place, moved=True) for name in row]
        for name in (name for name, image in zip(row, found, strict=True) if image is None):
            if _NEGATIVE.match(name) or (query and _NO.fullmatch(name)):
                raise ValueError(f"{place}: '{name}' seems to mark non-matches; list only true matches")
            absent.append(name)
        matches[query] += [match for match in others if match and match != query]
    if not (truth := {query: [*dict.fromkeys(matches[query])] for query in images if matches[query]}):
        raise ValueError(f"{path}: names no query that is among the images together with one of its matches")
    if absent:
        note(f"{path}: ignoring {len(set(absent))} name(s) with no image, such as {absent[0]}")
    return truth


def _rows(path: FilePath, names: ImageNames) -> Iterator[tuple[str, list[str]]]:
    """Each line's place, with its query and then its matches. A query with a colon owns the lines below."""
    headings, query, in_block, block_layout, stray, previous = None, "", False, None, 0, 0
    for number, line in enumerate(read_lines(path), 1):
        cells = names.cells(line)
        if not any(cells) or (cells[0].startswith("#") and cells[0].removesuffix(":") not in names):
            continue
        if _are_headings(cells, names) and " ".join(cells) != line.strip():  # a title's words are not columns
            headings, in_block = cells, False
            continue
        place = f"{path}, line {number}"
        first, *rest = _by_headings(cells, headings, names, place) if headings else cells
        head, *after_colon = [first] if first in names else _COLON.split(first, 1)
        rest = [name for cell in (*after_colon, *rest) for name in names.cells(cell) if name not in ("", ":")]
        layout = "indented" if line[0] in " \t,;|" else "spaced" if number > previous + 1 else "flush"
        if after_colon or cells[1:2] == [":"]:
            query, in_block, block_layout = head, True, "indented" if rest else None
        elif in_block:
            rest, block_layout = [*filter(None, [head]), *rest], block_layout or layout
            stray = 0 if layout in ("indented", block_layout) else number
        else:
            query, stray = head or query, stray or (number if head in names and not rest else 0)
        if stray and in_block:
            raise ValueError(f"{path}, line {stray}: this looks like a query whose colon is missing")
        previous = number
        yield place, [query, *rest]


def _are_headings(cells: list[str], names: ImageNames) -> bool:
    if sum(map(bool, cells)) < 2 or any(cell in names or _NEGATIVE.match(cell) for cell in cells):
        return False
    return any(_QUERY.match(cell) or (_MATCH.search(cell) and "." not in cell) for cell in cells)


def _by_headings(cells: list[str], headings: list[str], names: ImageNames, place: str) -> list[str]:
    """A table's row as its query and its matches, of which there are none if a column says no."""
    columns = list(dropwhile(lambda column: not column[0], zip_longest(headings, cells, fillvalue="")))
    _, query = columns.pop(next((at for at, (heading, _) in enumerate(columns) if _QUERY.match(heading)), 0))
    # After a match, a 0 or a 1 is a verdict on it, even where some image has that stem.
    verdicts = [(heading, cell) for heading, cell in columns[1:] if _VERDICT.search(heading)]
    verdicts = [(heading, cell) for heading, cell in verdicts if cell not in names or cell in "01"]
    remarks = [cell for _, cell in columns[1:] if cell not in names]
    if any(_NO.fullmatch(cell) for _, cell in verdicts) or any(map(_NEGATIVE.fullmatch, remarks)):
        return [query]
    for heading, cell in verdicts:
        if not cell and _RELEVANCE.fullmatch(heading) and heading != columns[0][0] and columns[0][1]:
            raise ValueError(f"{place}: say yes or no under '{heading}'")
    columns = [column for column in columns if column not in verdicts]
    if any(_MATCH.search(heading) for heading, _ in columns):
        columns = [(heading, cell) for heading, cell in columns if _MATCH.search(heading) or not heading]
    return [query, *(cell for _, cell in columns)]
