"""`ImageIndex` from Python."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import refimpl
from fastimpl import ImageIndex, thread_limit
from fastimpl.app.failures import Failure
from fastimpl.app.retrieval import spectra
from fastimpl.app.storage import array_files
from fastimpl.app.storage.records import Records
from tests.app.pictures import scene, view_of, write

every_method = pytest.mark.parametrize("features", ["auto", "si-lps", "sv-lps"])


def index_of(seeds, features="si-lps", path=None, **options):
    index = ImageIndex(path, features, **options)
    index.add([scene(seed) for seed in seeds], names=map(str, seeds))
    return index


def keys(matches):
    return [match.key for match in matches]


@every_method
def test_another_view_finds_its_scene(features):
    index = index_of(range(6), features)
    assert [index.search(view_of(seed), top=1)[0].key for seed in range(6)] == list("012345")


def test_a_verified_match_says_where_the_query_lies():
    index = index_of(range(3), "auto")
    best, *others = index.search(view_of(1))
    assert best.verified and not any(match.verified for match in [*others, *index.search(view_of(9))])
    np.testing.assert_allclose(best.corners, [(10, 20), (10, 150), (110, 150), (110, 20)], atol=6)


@every_method
def test_the_backends_agree(features):
    fast, reference = (index_of(range(2), features, backend=name) for name in ("fast", "reference"))
    assert fast.search(view_of(1)) == reference.search(view_of(1))


@pytest.mark.parametrize(("k", "w_cat"), [(7, 0.5), (3, 0.5), (7, 1)])
def test_scores_are_the_votes_of_equation_5(k, w_cat):
    index = ImageIndex(features="si-lps")
    index.add([scene(seed) for seed in range(4)], names=list("abcd"), categories=list("xyxy"))
    snapshot = index.store.snapshot()
    stored = [snapshot.arrays_of(image)["descriptors"] for image in range(4)]
    images = np.repeat(range(4), [len(rows) for rows in stored])
    distances, rows = refimpl.nearest_l1(stored[2], np.concatenate(stored), k)
    for by_category, owners, names in ((False, images, "abcd"), (True, images % 2, "xy")):
        expected = refimpl.vote_scores(distances / 40, owners[rows], np.bincount(owners), w_cat)
        found = index.search(scene(2), by_category=by_category, k=k, w_cat=w_cat)
        scores = {match.category if by_category else match.key: match.score for match in found}
        assert scores == dict(zip(names, expected, strict=True))
        assert found[0].key == "c"


def test_by_category_shows_each_category_once():
    index = ImageIndex()
    index.add([scene(0), scene(1), view_of(1)], names=list("abc"), categories=list("xyy"))
    index.add(scene(3), names="alone")
    found = index.search(scene(1), by_category=True)
    assert (found[0].key, sorted(keys(found))) == ("b", ["a", "alone", "b"])
    with pytest.raises(ValueError, match="belong to si-lps"):
        index.search(scene(1), k=3)


@pytest.mark.parametrize("features", ["auto", "si-lps"])
def test_an_edited_or_reopened_index_answers_as_a_rebuilt_one(features, tmp_path, monkeypatch):
    # Copies make ties at every distance, which only the order of the keys may break.
    pictures = {f"{number:02}": scene(number % 3) for number in range(12)}
    rebuilt = ImageIndex(None, features)
    rebuilt.add(pictures.values(), pictures)
    expected = rebuilt.search(view_of(1), top=99)
    edited = ImageIndex(tmp_path / "index", features)
    edited.add([scene(7), scene(8)], ["04", "gone"])
    for name in np.random.default_rng(0).permutation(list(pictures)).tolist():
        edited.add(pictures[name], name)
    assert edited.search(view_of(1), top=99) != expected
    assert ImageIndex(edited.path).remove("gone") == 1
    assert edited.search(view_of(1), top=99) == expected
    monkeypatch.setattr(array_files, "WINDOW_BYTES", 9000)
    for threads in (1, 3):
        with thread_limit(threads):
            assert list(ImageIndex(edited.path).search_each([view_of(1)] * 3, top=99)) == [expected] * 3


def test_files_are_added_once_and_refreshed_when_they_change(tmp_path, monkeypatch):
    first, second = write(tmp_path / "photos", [0, 1])
    (tmp_path / "link.png").symlink_to(first)
    index = ImageIndex(tmp_path / "index", "si-lps")
    monkeypatch.chdir(tmp_path)
    assert index.add(["photos", first, "link.png"], categories=list("xxx")).added == 2
    monkeypatch.chdir("/")
    Image.fromarray(scene(5)).save(second)
    changes = index.add(tmp_path / "photos")
    assert (changes.added, changes.refreshed, changes.skipped) == (0, 1, 1)
    assert index.keys() == [os.path.realpath(first), os.path.realpath(second)]
    best = index.search(view_of(5))[0]
    assert (best.key, best.category) == (os.path.realpath(second), "x")


def test_arrays_without_names_are_known_by_their_pixels():
    index = ImageIndex(features="si-lps")
    assert index.add(np.stack([scene(0), scene(1), scene(0)])).added == 2
    assert index.add(Image.fromarray(scene(1))).added == 0
    assert index.add(np.stack([scene(2)[..., 0], scene(3)[..., 0]])).added == 2
    assert index.remove(index.search(scene(1))[0].key) == 1
    assert len(index) == 3


@pytest.mark.parametrize("features", ["auto", "si-lps"])
def test_deep_and_very_large_copies_find_the_same_match(features):
    index = index_of(range(4), features)
    grey = np.asarray(Image.fromarray(scene(2)).convert("L"))
    expected = index.search(grey)
    for copy in (grey * np.uint16(257), grey * np.uint16(16), grey / 255):
        assert index.search(copy) == expected
    assert (
        index.search(Image.fromarray(scene(2)).resize((2400, 1800), Image.Resampling.NEAREST))[0].key == "2"
    )


@every_method
def test_pictures_with_no_regions_can_be_stored_and_searched(features):
    tiny = np.uint8([[0, 255]])
    index = ImageIndex(features=features)
    index.add(tiny, "tiny")
    assert keys(index.search(scene(0))) == keys(index.search(tiny)) == ["tiny"]
    index.add(scene(0), "scene")
    assert [keys(index.search(query)) for query in (tiny, view_of(0))] == [
        ["tiny", "scene"],
        ["scene", "tiny"],
    ]


def test_a_bad_image_is_named_and_the_others_are_done(tmp_path):
    index = ImageIndex(features="si-lps")
    images = [tmp_path / "absent.png", scene(0), np.zeros((9, 9))]
    with pytest.raises(ValueError, match=r"2 image.*absent.png.*constant"):
        index.add(images)
    assert len(index) == 1
    assert [isinstance(found, Failure) for found in index.search_each(images)] == [True, False, True]
    with pytest.raises(ValueError, match="constant"):
        index.search(images[2])


def test_stored_parameters_outlive_the_defaults(tmp_path, monkeypatch):
    expected = index_of(range(3), path=tmp_path / "old").search(view_of(0))
    monkeypatch.setitem(spectra._REGIONS, "min_area", 200)
    assert ImageIndex(tmp_path / "old").search(view_of(0)) == expected
    assert index_of(range(3)).search(view_of(0)) != expected
    with pytest.raises(ValueError, match="made with features si-lps, not auto"):
        ImageIndex(tmp_path / "old", "auto")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda index: index.search(scene(0), top=0), "top must be at least 1"),
        (lambda index: index.search(scene(0), w_cat=-1), "w_cat"),
        (lambda index: index.add([scene(0)], names=["a", "b"]), "2 names for 1 images"),
        (lambda index: index.add([scene(0), scene(1)], names=["a", "a"]), "differ"),
        (lambda index: index.add([scene(0)], categories=[3]), "strings"),
        (lambda index: index.add("a.png", names="a"), "under its path"),
        (lambda index: index.remove(["0", "other"]), "other: not among"),
        (lambda index: ImageIndex(features="sift"), "features must be one of"),
        (lambda index: ImageIndex(backend="gpu"), "backend must be one of"),
    ],
)
def test_bad_arguments_are_named_and_change_nothing(call, cause):
    index = index_of([0])
    with pytest.raises((ValueError, TypeError), match=cause):
        call(index)
    assert index.keys() == ["0"]


def test_an_index_that_is_absent_says_so_and_an_empty_one_has_no_matches(tmp_path):
    with pytest.raises(FileNotFoundError, match="no such index"):
        ImageIndex(tmp_path / "typo").search(scene(0))
    assert not (tmp_path / "typo").exists()
    emptied = index_of([0])
    emptied.remove("0")
    for index in (emptied, ImageIndex()):
        assert index.search(scene(0)) == []


def test_a_temporary_index_goes_with_its_object():
    path = index_of([0]).path
    gc.collect()
    assert not path.exists()


def test_one_index_serves_several_threads():
    index = index_of(range(3))
    with ThreadPoolExecutor(4) as pool:
        adding = [pool.submit(index.add, scene(seed), str(seed)) for seed in range(3, 7)]
        assert {matches[0].key for matches in pool.map(index.search, [view_of(1)] * 8)} == {"1"}
    assert sum(future.result().added for future in adding) == len(index) - 3 == 4


def test_adding_a_picture_reads_the_catalogue_once(monkeypatch):
    index, readings, read = index_of(range(3)), [], Records.__init__
    monkeypatch.setattr(Records, "__init__", lambda *arguments: readings.append(read(*arguments)))
    assert index.add([scene(3)], ["new"]).added == 1 and len(readings) == 1
