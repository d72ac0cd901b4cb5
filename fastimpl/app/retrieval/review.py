"""A query and its matches as a row of a report."""

from collections.abc import Collection, Sequence

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.reports import Row, Tile
from fastimpl.app.retrieval.matching import Match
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
    return Row(Tile(query, "query"), tiles, str(query), verdict, lead)


def _tile(rank: int, match: Match, is_right: bool) -> Tile:
    remarks = [
        f"Rank {rank}, score {match.score:.2f}",
        match.category,
        "right" * is_right,
        "not verified" * (match.verified is False),
        "mirrored" * match.mirrored,
    ]
    outline = []
    if match.relation in ("part", "scene") and match.corners and match.shape:
        remarks.append(f"shares {match.query_shared:.0%} of the query and {match.match_shared:.0%} of itself")
        outline = [
            ((row + 0.5) / match.shape[0], (column + 0.5) / match.shape[1]) for row, column in match.corners
        ]
    return Tile(match.key, ", ".join(filter(None, remarks)), outline=outline, badge=match.relation or "")
