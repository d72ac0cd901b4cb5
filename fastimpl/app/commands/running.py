"""What every working command does around its own work: threads, the cluster, and images that fail."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, TypeVar

import typer

from fastimpl.app.commands.output import progress, tell

if TYPE_CHECKING:
    from distributed import Client

Item = TypeVar("Item")
Result = TypeVar("Result")


class Run:
    """One run of a command."""

    def __init__(self, client: "Client | None") -> None:
        self.client = client
        self.failures = 0

    def fail(self, message: str) -> None:
        """Name something that could not be done. The command goes on, and ends with status 1."""
        self.failures += 1
        tell(f"error: {message}")

    def each(
        self, description: str, work: Callable[[Item], Result], sources: Sequence[Item]
    ) -> Iterator[tuple[int, Result]]:
        """(position, `work(source)`) for the sources that succeed, in order, under a progress bar."""
        from fastimpl.app.batches import Failure, described

        with progress(description, len(sources)) as advance:
            for position, result in enumerate(described(work, sources, self.client)):
                advance()
                if isinstance(result, Failure):
                    self.fail(result.message)
                else:
                    yield position, result


@contextmanager
def running(jobs: int | None, scheduler: str | None = None) -> Iterator[Run]:
    """Cap our threads and those of BLAS, connect to the scheduler if any, and set the exit status."""
    from fastimpl.threads import thread_count, thread_limit

    with thread_limit(jobs), ExitStack() as stack:
        _cap_blas_threads(thread_count())
        run = Run(None)
        if scheduler is not None:
            from fastimpl.app.cluster import connect

            run.client = stack.enter_context(connect(scheduler))
        yield run
    if run.failures:
        raise typer.Exit(1)


def _cap_blas_threads(count: int) -> None:
    """BLAS reads these when NumPy or SciPy loads it, so commands enter `running` before importing either."""

    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
        os.environ.setdefault(variable, str(count))
    # Idle OpenBLAS threads otherwise spin for a while after each call, on the cores that our kernels need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
