"""Peak memory of one call or command, as Linux counts it, so that allocations made in C are included."""

import ctypes
import gc
import re
import subprocess
import sys
import time
from pathlib import Path

PEAK_OF_COMMAND = """
import atexit, re, sys
peak = lambda: re.search(r"VmHWM:\\s+(\\d+)", open("/proc/self/status").read())[1]
atexit.register(lambda: print(peak(), file=sys.stderr))
from fastimpl.app.cli import main
main()
"""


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


def run_command(*arguments):
    """Seconds and peak megabytes of a whole command, on one thread."""
    command = [sys.executable, "-c", PEAK_OF_COMMAND, *map(str, arguments), "--jobs", "1"]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return time.perf_counter() - start, int(done.stderr.split()[-1]) * 1024 / 1e6
