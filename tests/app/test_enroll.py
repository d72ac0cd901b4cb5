import json
import resource
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from fastimpl import TextureClassifier
from fastimpl.app.samples import TEXTURES, texture, write_textures
from fastimpl.app.storage.store import Store
from fastimpl.app.texture.gallery import Gallery
from refimpl.testing import assert_identical
from tests.command import COMMAND, error_of, morphotex, rows_of


@pytest.fixture
def examples(tmp_path):
    return write_textures(tmp_path / "examples", range(3))


@pytest.fixture(scope="module")
def queries(tmp_path_factory):
    return write_textures(tmp_path_factory.mktemp("queries"), range(9, 10))


@pytest.fixture
def gallery(tmp_path, examples):
    morphotex("enroll", tmp_path / "gallery", examples)
    return tmp_path / "gallery"


def same_answers(rows):
    return [pytest.approx(row, abs=1e-5) for row in rows]


def counts(*arguments, **options):
    (row,) = rows_of("enroll", *arguments, **options)
    return {name: count for name, count in row.items() if count}


def test_a_gallery_answers_as_its_folder_did_and_needs_no_images(gallery, examples, queries):
    expected = rows_of("classify", examples, queries)
    shutil.rmtree(examples)
    assert rows_of("classify", gallery, queries) == same_answers(expected)
    assert TextureClassifier.load(gallery).predict([texture("grain", 9)]).tolist() == ["grain"]


def test_an_edited_gallery_answers_as_a_rebuilt_one(gallery, examples, queries, tmp_path):
    Image.fromarray(texture("cells", 5)).save(examples / "cells/new.png")
    Image.fromarray(texture("grain", 6, 100)).save(examples / "grain/grain-0.png")
    (examples / "weave/weave-1.png").unlink()
    changes = counts("../gallery", ".", cwd=examples)
    assert changes == {"added": 1, "refreshed": 1, "skipped": 13, "total": 16}
    changes = counts(gallery, "--drop-missing", "--remove-class", "clouds", "--remove", examples / "pebbles")
    assert changes == {"removed": 7, "total": 9}
    assert counts(gallery, examples / "pebbles", "--label", "pebbles") == {"added": 3, "total": 12}
    shutil.rmtree(examples / "clouds")
    assert rows_of("classify", gallery, queries) == same_answers(rows_of("classify", examples, queries))
    listed = [(row["image"], row["label"]) for row in rows_of("enroll", gallery, "--list")]
    assert listed == sorted((str(path.resolve()), path.parent.name) for path in examples.glob("*/*"))


def test_stored_features_rule_and_the_classifier_may_change(examples, queries, tmp_path):
    options = ("--features", "obif", "--scales", "1,2")
    morphotex("enroll", tmp_path / "g", examples, *options)
    from_folder = rows_of("classify", examples, queries, *options, "--classifier", "crc")
    assert rows_of("classify", tmp_path / "g", queries, "--classifier", "crc") == same_answers(from_folder)
    assert "made with scales 1,2, not 1,4" in error_of("classify", tmp_path / "g", queries, "--scales", "1,4")
    assert "features obif, not auto" in error_of("enroll", tmp_path / "g", examples, "--features", "auto")
    assert "classifier src, not nnc" in error_of("enroll", tmp_path / "g", examples, "--classifier", "nnc")


def test_mistakes_create_and_harm_nothing(examples, tmp_path):
    assert "no such folder" in error_of("enroll", tmp_path / "g", tmp_path / "absent")
    assert "each scale must be" in error_of(
        "enroll", tmp_path / "g", examples, "--features", "bif", "--scales", "0"
    )
    assert "no such gallery" in error_of("enroll", tmp_path / "g", "--list")
    assert not (tmp_path / "g").exists()
    assert "is not a morphotex gallery" in error_of("enroll", examples, examples)
    assert sorted(path.name for path in examples.iterdir()) == list(TEXTURES)


def file_of(gallery, owner):
    with closing(sqlite3.connect(gallery / "catalogue.sqlite")) as database:
        names = database.execute("SELECT file FROM arrays WHERE owner = ?", (owner,)).fetchall()
    return max((gallery / name for (name,) in names), key=lambda path: path.stat().st_size)


