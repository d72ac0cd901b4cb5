"""The one place that decides how many threads run, and the one pool that runs them.

Kernels release the GIL and run on Python threads that end with the call, so a fork is always safe.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib import import_module
from itertools import islice, pairwise
from typing import TypeVar

from fastimpl.blas_threads import blas_thread_limit

Item = TypeVar("Item")
Result = TypeVar("Result")

# Waking an idle core and filling its caches costs up to 0.5 ms, so less work than this is not worth a thread.
SMALLEST_CHUNK_NS = 1_000_000

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def thread_count() -> int:
    """The `chosen_thread_count` if there is one; else the usable cores, up to OMP_NUM_THREADS."""
    if chosen := chosen_thread_count():
        return chosen
    # joblib and Dask set this variable in their workers. OpenMP allows a list, outermost level first.
    setting = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    cores = _usable_cores(os.getpid())
    return min(int(setting) or cores, cores) if setting.isdecimal() else cores


def chosen_thread_count() -> int | None:
    """The innermost `thread_limit`, else MORPHOTEX_THREADS, else None."""
    if limit := _limit.get():
        return limit
    if setting := os.environ.get("MORPHOTEX_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise ValueError(f"MORPHOTEX_THREADS must be a whole number of at least 1, not {setting!r}")
        return int(setting)
    return None


@cache
def _usable_cores(process_id: int) -> int:
    """Cached for each process, since a forked worker may be given other cores than its parent."""
    from joblib import cpu_count  # it knows a container's CPU quota, but is slow to import

    return cpu_count()


@contextmanager
def thread_limit(count: int | None) -> Iterator[None]:
    """Cap the threads that morphotex and BLAS use inside a `with` block.

    Results do not depend on the count, except that BLAS may round a classifier's scores differently.

    Parameters
    ----------
    count : int or None
        The most threads. None changes nothing.

    Returns
    -------
    context manager
        Our own cap holds for the calls that this thread makes. BLAS has one setting for the whole process,
        so its cap holds for other threads too.

    Examples
    --------
    >>> import fastimpl
    >>> with fastimpl.thread_limit(1):
    ...     fastimpl.area_opening([[0, 9, 0, 5, 5]], area=2).tolist()
    [[0, 0, 0, 5, 5]]
    """
    if count is None:
        yield
        return
    import_module("scipy.linalg")  # only a BLAS that is loaded can be capped
    with kernel_thread_limit(count), blas_thread_limit(count):
        yield


@contextmanager
def kernel_thread_limit(count: int | None) -> Iterator[None]:
    """`thread_limit` for our own threads alone, which costs next to nothing."""
    if count is not None and count < 1:
        raise ValueError(f"the number of threads must be at least 1, not {count}")
    token = _limit.set(count or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def chunks(length: int, ns_each: float) -> list[tuple[int, int]]:
    """Cut `range(length)` into one (start, stop) per thread that the work pays for.

    `ns_each` is a rough cost of one item in nanoseconds.
    """
    worthwhile = int(length * ns_each / SMALLEST_CHUNK_NS)
    if worthwhile < 2:
        return [(0, length)]
    count = min(thread_count(), worthwhile, length)
    return list(pairwise(length * chunk // count for chunk in range(count + 1)))


def in_chunks(work: Callable[[int, int], Result], length: int, ns_each: float) -> list[Result]:
    """`work(start, stop)` for each of `chunks(length, ns_each)`."""
    return in_threads(lambda chunk: work(*chunk), chunks(length, ns_each))


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work(item)` for each item, in order. Calls made inside `work` divide the same cap on threads."""
    return [work(items[0])] if len(items) == 1 else list(streamed(work, items))


def streamed(work: Callable[[Item], Result], items: Sequence[Item], ahead: int = 8) -> Iterator[Result]:
    """As `in_threads`, but one result at a time, with at most `ahead` results a thread in hand."""
    count = min(thread_count(), len(items)) if len(items) > 1 else 1
    if count == 1:
        yield from map(work, items)
        return
    threads_each = thread_count() // count

    def capped(item: Item) -> Result:
        with kernel_thread_limit(threads_each):
            return work(item)

    # The caller is the last thread: it is awake already, and its caches hold the input.
    pool = ThreadPoolExecutor(count - 1)
    try:
        submitted = ((item, pool.submit(capped, item)) for item in items)
        queue = deque(islice(submitted, ahead * count))
        while queue:
            _work_while_waiting(capped, queue)
            yield queue.popleft()[1].result()
            queue.extend(islice(submitted, 1))
    finally:
        pool.shutdown(cancel_futures=True)


def _work_while_waiting(work: Callable[[Item], Result], queue: deque[tuple[Item, Future[Result]]]) -> None:
    """Take over items that the pool has not started, until the first in the queue is done."""
    for position in range(len(queue)):
        if queue[0][1].done():
            return
        item, future = queue[position]
        if future.cancel():
            done: Future[Result] = Future()
            done.set_result(work(item))
            queue[position] = item, done
