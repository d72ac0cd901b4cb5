"""The inverted file, on small indexes of made-up descriptors with its thresholds lowered."""

import numpy as np
import pytest

import fastimpl
from fastimpl import ImageIndex
from fastimpl.app.notes import Note
from fastimpl.app.retrieval import inverted_file, list_building, stored
from fastimpl.app.retrieval.clustering import codebook_of
from fastimpl.app.storage import array_files
from fastimpl.app.storage.store import Entry
from refimpl.extensions.inverted_file import codes
from refimpl.testing import assert_identical
from tests.app.pictures import scene, view_of
from tests.in_memory import InMemory

ROWS = 100


@pytest.fixture(autouse=True)
def small_thresholds(monkeypatch):
    monkeypatch.setattr(inverted_file, "MOST_SCANNED_ROWS", 19 * ROWS)
    monkeypatch.setattr(inverted_file, "MOST_UNLISTED_ROWS", 2 * ROWS)
    monkeypatch.setattr(list_building, "ROWS_PER_LIST", 16)
    monkeypatch.setattr(list_building, "_ROWS_SORTED_AT_ONCE", 700)
    monkeypatch.setattr(stored, "_SCANNED_AT_ONCE", 700)
    monkeypatch.setattr(array_files, "WINDOW_BYTES", 50_000)


def descriptors(number):
    return np.random.default_rng(number).integers(20, 236, (ROWS, 66), np.uint8)


def near(number):
    return descriptors(number) + np.random.default_rng(0).integers(4, size=(ROWS, 66), dtype=np.uint8)


def grow(index, numbers, rows=descriptors):
    index.store.put([Entry(f"{number:03}", None, {"descriptors": rows(number)}) for number in numbers])
    index.tidy()
    return index


def collection(index, exact=False):
    return index.collection(exact)[2]


