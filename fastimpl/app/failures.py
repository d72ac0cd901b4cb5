"""One bad image fails alone: its error becomes a value, and the batch goes on."""

import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from fastimpl.app.notes import collecting_notes

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Failure:
    """An image that could not be used. The message names it and the cause."""

    message: str


def explained(error: BaseException) -> str:
    """One line for the user."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return " ".join(str(error).splitlines()) or type(error).__name__


def attempt(work: Callable[[Item], Result], source: Item) -> tuple[Result | Failure, list[str]]:
    """`work(source)`, or a `Failure` if it raised ValueError or OSError; and the notes that it made."""
    with collecting_notes() as notes:
        try:
            return work(source), notes
        except (ValueError, OSError) as error:
            message = explained(error)
            if isinstance(source, str | os.PathLike) and str(source) not in message:
                message = f"{source}: {message}"
            return Failure(message), notes
