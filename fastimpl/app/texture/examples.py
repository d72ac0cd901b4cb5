"""Described images with their classes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastimpl.app.notes import note
from refimpl._common.arrays import Array, Float32s, Int64s


@dataclass(frozen=True)
class Examples:
    names: Sequence[str]
    labels: Sequence[str]
    descriptions: Float32s
    """One for each name, along the first axis."""

    @classmethod
    def gathered(
        cls, names: Sequence[str], labels: Sequence[str], numbered: Iterable[tuple[int, Float32s]]
    ) -> "Examples":
        """From (position, description) pairs. A position that never comes is left out."""
        # Filled in place: stacking a list would hold every description twice.
        stack = np.empty(0, np.float32)
        positions: list[int] = []
        for position, description in numbered:
            if not positions:
                stack = np.empty((len(names), *description.shape), np.float32)
            stack[len(positions)] = description
            positions.append(position)
        return cls([names[at] for at in positions], [labels[at] for at in positions], stack[: len(positions)])

    def __len__(self) -> int:
        return len(self.names)

    @cached_property
    def classes(self) -> list[str]:
        return sorted(set(self.labels))

    @cached_property
    def class_numbers(self) -> Int64s:
        number_of = {label: number for number, label in enumerate(self.classes)}
        return np.array([number_of[label] for label in self.labels], np.int64)

    def name_copies_in_two_classes(self, originals: Int64s) -> None:
        """`originals` gives the position of the first copy of each picture."""
        for at in np.flatnonzero(self.class_numbers != self.class_numbers[originals]).tolist():
            one, other = (f"{self.names[k]} ({self.labels[k]})" for k in (int(originals[at]), at))
            note(f"{one} and {other} are copies of one picture, but in two classes")

    def subset(self, positions: Array) -> "Examples":
        if np.array_equal(positions, range(len(self))):
            return self  # the descriptions may fill much of the memory
        chosen = positions.tolist()
        names, labels = [self.names[at] for at in chosen], [self.labels[at] for at in chosen]
        return Examples(names, labels, self.descriptions[positions])


def check_class_count(labels: Iterable[str]) -> None:
    if len(classes := set(labels)) < 2:
        found = f"there is only one class, {classes.pop()}" if classes else "there are none"
        raise ValueError(f"classifying needs examples of at least two classes, but {found}")