def test_a_damaged_model_is_refitted_and_damaged_rows_are_refused(gallery, queries):
    expected = rows_of("classify", gallery, queries)
    model, rows = file_of(gallery, "model"), file_of(gallery, "")
    model.write_bytes(model.read_bytes()[::-1])
    assert rows_of("classify", gallery, queries) == same_answers(expected)
    rows.write_bytes(rows.read_bytes()[::-1])
    assert "damaged" in error_of("classify", gallery, queries)


@pytest.mark.parametrize(
    "parameters",
    [
        "{}",
        '{"features": 3, "method": {}}',
        '{"features": {"features": "x"}}',
        '{"features": {"features": "auto"}, "method": {"classifier": "ridge"}}',
    ],
)
def test_parameters_that_make_no_sense_are_damage(examples, tmp_path, parameters):
    Store.open_or_create(tmp_path / "g", "gallery", json.loads(parameters))
    with pytest.raises(ValueError, match="damaged"):
        TextureClassifier.load(tmp_path / "g")


def test_a_killed_run_loses_nothing_and_is_finished_without_redoing(gallery, queries, tmp_path):
    more = write_textures(tmp_path / "more", range(20, 40))
    slowly = f"""
import time
from fastimpl.app import cli
from fastimpl.app.texture.features import Signatures
describe = Signatures.describe
Signatures.describe = lambda *arguments: time.sleep(0.2) or describe(*arguments)
cli.app_for(cli.COMMANDS)(["enroll", {str(gallery)!r}, {str(more)!r}, "--jobs", "1"])"""
    process, store = subprocess.Popen([sys.executable, "-c", slowly]), Store(gallery, "gallery")
    while len(store.labels()) == 15 and process.poll() is None:
        time.sleep(0.05)
    process.kill()
    process.wait()
    done = len(store.labels()) - 15
    assert 0 < done < 100
    assert [row["label"] for row in rows_of("classify", gallery, queries)] == list(TEXTURES)
    assert counts(gallery, more) == {"added": 100 - done, "skipped": done, "total": 115}


def test_classifying_from_a_gallery_loads_neither_scikit_learn_nor_scipy(gallery, queries):
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "classify", gallery, queries]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "numpy" in imported and "sklearn" not in imported and "scipy" not in imported


def test_too_many_values_are_refused_at_once_under_a_memory_cap(examples, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))

    for number in range(250):
        shutil.copy(examples / "cells/cells-0.png", examples / f"cells/{number}.png")
    options = ("--features", "obif", "--scales", "1,2,3,4,5", "--jobs", "1")
    assert "past the limit" in error_of(
        "enroll", tmp_path / "g", examples, *options, preexec_fn=cap, timeout=60
    )


def test_a_cluster_enrolls_and_classifies_as_one_machine_does(cluster, gallery, examples, queries, tmp_path):
    morphotex("enroll", tmp_path / "spread", examples, "--scheduler", cluster.address)
    local, spread = (Gallery(path, {}, "fast") for path in (gallery, tmp_path / "spread"))
    assert_identical(spread.examples(spread.store.snapshot()), local.examples(local.store.snapshot()))
    expected = rows_of("classify", gallery, queries)
    assert rows_of("classify", gallery, queries, "--scheduler", cluster.address) == same_answers(expected)
    images = [texture(name, seed) for name in TEXTURES for seed in range(2)]
    fitted = TextureClassifier().fit(images, np.repeat(TEXTURES, 2), client=cluster.client)
    np.testing.assert_allclose(fitted.class_scores(images, cluster.client), fitted.class_scores(images))


@pytest.mark.parametrize("from_python", [False, True])
def test_a_renamed_class_answers_by_its_new_name(examples, queries, tmp_path, from_python):
    gallery, paths = tmp_path / "gallery", sorted(examples.glob("*/*"))
    if from_python:
        TextureClassifier().fit(paths, [path.parent.name for path in paths]).save(gallery)
    else:
        morphotex("enroll", gallery, examples)
    (examples / "weave").rename(examples / "linen")
    done = morphotex("classify", gallery, queries / "weave", "--html", tmp_path / "page.html")
    assert "are gone" in done.stderr and "weave-" in done.stderr
    changes = counts(gallery, examples, "--check")
    assert (changes["moved"], changes["total"]) == (3, 15)
    assert [row["label"] for row in rows_of("classify", gallery, queries / "weave")] == ["linen"]
