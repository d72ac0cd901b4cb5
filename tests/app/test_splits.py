from pathlib import Path

import numpy as np
import pytest

from fastimpl.app.texture.splits import listed_split, physical_sample, random_splits

LABELS = np.array(["a"] * 6 + ["b"] * 4 + ["c"] * 2)
IMAGES = [Path("set", name) for name in ("oak/1.png", "oak/é 2.png", "elm/1.png", "elm/3.png", "elm/4.png")]
CLEAN = "oak/1.png,train\noak/é 2.png,test\nelm/1.png,train\nelm/3.png,test\n"


def test_each_class_gives_the_same_number_or_all_that_it_has():
    splits = list(random_splits(LABELS, 3, trials=20))
    assert {"".join(LABELS[split]) for split in splits} == {"aaabbbcc"}
    assert len({split.tobytes() for split in splits}) > 10


def test_splits_follow_the_seed():
    one, again, other = (np.array(list(random_splits(LABELS, 2, 5, seed))) for seed in (1, 1, 2))
    assert (one == again).all() and (one != other).any()


def test_a_physical_sample_is_never_on_both_sides():
    samples = list("xxyyzzxxyyxx")
    for split in random_splits(LABELS, 1, 20, samples=samples):
        assert (split[::2] == split[1::2]).all() and "".join(LABELS[split]) == "aabbcc"


def test_a_sample_is_a_folder_within_its_class():
    assert physical_sample("set", "set/cork/sample_b/near/1.png") == "sample_b"
    with pytest.raises(ValueError, match="own sub-folder"):
        physical_sample("set", "set/cork/1.png")


def test_a_split_that_tests_nothing_is_refused():
    with pytest.raises(ValueError, match="no class has over 6 images"):
        random_splits(LABELS, 6, 1)


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode(),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        CLEAN.replace(",", ";").encode(),
        CLEAN.replace(",", "\t").encode(),
        CLEAN.replace(",", "  ").encode(),
        CLEAN.replace("/", "\\").encode(),
        CLEAN.upper().encode(),
        CLEAN.encode("cp1252"),
        CLEAN.replace("é ", "e\u0301\xa0").encode(),
        CLEAN.replace("\n", ",checked\n").encode(),
        "".join("{1},{0}\n".format(*line.split(",")) for line in CLEAN.splitlines()).encode(),
        ("Train and test, 2024\n\n" + CLEAN).encode(),
        ("image,role\n# two each\n" + CLEAN + ",\n").encode(),
        "".join('"{}","{}"\n'.format(*line.split(",")) for line in CLEAN.splitlines()).encode(),
    ],
)
def test_a_split_file_reads_the_same_however_it_was_saved(tmp_path, content):
    (tmp_path / "split.csv").write_bytes(content)
    assert listed_split(tmp_path / "split.csv", IMAGES) == dict(zip(IMAGES, [True, False] * 2, strict=False))


def test_a_plain_list_trains_on_its_images_and_tests_the_others(tmp_path):
    (tmp_path / "split.txt").write_text("Latest list\n# the rest are for the test\nset/oak/1.png\n3.png\n")
    assert list(listed_split(tmp_path / "split.txt", IMAGES).values()) == [True, False, False, True, False]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("1.png", "line 1: 1.png could be"),
        ("3.png\n\n9.png", "line 3: 9.png is not among"),
        ("3.png,train\n3.png,test", "both train and test"),
        ("3.png,validate", "line 1: .* says train or test"),
        ("test\n3.png\n4.png", "line 2: say train or test here, as line 1"),
        ("Test set;;\n3.png;;", "line 2: say train or test"),
        ("# train\n3.png\n# test\n4.png", "line 4: say train or test here, as line 3"),
        ("train\n3.png\ntest\n4.png", "line 3: test is not among"),
        ("train,test\n3.png,4.png", "line 2: there must be one image"),
        ("image,is_test\n3.png,1", "line 2: .* says train or test"),
        ("", "no images to train on"),
    ],
)
def test_a_bad_split_file_names_the_line(tmp_path, content, cause):
    (tmp_path / "split.txt").write_text(content)
    with pytest.raises(ValueError, match=cause):
        listed_split(tmp_path / "split.txt", IMAGES)


@pytest.mark.parametrize("name", ["€5/01.jpg", "Ã/ñ.jpg", "½/°.jpg"])
def test_valid_utf_8_is_read_as_utf_8(tmp_path, name):
    (tmp_path / "split.txt").write_text(name, encoding="utf-8")
    assert listed_split(tmp_path / "split.txt", [Path(name), IMAGES[0]]) == {
        Path(name): True,
        IMAGES[0]: False,
    }
