"""Running on a Dask cluster that somebody else started."""

import asyncio
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import fastimpl
from fastimpl.app.extras import require_extra
from fastimpl.app.failures import Failure, attempt, explained
from fastimpl.threads import kernel_thread_limit

if TYPE_CHECKING:
    from distributed import Client, Future

Item = TypeVar("Item")
Result = TypeVar("Result")

_CONNECT_SECONDS = 5
_WAIT_FOR_WORKERS_SECONDS = 30
_POLL_SECONDS = 1
_IMAGES_PER_TASK = 8
# An adaptive cluster grows only when it sees more tasks than its workers can finish soon.
_FEWEST_TASKS_AHEAD = 32


class ClusterError(OSError):
    """The cluster cannot do the job. This stops a run, where a bad image is only reported."""


@contextmanager
def connect(address: str) -> Iterator["Client"]:
    require_extra("cluster")
    from distributed import Client

    try:
        asyncio.run(_greet(address))
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ClusterError(f"cannot reach a Dask scheduler at {address}: {explained(error)}") from None
    with client:
        yield client


async def _greet(address: str) -> None:
    """A `Client` would wait for ever on a port that accepts the call and then says nothing."""
    from distributed import Security, comm

    calling = comm.connect(address, _CONNECT_SECONDS, **Security().get_connection_args("client"))
    try:
        (await asyncio.wait_for(calling, _CONNECT_SECONDS)).abort()
    except TimeoutError:
        raise OSError(f"no answer in {_CONNECT_SECONDS} s") from None


def checked_slots(client: "Client") -> int:
    """How many tasks the workers run at once, after checking that they all have our version."""

    # Defined here so that it is sent by value, and runs on a worker that lacks morphotex.
    def installed_version() -> str:
        try:
            return __import__("fastimpl").__version__
        except ImportError:
            return "none"

    if not client.nthreads():
        # An adaptive cluster starts no worker until it has a task.
        _result_of(client, client.submit(installed_version, pure=False))
    for worker, version in client.run(installed_version, on_error="ignore").items():
        if version != fastimpl.__version__:
            raise ClusterError(
                f"worker {worker} has morphotex version {version}, but this is {fastimpl.__version__}"
            )
    return max(1, sum(client.nthreads().values()))


def results_on(
    client: "Client", work: Callable[[Item], Result], items: Iterable[Item], slots: int
) -> Iterator[Result]:
    """`work(item)` for each item in order, one task each. Dask reruns the tasks of a worker that dies."""
    task = partial(_on_our_version, fastimpl.__version__, work)
    submitted = (client.submit(task, _Parcel(item), pure=False) for item in items)
    queue = deque(islice(submitted, max(3 * slots, _FEWEST_TASKS_AHEAD)))
    while queue:
        queue.extend(islice(submitted, 1))
        yield _result_of(client, queue.popleft())


def attempts_on(
    client: "Client", work: Callable[[Any], Result], sources: Sequence[Any]
) -> Iterator[tuple[Result | Failure, list[str]]]:
    """`attempt` for each source in order, several to a task."""
    slots = checked_slots(client)
    size = max(1, min(_IMAGES_PER_TASK, len(sources) // slots))
    batches = (list(map(_portable, sources[start : start + size])) for start in range(0, len(sources), size))
    for outcomes in results_on(client, partial(_attempt_batch, work), batches, slots):
        yield from outcomes


def check_visible(path: Path) -> None:
    """On a worker: stop the run if a file that the client sees is not here."""
    if not path.exists():
        from distributed import get_worker

        raise ClusterError(f"{path}: worker {get_worker().address} cannot see this file")


class _Parcel:
    """Keeps Dask from reading the lists, tuples and strings of an argument as tasks and keys."""

    def __init__(self, content: Any) -> None:
        self.content = content


def _on_our_version(version: str, work: Callable[[Any], Result], parcel: _Parcel) -> Result:
    """Workers may join after `checked_slots`, so each task checks again."""
    if fastimpl.__version__ != version:
        raise ClusterError(f"a worker has morphotex version {fastimpl.__version__}, but this is {version}")
    return work(parcel.content)


def _portable(source: Any) -> tuple[Any, bool]:
    """The source as a worker should name it, and whether it is a file that exists here."""
    if isinstance(source, str | os.PathLike):
        return Path(source).absolute(), Path(source).exists()
    return source, False


def _attempt_batch(
    work: Callable[[Any], Result], batch: list[tuple[Any, bool]]
) -> list[tuple[Result | Failure, list[str]]]:
    for source, exists_on_client in batch:
        if exists_on_client:
            check_visible(source)
    with kernel_thread_limit(1):  # the worker's own threads already use its cores
        return [attempt(work, source) for source, _ in batch]


def _result_of(client: "Client", future: "Future") -> Any:
    from concurrent.futures import CancelledError

    from distributed import KilledWorker

    try:
        _wait_for(client, future)
        return future.result()
    except (KilledWorker, CancelledError) as error:
        raise ClusterError(f"the cluster gave up on a task: {explained(error)}") from None


def _wait_for(client: "Client", future: "Future") -> None:
    """Wait for as long as some worker may still run the task."""
    last_hope = time.monotonic()
    while not future.done():
        try:
            # `result` would raise a task's own TimeoutError, which looks like the end of this wait.
            future.exception(timeout=_POLL_SECONDS)
        except TimeoutError:
            if client.status != "running":
                raise ClusterError("the connection to the Dask scheduler was lost") from None
            # A cluster's plan lists the workers that it has asked for, which may wait long in a job queue.
            if client.nthreads() or (client.cluster is not None and client.cluster.plan):
                last_hope = time.monotonic()
            elif time.monotonic() > last_hope + _WAIT_FOR_WORKERS_SECONDS:
                raise ClusterError("the Dask scheduler has no workers") from None
