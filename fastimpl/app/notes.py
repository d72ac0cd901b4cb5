"""Remarks for the user that are not errors, such as "only the first page was read"."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_collected: ContextVar[list[str] | None] = ContextVar("notes", default=None)


class Note(UserWarning):
    """The category under which notes are issued."""


def note(text: str) -> None:
    collected = _collected.get()
    if collected is None:
        warnings.warn(text, Note, stacklevel=2)
    else:
        collected.append(text)


@contextmanager
def collecting_notes() -> Iterator[list[str]]:
    """Hold this thread's notes back, so that a worker can send them home with its result."""
    collected: list[str] = []
    token = _collected.set(collected)
    try:
        yield collected
    finally:
        _collected.reset(token)