def spans(index):
    snapshot = index.store.snapshot()
    segments = inverted_file.segments_of(snapshot)
    assert len(segments) == len(snapshot.derived)
    return [(segment.start // ROWS, segment.stop // ROWS) for segment in segments]


def share_found(index, number):
    """How many of an image's slightly changed descriptors find their originals."""
    found = collection(index).nearest(near(number), 5)
    is_right = np.array(index.keys())[found.images[:, 0]] == f"{number:03}"
    return np.mean(is_right & (found.rows[:, 0] == np.arange(ROWS)))


@pytest.fixture
def index():
    return grow(ImageIndex(features="si-lps"), range(99, 19, -1))


def test_it_finds_close_neighbours_at_their_true_distances_without_scanning(index):
    assert share_found(index, 50) > 0.95
    found, exact = (collection(index, exact).nearest(near(50), 5) for exact in (False, True))
    rows = np.stack([descriptors(number) for number in range(20, 100)])[found.images, found.rows]
    assert (found.distances == abs(rows.astype(int) - near(50)[:, np.newaxis]).sum(axis=2)).all()
    assert (found.distances >= exact.distances).all() and (found.distances > exact.distances).any()


def test_a_thorough_search_finds_more_of_the_far_neighbours_unless_the_index_is_large(index, monkeypatch):
    farthest = collection(index, exact=True).nearest(near(50), 20).distances[:, -1:]

    def recall(one):
        return np.mean(one.nearest(near(50), 20).distances <= farthest)

    quick = recall(collection(index))
    assert recall(collection(index).thorough()) > 1.2 * quick
    monkeypatch.setattr(stored, "MOST_THOROUGH_ROWS", 79 * ROWS)
    assert recall(collection(index).thorough()) == quick and collection(index, True).thorough().is_thorough


def test_the_scan_and_a_probe_of_every_list_equal_the_plain_search(index, monkeypatch):
    index.remove(["021", "060"])
    plain = InMemory([{"descriptors": descriptors(int(key))} for key in index.keys()], "reference")  # noqa: SIM118
    expected = plain.nearest(near(50)[:20], 5)
    assert_identical(collection(index, exact=True).nearest(near(50)[:20], 5), expected)
    monkeypatch.setattr(stored, "QUICK", inverted_file.Effort(1000, 1000, 8000))
    assert_identical(collection(index).nearest(near(50)[:20], 5), expected)


def test_images_with_few_or_no_rows_keep_their_numbers_in_any_order_of_writing():
    random, index = np.random.default_rng(0), ImageIndex(features="si-lps")
    counts = random.choice([0, 1, 2, ROWS], 120)
    grow(index, random.permutation(120), lambda number: descriptors(number)[: counts[number]])
    index.remove(index.keys()[::7])
    kept = [descriptors(int(key))[: counts[int(key)]] for key in index]
    for exact in False, True:
        found = collection(index, exact).nearest(np.concatenate(kept), 1)
        expected = [(image, row) for image, rows in enumerate(kept) for row in range(len(rows))]
        assert list(zip(found.images[:, 0], found.rows[:, 0], strict=True)) == expected


def test_each_row_is_listed_once_with_the_code_of_its_own_residual(index):
    snapshot = index.store.snapshot()
    arrays, rows = (
        snapshot.derived["lists-0"].arrays,
        inverted_file.in_whole_parts(snapshot.opened["descriptors"].mapped),
    )
    listed = []
    for centroid, codebook, start, stop in arrays["lists"]:
        members = arrays["members"][start:stop]
        residuals = codes.residuals(rows[members], arrays["centroids"], np.full(len(members), centroid))
        expected = codes.product_codes(residuals, arrays["codebooks"][codebook])
        assert_identical(codes.codes_at(arrays["codes"], np.arange(start, stop)), expected)
        listed += members.tolist()
    assert sorted(listed) == list(range(len(rows)))


def test_a_codebook_learns_parts_that_take_few_values():
    random = np.random.default_rng(0)
    patterns, part_of = random.integers(256, size=(48, 2), dtype=np.uint8), np.arange(48) % 16
    rows = patterns[np.arange(48), random.integers(2, size=(500, 16))[:, part_of]]
    codebook = codebook_of(rows, fastimpl)
    assert (codebook[np.arange(48), codes.product_codes(rows, codebook)[:, part_of]] == rows).all()


def test_rows_that_are_read_and_rows_that_are_mapped_give_the_same_neighbours(index, monkeypatch):
    mapped = collection(index).nearest(near(50), 5)
    monkeypatch.setattr(array_files, "_MOST_BYTES_MAPPED_AT_ONCE", 0)
    assert_identical(collection(ImageIndex(index.path)).nearest(near(50), 5), mapped)


def test_it_follows_additions_and_removals():
    index = ImageIndex(features="si-lps")
    steps = [
        (range(19), []),
        (range(19, 40), [(0, 40)]),
        (range(40, 42), [(0, 40)]),
        (range(42, 43), [(0, 40), (40, 43)]),
        (range(43, 46), [(0, 40), (40, 46)]),
        (range(46, 56), [(0, 56)]),
    ]
    for numbers, expected in steps:
        assert spans(grow(index, numbers)) == expected
        assert min(share_found(index, 3), share_found(index, numbers[-1])) > 0.95
    index.remove("003")
    assert spans(index) == [(0, 56)]
    assert collection(index).nearest(near(3), 5).distances.min() > 1000
    assert share_found(index, 4) > 0.95
    index.remove(index.keys()[:20])
    assert spans(index) == [(0, 35)] and share_found(index, 55) > 0.95
    index.remove(index.keys()[:20])
    assert spans(index) == []


def test_a_crowd_of_removed_copies_does_not_leave_a_query_short(index):
    grow(index, range(200, 220), lambda _: np.tile(descriptors(0)[:1], (ROWS, 1)))
    index.remove([str(number) for number in range(200, 220)])
    assert spans(index) == [(0, 80), (80, 100)]
    found, exact = (collection(index, exact).nearest(descriptors(0)[:1], 5) for exact in (False, True))
    assert found.images.shape == (1, 5) and found.images.max() < 80
    assert exact.distances.max() <= found.distances.max() < 1.1 * exact.distances.max()


def test_it_is_seeded_and_the_same_on_both_backends():
    fast, slow = (grow(ImageIndex(None, "si-lps", backend=name), range(20)) for name in ("fast", "reference"))
    assert_identical(*(index.store.snapshot().derived["lists-0"].arrays for index in (fast, slow)))
    assert_identical(collection(fast).nearest(near(1), 5), collection(slow).nearest(near(1), 5))


def test_a_very_large_index_is_cut_into_segments(monkeypatch):
    monkeypatch.setattr(list_building, "MOST_SEGMENT_ROWS", 12 * ROWS + 50)
    index = grow(ImageIndex(features="si-lps"), range(30))
    assert spans(index) == [(0, 12), (12, 25), (25, 30)]
    assert min(share_found(index, number) for number in (0, 12, 29)) > 0.95


@pytest.mark.parametrize("name", ["codes", "members", "lists"])
def test_a_lost_or_damaged_inverted_file_is_rebuilt(index, name):
    index.add([scene(seed) for seed in range(8)], list("abcdefgh"))
    exact = index.search(view_of(1), exact=True)

    def path():
        return index.store.snapshot().derived["lists-0"].opened[name].source.path

    path().write_bytes(path().read_bytes()[::-1])
    with pytest.warns(Note, match="being rebuilt"):
        index.check()
    assert index.store.snapshot().derived["lists-0"].is_intact()
    path().unlink()
    with pytest.warns(Note, match="not up to date"):
        assert ImageIndex(index.path).search(view_of(1)) == exact
    index.tidy()
    assert index.search(view_of(1))[0].key == "b" and len(spans(index)) == 1


def test_exact_forces_the_scan(index, monkeypatch):
    index.add([scene(seed) for seed in range(8)], list("abcdefgh"))
    exact = index.search(view_of(1), exact=True)
    monkeypatch.setattr(stored, "THOROUGH", inverted_file.Effort(1, 1, 0))
    assert index.search(view_of(1)) != exact == index.search(view_of(1), exact=True)


def test_shards_on_a_cluster_give_the_local_neighbours(index, cluster):
    index.remove("030")
    grow(index, [5])
    for exact in (False, True):
        local, sharded = (
            collection(one, exact) for one in (index, ImageIndex(index.path, client=cluster.client))
        )
        assert_identical(sharded.nearest(near(50), 5), local.nearest(near(50), 5))
