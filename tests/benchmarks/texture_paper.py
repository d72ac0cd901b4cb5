"""The experiments of Timofte and Van Gool 2012, as Markdown tables of "paper / ours" in percent.

    python -m tests.benchmarks.texture_paper [SET ...] [--copy SET=FOLDER] [--trials N] [--only PATTERN]

With no SET, it runs the copies given, or else ours. A copy has a folder for each class; that of kth-tips2b
has one folder for each physical sample within those. A copy is split as in the paper.
"""

import argparse
import re
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from fastimpl.app.batches import all_results
from fastimpl.app.files.folders import find_examples
from fastimpl.app.texture.evaluation import evaluate
from fastimpl.app.texture.examples import Examples
from fastimpl.app.texture.settings import Settings
from fastimpl.app.texture.splits import listed_split, physical_sample, random_splits
from tests.benchmarks.timing import data_folder

PAPERS_LEAK = 0.008
METHODS = ("nnc", "nmc", "crc", "src", "innc", "lrc")
BIF, OBIF = ("bif", (1, 2, 4, 8)), ("obif", (1, 4))
REGIONS = (1, 2, 3)
WTA = {"wta_hashes": 2048, "wta_window": 4}
WRITERS_LAMBDAS = {"src": 0.001, "innc": 0.02}


@dataclass(frozen=True)
class Row:
    """One setting. `paper` maps each classifier to run to the paper's figure, or to None if it gives none."""

    features: tuple
    paper: dict
    levels: tuple = (1,)
    options: dict = field(default_factory=dict)
    train: int | None = None  # if not the set's usual number
    trials: int | None = None  # if it is too dear for the set's usual number

    def __str__(self):
        name, scales = self.features
        parts = [f"{name.replace('bif', 'BIF')} {','.join(map(str, scales))}"]
        parts += [f"regions {'+'.join(str(level**2) for level in self.levels)}"] * (self.levels != (1,))
        parts += [f"lambda {value}" for name, value in self.options.items() if name == "regularisation"]
        return ", ".join(parts + ["WTA"] * ("wta_hashes" in self.options) + ["LDA"] * ("lda" in self.options))


@dataclass(frozen=True)
class DataSet:
    rows: list
    train: int  # for each class, in the paper
    trials: int = 100
    folder: str | None = None  # of our copy
    our_train: int | None = None  # if our copy is too small for the paper's


def four(nnc=None, crc=None, src=None, innc=None):
    return {"nnc": nnc, "crc": crc, "src": src, "innc": innc}


def regions(features, nnc=None, crc=None, trials=10):
    """The paper's CRC figure stands beside both readings of it."""
    return Row(features, {"nnc": nnc, "crc": crc, "lrc": crc}, REGIONS, trials=trials)


def variants(features):
    """The paper gives no figures for WTA, and tries LDA on writers alone."""
    return [Row(features, four(), options=options, trials=10) for options in (WTA, {"lda": True})]


def writer_rows():
    def five(nnc=None, nmc=None, **others):
        return four(nnc, **others) | {"nmc": nmc}

    curve = [
        Row(OBIF, five(**quoted if train == 2 else {}), options=options, train=train)
        for options, quoted in [({}, {"src": 76.7}), ({"lda": True}, {"innc": 86.6})]
        for train in range(1, 11)
    ]
    return [
        Row(BIF, five(38.2, 49.8, crc=83.4, src=71.2, innc=54.6)),
        Row(OBIF, five(50.4, 60.4, crc=99.8, src=98.6, innc=74.2)),
        Row(OBIF, five(), options=WTA, trials=10),
        *curve,
    ]


