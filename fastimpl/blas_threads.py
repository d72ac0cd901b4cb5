"""Caps on the threads of BLAS, the library beneath NumPy's and SciPy's matrix products.

BLAS has one setting for the whole process. Threads may open and close their caps in any order, so the lowest
open cap holds, and the host program's setting returns when the last one closes.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from threading import Lock
from typing import Any

_open_caps: list[int] = []
_host_settings: list[int] = []
_lock = Lock()
# A child that was forked while another thread held the lock could never take it.
os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


@contextmanager
def blas_thread_limit(count: int | None) -> Iterator[None]:
    """Let BLAS use at most `count` threads inside the block. None changes nothing."""
    if count is None:
        yield
        return
    libraries = _libraries()
    with _lock:
        if not _open_caps:
            _host_settings[:] = [library.num_threads for library in libraries]
        _open_caps.append(count)
        _apply_caps(libraries)
    try:
        yield
    finally:
        with _lock:
            _open_caps.remove(count)
            _apply_caps(libraries)


def _apply_caps(libraries: list[Any]) -> None:
    for library, host_setting in zip(libraries, _host_settings, strict=True):
        library.set_num_threads(min([host_setting, *_open_caps]))


@cache
def _libraries() -> list[Any]:
    from threadpoolctl import ThreadpoolController

    # SciPy brings a BLAS of its own, and only a library that is loaded can be capped.
    import_module("scipy.linalg")
    return ThreadpoolController().select(user_api="blas").lib_controllers
