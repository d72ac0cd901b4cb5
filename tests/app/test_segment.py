import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import jaccard_score

import fastimpl
from fastimpl.app import samples
from fastimpl.app.surfaces import segmenter
from fastimpl.app.surfaces.map_pictures import tint_of
from fastimpl.app.texture.segmenting import fit_segmenter, segment
from refimpl.testing import assert_identical
from tests.benchmarks.segment_accuracy import mean_iou, micrographs, trial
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


def test_no_data_gets_no_class_from_crops(folder):
    alpha = np.full_like(MOSAIC, 255)
    alpha[:30, :30] = 0
    Image.fromarray(np.dstack([MOSAIC, alpha])).save("wall.png")
    rows = rows_of("segment", "examples", "wall.png")
    assert sum(int(row["pixels"]) for row in rows) == MOSAIC.size - 900
    np.testing.assert_array_equal(np.asarray(Image.open("wall-labels.png")) == len(NAMES), alpha == 0)


@pytest.fixture(scope="module")
def from_labels():
    image, truth = micrograph(0)
    return fit_segmenter([image], annotations=[truth])


def micrograph(seed):
    """Two textures, and dark pores, with labels that are not 1, 2, 3."""
    rows, columns = np.indices((160, 192))
    phases = (columns + 20 * np.sin(rows / 25 + seed) > 96).astype(int)
    phases[np.hypot((rows + 9 * seed) % 41 - 20, (columns + 17 * seed) % 41 - 20) < 3.5] = 2
    random = np.random.default_rng(seed)
    layers = [random.normal(150, 20, phases.shape), 150 + 20 * np.sin(rows + seed), 40]
    return np.choose(phases, layers).astype(np.uint8), np.uint16([7, 300, 2])[phases]


def test_backends_threads_and_tiles_agree(from_labels, monkeypatch):
    image = np.tile(micrograph(1)[0], (1, 4))[:45, :-3]
    for fitted in (from_labels, fit_segmenter(EXAMPLES, LABELS, 8)):
        small = image[:, 60:130]
        assert_identical(
            replace(fitted, backend="reference").segment(small, True), fitted.segment(small, True)
        )
    whole = from_labels.segment(image, scores=True)
    monkeypatch.setattr(segmenter, "TILE", 128)
    monkeypatch.setattr(segmenter, "SCORES_AT_ONCE", 1)
    with fastimpl.thread_limit(3):
        assert_identical(from_labels.segment(image, scores=True), whole)
        assert_identical(from_labels.segment(image).labels, whole.labels)


def test_label_images_keep_their_numbers_and_their_small_particles(from_labels):
    image, truth = micrograph(1)
    found = from_labels.segment(image, scores=True)
    assert (found.classes, found.values) == (("2", "7", "300"), (2, 7, 300))
    assert jaccard_score(truth.ravel(), found.labels.ravel(), average=None).min() > 0.9
    assert np.array_equal(np.take(found.values, found.scores.argmax(axis=0)), found.labels)
    assert found.pixels == [(found.labels == value).sum() for value in found.values]


def test_scribbles_are_enough_and_pixels_without_data_get_no_class():
    (example, labels), (image, truth) = micrograph(0), micrograph(1)
    labels[np.arange(160) % 41 != 20] = 0
    found = segment(
        np.ma.masked_where(np.indices(image.shape)[0] < 10, image), [example], annotations=[labels]
    )
    assert (found.labels == truth)[10:].mean() > 0.93 and not found.labels[:10].any()


def test_renaming_the_classes_changes_no_decision(found, from_labels):
    renamed = segment(MOSAIC, EXAMPLES[3:] + EXAMPLES[:3], "aaabbbccc")
    assert np.array_equal((renamed.labels + 1) % 3, found.labels)
    (example, labels), (image, _) = micrograph(0), micrograph(1)
    assert np.array_equal(
        400 - segment(image, [example], annotations=[400 - labels]).labels, from_labels.segment(image).labels
    )


def test_brightness_is_used_only_where_it_helps():
    labels = 1 + np.indices((128, 256))[1] // 128
    steps = [
        np.random.default_rng(seed).normal(1, 0.05, labels.shape) * 70 * labels - 16 for seed in range(3)
    ]
    *examples, image = (picture.astype(np.uint8) for picture in steps)
    fitted = fit_segmenter(examples, annotations=[labels] * 2)
    assert fitted.features.brightness and (fitted.segment(image).labels == labels).mean() > 0.99
    assert not fit_segmenter(EXAMPLES, LABELS).features.brightness


def test_directions_are_kept_for_classes_that_differ_by_nothing_else():
    grain, labels = samples.texture("grain", 0), 1 + np.indices((128, 256))[1] // 128
    found = segment(np.hstack([grain.T, grain]), [np.hstack([grain, grain.T])], annotations=[labels])
    assert (found.labels == 3 - labels).mean() > 0.95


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
    right = [
        (segment(image, [red, blue], "ab", colour=one).labels == truth).mean() for one in (False, None, True)
    ]
    assert right[0] < 0.98 < min(right[1:])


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
        ({"labels": None, "annotations": [np.ones((5, 5))] * 9}, "position 0: has shape"),
        ({"labels": None, "annotations": [np.zeros((128, 128))] * 9}, "2 to 256 classes"),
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


def test_the_command_fits_once_to_label_images_and_maps_a_folder(tmp_path, monkeypatch, from_labels):
    monkeypatch.chdir(tmp_path)
    (example, labels), (image, _) = micrograph(0), micrograph(1)
    pictures = {
        "in/a": example,
        "in/unlabelled": image,
        "in/labels/a": labels,
        "new/x/1": image,
        "new/y/1": example,
    }
    for name, pixels in pictures.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(f"{name}.png", dpi=(254, 254))
    rows = rows_of("segment", "in", "new", "--annotations", "in/labels", "--out", "maps")
    found = from_labels.segment(image)
    assert [(row["image"], row["value"], row["pixels"]) for row in rows[:3]] == list(
        zip(["new/x/1.png"] * 3, found.values, found.pixels, strict=True)
    )
    with Image.open("maps/x/1-labels.png") as written, Image.open("maps/y/1-overlay.png") as overlay:
        assert np.array_equal(written, found.labels) and written.info["dpi"] == pytest.approx((254, 254))
        assert overlay.width == 192 and np.asarray(overlay)[160:].std() > 0


@pytest.mark.parametrize(("name", "least"), [("alloy", 75), ("coating", 65)])
def test_real_micrographs(data, name, least):
    (examples, annotations), (images, truths) = micrographs(name, "train"), micrographs(name, "test")
    fitted = fit_segmenter(examples, annotations=annotations)
    assert mean_iou(truths, [fitted.segment(image).labels for image in images]) > least
