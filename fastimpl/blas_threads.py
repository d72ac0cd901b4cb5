"""Caps on the threads of BLAS, the library beneath NumPy's and SciPy's matrix products.

BLAS has one setting for the whole process. Threads may open and close their caps in any order, so the lowest
open cap holds, and the host program's setting returns when the last one closes.
"""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from threading import Lock
from typing import Any

_open_caps: list[int] = []
_host_settings: dict[str, tuple[Any, int]] = {}  # by the file of each capped library
_lock = Lock()
# A child that was forked while another thread held the lock could never take it.
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextmanager
def blas_thread_limit(count: int) -> Iterator[None]:
    """Let each BLAS that is loaded use at most `count` threads inside the block."""
    libraries = _libraries("scipy.linalg" in sys.modules)
    with _lock:
        for library in libraries:
            _host_settings.setdefault(library.filepath, (library, library.num_threads))
        _open_caps.append(count)
        _apply_caps()
    try:
        yield
    finally:
        with _lock:
            _open_caps.remove(count)
            _apply_caps()
            if not _open_caps:
                _host_settings.clear()


def _apply_caps() -> None:
    for library, host_setting in _host_settings.values():
        library.set_num_threads(min([host_setting, *_open_caps]))


@cache
def _libraries(has_scipy: bool) -> list[Any]:
    """Looking takes milliseconds, so it is done again only once SciPy has brought a BLAS of its own."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers
