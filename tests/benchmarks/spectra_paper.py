"""Reruns the experiments of Bosilj et al. 2016, and prints them as Markdown tables.

    python -m tests.benchmarks.spectra_paper [EXPERIMENT ...] [--images FOLDER --ground-truth FILE]

By default it runs every experiment, on ucid-500 and oxford-affine in MORPHOTEX_DATA.
"""

import argparse
import statistics
from functools import partial
from pathlib import Path

import cv2
import numpy as np

import fastimpl
from tests.benchmarks import repeatability
from tests.benchmarks.timing import alternate, data_folder
from tests.benchmarks.ucid import W_CATS, K, Sift, Spectra, Ucid, database, described, scored, zoomed


def si(**changes):
    return Spectra(fastimpl.LpsSettings(**changes))


def sv(**changes):
    return si(reference_scale=None, **changes)


COMPARED = {"SI-LPS": si(), "SV-LPS": sv(), "SIFT": Sift()}
SINGLE_PASS = {"SI-LPS, single pass": si(single_pass=True)}
REFERENCE_SCALES = (500, 1000, 2000, 5000, 10000, 22000, 45000, 90000)
TABLE_2 = {"q4": 4, "q2": 2, "q05": 0.5, "q025": 0.25}
TABLE_2_EXAMPLES = (4, 2, 1, 0.5, 0.25)


def table(title, columns, rows):
    print(f"\n{title}\n\n|", " | ".join(map(str, columns)), "|\n" + "|---" * len(columns) + "|")
    for row in rows:
        print("|", " | ".join(f"{cell:.1f}" if isinstance(cell, float) else str(cell) for cell in row), "|")


def best(by_weight):
    """(MAP, P@1) at the w_cat with the best MAP, as the paper reports them."""
    return max(by_weight.values())


def map_table(title, scores):
    tasks = next(iter(scores.values()))
    rows = [[name, *(best(one)[0] for one in by_task.values())] for name, by_task in scores.items()]
    table(f"{title}: MAP at the best w_cat", ["", *tasks], rows)


def subsets_of(ucid, sizes):
    return {f"ucid{size}": ucid.by_category(size) for size in sizes}


def subsets(ucid):
    tasks = subsets_of(ucid, (5, 4, 3, 2, 1))
    more = {
        "SI-LPS, float32": si()._replace(as_bytes=False),
        **SINGLE_PASS,
        "Global spectra alone": sv()._replace(only_global=True),
    }
    scores = scored(tasks, COMPARED | more)
    table(
        "Fig. 4(f): MAP / P@1 at the best w_cat",
        ["", *(f"{name} ({len(task.entries)})" for name, task in tasks.items())],
        [
            [name, *("{:.1f} / {:.0f}".format(*best(one)) for one in row.values())]
            for name, row in scores.items()
        ],
    )
    rows = [
        [f"{task}, {name}", *(scores[name][task][w_cat][0] for w_cat in W_CATS)]
        for task in tasks
        for name in COMPARED
    ]
    table("Fig. 4(a) to (e): MAP by w_cat", ["", *W_CATS], rows)


def examples(ucid):
    tasks = {f"ucid{size}, {n}": ucid.by_category(size, n) for size in (5, 4, 3) for n in range(size, 0, -1)}
    map_table("Fig. 5, by examples a category", scored(tasks, COMPARED))


def rescaled(ucid):
    def tasks_of(size):
        queries = {
            f"ucid{size}{name}": ucid.by_category(size, query_zoom=zoom) for name, zoom in TABLE_2.items()
        }
        return subsets_of(ucid, [size]) | queries

    scales = {f"SI-LPS, RS = {scale}": si(reference_scale=scale) for scale in REFERENCE_SCALES}
    others = {name: COMPARED[name] for name in ("SV-LPS", "SIFT")}
    tasks = tasks_of(5) | {"ucid5r": ucid.by_category(5, zooms=TABLE_2_EXAMPLES)}
    map_table("Table 2, Figs. 2(b) and 6", scored(tasks, scales | others))
    optima = {name: scales[name] for name in ("SI-LPS, RS = 1000", "SI-LPS, RS = 22000")}
    map_table("Table 2's queries on ucid2", scored(tasks_of(2), optima | SINGLE_PASS | others))


def sweep(ucid, title, changes, variants=(si, sv)):
    """A column for each change of settings, and a row for each variant and subset."""
    tasks = subsets_of(ucid, (5, 2))
    methods = {(variant, name): variant(**change) for variant in variants for name, change in changes.items()}
    scores = scored(tasks, methods)
    rows = [
        [
            f"{variant.__name__.upper()}-LPS, {task}",
            *(best(scores[variant, name][task])[0] for name in changes),
        ]
        for variant in variants
        for task in tasks
    ]
    table(f"{title}: MAP at the best w_cat", ["", *changes], rows)


