"""The store's guarantees: under kills, full disks, other writers and damage."""

import os
import resource
import signal
import sqlite3
import time
from contextlib import closing
from multiprocessing import get_context

import numpy as np
import pytest

from fastimpl.app.storage.catalogue import DamagedStoreError
from fastimpl.app.storage.origins import Origin
from fastimpl.app.storage.store import Entry, Store
from refimpl.testing import assert_identical

Process = get_context("fork").Process
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


def entry(number):
    """Its content follows from its key, so any reader can tell whether it is whole."""
    rows = np.random.default_rng(number).integers(256, size=(number % 5 * 40, 64), dtype=np.uint8)
    return Entry(
        f"{number:06}", "é", {"rows": rows, "whole": np.full((1, 3), number, np.float32)}, Origin(1, 2)
    )


def numbers_in(folder):
    snapshot = Store(folder, "index").snapshot()
    for position, key in enumerate(snapshot.keys):
        assert_identical(snapshot.arrays_of(position), entry(int(key)).arrays)
    return [int(key) for key in snapshot.keys]


def churn(folder, numbers):
    """Every kind of write, none of which takes an entry away."""
    store = Store.open_or_create(folder, "index", {})
    for number in numbers:
        for _ in range(2):
            store.put([entry(number), entry(3), entry(4)])
        store.compact()
        store.put_derived("model", store.snapshot(), {"weights": np.arange(9.0)}, {})


def execute(store, statement):
    with closing(sqlite3.connect(store.folder / "catalogue.sqlite", isolation_level=None)) as database:
        database.execute(statement)


@pytest.fixture
def store(tmp_path):
    store = Store.open_or_create(tmp_path / "odd ?#% name", "index", {"delta": 5})
    store.put([entry(number) for number in (4, 0, 2, 1, 3)])
    return store


def test_a_reopened_store_has_its_parameters_and_entries_in_key_order(store):
    assert Store.open_or_create(store.folder, "index", {"delta": 9}).parameters == {"delta": 5}
    assert numbers_in(store.folder) == [0, 1, 2, 3, 4]
    assert store.records()[2][:3] == ("000002", "é", Origin(1, 2))


def test_compaction_gives_space_back_and_leaves_a_snapshot_as_it_was(store):
    before = store.snapshot()
    assert store.remove(["000004", "000003", "absent"]) == 2
    store.compact()
    assert numbers_in(store.folder) == [0, 1, 2]
    assert sum(path.stat().st_size for path in store.folder.glob("*.bin")) == 120 * 64 + 3 * 12
    assert_identical(before.arrays_of(4), entry(4).arrays)


def test_an_amendment_does_not_undo_another_writers_work(store):
    old = store.records()[1]
    store.put([entry(1)])
    newer = store.records()
    store.amend([(old, old._replace(key="renamed"))])
    assert store.records() == newer


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE derived SET revision = revision + 1",
        "UPDATE derived SET details = '{}'",
        "UPDATE arrays SET dtype = '<i8' WHERE owner = 'model'",
    ],
)
def test_the_check_covers_the_record_of_a_cache(store, statement):
    store.put_derived("model", store.snapshot(), {"weights": np.arange(9.0)}, {"bias": 1})
    assert store.check() == []
    execute(store, statement)
    assert store.check() == ["model"]


def test_an_emptied_store_takes_entries_again(store):
    store.remove(store.labels())
    store.compact()
    assert numbers_in(store.folder) == []
    store.put([entry(7)])
    assert numbers_in(store.folder) == [7]


def test_a_kill_at_any_moment_loses_nothing(store):
    held = numbers_in(store.folder)
    for delay in np.random.default_rng(0).uniform(0, 0.03, 30):
        revision = store.snapshot().revision
        writer = Process(target=churn, args=(store.folder, range(max(held) + 1, 10**6)))
        writer.start()
        while store.snapshot().revision == revision:
            assert writer.is_alive()
        time.sleep(delay)
        writer.kill()
        writer.join()
        held, before = numbers_in(store.folder), held
        assert held[: len(before)] == before and len(held) > len(before)
    churn(store.folder, [5])
    assert len(list(store.folder.glob("*.bin"))) == 3


