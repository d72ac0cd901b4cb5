"""Measures the default texture recipe beside multi-radius LBP, on the splits of `morphotex evaluate`.

    python -m tests.benchmarks.texture_accuracy [FOLDER:EXAMPLES ...] [--tables accuracy,ablation]

A folder holds one sub-folder per class. With none, the five sets under MORPHOTEX_DATA are used.
"""

import argparse
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import numpy as np
from sklearn.metrics import roc_auc_score

from fastimpl.app.batches import all_results
from fastimpl.app.files.folders import find_images
from fastimpl.app.files.images import as_picture
from fastimpl.app.texture.splits import random_splits
from refimpl.extensions.signatures import embedding, histograms, regression, ridge
from refimpl.extensions.signatures.recipe import PARTS, QUARTERS
from tests.benchmarks.texture_tasks import AUTO, CHANGES, LBP, Task, descriptions
from tests.benchmarks.timing import data_folder

SETS = {"kth-tips": 41, "brodatz": 3, "uiuc-half": 10, "fmd-third": 17, "muscima-140": 2}


def answers(task, method, trials, train=None, changes=("unchanged",), edit=lambda signatures: signatures):
    """For each change, whether each query of each trial was right; and each query's class."""
    classes, examples = task.classes, edit(descriptions(task, method))
    queries = [edit(descriptions(task, method, change)) for change in changes]
    right, truth = [], []
    for split in random_splits(task.labels, train or task.train, trials):
        model = method.fit(examples[split], classes[split])
        truth.append(classes[~split])
        right.append([method.scores(model, q[~split])[0].argmax(axis=1) == truth[-1] for q in queries])
    return np.concatenate(right, axis=1), np.concatenate(truth)


def percent(flags):
    return f"{100 * np.mean(flags):.1f}"


def with_odd_half(right, classes):
    """Class 0 here is the first, so it is odd-numbered."""
    return f"{percent(right)} ({percent(right[classes % 2 == 0])})"


def accuracy(tasks, methods, trials, train=None):
    yield "Data", "Examples", *[method.name for method in methods]
    for task in tasks:
        results = [answers(task, method, trials, train) for method in methods]
        yield task.folder.name, train or task.train, *[with_odd_half(r[0], truth) for r, truth in results]


def robustness(tasks, methods, trials):
    """Only the first set: the examples stay as they are, and the queries change."""
    yield f"Queries of {tasks[0].folder.name}", *[method.name for method in methods]
    results = [answers(tasks[0], method, trials, changes=CHANGES) for method in methods]
    for k, change in enumerate(CHANGES):
        yield change, *[with_odd_half(right[k], truth) for right, truth in results]


