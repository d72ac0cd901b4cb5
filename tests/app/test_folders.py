"""Finding images and classes among whatever else a folder holds."""

import os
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


@pytest.mark.parametrize("system", ["#recycle", "@Recycle", "$Recycle.Bin", "@eaDir", "#snapshot"])
def test_recycle_bins_and_caches_are_passed_over(tmp_path, system):
    make(tmp_path, "recycled/1.png", f"{system}/1.png", f"recycled/{system}/1.png")
    assert names(find_examples(tmp_path)[0], tmp_path) == ["recycled/1.png"]


def test_pictures_in_other_formats_are_counted_in_one_note(tmp_path):
    make(tmp_path, "a/1.png", "a/1.CR2", "b/2.cr2", "b/scan.pdf", "notes.txt")
    with pytest.warns(Note) as notes:
        find_images([tmp_path / "a", tmp_path / "b"], fail=lambda message: None)
    assert [str(one.message).rpartition(": ")[2] for one in notes] == ["2 .cr2, 1 .pdf"]


@pytest.mark.parametrize(
    ("include", "exclude", "expected"),
    [
        ([], ["*_mask.png", "masks/"], "a/1.JPG a/deep/3.jpg b/2.png"),
        ([], ["*mask*"], "a/1.JPG a/deep/3.jpg b/2.png"),
        (["*.jpg"], [], "a/1.JPG a/deep/3.jpg"),
        (["a", "b/*.png"], ["deep"], "a/1.JPG a/1_mask.png b/2.png"),
    ],
)
def test_patterns_match_the_names_of_files_and_of_folders_below_the_root(
    tmp_path, include, exclude, expected
):
    root = tmp_path / "mask study"
    make(root, "a/1.JPG", "a/1_mask.png", "a/deep/3.jpg", "b/2.png", "masks/2.png")
    assert names(find_images([root], include, exclude), root) == expected.split()
    assert names(find_examples(root, include=include, exclude=exclude)[0], root) == expected.split()


def test_patterns_apply_to_files_that_a_shell_listed(tmp_path):
    make(tmp_path, "1.png", "1_mask.png")
    assert names(find_images(sorted(tmp_path.iterdir()), exclude=["*_mask.*"]), tmp_path) == ["1.png"]
    with pytest.raises(ValueError, match="no image is left"):
        find_images([tmp_path], include=["*.tif"])
    with pytest.raises(ValueError, match="empty"):
        find_images([tmp_path], exclude=[""])


def test_a_store_among_the_classes_is_not_a_class(tmp_path):
    make(tmp_path, "a/1.png", "gallery/catalogue.sqlite")
    assert find_examples(tmp_path)[1] == ["a"]


def test_an_unreadable_folder_or_argument_fails_alone(tmp_path, monkeypatch):
    make(tmp_path, "a/1.png", "locked/2.png", "z/3.png")
    scandir, failures = os.scandir, []

    # The administrator, who may be running this test, can read any real folder.
    def guarded(folder):
        if Path(folder).name == "locked":
            raise PermissionError(13, "Permission denied", "locked")
        return scandir(folder)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "scandir", guarded)
    assert find_images(["absent", "."], fail=failures.append) == [Path("a/1.png"), Path("z/3.png")]
    assert find_examples(".", fail=failures.append)[1] == ["a", "z"]
    assert failures == ["absent: no such file or folder", *["locked: Permission denied"] * 2]
    with pytest.raises(PermissionError):
        find_images(["."])
