"""`index` and `search` as a user runs them."""

import csv
import shutil

import numpy as np
import pytest
from PIL import Image

from fastimpl import ImageIndex
from tests.app.pictures import scene, view_of, write
from tests.command import error_of, morphotex, rows_of


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """photos/, views/ and an index of the photos. Tests that change anything work on copies."""
    folder = tmp_path_factory.mktemp("search").resolve()
    write(folder / "photos", range(4))
    write(folder / "views", [1, 9], view_of)
    (folder / "photos/notes.txt").write_text("not an image")
    assert rows_of("index", "index", "photos", "photos/000.png", cwd=folder)[0]["added"] == 4
    return folder


def test_search_ranks_verifies_and_locates(folder):
    rows = rows_of("search", folder / "index", folder / "views", "--top", 2, "--jobs", 2)
    assert [(row["query"][-7:], row["rank"], row["verified"]) for row in rows] == [
        ("001.png", 1, True),
        ("001.png", 2, False),
        ("009.png", 1, False),
        ("009.png", 2, False),
    ]
    assert rows[0]["match"] == str(folder / "photos/001.png") and rows[0]["score"] > rows[1]["score"]
    box = [rows[0][edge] for edge in ("top", "left", "bottom", "right")]
    np.testing.assert_allclose(box, [10, 20, 110, 150], atol=6)
    assert rows[1]["top"] is None
    options = "--top", 1, "--exact", "--backend", "reference"
    assert rows_of("search", folder / "index", folder / "views/001.png", *options) == rows[:1]


def test_odd_names_stay_text_in_every_format(tmp_path):
    name = "=1+1 [red]<b>é.png"
    Image.fromarray(scene(0)).save(tmp_path / name)
    ImageIndex(tmp_path / "index", "sv-lps").add(tmp_path / name)
    table = morphotex("search", "index", name, "--html", "page.html", cwd=tmp_path).stdout
    assert table.split()[:4] == ["query", "rank", "match", "score"] and name in table
    page = (tmp_path / "page.html").read_text()
    assert "&lt;b&gt;" in page and "<b>" not in page and "data:image/jpeg" in page
    (row,) = csv.DictReader(
        morphotex("search", "index", name, "--format", "csv", cwd=tmp_path).stdout.splitlines()
    )
    assert (row["query"], row["rank"], row["verified"]) == ("'" + name, "1", "")


def test_upkeep(tmp_path):
    def counts(*arguments):
        (row,) = rows_of("index", "index", *arguments, cwd=tmp_path)
        return {name: count for name, count in row.items() if count}

    paths = write(tmp_path / "photos/x", range(3)) + write(tmp_path / "photos/y", [3, 4])
    assert counts("photos", "--categories", "--features", "si-lps") == {"added": 5, "total": 5}
    paths[0].unlink()
    Image.fromarray(scene(7)).save(paths[1])
    assert counts("photos", "--check") == {"refreshed": 1, "skipped": 3, "total": 5}
    found = rows_of("search", tmp_path / "index", paths[1], "--by-category", "--k", 3, "--w-cat", 1)
    expected = ImageIndex(tmp_path / "index").search(paths[1], by_category=True, k=3, w_cat=1)
    assert [(row["category"], row["score"]) for row in found] == [
        ("x", expected[0].score),
        ("y", expected[1].score),
    ]
    assert counts("--drop-missing", "--remove", "photos/y") == {"removed": 3, "total": 2}
    listed = rows_of("index", tmp_path / "index", "--list")
    assert listed == [{"image": str(path.resolve()), "category": "x"} for path in paths[1:3]]


def test_bad_images_are_named_and_the_rest_are_done(tmp_path):
    good = write(tmp_path / "photos", [0, 5])
    (tmp_path / "photos/001.png").write_bytes(good[0].read_bytes()[:200])
    Image.new("L", (40, 40), 9).save(tmp_path / "photos/002.png")
    for command in ("index", "search"):
        done = morphotex(command, "index", "photos", "--format", "csv", status=1, cwd=tmp_path)
        truncated, flat = done.stderr.splitlines()
        assert "001.png" in truncated and "002.png" in flat and "constant" in flat
    best = [row for row in csv.DictReader(done.stdout.splitlines()) if row["rank"] == "1"]
    assert [(row["query"][-7:], row["match"][-7:]) for row in best] == [(path.name,) * 2 for path in good]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("search absent views", "absent: no such index"),
        ("search photos views", "not a morphotex index"),
        ("search index absent.png", "absent.png: no such file"),
        ("search index views --features si-lps", "made with features auto"),
        ("search index views --html photos/notes.txt", "notes.txt: exists"),
        ("index index views --features sv-lps", "made with features auto"),
        ("index photos views", "exists and is not a morphotex index"),
        ("index new empty", "empty: the folder holds no images"),
        ("index new --list", "new: no such index"),
        ("index index --remove views", "views: not among the entries"),
    ],
)
def test_a_refusal_is_one_line_and_changes_nothing(folder, tmp_path, arguments, cause):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in tmp_path.rglob("*")}

    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    (tmp_path / "empty").mkdir()
    before = contents()
    assert cause in error_of(*arguments.split(), cwd=tmp_path)
    assert contents() == before


def test_moved_and_gone_files_and_slips(tmp_path):
    write(tmp_path / "photos", range(4))
    write(tmp_path / "views", [1], view_of)
    ImageIndex(tmp_path / "index").add(tmp_path / "photos")
    assert "is empty" in error_of("index", "index", "--remove", "", cwd=tmp_path)
    (tmp_path / "photos").rename(tmp_path / "album")
    assert "whole folder is absent" in error_of("index", "index", "--drop-missing", cwd=tmp_path)
    done = morphotex("search", "index", "views/001.png", "--top", 1, cwd=tmp_path)
    assert "gone" in done.stdout.split() and "are gone" in done.stderr and "photos/001.png" in done.stderr
    (counts,) = rows_of("index", "index", "album", "--drop-missing", "--check", cwd=tmp_path)
    assert (counts["moved"], counts["removed"], counts["total"]) == (4, 0, 4)
    done = morphotex("search", "index", "views/001.png", "--top", 1, cwd=tmp_path)
    assert "gone" not in done.stdout.split() and done.stderr == ""