def open_set(task, method, trials, train):
    """With a fifth of the classes held out: AUROC, the same for odd classes, and the two pass rates."""
    classes, vectors, rows = task.classes, descriptions(task, method), []
    for trial, split in enumerate(random_splits(task.labels, train, trials)):
        count = classes.max() + 1
        known = np.random.default_rng(trial).permutation(count)[classes] >= max(count // 5, 1)
        model = method.fit(vectors[split & known], np.unique(classes[split & known], return_inverse=True)[1])
        familiarity, known, odd = (
            method.scores(model, vectors[~split])[1],
            known[~split],
            classes[~split] % 2 == 0,
        )
        accepted = familiarity >= getattr(model, "threshold", 0)
        on_odd = roc_auc_score(known[odd], familiarity[odd]) if np.ptp(known[odd].view("u1")) else np.nan
        rows.append(
            [roc_auc_score(known, familiarity), on_odd, accepted[known].mean(), 1 - accepted[~known].mean()]
        )
    return np.nanmean(rows, axis=0)


def unknown(tasks, methods, trials):
    yield "Data", "Examples", *[f"AUROC, {m.name}" for m in methods], "Known accepted", "Unknown refused"
    for task in tasks:
        for train in dict.fromkeys([task.train, 1]):
            results = [open_set(task, method, trials, train) for method in methods]
            areas = [f"{result[0]:.3f} ({result[1]:.3f})" for result in results]
            yield task.folder.name, train, *areas, *map(percent, results[0][2:])


def strangers(tasks, methods, trials):
    """`--unknown` against holiday photographs and white noise; then with a JPEG copy of every example."""
    paths = find_images([data_folder() / "ucid-500"])[::2]  # the others were used for design
    photographs = np.array(all_results(lambda path: AUTO.describe(as_picture(path)), paths))
    random = np.random.default_rng(0)
    noise = [random.normal(128, strength, (200, 200)).clip(0, 255) for strength in (1, 3, 10, 30, 90)]
    noise = np.array([AUTO.describe(as_picture(np.uint8(one))) for one in noise])
    yield (
        "Data",
        "Examples",
        "Accepted",
        "Photographs refused",
        "Noise refused",
        "With copies: accepted",
        "refused",
    )
    for task in tasks[:3]:
        classes, plain, again = (
            task.classes,
            descriptions(task, AUTO),
            descriptions(task, AUTO, "saved again"),
        )
        for train in sorted({1, 2, 5, task.train}):
            rows, accepted, truth = [], [], []
            for split in random_splits(task.labels, train, trials):
                once = AUTO.fit(plain[split], classes[split])
                twice = AUTO.fit(np.r_[plain[split], again[split]], np.tile(classes[split], 2))
                accepted.append(is_known(once, plain[~split]))
                truth.append(classes[~split])
                refused = [~is_known(once, photographs), ~is_known(once, noise)]
                rows.append(
                    list(
                        map(
                            np.mean, [*refused, is_known(twice, plain[~split]), ~is_known(twice, photographs)]
                        )
                    )
                )
            shares = map(percent, np.transpose(rows))
            yield (
                task.folder.name,
                train,
                with_odd_half(np.concatenate(accepted), np.concatenate(truth)),
                *shares,
            )


def is_known(model, signatures):
    return AUTO.scores(model, signatures)[1] >= model.threshold


def turned(tasks, methods, trials):
    """Outex's own split: upright examples and turned queries."""
    upright, queries = (Task(data_folder() / "outex-half" / name, 0) for name in ("train", "test"))
    yield "Data", *[method.name for method in methods]
    cells = []
    for method in methods:
        model = method.fit(descriptions(upright, method), upright.classes)
        right = method.scores(model, descriptions(queries, method))[0].argmax(axis=1) == queries.classes
        cells.append(with_odd_half(right, queries.classes))
    yield "outex-half", *cells


def without_histogram(name):
    def edit(signatures):
        edited = signatures.copy()
        edited[:, :, PARTS[name]] = 0
        return edited

    return edit


def without_quarters(signatures):
    edited = signatures.copy()
    edited[:, :QUARTERS] = histograms.levels_of(signatures)[:, :1] / 2
    return edited


def without_copies(signatures):
    edited = signatures.copy()
    edited[:, QUARTERS:] = histograms.levels_of(signatures)[:, :1]
    return edited


def ablation(tasks, methods, trials):
    """Each row takes one part away. The last columns change the first set's queries."""
    changes = ["unchanged", "rotated", "enlarged by 1.5", "relit", "noise of 10"]
    yield "Without", *[task.folder.name for task in tasks], *changes[1:], "one example"
    edits = {"nothing": np.asarray, **{name: without_histogram(name) for name in PARTS}}
    edits |= {"quarters": without_quarters, "smaller copies": without_copies}
    settings = {
        "whitening": patch.object(embedding, "NOISE_FLOOR", 1e9),
        "histogram weights": patch.object(embedding, "LEAST_WEIGHT", 1e9),
        "leave-one-out choice": patch.multiple(regression, GAMMAS=(1.5,), RIDGES=(0.1,)),
        "matching across scales": patch.object(ridge, "MAX_CENTRES_BY_LEVEL", 0),
        "damped direction": patch.object(ridge, "DAMPED_DIRECTION", 1),
    }
    for name in [*edits, *settings]:
        edit = edits.get(name, np.asarray)
        with settings.get(name, nullcontext()):
            first = answers(tasks[0], AUTO, trials, changes=changes, edit=edit)[0]
            others = [answers(task, AUTO, trials, edit=edit)[0] for task in tasks[1:]]
            lone = answers(tasks[0], AUTO, trials, train=1, edit=edit)[0]
        yield name, *map(percent, [first[0], *others, *first[1:], lone])


def imbalance(tasks, methods, trials):
    """Half of the classes, drawn at random, keep only three of their examples."""
    yield "Data", "Examples", "Small classes", "Large classes"
    for task in [task for task in tasks if task.train > 3]:
        classes, vectors, rows = task.classes, descriptions(task, AUTO), []
        for trial, split in enumerate(random_splits(task.labels, task.train, trials)):
            random = np.random.default_rng(trial)
            small = random.permutation(classes.max() + 1) % 2 == 0
            kept = split.copy()
            for number in np.flatnonzero(small):
                kept[random.permutation(np.flatnonzero(split & (classes == number)))[3:]] = False
            scores, _ = AUTO.scores(AUTO.fit(vectors[kept], classes[kept]), vectors[~split])
            right, few = scores.argmax(axis=1) == classes[~split], small[classes[~split]]
            rows.append([right[few].mean(), right[~few].mean()])
        yield task.folder.name, f"3 beside {task.train}", *map(percent, np.transpose(rows))


TABLES = {
    "accuracy": (accuracy, 100),
    "one-shot": (lambda *arguments: accuracy(*arguments, train=1), 30),
    "five-shot": (lambda tasks, *rest: accuracy(tasks[:4], *rest, train=5), 30),
    "turned": (turned, 1),
    "strangers": (strangers, 10),
    "robustness": (robustness, 20),
    "unknown": (unknown, 20),
    "imbalance": (imbalance, 20),
    "ablation": (ablation, 20),
}


def main(words=None):
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sets", nargs="*", metavar="FOLDER:EXAMPLES")
    parser.add_argument("--tables", default=",".join(TABLES), help="default: %(default)s")
    parser.add_argument("--trials", type=int, help="splits for each figure; each table has its own default")
    parser.add_argument("--even", action="store_true", help="only the even-numbered classes, for design")
    parser.add_argument("--no-peer", action="store_true", help="leave out LBP, which takes most of the time")
    parser.add_argument(
        "--cache", type=Path, help="keep descriptions here; empty it when the features change"
    )
    options = parser.parse_args(words)
    sets = [word.rpartition(":")[::2] for word in options.sets]
    if not all(folder and train.isdecimal() for folder, train in sets):
        parser.error("give each set as FOLDER:EXAMPLES, such as textures:10")
    if not set(options.tables.split(",")) <= set(TABLES):
        parser.error(f"the tables are {', '.join(TABLES)}")
    sets = sets or [(data_folder() / name, train) for name, train in SETS.items()]
    tasks = [Task(Path(folder), int(train), options.even, options.cache) for folder, train in sets]
    for name in options.tables.split(","):
        table, trials = TABLES[name]
        print(f"\n{name}: mean of {options.trials or trials} splits; odd-numbered classes in brackets\n")
        for k, row in enumerate(
            table(tasks, [AUTO] if options.no_peer else [AUTO, LBP], options.trials or trials)
        ):
            print(
                "|",
                " | ".join(map(str, row)),
                "|" + ("" if k else "\n" + "|---" * len(row) + "|"),
                flush=True,
            )


if __name__ == "__main__":
    main()
