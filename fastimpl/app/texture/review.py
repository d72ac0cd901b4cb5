"""The rows of an HTML report: each classified image beside the examples that resemble it most."""

import statistics
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from fastimpl.app.files.reports import Row, Tile
from fastimpl.app.texture.examples import Examples
from fastimpl.app.texture.model import Decision
from refimpl._common.arrays import Float32s, Float64s

_SHOWN_OF_ANSWER, _SHOWN_OF_RIVAL = 3, 2
_DOUBTFUL_SHARE_OF_MEDIAN_MARGIN = 0.25


class Review:
    """Collects rows batch by batch, so that the queries' descriptions need not be kept."""

    def __init__(self, examples: Examples) -> None:
        self._examples = examples
        self._vectors = examples.descriptions.reshape(len(examples), -1)
        self._squared_lengths = np.einsum("ij,ij->i", self._vectors, self._vectors)
        self._members = {
            label: np.flatnonzero(examples.class_numbers == number)
            for number, label in enumerate(examples.classes)
        }
        self._rows: list[Row] = []

    def add(
        self,
        names: Sequence[str],
        descriptions: Float32s,
        decisions: Sequence[Decision],
        truths: Sequence[str] | None = None,
    ) -> None:
        remoteness = self._squared_lengths - 2 * (descriptions.reshape(len(names), -1) @ self._vectors.T)
        for at, (name, decision) in enumerate(zip(names, decisions, strict=True)):
            self._rows.append(self._row(name, decision, truths[at] if truths else None, remoteness[at]))

    def rows(self) -> list[Row]:
        """Margins have no fixed scale, so a doubtful one is small beside the others."""
        median = statistics.median([row.certainty for row in self._rows] or [0])
        return [
            replace(row, verdict="doubtful")
            if row.verdict == "fine" and row.certainty < _DOUBTFUL_SHARE_OF_MEDIAN_MARGIN * median
            else row
            for row in self._rows
        ]

    def _row(self, name: str, decision: Decision, truth: str | None, remoteness: Float64s) -> Row:
        wrong = truth is not None and truth != decision.label
        rival = truth if truth is not None and wrong else decision.runner_up
        tiles = self._nearest(decision.label, _SHOWN_OF_ANSWER, remoteness)
        tiles += self._nearest(rival, _SHOWN_OF_RIVAL, remoteness)
        headline = f"{decision.label}, by a margin of {decision.margin:.3g} over {decision.runner_up}"
        if decision.known is False:
            headline = f"Unlike any example. The nearest is {headline}"
        query = Tile(name, "query" if truth is None else f"query: {truth}")
        verdict = "wrong" if wrong else "doubtful" if decision.known is False else "fine"
        return Row(query, tiles, headline, verdict, decision.margin)

    def _nearest(self, label: str, count: int, remoteness: Float64s) -> list[Tile]:
        members = self._members[label]
        nearest = members[np.argsort(remoteness[members], kind="stable")[:count]]
        return [Tile(self._examples.names[at], label) for at in nearest]
