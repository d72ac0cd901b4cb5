"""Runs one function over many images, on local threads or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from fastimpl.app.failures import Failure, attempt
from fastimpl.app.notes import note
from fastimpl.threads import streamed

if TYPE_CHECKING:
    from distributed import Client

Item = TypeVar("Item")
Result = TypeVar("Result")


def results_or_failures(
    work: Callable[[Item], Result], sources: Sequence[Item], client: "Client | None" = None
) -> Iterator[Result | Failure]:
    """`work(source)` for each source in order, or a `Failure` where it raised ValueError or OSError.

    Only a few results are in hand at a time. With a client, `work` must be picklable.
    """
    if client is not None:
        from fastimpl.app.cluster import attempts_on

        outcomes = attempts_on(client, work, sources)
    else:
        outcomes = streamed(partial(attempt, work), sources)
    for result, notes in outcomes:
        for text in notes:
            note(text)
        yield result


def all_results(
    work: Callable[[Item], Result], sources: Sequence[Item], client: "Client | None" = None
) -> list[Result]:
    """As `results_or_failures`, but the first failure raises ValueError."""
    results = []
    for result in results_or_failures(work, sources, client):
        if isinstance(result, Failure):
            raise ValueError(result.message)
        results.append(result)
    return results
