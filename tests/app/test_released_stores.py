"""Stores of every released format open whole, and give the answers that were recorded with them.

`python -m tests.app.test_released_stores FOLDER` writes the fixtures of a new format. Never rewrite old ones.
"""

import itertools
import json
import os
import shutil
import signal
import sqlite3
import sys
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from fastimpl import DefectDetector, ImageIndex, TextureClassifier
from fastimpl.app.retrieval.features import description_of
from fastimpl.app.samples import texture
from fastimpl.app.storage.catalogue import FORMAT_VERSION, transaction, version_of
from fastimpl.app.storage.store import Store
from refimpl.testing import assert_identical
from tests.app.pictures import scene, view_of, write

FIXTURES = Path(__file__).parent / "fixtures"
SEEDS = {"first": 0, "second": 1}

every_fixture = pytest.mark.parametrize(
    "path", sorted(FIXTURES.glob("format-*/*-*")), ids=lambda path: "/".join(path.parts[-2:])
)


def answers(store):
    queries = [view_of(seed) for seed in SEEDS.values()]
    if store.name.startswith("index"):
        index = ImageIndex(store)
        index.check()
        found = [[one.key, one.category, one.score] for query in queries for one in index.search(query)]
        return {"entries": index.keys(), "answers": found}
    if store.name.startswith("inspector"):
        detector, surfaces = DefectDetector.load(store), [texture(name, 9, 64) for name in ("weave", "cells")]
        return {"answers": [detector.predict(surfaces).tolist(), detector.score_samples(surfaces).tolist()]}
    classifier = TextureClassifier.load(store)
    decided = [[one.label, one.runner_up, one.score] for one in classifier.decide(queries)]
    return {"entries": list(classifier.examples_.names), "answers": decided}


def test_the_present_format_has_fixtures():
    assert (FIXTURES / f"format-{FORMAT_VERSION}/answers.json").exists()


@every_fixture
def test_a_released_store_gives_its_answers(path, tmp_path):
    expected = json.loads((path.parent / "answers.json").read_text())[path.name]
    if path.name == "gallery-auto":
        # Its signatures are kept, but the default classifier is fitted anew: the scores are today's.
        fresh = TextureClassifier().fit([scene(seed) for seed in SEEDS.values()], list(SEEDS))
        loaded = TextureClassifier.load(shutil.copytree(path, tmp_path / "loaded"))
        assert_identical(loaded.examples_.descriptions, fresh.examples_.descriptions)
        for row, decision in zip(
            expected["answers"], fresh.decide(map(view_of, SEEDS.values())), strict=True
        ):
            row[2] = decision.score
    elif not path.name.startswith("index"):  # its scores come from BLAS
        expected["answers"] = [pytest.approx(row, abs=1e-3) for row in expected["answers"]]
    assert answers(shutil.copytree(path, tmp_path / path.name)) == expected


def stored(path):
    """Everything that a store holds."""
    store = Store(path, path.name.partition("-")[0])
    snapshot = store.snapshot()
    return (
        store.parameters,
        snapshot.keys,
        snapshot.labels,
        list(map(snapshot.arrays_of, range(len(snapshot)))),
    )


@every_fixture
def test_reading_needs_no_write_access(path, tmp_path):
    copy = shutil.copytree(path, tmp_path / path.name)
    before = {file: file.read_bytes() for file in copy.iterdir()}
    for one in *before, copy:
        one.chmod(0o555)
    answers(copy)
    assert {file: file.read_bytes() for file in copy.iterdir()} == before  # modes do not stop the superuser
    copy.chmod(0o755)


def upgrade_until_killed(path, steps):
    """The upgrade alone, in a process that is killed after so many of the catalogue's statements."""
    store, connect, counter = Store(path, path.name.partition("-")[0]), sqlite3.connect, itertools.count()

    def doomed(*arguments, **options):
        database = connect(*arguments, **options)
        database.set_trace_callback(lambda _: next(counter) == steps and os.kill(os.getpid(), signal.SIGKILL))
        return database

    sqlite3.connect = doomed
    store.settle()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("name", ["gallery-obif", "index-si-lps"])
def test_a_kill_at_any_step_of_the_upgrade_loses_nothing(name, tmp_path):
    path, versions = FIXTURES / "format-1" / name, []
    for steps in itertools.count():
        copy = shutil.copytree(path, tmp_path / str(steps) / name)
        writer = get_context("fork").Process(target=upgrade_until_killed, args=(copy, steps))
        writer.start()
        writer.join()
        assert_identical(stored(copy), stored(path))
        with transaction(copy) as database:
            versions.append(version_of(database))
        if writer.exitcode == 0:
            break
    assert versions == sorted(versions) and (versions[0], versions[-1]) == (1, FORMAT_VERSION)
    assert answers(copy) == answers(path)


def test_an_index_of_format_1_takes_new_pictures_at_its_own_precision(tmp_path):
    index = ImageIndex(shutil.copytree(FIXTURES / "format-1/index-auto", tmp_path / "index"))
    index.add(scene(2), ["third"])
    method, _, collection = index.collection()
    assert_identical(dict(collection.arrays_of(2)), dict(sorted(description_of(method, scene(2)).items())))
    assert [index.search(view_of(seed))[0].key for seed in range(3)] == ["first", "second", "third"]


def write_fixtures(folder):
    pictures = [scene(seed) for seed in SEEDS.values()]
    for features in "auto", "obif":
        TextureClassifier(features).fit(pictures, list(SEEDS)).save(folder / f"gallery-{features}")
    Store(folder / "gallery-auto", "gallery").drop_derived(["model"])  # a cache, and a large one
    for features in "auto", "si-lps":
        index = ImageIndex(folder / f"index-{features}", features)
        index.add(pictures, SEEDS, ["near", "far"])
        index.add(write(folder / "photos", [2]))
    shutil.rmtree(folder / "photos")
    DefectDetector().fit([texture("weave", seed, 64) for seed in range(3)]).save(folder / "inspector-auto")
    recorded = {store.name: answers(store) for store in sorted(folder.iterdir())}
    (folder / "answers.json").write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:  # stores record their own paths
        write_fixtures(Path(scratch))
        shutil.copytree(scratch, sys.argv[1])
