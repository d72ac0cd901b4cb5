"""A run takes no result of an earlier one for input, unless it is pointed at those results."""

import shutil
from pathlib import Path

import pytest
from PIL import Image

from fastimpl.app.files.folders import find_examples, find_images
from fastimpl.app.files.masks import find_masks
from fastimpl.app.notes import Note
from fastimpl.app.samples import texture
from tests.command import morphotex, rows_of

KINDS = ("grain", "weave")
PICTURES = [Path("set", kind, f"{kind}{seed}.png") for kind in KINDS for seed in range(3)]


@pytest.fixture(autouse=True)
def pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, path in enumerate(PICTURES):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(texture(path.parent.name, seed)).save(path)


@pytest.mark.parametrize(
    "command",
    [
        ("inspect", "set/grain", "set", "--out", "set/grain", "--html", "set/page.html"),
        ("segment", "set", "set/weave", "--out", "set/maps"),
        ("measure", "objects", "set", "--labels", "set/weave", "--overlay", "set/grain"),
    ],
    ids=lambda command: command[0],
)
def test_a_second_run_gives_the_same_rows_and_no_job_takes_its_results(command):
    assert rows_of(*command) == rows_of(*command)
    with pytest.warns(Note, match="of an earlier run"):
        assert find_images(["set"]) == find_examples("set")[0] == PICTURES


def test_results_are_read_if_they_are_named_or_alone_or_serve_as_masks():
    morphotex("inspect", "set/grain", PICTURES[0], "--out", "maps")
    results = [Path("maps/grain0-heat.png"), Path("maps/grain0-mask.png")]
    assert find_images(["maps"]) == results
    assert find_images([PICTURES[0], results[0]]) == [PICTURES[0], results[0]]
    masks = [results[1].rename("maps/grain0.png"), Path(shutil.copy(PICTURES[1], "maps"))]
    assert find_masks(PICTURES[:2], "maps") == masks


def test_filter_passes_over_its_results_which_other_jobs_take_for_pictures():
    for source, target in ("set/grain", "set/grain/a"), ("set/grain", "set/grain/b"), ("set/grain/b", "c"):
        morphotex("filter", source, target)
        assert [path.name for path in find_images([target])] == [path.name for path in PICTURES[:3]]
    assert len(find_images(["set/grain"])) == 9