def sweeps(ucid):
    for title, name, values in [
        ("Fig. 2(a)", "reference_scale", REFERENCE_SCALES),
        ("Fig. 3(a)", "noncompactness_bound", (20, 45, 50, 53, 54, 56, 57, 65)),
        ("Fig. 3(b)", "shape_bins", (2, 4, 5, 6, 7, 8, 10)),
        ("Fig. 3(c)", "area_bins", (4, 6, 8, 9, 10, 11, 12, 15)),
        ("Section 4.4", "growth", (1, 3, 7.5, 15)),
    ]:
        variants = (si,) if name == "reference_scale" else (si, sv)
        sweep(ucid, f"{title}, {name}", {value: {name: value} for value in values}, variants)


def parts(ucid):
    local = {"global_spectra": False}
    changes = {
        "Spectrum alone": local | {"moment_weights": None, "indicator": None},
        "+ indicator": local | {"moment_weights": None},
        "+ moments": local | {"indicator": None},
        "+ both": local,
        "+ global spectra": {},
        "Thin shapes kept": {"drop_thin": False},
    }
    sweep(ucid, "Fig. 3(d)", changes)


def images(ucid):
    task = ucid.by_image()
    scores = scored({"": task}, COMPARED | SINGLE_PASS)
    table(
        f"{len(task.queries)} queries against {len(task.entries)} single images, at w_cat = 0.5",
        ["", "MAP", "P@1"],
        [[name, *by_task[""][0.5]] for name, by_task in scores.items()],
    )


def times(ucid):
    task = ucid.by_category(1)
    methods = COMPARED | SINGLE_PASS
    detected = [(image, fastimpl.mser(image)) for image in (zoomed(*query) for query in task.queries[:20])]

    def describe(method):
        return [method(*pair) for pair in detected]

    def query(rows_of, stored, owner):
        return [fastimpl.category_scores(rows_of[query], stored, owner, K) for query in task.queries]

    calls = [partial(describe, method) for method in methods.values()]
    calls += [
        partial(query, rows, *database(task, rows)) for rows in described(task.images, methods.values())
    ]
    with fastimpl.thread_limit(1):
        seconds = np.reshape([statistics.median(one) for one in alternate(calls)], (2, -1)).T
    rows = zip(methods, *(1000 * seconds / [len(detected), len(task.queries)]).T.tolist(), strict=True)
    table(
        "Section 5.1: milliseconds an image on one thread",
        ["", "Describing its regions", "A ucid1 query"],
        rows,
    )


def detectors(folder):
    rows = [
        [name, 100 * ours[0], 100 * theirs[0], ours[1], theirs[1], 100 * ours[2], 100 * theirs[2]]
        for name, ours, theirs in repeatability.rows(folder)
    ]
    rows.append(["Mean", *np.mean([row[1:] for row in rows], axis=0).tolist()])
    columns = ["", "Repeatability", "OpenCV", "Correspondences", "OpenCV", "Matching score", "OpenCV"]
    table("Section 2.2: the detector", columns, rows)


ON_UCID = {run.__name__: run for run in (subsets, examples, rescaled, sweeps, parts, images, times)}


def main():
    names = [*ON_UCID, "detectors"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("experiments", nargs="*", help=f"any of {', '.join(names)}")
    parser.add_argument("--images", type=Path, help="the folder of your own copy of UCID")
    parser.add_argument("--ground-truth", type=Path, help="its ucid.v2.groundtruth.txt")
    parser.add_argument(
        "--oxford", type=Path, help="a folder of sequences such as graf/img1.ppm, graf/H1to2p"
    )
    options = parser.parse_args()
    if unknown := set(options.experiments) - set(names):
        parser.error(f"there is no experiment named {min(unknown)}")
    cv2.setNumThreads(1)
    chosen = options.experiments or names
    if on_ucid := [ON_UCID[name] for name in chosen if name in ON_UCID]:
        ucid = Ucid(
            options.images or data_folder() / "ucid-500/images",
            options.ground_truth or data_folder() / "ucid-500/ucid.v2.groundtruth.txt",
        )
        for experiment in on_ucid:
            experiment(ucid)
    if "detectors" in chosen:
        detectors(options.oxford or data_folder() / "oxford-affine")


if __name__ == "__main__":
    main()
