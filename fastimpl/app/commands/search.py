"""`morphotex search`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from fastimpl.app.commands.index import FeaturesOption
from fastimpl.app.commands.options import (
    Backend,
    BackendOption,
    ChannelOption,
    ExcludeOption,
    Format,
    FormatOption,
    HtmlOption,
    ImagesArgument,
    IncludeOption,
    JobsOption,
    PlaneOption,
    SchedulerOption,
)
from fastimpl.app.commands.output import print_rows, progress
from fastimpl.app.commands.running import running

if TYPE_CHECKING:
    from fastimpl.app.retrieval.matching import Match

_LOCATION = ("top", "left", "bottom", "right")
_RELATION = ("relation", "mirrored", "query_shared", "match_shared")
_FIELDS = (
    "query",
    "rank",
    "match",
    "score",
    "verified",
    "inliers",
    *_LOCATION,
    "category",
    "gone",
    *_RELATION,
)


def command(
    index: Annotated[Path, typer.Argument(help="An index, from `morphotex index`.")],
    images: ImagesArgument,
    top: Annotated[int, typer.Option(min=1, help="Matches to print for each query.")] = 5,
    exact: Annotated[bool, typer.Option("--exact", help="Scan everything, even in a large index.")] = False,
    by_category: Annotated[
        bool, typer.Option("--by-category", help="Rank categories, each shown by its best image.")
    ] = False,
    k: Annotated[
        int | None, typer.Option(help="Neighbours that vote, for si-lps and sv-lps.  [default: 7]")
    ] = None,
    w_cat: Annotated[
        float | None, typer.Option(help="How far size discounts those votes.  [default: 0.5]")
    ] = None,
    features: FeaturesOption = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    html: HtmlOption = None,
    channel: ChannelOption = None,
    plane: PlaneOption = None,
    output: FormatOption = Format.table,
    backend: BackendOption = Backend.fast,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
) -> None:
    """Find the stored images that show the same object or scene."""
    with running(jobs, scheduler, include, exclude) as run:
        from fastimpl.app.failures import Failure
        from fastimpl.app.files.reports import check_report, side_to_judge_by, write_report
        from fastimpl.app.retrieval.index import ImageIndex
        from fastimpl.app.retrieval.review import report_row
        from fastimpl.app.storage.moves import note_gone

        opened = ImageIndex(
            index,
            features and features.value,
            channel=channel,
            plane=plane,
            backend=backend.value,
            client=run.client,
        )
        paths = run.images(images)
        if html:
            check_report(html)
        answers = opened.search_each(
            paths, top, exact=exact, by_category=by_category, k=k, w_cat=w_cat, progress=progress
        )
        found = {}
        for path, matches in zip(paths, answers, strict=True):
            if isinstance(matches, Failure):
                run.fail(matches.message)
            else:
                found[path] = matches
        rows = [_row(path, *ranked) for path in found for ranked in enumerate(found[path], 1)]
        print_rows(rows, output, _filled(rows) if output == Format.table else _FIELDS)
        note_gone((row["match"] for row in rows if row["gone"]), "index")
        if html:
            summary = f"The best matches of {len(found)} image(s) in {index}. An outline marks a shared area."
            report = [report_row(path, matches) for path, matches in found.items() if matches]
            write_report(html, "Search", summary, report, opened.reading, side_to_judge_by(report), "Queries")


def _row(query: Path, rank: int, match: "Match") -> dict[str, Any]:
    box: list[int | None] = [None] * 4
    if match.corners is not None:
        rows, columns = zip(*match.corners, strict=True)
        box = [round(edge) for edge in (min(rows), min(columns), max(rows), max(columns))]
    inliers = None if match.verified is None else match.inliers
    values = (
        str(query),
        rank,
        match.key,
        match.score,
        match.verified,
        inliers,
        *box,
        match.category,
        match.gone,
    )
    relation = [getattr(match, field) if match.verified else None for field in _RELATION]
    return dict(zip(_FIELDS, (*values, *relation), strict=True))


def _filled(rows: list[dict[str, Any]]) -> list[str]:
    """The columns that have something to show."""
    filled = [field for field in _FIELDS if not rows or any(row[field] is not None for row in rows)]
    return [field for field in filled if field not in ("gone", "mirrored") or any(row[field] for row in rows)]