SETS = {
    "kth-tips": DataSet(
        [
            Row(BIF, four(97.5, 93.4, 98.6, 98.7)),
            Row(OBIF, four(97.7, 98.4, 99.35, 99.1)),
            Row(OBIF, {"src": None}, options={"regularisation": 0.01}),
            *variants(OBIF),
        ],
        train=41,
        folder="kth-tips",
    ),
    "brodatz": DataSet(
        [
            Row(("bif", (1, 2, 3, 4)), four(91.8, 76.8, 93.6, 94.1)),
            regions(("bif", (1, 2, 3, 4)), 95.5, 96.5),
            Row(OBIF, four(91.9, innc=94.5)),
            regions(OBIF, 96.37, 97.26),
        ],
        train=3,
        folder="brodatz",
    ),
    "uiuc": DataSet(
        [
            Row(BIF, four(97.1, 97.7, 99.0, 98.6)),
            *variants(BIF),
            regions(BIF, trials=5),
            Row(OBIF, four(73.8, 91.2, 93.3, 84.5)),
        ],
        train=20,
        folder="uiuc-half",
        our_train=10,
    ),
    "fmd": DataSet(
        [
            Row(("obif", (1, 2, 4)), four(29.9, 48.6, 49.1, 41.5)),
            Row(("bif", (1, 4)), {"nnc": 24.8, "crc": 47}),
            Row(("bif", (1, 4)), {"nnc": 40.4, "crc": 54.5}, (8,)),
            Row(OBIF, four()),
            *variants(OBIF),
        ],
        train=50,
        trials=10,
        folder="fmd-third",
        our_train=17,
    ),
    "muscima": DataSet(writer_rows(), train=10, folder="muscima-140", our_train=2),
    "curet": DataSet(
        [
            Row(("obif", (1,)), {"nnc": 96.5, "src": 97.5}),
            Row(OBIF, {"nnc": 97.2, "src": 98.7}),
            Row(("obif", (1, 4, 8)), {"nnc": 97.4, "src": 98.9}, trials=10),
            Row(BIF, four(98.0, 96.7, 99.0, 98.9)),
            regions(BIF, 99.23, 99.42, trials=2),
        ],
        train=46,
    ),
    "umd": DataSet(
        [Row(BIF, four(99.1, 99.16, 99.54, 99.28)), Row(OBIF, four(97.1, 98.7, 98.9, 98.4))], train=20
    ),
    "kth-tips2b": DataSet(
        [
            Row(("obif", (1, 2, 4)), four(61.67, 64.73, innc=66.26)),
            *(Row(("obif", (1, 2, 4)), four(), train=samples) for samples in (2, 3)),
        ],
        train=1,
        trials=10,
    ),
}

TABLE_3_LEVELS = [*((level,) for level in range(1, 9)), (1, 2, 4, 8), (7, 8), tuple(range(1, 9))]
TABLE_3 = {
    ("bif", (1,)): [21.1, 23.6, 23.3, 22.6, 22.4, 22.7, 22.5, 22.4, 32.1, 32.4, 34.5],
    ("bif", (1, 4)): [24.8, 31.8, 35.5, 37.0, 38.1, 39.0, 39.7, 40.4, 41.8, 42.1, 42.5],
    BIF: [26.9, 32.8, 34.5, 36.2, 36.4, 37.4, 38.0, 39.5, 40.6, 41.7, 42.1],
    ("obif", (1,)): [21.2, 27.2, 33.5, 34.1, 36.4, 37.7, 38.4, 40.6, 41.2, 41.4, 42.0],
    OBIF: [29.3, 31.5, 34.4, 33.9, 34.2, 35.4, 37.0, 38.1, 41.3, 41.5, 42.6],
    ("obif", (1, 2, 4)): [29.9, 30.1, 31.6, 32.5],
}
TABLE_3_TRIALS = 2


@lru_cache(maxsize=1)
def described(folder, features):
    paths, labels = find_examples(folder)
    descriptions = all_results(partial(features.describe, backend="fast"), paths)
    return Examples(list(map(str, paths)), labels, np.array(descriptions))


