"""Scoring search against a ground-truth file."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from fastimpl.app.failures import Failure
from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.folders import find_images, key_of
from fastimpl.app.files.reports import Row
from fastimpl.app.retrieval.ground_truth import read_ground_truth
from fastimpl.app.retrieval.index import ImageIndex
from fastimpl.app.retrieval.review import report_row
from fastimpl.app.storage.updates import Progress, Wanted, no_progress
from refimpl.retrieval.measures import average_precision, precision_at_one

_MATCHES_SHOWN = 5


@dataclass(frozen=True)
class RetrievalEvaluation:
    row: dict[str, Any]
    """`map` and `precision_at_1`, both from 0 to 1, and the numbers of `queries` and of stored `images`."""
    query_rows: list[dict[str, Any]]
    report_rows: list[Row]
    failures: list[str]

    @property
    def summary(self) -> str:
        return "MAP {map:.2%} and P@1 {precision_at_1:.2%}: {queries} queries, {images} images.".format(
            **self.row
        )


def evaluate_retrieval(
    images: Sequence[FilePath],
    ground_truth: FilePath,
    features: str | None = None,
    backend: str = "fast",
    progress: Progress = no_progress,
    channel: int | str | None = None,
    plane: int | None = None,
) -> RetrievalEvaluation:
    """Search for each query among the other images, exactly.

    A query is stored too only if it is another's match, and is then left out of its own ranking. A query
    that cannot be read scores 0, and a match that cannot be read counts as not found.
    """
    paths = find_images(images)
    truth = read_ground_truth(ground_truth, paths)
    only_queries = truth.keys() - {match for matches in truth.values() for match in matches}
    index = ImageIndex(None, features, channel=channel, plane=plane, backend=backend)
    failures = index.update(
        [Wanted(key_of(one), one) for one in paths if one not in only_queries], progress
    ).failures
    stored = len(index)
    query_rows: list[dict[str, Any]] = []
    report_rows, firsts = [], []
    for query, found in zip(
        truth, index.search_each(truth, stored or 1, exact=True, progress=progress), strict=True
    ):
        if isinstance(found, Failure):
            failures.append(found.message)
            found = []
        own_key, relevant = key_of(query), set(map(key_of, truth[query]))
        matches = [match for match in found if match.key != own_key]
        ranking = [match.key for match in matches]
        firsts.append(precision_at_one([ranking], [relevant]))
        query_rows.append(
            {
                "query": str(query),
                "average_precision": average_precision(ranking, relevant),
                "first_right": next((rank for rank, key in enumerate(ranking, 1) if key in relevant), None),
            }
        )
        if matches:
            report_rows.append(report_row(query, matches[:_MATCHES_SHOWN], relevant))
    row = {
        "features": index.features,
        "map": sum(one["average_precision"] for one in query_rows) / len(truth),
        "precision_at_1": sum(firsts) / len(truth),
        "queries": len(truth),
        "images": stored,
    }
    return RetrievalEvaluation(row, query_rows, report_rows, failures)
