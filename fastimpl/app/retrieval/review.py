"""A query and its matches as a row of a report."""

from collections.abc import Collection, Sequence

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.reports import Row, Tile
from fastimpl.app.retrieval.matching import Match


def report_row(query: FilePath, matches: Sequence[Match], relevant: Collection[str] | None = None) -> Row:
    """With the keys of the `relevant` images the verdict is the truth. Otherwise it is the verification."""
    best = matches[0]
    tiles = []
    for rank, match in enumerate(matches, 1):
        remarks = {"verified": match.verified, "right": match.key in (relevant or ())}
        caption = [f"{rank}. {match.score:.3g}", match.category, *(word for word in remarks if remarks[word])]
        tiles.append(Tile(match.key, ", ".join(filter(None, caption))))
    runner_up = matches[1].score if len(matches) > 1 else 0
    lead = 1 - runner_up / best.score if best.score > 0 else 0
    if relevant is not None:
        is_right = best.key in relevant
        return Row(Tile(query, "query"), tiles, str(query), "fine" if is_right else "wrong", lead)
    # The paper's features verify nothing, so there a clear lead has to do.
    is_sure = lead >= 0.5 if best.verified is None else any(match.verified for match in matches)
    return Row(Tile(query, "query"), tiles, str(query), "fine" if is_sure else "doubtful", lead)
