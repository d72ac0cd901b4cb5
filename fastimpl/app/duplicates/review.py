"""Groups of duplicates, for people to read."""

from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

from fastimpl.app.duplicates.finding import Duplicate
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.images import Reading
from fastimpl.app.files.reports import Row, Tile, side_to_judge_by, write_report


def summary_of(found: Sequence[Duplicate]) -> str:
    """One line on what was found."""
    if not found:
        return "No duplicates were found."
    return f"{found[-1].group:,} group(s); {_spared(found)}. No file was changed."


def write_groups(path: FilePath, found: Sequence[Duplicate], reading: Reading) -> None:
    """A page with each group's pictures side by side."""
    rows = [_row(list(group)) for _, group in groupby(found, lambda one: one.group)]
    summary = f"{summary_of(found)} An outline marks the area that a picture shares with its match."
    write_report(path, "Duplicates", summary, rows, reading, side_to_judge_by(rows), "Groups")


def _row(group: list[Duplicate]) -> Row:
    first, *others = map(_tile, group)
    headline = f"Group {group[0].group}: {len(group)} pictures; {_spared(group)}"
    return Row(first, others, headline, "", group[0].group)


def _tile(one: Duplicate) -> Tile:
    size = "no file" if one.bytes is None else _readable(one.bytes)
    holds_its_match = all(-0.02 <= place <= 1.02 for corner in one.corners for place in corner)
    relations = {
        "copy": "the same picture as" if one.keep else "a copy of",
        "part": "holds" if holds_its_match else "a part of",
        "scene": "another shot of",
    }
    caption = f"{one.width} x {one.height}, {size}; {relations[one.relation]} {Path(one.match).name}"
    outlines = (
        [one.corners] if one.relation == "scene" or (one.relation == "part" and holds_its_match) else []
    )
    return Tile(one.image, caption, outlines=outlines, badge="keep" if one.keep else "spare")


def _spared(found: Sequence[Duplicate]) -> str:
    count = sum(not one.keep for one in found)
    return f"{count:,} can be spared, which take {_readable(_spare_bytes(found))}" if count else "keep all"


def _spare_bytes(found: Sequence[Duplicate]) -> int:
    return sum(one.bytes or 0 for one in found if not one.keep)


def _readable(size: int) -> str:
    return f"{size / 1e6:,.1f} MB" if size >= 1e6 else f"{size / 1e3:.0f} KB"
