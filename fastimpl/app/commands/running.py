"""What every working command does around its own work: threads, the cluster, folders and failures."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import typer

from fastimpl.app.commands.output import progress, tell

if TYPE_CHECKING:
    from distributed import Client

Item = TypeVar("Item")
Result = TypeVar("Result")


@dataclass
class Run:
    """One run of a command."""

    client: "Client | None"
    include: Sequence[str]
    exclude: Sequence[str]
    failures: int = 0

    def fail(self, message: str) -> None:
        """Name something that could not be done. The command goes on, and ends with status 1."""
        self.failures += 1
        tell(f"error: {message}")

    def images(self, paths: Sequence[Path]) -> list[Path]:
        """The images that these arguments name, and that pass `--include` and `--exclude`."""
        from fastimpl.app.files.folders import find_images

        return find_images(paths, self.include, self.exclude, self.fail)

    def examples(self, *folders: Path) -> tuple[list[Path], list[str]]:
        """As `images`, for folders with one sub-folder per class; and the class of each image."""
        from fastimpl.app.files.folders import find_examples

        return find_examples(*folders, include=self.include, exclude=self.exclude, fail=self.fail)

    def each(
        self, description: str, work: Callable[[Item], Result], sources: Sequence[Item]
    ) -> Iterator[tuple[int, Result]]:
        """(position, `work(source)`) for the sources that succeed, in order, under a progress bar."""
        from fastimpl.app.batches import results_or_failures
        from fastimpl.app.failures import Failure

        with progress(description, len(sources)) as advance:
            for position, result in enumerate(results_or_failures(work, sources, self.client)):
                advance()
                if isinstance(result, Failure):
                    self.fail(result.message)
                else:
                    yield position, result


@contextmanager
def running(
    jobs: int | None,
    scheduler: str | None = None,
    include: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
) -> Iterator[Run]:
    """Cap our threads and those of BLAS, connect to the scheduler if any, and set the exit status."""
    from fastimpl.threads import chosen_thread_count, kernel_thread_limit

    with kernel_thread_limit(jobs), ExitStack() as stack:
        _cap_blas_threads(chosen_thread_count())
        run = Run(None, include or (), exclude or ())
        if scheduler is not None:
            from fastimpl.app.cluster import connect

            run.client = stack.enter_context(connect(scheduler))
        yield run
    if run.failures:
        raise typer.Exit(1)


def _cap_blas_threads(count: int | None) -> None:
    """BLAS reads these when NumPy or SciPy loads it, so commands enter `running` before importing either.

    `thread_limit` would do too, but it loads SciPy, which takes longer than many a whole command.
    """
    if count is not None:
        for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"):
            os.environ[variable] = str(count)
    # Idle OpenBLAS threads otherwise spin for a while after each call, on the cores that our kernels need.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "16")
