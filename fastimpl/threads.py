"""The one place that decides how many threads run.

Kernels release the GIL and run on Python threads that end with the call, so a fork is always safe.
"""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from threading import Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

# Waking an idle core and filling its caches costs up to 0.5 ms, so less work than this is not worth a thread.
SMALLEST_SHARE_NS = 1_000_000

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)


def thread_count() -> int:
    """The innermost `thread_limit`, else MORPHOTEX_THREADS, else every usable core."""
    if limit := _limit.get():
        return limit
    if setting := os.environ.get("MORPHOTEX_THREADS"):
        if not setting.isdecimal() or int(setting) < 1:
            raise ValueError(f"MORPHOTEX_THREADS must be a whole number of at least 1, not {setting!r}")
        return int(setting)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def thread_limit(count: int | None) -> Iterator[None]:
    """Use `count` threads for the calls that this thread makes inside the block. None changes nothing."""
    if count is not None and count < 1:
        raise ValueError(f"the number of threads must be at least 1, not {count}")
    token = _limit.set(count or _limit.get())
    try:
        yield
    finally:
        _limit.reset(token)


def shares(length: int, ns_each: float) -> list[tuple[int, int]]:
    """Cut `range(length)` into one (start, stop) per thread that the work pays for.

    `ns_each` is a rough cost of one item in nanoseconds.
    """
    worthwhile = int(length * ns_each / SMALLEST_SHARE_NS)
    count = min(thread_count(), worthwhile, length) if worthwhile > 1 else 1
    return list(pairwise(length * share // count for share in range(count + 1)))


def in_threads(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """`work(item)` for each item, in order. Calls made inside `work` share the same cap on threads."""
    count = min(thread_count(), len(items)) if len(items) > 1 else 1
    if count == 1:
        return [work(item) for item in items]
    threads_each = thread_count() // count
    results: list[Any] = [None] * len(items)
    errors: list[BaseException] = []
    waiting = iter(range(len(items)))

    def drain() -> None:
        try:
            with thread_limit(threads_each):
                for position in waiting:
                    if errors:
                        return
                    results[position] = work(items[position])
        except BaseException as error:
            errors.append(error)

    helpers = [Thread(target=drain) for _ in range(count - 1)]
    for helper in helpers:
        helper.start()
    drain()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
    return results


def in_shares(work: Callable[[int, int], Result], length: int, ns_each: float) -> list[Result]:
    """`work(start, stop)` for each of `shares(length, ns_each)`."""
    return in_threads(lambda share: work(*share), shares(length, ns_each))
