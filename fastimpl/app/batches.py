"""Runs one function over many images, on local threads or on a Dask cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any, TypeVar

from fastimpl.app.notes import collecting_notes, note
from fastimpl.threads import thread_count, thread_limit

if TYPE_CHECKING:
    from distributed import Client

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


def described(
    work: Callable[[Item], Result], sources: Sequence[Item], client: "Client | None" = None
) -> Iterator[Result | Failure]:
    """`work(source)` for each source in order, or a `Failure` where it raised ValueError or OSError.

    Only a few results are in hand at a time. With a client, `work` must be picklable.
    """
    if client is not None:
        from fastimpl.app.cluster import attempts_on

        outcomes = attempts_on(client, work, sources)
    else:
        outcomes = _attempts_here(work, sources)
    for result, notes in outcomes:
        for text in notes:
            note(text)
        yield result


def all_described(
    work: Callable[[Item], Result], sources: Sequence[Item], client: "Client | None" = None
) -> list[Result]:
    """As `described`, but the first failure raises ValueError."""
    results = []
    for result in described(work, sources, client):
        if isinstance(result, Failure):
            raise ValueError(result.message)
        results.append(result)
    return results


def attempt(work: Callable[[Item], Result], source: Item, threads: int) -> tuple[Result | Failure, list[str]]:
    with thread_limit(threads), collecting_notes() as notes:
        try:
            return work(source), notes
        except (ValueError, OSError) as error:
            message = explained(error)
            if hasattr(source, "__fspath__") or isinstance(source, str):
                message = message if str(source) in message else f"{source}: {message}"
            return Failure(message), notes


def in_order(submit: Callable[[Item], Any], items: Iterable[Item], ahead: int) -> Iterator[Any]:
    """The futures of `submit(item)` in order, with at most `ahead` more of them started."""
    futures = map(submit, items)
    pending = deque(islice(futures, ahead))
    while pending:
        pending.extend(islice(futures, 1))
        yield pending.popleft()


def _attempts_here(
    work: Callable[[Item], Result], sources: Sequence[Item]
) -> Iterator[tuple[Result | Failure, list[str]]]:
    threads = thread_count()
    workers = min(threads, len(sources))
    if workers <= 1:
        yield from (attempt(work, source, threads) for source in sources)
        return
    pool = ThreadPoolExecutor(workers)
    try:
        futures = in_order(
            lambda one: pool.submit(attempt, work, one, threads // workers), sources, 8 * workers
        )
        yield from (future.result() for future in futures)
    finally:
        pool.shutdown(cancel_futures=True)
