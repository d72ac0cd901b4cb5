"""Peak memory of one call, as Linux counts it, so that allocations made in C are included."""

import ctypes
import gc
import re
from pathlib import Path


def _status_megabytes(field):
    return int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def peak_megabytes(call):
    """How far resident memory rises above its starting level during `call()`."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # resets the high-water mark
    before = _status_megabytes("VmRSS")
    call()
    return max(0.0, _status_megabytes("VmHWM") - before)
