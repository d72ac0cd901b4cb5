"""Galleries and indexes remember how their pictures were read: the grey scale, the channel and the plane."""

import numpy as np
import pytest
import tifffile

from fastimpl import ImageIndex, TextureClassifier
from fastimpl.app import samples
from fastimpl.app.notes import Note
from fastimpl.app.texture.gallery import Gallery
from tests.command import error_of, morphotex, rows_of


def exposure(seed, gain):
    """One texture, so that only brightness tells two gains apart."""
    grey = samples.texture("grain", seed, 64)
    return ((grey + np.random.default_rng(seed).random(grey.shape)) * gain).astype(np.uint16)


def saved(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    tifffile.imwrite(path, pixels, **options)
    return path


def enroll(gallery, folder, **gains):
    labels = [label for label in gains for _ in range(3)]
    paths = [saved(folder / f"{label}{n}.tif", exposure(n, gains[label])) for n, label in enumerate(labels)]
    opened = Gallery.for_enrolling(gallery, {}, "fast", len(paths))
    return opened.enroll(paths, labels), paths


def test_brightness_tells_deep_classes_apart_also_after_saving(tmp_path):
    gains = [0.8, 1.6, 3.2, 6.4]  # on their own scales, the last three would look alike
    examples = [exposure(seed, gain) for gain in gains for seed in range(3)]
    TextureClassifier().fit(examples, np.repeat(range(4), 3)).save(tmp_path / "gallery")
    queries = [exposure(9, gain) for gain in gains]
    for query in queries:
        query[5, 5] = 65535
    assert TextureClassifier.load(tmp_path / "gallery").predict(queries).tolist() == [0, 1, 2, 3]


def test_brighter_examples_widen_the_scale_as_if_they_had_been_there_from_the_start(tmp_path):
    _, dim = enroll(tmp_path / "later", tmp_path, dim=2, middling=4)
    changes, bright = enroll(tmp_path / "later", tmp_path, bright=40)
    assert (changes.added, changes.refreshed) == (3, 6)
    later = TextureClassifier.load(tmp_path / "later")
    at_once = TextureClassifier().fit(dim + bright, [path.stem[:-1] for path in dim + bright])
    assert later.settings_.reading == at_once.settings_.reading
    np.testing.assert_allclose(later.class_scores(dim), at_once.class_scores(dim), atol=1e-4)


def test_the_scale_waits_with_a_note_until_the_earlier_examples_return(tmp_path):
    _, dim = enroll(tmp_path / "gallery", tmp_path, dim=2, middling=4)
    away = dim[0].rename(tmp_path / "away")
    with pytest.warns(Note, match="pass the examples' grey scale"):
        changes, bright = enroll(tmp_path / "gallery", tmp_path, bright=40)
    assert (changes.added, changes.refreshed) == (3, 0)
    away.rename(dim[0])
    for refreshed in 9, 0:
        opened = Gallery.for_enrolling(tmp_path / "gallery", {}, "fast", 3)
        assert opened.enroll(bright, ["bright"] * 3).refreshed == refreshed
    at_once = TextureClassifier().fit(dim + bright, [path.stem[:-1] for path in dim + bright])
    assert TextureClassifier.load(tmp_path / "gallery").settings_.reading == at_once.settings_.reading


def hyperstack(path, picture):
    """The picture is channel 2 of plane 3, and all else is noise."""
    stack = np.random.default_rng(picture.sum()).integers(256, size=(3, 2, *picture.shape), dtype=np.uint8)
    stack[2, 1] = picture
    return saved(path, stack, imagej=True, metadata={"axes": "ZCYX"})


def test_a_gallery_remembers_its_channel_and_plane(tmp_path):
    for kind in "weave", "grain":
        for seed in range(2):
            hyperstack(tmp_path / f"examples/{kind}/{seed}.tif", samples.texture(kind, seed, 64))
        hyperstack(tmp_path / f"queries/{kind}.tif", samples.texture(kind, 7, 64))
    gallery, choice = tmp_path / "gallery", ("--channel", 2, "--plane", 3)
    morphotex("enroll", gallery, tmp_path / "examples", *choice)
    assert [row["label"] for row in rows_of("classify", gallery, tmp_path / "queries")] == ["grain", "weave"]
    assert "channel 2, not 1" in error_of("classify", gallery, tmp_path / "queries", "--channel", 1)
    assert "plane 3, not 1" in error_of("enroll", gallery, tmp_path / "examples", "--plane", 1)
    assert rows_of("evaluate", tmp_path / "examples", *choice)[0]["accuracy"] == 1
    assert "plane 2 is used" in morphotex("evaluate", tmp_path / "examples").stderr


def test_an_index_remembers_its_channel_and_plane(tmp_path):
    scenes = {name: np.asarray(scene.convert("L")) for name, scene in samples.scenes().items()}
    paths = [hyperstack(tmp_path / f"pictures/{name}.tif", scenes[name]) for name in ("lake", "flower")]
    morphotex("index", tmp_path / "index", tmp_path / "pictures", "--channel", 2, "--plane", 3)
    index = ImageIndex(tmp_path / "index")
    for query in paths[1], scenes[paths[1].stem]:
        assert [match.key for match in index.search(query) if match.verified] == [str(paths[1])]
    assert not any(match.verified for match in ImageIndex(tmp_path / "index", plane=1).search(paths[1]))
    with pytest.raises(ValueError, match="plane 3, not 1"):
        ImageIndex(tmp_path / "index", plane=1).add(paths)
