"""Finding images and classes among whatever else a folder holds."""

from pathlib import Path

import pytest

from fastimpl.app.files.folders import find_examples, find_images
from fastimpl.app.notes import Note

CLUTTER = (
    ".ipynb_checkpoints/x.png",
    ".DS_Store",
    "a/._a.jpg",
    "__MACOSX/a/x.png",
    "a/Thumbs.db",
    "notes.txt",
)


def make(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def names(paths, folder):
    return [path.relative_to(folder).as_posix() for path in paths]


def test_clutter_is_neither_a_class_nor_an_example(tmp_path):
    make(tmp_path, "a/1.png", "b/2.png", *CLUTTER)
    paths, labels = find_examples(tmp_path)
    assert (names(paths, tmp_path), labels) == (["a/1.png", "b/2.png"], ["a", "b"])


def test_each_image_is_found_once_in_a_stable_order(tmp_path):
    expected = ["a/two words.jpg", "a/é.JPEG", "a/sub/x.PNG", "木/x.png"]
    make(tmp_path, *reversed(expected))
    for link, target in {
        "a/up": "..",
        "a/self": ".",
        "a/other": "../木",
        "loop": ".",
        "a/knot": "knot",
    }.items():
        (tmp_path / link).symlink_to(target)
    assert names(find_images([tmp_path]), tmp_path) == expected
    paths, labels = find_examples(tmp_path)
    assert (names(paths, tmp_path), labels) == (expected, ["a", "a", "a", "木"])


def test_a_class_may_be_a_link_to_a_folder_elsewhere(tmp_path):
    make(tmp_path, "examples/a/1.png", "elsewhere/2.png")
    (tmp_path / "examples/b").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/again").symlink_to(".")
    assert find_examples(tmp_path / "examples")[1] == ["a", "b"]


def test_a_file_given_twice_counts_once_and_namesakes_count_apart(tmp_path, monkeypatch):
    make(tmp_path, "a/x.png", "b/x.png")
    monkeypatch.chdir(tmp_path)
    assert find_images(["a/x.png", tmp_path / "a", "b/../b", "."]) == [Path("a/x.png"), Path("b/../b/x.png")]


def test_missing_and_empty_folders_are_named(tmp_path):
    make(tmp_path, "a/1.png", "hollow/notes.txt")
    with pytest.raises(FileNotFoundError, match="absent"):
        find_images([tmp_path / "absent"])
    with pytest.raises(ValueError, match="hollow"):
        find_images([tmp_path / "hollow"])
    with pytest.raises(ValueError, match="hollow"):
        find_examples(tmp_path)
    with pytest.raises(ValueError, match="sub-folder"):
        find_examples(tmp_path / "a")


def test_images_outside_the_classes_are_mentioned(tmp_path):
    make(tmp_path, "a/1.png", "stray.png")
    with pytest.warns(Note, match="outside the class folders"):
        assert find_examples(tmp_path)[1] == ["a"]