def test_two_writers_and_a_reader_see_only_whole_states(tmp_path):
    writers = [Process(target=churn, args=(tmp_path, range(start, 30, 2))) for start in (0, 1)]
    for writer in writers:
        writer.start()
    Store.open_or_create(tmp_path, "index", {})
    while any(writer.is_alive() for writer in writers):
        numbers_in(tmp_path)
    assert [writer.exitcode for writer in writers] == [0, 0]
    assert numbers_in(tmp_path) == list(range(30))


def fill_up(store, limit):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    try:
        store.put([entry(number) for number in range(5, 3000, 5)] + [entry(9)])
    except OSError as error:
        os._exit(7 if str(store.folder) in str(error) else 1)


@pytest.mark.parametrize("limit", [0, 26_000, 40_000], ids=["at once", "in the rows", "in the catalogue"])
def test_a_write_that_runs_out_of_room_names_the_store_and_loses_nothing(store, limit):
    writer = Process(target=fill_up, args=(store, limit))
    writer.start()
    writer.join()
    assert writer.exitcode == 7
    assert numbers_in(store.folder) == [0, 1, 2, 3, 4]
    store.put([entry(9)])
    assert numbers_in(store.folder) == [0, 1, 2, 3, 4, 9]


def test_a_creation_that_was_cut_short_is_finished(tmp_path):
    (tmp_path / "catalogue.sqlite").touch()
    assert Store.open_or_create(tmp_path, "index", {"delta": 1}).parameters == {"delta": 1}


def test_a_newer_format_and_another_kind_are_refused(store):
    with pytest.raises(ValueError, match="is a morphotex index"):
        Store.open_or_create(store.folder, "gallery", {})
    execute(store, "PRAGMA user_version = 3")
    with pytest.raises(ValueError, match="version 3"):
        Store(store.folder, "index")


def test_other_files_and_folders_are_never_taken_over(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    for path in (tmp_path, tmp_path / "thesis.txt"):
        with pytest.raises(FileExistsError):
            Store.open_or_create(path, "index", {})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE arrays SET file = '../../secret'",
        "UPDATE arrays SET dtype = '|O'",
        "UPDATE arrays SET shape = '[1000000000000, 64]'",
        "UPDATE arrays SET shape = '[1, 64]' WHERE name = 'rows'",
        "UPDATE arrays SET shape = '[]'",
        "UPDATE entries SET extents = x'00'",
        "UPDATE entries SET extents = NULL",
        "UPDATE store SET parameters = '{'",
        "DELETE FROM store",
        "DELETE FROM entries WHERE key = CAST('000002' AS BLOB)",
        "UPDATE arrays SET dtype = '<i4' WHERE name = 'whole'",
        "UPDATE store SET parameters = replace(parameters, '5', '6')",
        "CREATE TRIGGER t AFTER INSERT ON entries BEGIN DELETE FROM entries; END",
    ],
)
def test_a_tampered_catalogue_is_called_damaged(store, statement):
    execute(store, statement)
    with pytest.raises(DamagedStoreError):
        numbers_in(store.folder)


@pytest.mark.parametrize("pattern", ["*.bin", "*.sqlite"])
@pytest.mark.parametrize(
    "damage", [lambda _: b"", lambda whole: whole[: len(whole) // 2], lambda whole: whole[::-1]]
)
def test_a_damaged_file_is_called_damaged_and_left_alone(store, pattern, damage):
    path = next(store.folder.glob(pattern))
    path.write_bytes(damage(path.read_bytes()))
    files = {path: path.read_bytes() for path in store.folder.iterdir()}
    with pytest.raises(DamagedStoreError):
        numbers_in(Store.open_or_create(store.folder, "index", {}).folder)
    assert {path: path.read_bytes() for path in store.folder.iterdir()} == files


def test_a_link_in_a_store_is_not_written_through(store, tmp_path):
    victim = tmp_path / "victim"
    victim.write_bytes(bytes(10**5))
    path = next(store.folder.glob("*.bin"))
    path.unlink()
    path.symlink_to(victim)
    with pytest.raises(OSError, match="link"):
        store.put([entry(9)])
    assert victim.read_bytes() == bytes(10**5)
