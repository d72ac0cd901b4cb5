import json

import numpy as np
import pytest
from PIL import Image

import fastimpl
from fastimpl.app import samples
from fastimpl.app.surfaces import segmenter
from fastimpl.app.surfaces.map_pictures import tint_of
from fastimpl.app.texture.segmenting import segment
from refimpl.testing import assert_identical
from tests.benchmarks.segment_accuracy import trial
from tests.command import error_of, morphotex, rows_of

NAMES = tuple(sorted(samples.TEXTURES[:3]))
EXAMPLES = [samples.texture(name, seed) for name in NAMES for seed in range(3)]
LABELS = np.repeat(NAMES, 3)
MOSAIC = np.hstack([samples.texture(name, 9) for name in NAMES])[:-1, :-3]
TRUTH = np.indices(MOSAIC.shape)[1] // 128


@pytest.fixture(scope="module")
def found():
    return segment(MOSAIC, EXAMPLES, LABELS)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    samples.write_textures(tmp_path / "examples", range(3), NAMES)
    Image.fromarray(MOSAIC).save("wall.png")
    return tmp_path


def test_each_part_gets_its_class(found):
    assert found.classes == NAMES
    assert (found.labels == TRUTH).mean() > 0.95
    assert found.pixels == np.bincount(found.labels.ravel()).tolist()


def test_backends_threads_and_tiles_agree(found, monkeypatch):
    monkeypatch.setattr(segmenter, "TILE", 64)
    monkeypatch.setattr(segmenter, "SCORES_AT_ONCE", 1)
    with fastimpl.thread_limit(3):
        assert_identical(segment(MOSAIC, EXAMPLES, LABELS, backend="reference"), found)


def test_many_examples_do_not_favour_a_class(found):
    crowded = segment(MOSAIC, EXAMPLES + EXAMPLES[:3] * 9, [*LABELS, *[NAMES[0]] * 27])
    assert crowded.pixels == pytest.approx(found.pixels, rel=0.01)


def test_only_a_small_window_keeps_a_small_region():
    image = samples.texture(NAMES[0], 9).copy()
    image[48:80, 48:80] = samples.texture(NAMES[1], 9)[:32, :32]
    assert [segment(image, EXAMPLES, LABELS, window).labels[64, 64] for window in (12, 4096)] == [1, 0]


def test_colour_tells_apart_one_texture_in_two_tints():
    grey = EXAMPLES[0] // 4
    red, blue = np.dstack([grey + 150, grey, grey]), np.dstack([grey, grey + 46, grey + 157])
    image, truth = np.hstack([red, blue]), TRUTH[:1, :256]
    plain, tinted = (segment(image, [red, blue], "ab", colour=colour).labels for colour in (False, True))
    assert (tinted == truth).mean() > 0.98 > (plain == truth).mean()


def test_large_examples_are_sampled_all_over():
    examples = [np.tile(EXAMPLES[0], (4, 4)), np.tile(EXAMPLES[3], (1, 12))]
    assert (segment(MOSAIC[:, :256], examples, "ab").labels == TRUTH[:, :256]).mean() > 0.9


@pytest.mark.parametrize("shape", [(1, 2), (2, 1), (3, 50)])
def test_tiny_pictures_and_identical_examples_work(shape):
    image = np.arange(np.prod(shape), dtype=np.uint8).reshape(shape)
    assert_identical(segment(image, [image, image], "ab").labels, np.zeros(shape, np.uint8))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"labels": ["a"] * 9}, "2 to 256 classes"),
        ({"labels": "ab"}, "9 examples but 2 labels"),
        ({"window": 3}, "window"),
        ({"image": np.ones((9, 9))}, "constant"),
    ],
)
def test_bad_input_is_refused_by_name(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        segment(**{"image": MOSAIC, "examples": EXAMPLES, "labels": LABELS} | arguments)


def test_every_class_has_its_own_tint():
    assert len({tint_of(position) for position in range(segmenter.MAX_CLASSES)}) == segmenter.MAX_CLASSES


def test_brodatz_mosaics(data):
    textures = sorted((data / "brodatz").glob("*/"))[1::2]
    trials = [trial(textures, seed, 426, 3, 5) for seed in range(5)]
    assert np.mean([segment(image, *examples).labels == truth for image, truth, *examples in trials]) > 0.95


def test_the_command_writes_labels_an_overlay_and_shares(folder, found):
    rows = rows_of("segment", "examples", "wall.png")
    assert [(row["label"], row["pixels"]) for row in rows] == list(zip(NAMES, found.pixels, strict=True))
    assert sum(row["share"] for row in rows) == pytest.approx(1)
    with Image.open("wall-labels.png") as labels, Image.open("wall-overlay.png") as overlay:
        assert_identical(np.asarray(labels), found.labels)
        assert json.loads(labels.info["classes"]) == list(NAMES)
        tinted = 0.6 * MOSAIC[60, 60] + 0.4 * np.array([0, 0, 255])
        assert (rows[0]["tint"], overlay.size) == ("blue", labels.size)
        assert overlay.getpixel((60, 60)) == tuple(tinted.round())
    morphotex("segment", "examples", "wall.png", "--window", 8, "--colour")
    assert not np.array_equal(fastimpl.read_image("wall-labels.png"), found.labels)


def test_a_broken_example_is_named_and_the_rest_are_used(folder):
    (folder / "examples" / NAMES[0] / "broken.png").write_text("not a picture")
    done = morphotex("segment", "examples", "wall.png", "--labels", "l.png", "--overlay", "o.png", status=1)
    assert "broken.png" in done.stderr
    assert (fastimpl.read_image("l.png") == TRUTH).mean() > 0.95


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["absent.png"], "absent.png"),
        (["wall.png", "--overlay", "wall.png"], "also an input"),
        (["wall.png", "--labels", "mine.png"], "mine.png: exists"),
        (["wall.png", "--labels", "a.jpg"], "end in .png"),
        (["wall.png", "--labels", "a.png", "--overlay", "a.png"], "different names"),
    ],
)
def test_the_command_refuses_before_it_writes(folder, arguments, cause):
    (folder / "mine.png").write_text("mine")
    assert cause in error_of("segment", "examples", *arguments)
    assert sorted(path.name for path in folder.iterdir()) == ["examples", "mine.png", "wall.png"]
