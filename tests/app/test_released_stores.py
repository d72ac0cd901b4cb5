"""Stores of every released format open whole, and give the answers that were recorded with them.

`python -m tests.app.test_released_stores FOLDER` writes the fixtures of a new format. Never rewrite old ones.
"""

import json
import shutil
import sys
from pathlib import Path

import pytest

from fastimpl import ImageIndex, TextureClassifier
from tests.app.pictures import scene, view_of

FIXTURES = Path(__file__).parent / "fixtures"
SEEDS = {"first": 0, "second": 1}


def answers(store):
    queries = [view_of(seed) for seed in SEEDS.values()]
    if store.name.startswith("index"):
        index = ImageIndex(store)
        index.check()
        found = [[one.key, one.category, one.score] for query in queries for one in index.search(query)]
        return {"entries": index.keys(), "answers": found}
    classifier = TextureClassifier.load(store)
    decided = [[one.label, one.runner_up, one.score] for one in classifier.decide(queries)]
    return {"entries": list(classifier.examples_.names), "answers": decided}


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("*/*-*")), ids=lambda path: "/".join(path.parts[-2:]))
def test_a_released_store_gives_its_answers(path, tmp_path):
    expected = json.loads((path.parent / "answers.json").read_text())[path.name]
    if path.name.startswith("gallery"):  # its scores come from BLAS
        expected["answers"] = [pytest.approx(row, abs=1e-3) for row in expected["answers"]]
    assert answers(shutil.copytree(path, tmp_path / path.name)) == expected


def write_fixtures(folder):
    folder.mkdir(parents=True)
    pictures = [scene(seed) for seed in SEEDS.values()]
    for features in "auto", "obif":
        TextureClassifier(features).fit(pictures, list(SEEDS)).save(folder / f"gallery-{features}")
    for features in "auto", "si-lps":
        ImageIndex(folder / f"index-{features}", features).add(pictures, SEEDS, ["near", "far"])
    recorded = {store.name: answers(store) for store in sorted(folder.iterdir())}
    (folder / "answers.json").write_text(json.dumps(recorded, indent=1) + "\n")


if __name__ == "__main__":
    write_fixtures(Path(sys.argv[1]))
