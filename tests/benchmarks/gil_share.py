"""How much of `index` and `enroll` holds the GIL, and what a second thread gains.

    python -m tests.benchmarks.gil_share

The share is of py-spy's samples on one thread: those of `py-spy record --gil` over all those of another run.
Imports take the same time however many pictures there are, so the share is also given without them.
"""

import shutil
import statistics
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.benchmarks.timing import alternate, data_folder
from tests.command import COMMAND

JOBS = (("index", "ucid-500/images"), ("enroll", "kth-tips"))


def run(scratch, command, folder, threads, under=()):
    shutil.rmtree(scratch / "store", ignore_errors=True)
    arguments = *under, *COMMAND, command, scratch / "store", data_folder() / folder, "--jobs", threads
    subprocess.run(list(map(str, arguments)), check=not under, capture_output=True)


def samples(scratch, command, folder, *options):
    """How many there are, and how many of them lie outside imports."""
    record = scratch / "samples.txt"
    record.unlink(missing_ok=True)
    spy = "py-spy", "record", "--rate", 250, "--format", "raw", "--output", record, *options, "--"
    run(scratch, command, folder, 1, under=spy)
    stacks = [line.rpartition(" ") for line in record.read_text().splitlines()]
    outside = [count for stack, _, count in stacks if "importlib._bootstrap" not in stack]
    return sum(int(count) for _, _, count in stacks), sum(map(int, outside))


def main():
    print(
        "| Command | Holds the GIL | Without imports | One thread, s | Gain from a second |\n"
        + "|---" * 5
        + "|"
    )
    with TemporaryDirectory() as scratch:
        for command, folder in JOBS:
            job = Path(scratch), command, folder
            held, every = samples(*job, "--gil"), samples(*job)
            one, two = map(statistics.median, alternate([partial(run, *job, 1), partial(run, *job, 2)], 0))
            shares = f"{held[0] / every[0]:.1%} | {held[1] / every[1]:.1%}"
            print(f"| `{command}` {folder} | {shares} | {one:.1f} | {one / two:.2f} |", flush=True)


if __name__ == "__main__":
    main()
