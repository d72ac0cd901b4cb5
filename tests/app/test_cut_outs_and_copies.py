"""Masks, transparency and copies among the examples, through the classifier and the commands."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pytest
from PIL import Image

from fastimpl import TextureClassifier
from fastimpl.app.notes import Note
from fastimpl.app.samples import TEXTURES, texture, write_textures
from refimpl.testing import assert_identical
from tests.command import error_of, morphotex, rows_of

DISC = np.hypot(*np.indices((128, 128)) - 64) < 45
LABELS = [name for name in TEXTURES for _ in range(2)]
EXAMPLES = [texture(name, seed, 128) for name in TEXTURES for seed in range(2)]
# A disc of each texture, on a larger ground of the one before it.
PIECES = [texture(name, 9, 128) for name in TEXTURES]
DISCS = [np.where(DISC, piece, PIECES[number - 1]) for number, piece in enumerate(PIECES)]


def write(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


@pytest.mark.parametrize("features", ["auto", "obif"])
def test_a_mask_transparency_and_a_masked_array_all_leave_the_ground_out(features):
    fitted = TextureClassifier(features).fit(EXAMPLES, LABELS)
    assert (
        fitted.predict(DISCS, masks=[DISC] * 5).tolist() == list(TEXTURES) != fitted.predict(DISCS).tolist()
    )
    scores = fitted.class_scores(DISCS, masks=[DISC] * 5)
    assert_identical(
        fitted.class_scores([np.dstack([one] * 3 + [np.uint8(DISC * 255)]) for one in DISCS]), scores
    )
    assert_identical(fitted.class_scores([np.ma.array(one, mask=~DISC) for one in DISCS]), scores)
    masked = TextureClassifier(features).fit(DISCS, TEXTURES, masks=[DISC] * 5)
    assert masked.predict(EXAMPLES[::2]).tolist() == list(TEXTURES)


@pytest.mark.parametrize(
    ("masks", "cause"),
    [
        ([DISC, DISC], "1 images but 2 masks"),
        ([DISC[1:]], "image 0: mask has shape"),
        ([0 * DISC], "no pixels"),
        ("masks", "must be a list"),
    ],
)
def test_a_bad_mask_is_named(masks, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        TextureClassifier().fit(EXAMPLES[1:3], LABELS[1:3]).predict(DISCS[:1], masks=masks)


def test_the_commands_take_a_folder_of_masks(tmp_path):
    whole, cut, masks, gallery = (tmp_path / name for name in ("whole", "cut", "masks", "gallery"))
    write_textures(whole, range(2))
    for name, disc in zip(TEXTURES, DISCS, strict=True):
        write(cut / name / "disc.png", disc)
        write(masks / name / "disc_mask.png", DISC)
    assert [row["label"] for row in rows_of("classify", whole, cut, "--masks", masks)] == list(TEXTURES)
    assert rows_of("evaluate", whole, "--test", cut, "--masks", masks)[0]["accuracy"] == 1
    morphotex("enroll", gallery, cut, "--masks", masks)
    assert "Give --masks again" in error_of("enroll", gallery, cut)
    expected = TextureClassifier().fit(DISCS, TEXTURES, masks=[DISC] * 5).examples_.descriptions
    assert_identical(TextureClassifier.load(gallery).examples_.descriptions, expected)


@pytest.mark.parametrize("options", [{}, {"features": "obif", "classifier": "nmc"}], ids=str)
def test_copies_count_once_and_are_named_if_in_two_classes(options):
    once, twice = (
        TextureClassifier(**options).fit(EXAMPLES + EXAMPLES[:n], LABELS + LABELS[:n]) for n in (0, 3)
    )
    assert once.decide(PIECES) == twice.decide(PIECES)
    with pytest.warns(Note, match=r"#000001 \(cells\) and array #000011 \(weave\) are copies"):
        TextureClassifier(**options).fit([*EXAMPLES, EXAMPLES[0]], [*LABELS, "weave"])


@pytest.mark.parametrize("features", ["auto", "obif"])
def test_no_picture_is_on_both_sides_of_a_split(features, tmp_path):
    examples, tests = write_textures(tmp_path / "examples", range(3)), write_textures(tmp_path / "tests", [5])
    for path in sorted(examples.glob("*/*-0.png")):
        Image.open(path).save(path.with_name("again.jpg"), quality=85)
    shutil.copy(examples / "cells/cells-1.png", tests / "weave/misfiled.png")
    (row,) = rows_of("evaluate", examples, "--train", "2", "--trials", "2", "--features", features)
    assert row["tested"] == 5
    done = morphotex("evaluate", examples, "--test", tests, "--format", "csv", "--features", features)
    assert done.stdout.splitlines()[1].endswith(",5,5")
    assert "6 image(s) are copies" in done.stderr and "misfiled.png (weave) are copies" in done.stderr


def test_a_classifier_answers_alike_in_a_spawned_worker(tmp_path):
    TextureClassifier().fit(EXAMPLES, LABELS).save(tmp_path / "gallery")
    loaded = TextureClassifier.load(tmp_path / "gallery")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        assert pool.submit(loaded.decide, PIECES).result(timeout=100) == loaded.decide(PIECES)
