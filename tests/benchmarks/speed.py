"""Times each job through its public call, beside its peer, and prints a Markdown table.

    python -m tests.benchmarks.speed [--only WORD] [--sides 64,512] [--kinds photograph] [--two-threads]

Each module `races_*.py` has a generator `races(sides, kinds)`. Peers run on one thread.
"""

import argparse
import math
import os
import re
import statistics
from functools import partial
from importlib import import_module
from pathlib import Path

for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "NUMBA_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
    os.environ[variable] = "1"

from fastimpl.threads import in_threads, thread_limit  # noqa: E402
from tests.benchmarks.memory import peak_megabytes  # noqa: E402
from tests.benchmarks.timing import KINDS, SIDES, alternate, ratio_and_spread  # noqa: E402

COLUMNS = ("Job", "Input", "Ours", "Peer", "Ratio", "Target", "Peak MB (peer)", "Over floor", "2 threads")
LEAST_THREADED_SECONDS = 0.002  # a shorter call starts no thread


def on_two_threads(call, copies):
    with thread_limit(2):
        in_threads(lambda _: call(), range(copies))


def thread_gains(call):
    """From a second thread: on one call, and on a batch of two."""
    calls = [call, partial(on_two_threads, call, 1), partial(on_two_threads, call, 2)]
    alone, shared, batch = alternate(calls, min_rounds=5)
    return f"{ratio_and_spread(alone, shared)[0]:.1f}; {2 * ratio_and_spread(alone, batch)[0]:.1f}"


def readable(nanoseconds):
    unit = min(int(math.log10(max(nanoseconds, 1))) // 3, 2)
    return f"{nanoseconds / 1000**unit:.3g} {('ns', 'µs', 'ms')[unit]}"


def run(race, two_threads):
    ours = race.ours()
    if race.peer:
        theirs = race.peer()
        if race.check:
            race.check(ours, theirs)
    sides = {"ours": race.ours, "peer": race.peer, "floor": race.floor}
    sides = {name: call for name, call in sides.items() if call}
    times = dict(zip(sides, alternate(list(sides.values())), strict=True))
    row = dict.fromkeys(COLUMNS, "")
    row["Job"], row["Input"] = race.job, race.case
    row["Ours"] = f"{readable(statistics.median(times['ours']) / race.units * 1e9)}/{race.unit}"
    row["Peak MB (peer)"] = f"{peak_megabytes(race.ours):.0f}"
    if race.peer:
        ratio, spread = ratio_and_spread(times["peer"], times["ours"])
        row["Peer"], row["Ratio"] = race.peer_name, f"{ratio:.2f} ± {spread:.2f}"
        row["Peak MB (peer)"] += f" ({peak_megabytes(race.peer):.0f})"
        if race.target:
            row["Target"] = f"{race.target:g}" + ("" if ratio >= race.target else " missed")
    if race.floor:
        row["Over floor"] = f"{ratio_and_spread(times['ours'], times['floor'])[0]:.1f}"
    if two_threads and min(times["ours"]) > LEAST_THREADED_SECONDS:
        row["2 threads"] = thread_gains(race.ours)
    return row.values()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--modules", default="", help="only the races_*.py whose name matches this pattern")
    parser.add_argument("--only", default="", help="only the jobs whose name matches this pattern")
    parser.add_argument("--sides", default=",".join(map(str, SIDES)))
    parser.add_argument("--kinds", default=",".join(KINDS))
    parser.add_argument("--two-threads", action="store_true", help="add our gain on one call, and on a batch")
    options = parser.parse_args()
    sides, kinds = [int(side) for side in options.sides.split(",")], options.kinds.split(",")
    print("|", " | ".join(COLUMNS), "|\n" + "|---" * len(COLUMNS) + "|")
    for path in sorted(Path(__file__).parent.glob("races_*.py")):
        if not re.search(options.modules, path.stem):
            continue
        with thread_limit(1):
            for race in import_module(f"tests.benchmarks.{path.stem}").races(sides, kinds):
                if re.search(options.only, race.job, re.IGNORECASE):
                    print("|", " | ".join(run(race, options.two_threads)), "|", flush=True)


if __name__ == "__main__":
    main()
