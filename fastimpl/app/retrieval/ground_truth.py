"""Files that say which images match which query. docs/searching.md shows the layouts."""

import csv
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import IMAGE_SUFFIXES
from fastimpl.app.files.text_files import comparable_parts, read_lines
from fastimpl.app.notes import note

_QUERY_END = re.compile(r":(?![\\/])")  # not the colon of C:\photos
_SEPARATORS = "\t;,| "


def read_ground_truth(path: FilePath, images: Sequence[Path]) -> dict[Path, list[Path]]:
    """The matches of each query, as far as both are among `images`. Other names are ignored, with a note."""
    finder = _Finder(images)
    matches: dict[Path, dict[Path, None]] = defaultdict(dict)
    absent: dict[str, None] = {}
    for number, query_name, match_names in _records(path, finder):
        names = [query_name, *match_names]
        found = [finder.candidates(name) for name in names]
        for name, candidates in zip(names, found, strict=True):
            if len(candidates) > 1:
                raise ValueError(
                    f"{path}, line {number}: {name} could be {candidates[0]} or {candidates[1]}; "
                    "give its folder or suffix too"
                )
            if not candidates:
                absent[name] = None
        for query in found[0]:
            matches[query] |= {match: None for one in found[1:] for match in one if match != query}
    if not any(matches.values()):
        raise ValueError(f"{path}: names no query that is among the images together with one of its matches")
    if absent:
        note(f"{path}: ignoring {len(absent)} name(s) with no image, such as {next(iter(absent))}")
    return {query: list(matches[query]) for query in images if matches.get(query)}


def _records(path: FilePath, finder: "_Finder") -> Iterator[tuple[int, str, list[str]]]:
    """(line number, query, matches). A query with a colon also owns the lines below it."""
    query, in_block, query_column = None, False, 0
    for number, line in read_lines(path):
        cells = _cells(line, finder)
        if cells[0].startswith("#") and not finder.knows(cells[0].removesuffix(":")):
            continue
        headings = [cell.casefold() for cell in cells]
        is_title = " ".join(cells) == line  # its words are not columns
        if "query" in headings and not is_title and not finder.knows("query"):
            query_column = headings.index("query")
        if query_column < len(cells):
            cells.insert(0, cells.pop(query_column))
        head, *rest = [cells[0]] if finder.knows(cells[0]) else _QUERY_END.split(cells[0], 1)
        if rest or cells[1:2] == [":"]:
            query, in_block = head.strip(), True
            cells = [*rest, *cells[1:]] if rest else cells[2:]
        elif cells[0] and not in_block:
            query, *cells = cells
        if query:
            yield number, query, [name for cell in cells for name in _cells(cell.strip(), finder) if name]


def _cells(text: str, finder: "_Finder") -> list[str]:
    """Cut at the first kind of separator that the text has, unless it is one image's name as it stands."""
    separator = next((mark for mark in _SEPARATORS if mark in text), None)
    if separator is None or finder.knows(text.removesuffix(":").rstrip()):
        return [text.strip('"')]
    if separator == " " and (colon := _QUERY_END.search(text)) and colon.end() < len(text):
        return [text[: colon.end()], text[colon.end() :]]
    return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]


class _Finder:
    """Finds images by stem, in any letter case. Folders, then the suffix and the case, tell equals apart."""

    def __init__(self, images: Sequence[Path]) -> None:
        self._by_stem = defaultdict(list)
        for image in images:
            self._by_stem[_stem_of(comparable_parts(image.name))].append(image)

    def knows(self, text: str) -> bool:
        """Whether all of the text is one image. "a/1.jpg, b/2.jpg" is not 2.jpg in an odd folder."""
        return any(_ends_with(image, comparable_parts(text)[:-1]) for image in self.candidates(text))

    def candidates(self, name: str) -> list[Path]:
        parts = comparable_parts(name)
        found = self._by_stem.get(_stem_of(parts), [])
        tests = [
            *(lambda image, n=n: _ends_with(image, parts[-n:-1]) for n in range(2, len(parts) + 1)),
            lambda image: comparable_parts(image.name) == parts[-1:],
            lambda image: name.endswith((image.name, image.stem)),
        ]
        for test in tests:
            if len(found) > 1:
                found = list(filter(test, found)) or found
        return found


def _stem_of(parts: list[str]) -> str:
    return parts[-1].rpartition(".")[0] if parts[-1].endswith(IMAGE_SUFFIXES) else parts[-1]


def _ends_with(image: Path, folders: list[str]) -> bool:
    return not folders or comparable_parts(str(image.absolute()))[-len(folders) - 1 : -1] == folders
