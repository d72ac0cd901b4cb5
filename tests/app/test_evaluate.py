import shutil

import numpy as np
import pytest

from fastimpl.app.samples import TEXTURES, write_textures
from fastimpl.app.texture.evaluation import evaluate
from fastimpl.app.texture.examples import Examples
from fastimpl.app.texture.settings import Settings
from fastimpl.app.texture.splits import random_splits
from tests.command import error_of, morphotex, rows_of

NEAREST = ("--features", "obif", "--classifier", "nnc")


@pytest.fixture(scope="module")
def examples(tmp_path_factory):
    return write_textures(tmp_path_factory.mktemp("examples"), range(4))


@pytest.fixture(scope="module")
def mislabelled(tmp_path_factory):
    """Two new images of each texture, but one of the weaves is filed under cells."""
    folder = write_textures(tmp_path_factory.mktemp("tests"), range(8, 10))
    (folder / "weave/weave-8.png").rename(folder / "cells/weave-8.png")
    return folder


def test_the_summary_is_one_row_for_each_number_of_examples(examples):
    rows = rows_of("evaluate", examples, "--train", "1,3", "--trials", "4")
    assert [(row["train"], row["trials"], row["tested"]) for row in rows] == [(1, 4, 15), (3, 4, 5)]
    assert (rows[1]["accuracy"], rows[1]["spread"]) == (1, 0)


def test_a_test_folder_gives_the_accuracy_classes_and_confusion_that_were_planted(examples, mislabelled):
    command = ("evaluate", examples, "--test", mislabelled, *NEAREST)
    assert rows_of(*command)[0]["accuracy"] == 0.9
    cells, *others = rows_of(*command, "--report", "classes")
    assert (cells["tested"], cells["accuracy"], cells["most_taken_for"]) == (3, 2 / 3, "weave")
    assert [row["accuracy"] for row in others] == [1] * 4
    confusion = rows_of(*command, "--report", "confusion")
    mistakes = [
        (row["class"], row["answer"]) for row in confusion if row["count"] and row["class"] != row["answer"]
    ]
    assert mistakes == [("cells", "weave")]


def test_the_table_has_all_three_and_the_report_starts_with_the_mistake(examples, mislabelled, tmp_path):
    done = morphotex("evaluate", examples, "--test", mislabelled, "--html", tmp_path / "page.html")
    assert [table.split()[0] for table in done.stdout.split("\n\n")] == ["train", "class", "class"]
    first = (tmp_path / "page.html").read_text().split("<article>")[1]
    assert "weave-8.png" in first and ">wrong<" in first


def test_a_class_with_nothing_to_spare_is_an_example_and_is_not_tested(examples, tmp_path):
    shutil.copytree(examples, tmp_path, dirs_exist_ok=True)
    for seed in (1, 2, 3):
        (tmp_path / f"grain/grain-{seed}.png").unlink()
    rows = rows_of("evaluate", tmp_path, "--train", "2", "--trials", "3", "--report", "classes", *NEAREST)
    assert {row["class"]: row["tested"] for row in rows} == dict.fromkeys(TEXTURES, 6) | {"grain": 0}


def test_samples_and_split_files_decide_what_is_tested(examples, tmp_path):
    for path in examples.glob("*/*"):
        sample = tmp_path / "set" / path.parent.name / f"sample_{int(path.stem[-1]) // 2}"
        sample.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, sample)
    assert rows_of("evaluate", tmp_path / "set", "--by-sample", "--train", "1", *NEAREST)[0]["tested"] == 10
    (tmp_path / "split.txt").write_text("".join(f"{name}-0.png\n" for name in TEXTURES))
    assert rows_of("evaluate", examples, "--split", tmp_path / "split.txt", *NEAREST)[0]["tested"] == 15


def test_mistakes_get_one_line(examples, tmp_path):
    assert "leaves nothing to test" in error_of("evaluate", examples, "--train", "4")
    assert "both an example and a test" in error_of("evaluate", examples, "--test", examples)
    assert "holds no classes" in error_of("evaluate", tmp_path)


def test_the_papers_first_setting_on_kth_tips(data):
    options = ("--train", "41", "--trials", "100", "--features", "bif", "--classifier", "nnc")
    assert rows_of("evaluate", data / "kth-tips", *options)[0]["accuracy"] >= 0.97


@pytest.mark.parametrize(
    "options",
    [{"classifier": name} for name in ("nnc", "nmc", "src", "crc", "innc", "lrc")]
    + [{"classifier": "nnc", "lda": True}, {"classifier": "nnc", "wta_hashes": 16}],
    ids=str,
)
def test_many_trials_at_once_give_what_each_gives_alone(options):
    """Many trials run on shortened vectors, and one does not."""
    vectors = np.random.default_rng(0).random((30, 120), np.float32)
    labels = [f"class {number % 3}" for number in range(30)]
    images = Examples(labels, labels, vectors / np.linalg.norm(vectors, axis=1, keepdims=True))
    settings, splits = Settings.chosen(features="bif", **options), list(random_splits(labels, 4, 12))
    alone = sum(evaluate(images, [split], settings).confusion for split in splits)
    assert evaluate(images, splits, settings).confusion.tolist() == alone.tolist()