@dataclass(frozen=True)
class Experiment:
    name: str
    folder: Path
    train: int
    arguments: argparse.Namespace

    def settings(self, row, method):
        pooling = {} if row.levels == (1,) else {"pooling": "regions", "levels": row.levels}
        usual = WRITERS_LAMBDAS.get(method) if self.name == "muscima" else None
        return Settings.chosen(
            features=row.features[0],
            scales=row.features[1],
            leak=self.arguments.leak,
            scaling=self.arguments.scaling,
            classifier=method,
            **{"regularisation": usual} | pooling | row.options,
        )

    def splits(self, row):
        paths, labels = find_examples(self.folder)
        if self.name == "muscima" and self.arguments.writer_split and not row.train:
            roles = listed_split(self.arguments.writer_split, paths)
            return [np.array([roles[path] for path in paths])]
        samples = (
            [physical_sample(self.folder, path) for path in paths] if self.name == "kth-tips2b" else None
        )
        trials = self.arguments.trials or row.trials or SETS[self.name].trials
        return list(random_splits(labels, row.train or self.train, trials, self.arguments.seed, samples))

    def print_rows(self, rows):
        methods = [method for method in METHODS if any(method in row.paper for row in rows)]
        print_heading(["Setting", "Examples", "Trials", *map(str.upper, methods)])
        for row in rows:
            splits, cells = self.splits(row), dict.fromkeys(methods, "")
            for method, figure in row.paper.items():
                settings = self.settings(row, method)
                cells[method] = beside(
                    figure, evaluate(described(self.folder, settings.features), splits, settings)
                )
            examples = row.train or self.train
            if not row.train and self.train != SETS[self.name].train and any(row.paper.values()):
                examples = f"{SETS[self.name].train} / {examples}"
            print_cells([row, examples, len(splits), *cells.values()])

    def print_table_3(self):
        """Each row's histograms are pooled once, at all its levels."""
        splits = self.splits(Row(BIF, {}, trials=TABLE_3_TRIALS))
        print(f"\nTable 3: NNC by the number of regions, {len(splits)} trials\n")
        print_heading(
            ["Features", *("+".join(str(level**2) for level in levels) for levels in TABLE_3_LEVELS)]
        )
        for features, figures in TABLE_3.items():
            levels = np.unique(np.concatenate(TABLE_3_LEVELS[: len(figures)]))
            settings = self.settings(Row(features, {}, tuple(levels.tolist())), "nnc")
            images, cells = described(self.folder, settings.features), [""] * len(TABLE_3_LEVELS)
            for column, figure in enumerate(figures):
                chosen = np.isin(levels.repeat(levels**2), TABLE_3_LEVELS[column])
                bags = replace(images, descriptions=images.descriptions.compress(chosen, axis=1))
                cells[column] = beside(figure, evaluate(bags, splits, settings))
            print_cells([Row(features, {}), *cells])

    def run(self):
        print(f"\n## {self.name} ({self.folder.name})\n")
        rows = [
            row
            for row in SETS[self.name].rows
            if re.search(self.arguments.only, str(row))
            and (self.name != "muscima" or (row.train or 0) <= self.train)
        ]
        if rows:
            self.print_rows(rows)
        if self.name == "fmd" and re.search(self.arguments.only, "Table 3"):
            self.print_table_3()


def beside(figure, evaluation):
    ours = f"{100 * evaluation.accuracy:.{2 if evaluation.accuracy > 0.99 else 1}f}"
    return ours if figure is None else f"{figure} / {ours}"


def print_cells(cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_heading(cells):
    print_cells(cells)
    print("|---" * len(cells) + "|")


def main(words=None):
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("sets", nargs="*", metavar="SET", help=", ".join(SETS))
    parser.add_argument("--copy", action="append", default=[], metavar="SET=FOLDER", help="your own copy")
    parser.add_argument("--trials", type=int, help="for every row; by default the paper's, or fewer if dear")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help='a pattern for the settings to run, or "Table 3"')
    parser.add_argument("--leak", type=float, default=PAPERS_LEAK)
    parser.add_argument("--scaling", choices=("full", "shrink"), default="full")
    parser.add_argument(
        "--writer-split", help="a file that lists the training pages of muscima's fixed split"
    )
    arguments = parser.parse_args(words)
    copies = dict(copy.partition("=")[::2] for copy in arguments.copy)
    if unknown := {*arguments.sets, *copies} - set(SETS):
        parser.error(f"unknown sets: {', '.join(sorted(unknown))}; choose from {', '.join(SETS)}")
    for name in arguments.sets or copies or [name for name, data in SETS.items() if data.folder]:
        data = SETS[name]
        if name not in copies and not data.folder:
            parser.error(f"{name} needs --copy {name}=FOLDER")
        folder = Path(copies[name]) if name in copies else data_folder() / data.folder
        train = data.train if name in copies else data.our_train or data.train
        try:
            Experiment(name, folder, train, arguments).run()
        except (ValueError, OSError) as error:
            raise SystemExit(f"{name}: {error}") from None


if __name__ == "__main__":
    main()
