"""A query and its matches as a row of a report."""

from collections.abc import Collection, Sequence

import numpy as np

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.reports import Row, Tile
from fastimpl.app.retrieval.matching import Match
from refimpl._common.arrays import Float64s
from refimpl.extensions.region_search.homography import fitted_homography, mapped, outline
from refimpl.extensions.region_search.verification import RELATIONS

_CLEAR_LEAD = 0.5


def report_row(query: FilePath, matches: Sequence[Match], relevant: Collection[str] | None = None) -> Row:
    """With the keys of the `relevant` images the verdict is the truth. Else it is the closest relation."""
    best = matches[0]
    runner_up = matches[1].score if len(matches) > 1 else 0
    lead = 1 - runner_up / best.score if best.score > 0 else 0
    if relevant is not None:
        verdict = "fine" if best.key in relevant else "wrong"
    elif best.verified is None:  # the paper's features verify nothing, so a clear lead has to do
        verdict = "fine" if lead >= _CLEAR_LEAD else "doubtful"
    else:
        verdict = min((match.relation for match in matches), key=RELATIONS.index) or "none"
    tiles = [_tile(rank, match, match.key in (relevant or ())) for rank, match in enumerate(matches, 1)]
    held = [_in_query(match) for match in matches if match.relation == "part" and not _holds_query(match)]
    return Row(Tile(query, "query", outlines=held), tiles, str(query), verdict, lead)


def _tile(rank: int, match: Match, is_right: bool) -> Tile:
    remarks = [
        f"Rank {rank}, score {match.score:.2f}",
        match.category,
        "right" * is_right,
        "not verified" * (match.verified is False),
        "mirrored" * match.mirrored,
    ]
    outlines = []
    if match.relation in ("part", "scene"):
        remarks.append(f"shares {match.query_shared:.0%} of the query and {match.match_shared:.0%} of itself")
        outlines = [_in_match(match).tolist()] if match.relation == "scene" or _holds_query(match) else []
    return Tile(match.key, ", ".join(filter(None, remarks)), outlines=outlines, badge=match.relation or "")


def _holds_query(match: Match) -> bool:
    return (match.query_shared or 0) >= (match.match_shared or 0)


def _in_match(match: Match) -> Float64s:
    """The query's corners, from 0 to 1 within the stored picture."""
    return (np.array(match.corners) + 0.5) / np.array(match.shape)


def _in_query(match: Match) -> list[list[float]]:
    """The stored picture's corners, from 0 to 1 within the query."""
    square = outline((1, 1)) + 0.5
    return mapped(fitted_homography(_in_match(match), square, np.ones(4), stiffness=0), square).tolist()
