"""Time and peak memory of `morphotex filter` on a 2 GB time series.

python -m tests.benchmarks.long_series [FOLDER with 4 GB free]
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

from tests.benchmarks.timing import picture

TIMES, SLICES, SIDE = 256, 16, 512


def main(parent=None):
    photographs = picture("photograph", 4 * SIDE).astype(np.uint16) * 16
    volume = [photographs[slice_ : slice_ + SIDE, :SIDE] for slice_ in range(SLICES)]
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        source, target = Path(folder, "in.tif"), Path(folder, "out.tif")
        pages = (page for _ in range(TIMES) for page in volume)
        shape = (TIMES, SLICES, SIDE, SIDE)
        tifffile.imwrite(source, pages, shape=shape, dtype=np.uint16, imagej=True, metadata={"axes": "TZYX"})
        start = time.perf_counter()
        command = subprocess.Popen([sys.executable, "-m", "fastimpl", "filter", source, target])
        _, status, usage = os.wait4(command.pid, 0)
        assert status == 0 and target.stat().st_size > 2**31
        seconds, megabytes = time.perf_counter() - start, usage.ru_maxrss / 1024
        print(f"{seconds:.0f} s, {usage.ru_utime:.0f} s of CPU, {megabytes:.0f} MB")


if __name__ == "__main__":
    main(*sys.argv[1:])
