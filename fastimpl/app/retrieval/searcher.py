"""Running the pieces of a search here, or on the workers of a Dask cluster."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, TypeAlias

from fastimpl.app.backends import package_of
from fastimpl.app.storage.array_files import OpenArray
from fastimpl.threads import kernel_thread_limit
from refimpl._common.arrays import Int64s

if TYPE_CHECKING:
    from distributed import Client

Task: TypeAlias = Callable[[ModuleType], Int64s]


class Searcher:
    """Runs searches on one backend, and on the workers of a cluster if there is one."""

    def __init__(self, backend: str, client: "Client | None" = None) -> None:
        self.impl = package_of(backend)
        self._backend = backend
        self._client = client
        self.shards = 1
        if client is not None:
            from fastimpl.app.cluster import checked_slots  # late, as it loads asyncio

            self.shards = checked_slots(client)

    def run(self, tasks: Sequence[Task], files: Sequence[OpenArray]) -> list[Int64s]:
        """`task(impl)` for each of the tasks, which read these files."""
        if self._client is not None:
            from fastimpl.app.cluster import ClusterError, results_on

            paths = [file.source.path for file in files]
            work = partial(_on_worker, self._backend, paths)
            try:
                return list(results_on(self._client, work, tasks, self.shards))
            except ClusterError:
                # If a writer has replaced a file, only this process, which has it open, can still read it.
                if all(path.exists() for path in paths):
                    raise
        return [task(self.impl) for task in tasks]


def _on_worker(backend: str, paths: list[Path], task: Task) -> Int64s:
    from fastimpl.app.cluster import check_visible

    for path in paths:
        check_visible(path)
    with kernel_thread_limit(1):  # the worker's own threads already use its cores
        return task(package_of(backend))
