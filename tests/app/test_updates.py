"""Stores follow their files through moves and renames, mend damage, and refuse to forget everything."""

import os
import shutil
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from fastimpl.app.storage import updates
from fastimpl.app.storage.catalogue import DamagedStoreError
from fastimpl.app.storage.origins import Origin
from fastimpl.app.storage.removals import keys_matching, missing_keys
from fastimpl.app.storage.store import Entry, Store
from fastimpl.app.storage.updates import Wanted, bring_up_to_date

FILES = {"ex/oak/1": "aaa", "ex/oak/2": "bbb", "ex/ash/1": "ccc", "ex/ash/2": "dddd"}


def rows_of(*texts):
    return {"rows": np.frombuffer("".join(texts).encode(), np.uint8)}


class Shelf:
    """A store of text files, whose description is their text, labelled by their folders."""

    def __init__(self, path="store"):
        self.store = Store.open_or_create(path, "gallery", {})

    def update(self, folder="ex", labelled=True, mask=None):
        """The counts that are not zero, and how many files were described."""
        described = []

        def describe(*paths):
            described.append(paths)
            return rows_of(*(Path(path).read_text() for path in paths))

        paths = [path.resolve() for path in sorted(Path(folder).rglob("*")) if path.is_file()]
        wanted = [Wanted(str(path), path, path.parent.name if labelled else None, mask) for path in paths]
        changes = bring_up_to_date(self.store, wanted, describe, roots=[folder])
        return {
            name: count for name, count in (vars(changes) | {"described": len(described)}).items() if count
        }

    def contents(self):
        snapshot = self.store.snapshot()
        return {
            os.path.relpath(key): (label, snapshot.arrays_of(at)["rows"].tobytes().decode())
            for at, (key, label) in enumerate(zip(snapshot.keys, snapshot.labels, strict=True))
        }

    def execute(self, statement):
        with closing(
            sqlite3.connect(self.store.folder / "catalogue.sqlite", isolation_level=None)
        ) as database:
            database.execute(statement)


def on_disk(folder="ex"):
    paths = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path): (path.parent.name, path.read_text()) for path in paths}


@pytest.fixture
def shelf(tmp_path, monkeypatch):
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    for name, text in FILES.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(text)
        os.utime(name, (1e9, 1e9))  # as from one archive
    shelf = Shelf()
    assert shelf.update() == {"added": 4, "described": 4}
    return shelf


@pytest.fixture
def old_shelf(shelf):
    """As after the upgrade from format 1, which has no digests."""
    shelf.store.amend([(one, one._replace(origin=Origin(*one.origin[:2]))) for one in shelf.store.records()])
    return shelf


def test_unchanged_files_are_not_read_and_nothing_is_written(shelf, monkeypatch):
    monkeypatch.setattr(updates, "digest_of", pytest.fail)
    before = (shelf.store.folder / "catalogue.sqlite").read_bytes()
    assert shelf.update() == {"skipped": 4}
    assert (shelf.store.folder / "catalogue.sqlite").read_bytes() == before


def test_a_renamed_class_and_a_refiled_example_are_relabelled_without_describing(shelf):
    Path("ex/oak").rename("ex/elm")
    Path("ex/ash/2").rename("ex/elm/3")
    assert shelf.update() == {"moved": 3, "skipped": 1}
    assert shelf.contents() == on_disk()


def test_files_of_one_size_and_time_that_change_places_are_told_apart(shelf):
    for old, new in ("ex/oak/1", "spare"), ("ex/ash/1", "ex/oak/1"), ("spare", "ex/ash/1"):
        Path(old).rename(new)
    assert shelf.update() == {"refreshed": 2, "skipped": 2}
    assert shelf.contents() == on_disk()


def test_renumbered_files_keep_their_own_rows(shelf):
    Path("ex/oak/2").rename("ex/oak/3")
    Path("ex/oak/1").rename("ex/oak/2")
    assert "described" not in shelf.update()
    assert shelf.contents() == on_disk()


def test_a_copy_is_a_second_entry_until_the_first_is_gone(shelf):
    shutil.copytree("ex", "disk", copy_function=shutil.copyfile)
    assert shelf.update("disk") == {"added": 4}
    assert shelf.contents() == on_disk("ex") | on_disk("disk")
    shutil.rmtree("ex")
    assert shelf.update("disk") == {"moved": 4}
    assert shelf.contents() == on_disk("disk")


def test_a_folder_that_left_a_link_behind_has_moved_and_keeps_its_labels(shelf):
    Path("ex").rename("disk")
    Path("ex").symlink_to("disk")
    assert shelf.update(labelled=False) == {"moved": 4}
    assert shelf.contents() == on_disk("disk")


def test_a_missing_file_stays_when_another_of_its_size_comes(shelf):
    Path("ex/oak/1").unlink()
    Path("ex/oak/9").write_text("zzz")
    assert shelf.update() == {"added": 1, "skipped": 3, "described": 1}
    assert shelf.contents() == on_disk() | {"ex/oak/1": ("oak", "aaa")}


def test_a_touched_file_is_not_described_again_but_a_changed_one_is(shelf):
    os.utime("ex/oak/1", (1.05e10, 1.05e10))  # the year 2302
    Path("ex/oak/2").write_text("BBB")
    assert shelf.update() == {"refreshed": 1, "skipped": 3, "described": 1}
    assert shelf.contents() == on_disk()


def test_names_that_are_not_utf_8(shelf):
    try:
        Path("ex/oak").rename(os.fsdecode(b"ex/ch\xeane"))
    except OSError:
        pytest.skip("this file system refuses such names")
    assert shelf.update() == {"moved": 2, "skipped": 2}
    assert shelf.contents() == on_disk()


def test_entries_without_digests_get_them_when_next_seen(old_shelf):
    assert old_shelf.update() == {"skipped": 4}
    Path("ex").rename("disk")
    assert old_shelf.update("disk") == {"moved": 4}


def test_entries_without_digests_are_known_by_a_rare_size_or_by_their_rows(old_shelf):
    Path("ex").rename("disk")
    Path("disk/oak/1").write_text("zzz")
    assert old_shelf.update("disk", labelled=False) == {"added": 1, "moved": 3, "described": 3}
    assert old_shelf.contents() == on_disk("disk") | {"ex/oak/1": ("oak", "aaa"), "disk/oak/1": (None, "zzz")}


def test_a_mask_is_part_of_what_was_described(shelf):
    for text in "!", "?":
        Path("mask").write_text(text)
        assert shelf.update(mask="mask") == {"refreshed": 4, "described": 4}
    assert shelf.update(mask="mask") == {"skipped": 4}
    assert shelf.contents()["ex/oak/1"] == ("oak", "aaa?")
    assert shelf.update() == {"refreshed": 4, "described": 4}


def test_outdated_entries_are_described_again(shelf):
    shelf.store.set_parameters({"scale": 2}, outdated=[os.path.realpath("ex/oak/1")])
    assert Store("store", "gallery").parameters == {"scale": 2}
    assert shelf.update() == {"refreshed": 1, "skipped": 3, "described": 1}
    assert shelf.update() == {"skipped": 4}


@pytest.mark.parametrize("carry", [shutil.move, shutil.copytree])
def test_a_store_goes_with_its_pictures(shelf, tmp_path, carry):
    shelf.store.put([Entry(os.path.realpath("ex/oak/name"), "oak", rows_of("n"))])
    os.chdir(carry(tmp_path / "home", tmp_path / "away"))
    shelf, expected = Shelf(), on_disk() | {"../home/ex/oak/name": ("oak", "n")}
    assert shelf.contents() == expected
    assert missing_keys(shelf.store) == []
    assert shelf.update() == {"skipped": 4}
    shutil.move("store", tmp_path / "store")
    assert Shelf(tmp_path / "store").contents() == expected


def test_a_store_that_moves_from_one_stored_copy_to_another_keeps_both(shelf, tmp_path):
    shutil.copytree("ex", tmp_path / "away/ex")
    shelf.update("../away/ex")
    expected = shelf.contents()
    moved = Shelf(shutil.move("store", tmp_path / "away/store"))
    moved.store.settle()
    assert moved.contents() == expected and len(expected) == 8


def test_a_store_that_moves_alone_does_not_adopt_strangers_with_the_same_names(shelf, tmp_path):
    expected = shelf.contents()
    shutil.copytree(tmp_path / "home", tmp_path / "away")
    for name, text in FILES.items():
        (tmp_path / "away" / name).write_text(text.upper())
    assert Shelf(tmp_path / "away/store").contents() == expected


@pytest.mark.parametrize("target", ["", "/", "//"])
def test_what_an_unset_variable_gives_removes_nothing(shelf, target):
    with pytest.raises(ValueError, match="names no picture"):
        keys_matching(shelf.store, ["ex/oak", target])


@pytest.mark.parametrize("leaves_mount_point", [False, True])
def test_missing_files_are_dropped_unless_their_whole_root_is_absent(shelf, leaves_mount_point):
    Path("drive/fir").mkdir(parents=True)
    Path("drive/fir/1").write_text("fir")
    shelf.update("drive")
    shutil.rmtree("ex/oak")
    assert list(map(os.path.relpath, missing_keys(shelf.store))) == ["ex/oak/1", "ex/oak/2"]
    shutil.rmtree("drive/fir" if leaves_mount_point else "drive")
    with pytest.raises(ValueError, match="drive: this whole folder is absent"):
        missing_keys(shelf.store)


def test_a_drive_mounted_inside_the_root_is_a_root_of_its_own(shelf, monkeypatch):
    Path("ex/usb").mkdir()
    Path("ex/usb/1").write_text("usb")
    monkeypatch.setattr(os.path, "ismount", lambda path: path.name == "usb")
    shelf.update()
    Path("ex/usb/1").unlink()
    with pytest.raises(ValueError, match="usb: this whole folder"):
        missing_keys(shelf.store)


def test_without_a_recorded_root_a_class_may_go_but_not_its_parent(old_shelf):
    shutil.rmtree("ex/oak")
    assert len(missing_keys(old_shelf.store)) == 2
    shutil.rmtree("ex")
    with pytest.raises(ValueError, match="ex: this whole folder"):
        missing_keys(old_shelf.store)


@pytest.mark.parametrize(
    "change",
    [
        "label = CAST('elm' AS BLOB)",
        "key = CAST(key || '0' AS BLOB)",
        "size = 9",
        "digest = NULL",
        f"checksum = {zlib.crc32(b'other')}",
        "extents = x'00'",
        "extents = zeroblob(16)",
    ],
)
def test_a_damaged_record_is_found_and_mended(shelf, change):
    shelf.execute(f"UPDATE entries SET {change} WHERE size = 4")
    with pytest.raises(DamagedStoreError, match="ash/2"):
        shelf.store.check()
    assert shelf.update()["described"] == 1
    assert shelf.store.check() == [] and shelf.contents() == on_disk()


def test_compacting_does_not_hide_a_damaged_record(shelf):
    shelf.execute("UPDATE entries SET label = CAST('elm' AS BLOB) WHERE size = 4")
    shelf.store.remove(keys_matching(shelf.store, ["ex/oak"]))
    shelf.store.compact()
    with pytest.raises(DamagedStoreError, match="ash/2"):
        shelf.store.check()


@pytest.mark.parametrize(
    ("damage", "described"),
    [
        (lambda path: path.write_bytes(b"X" + path.read_bytes()[1:]), 1),
        (lambda path: path.write_bytes(path.read_bytes()[:-4]), 2),
        (Path.unlink, 4),
    ],
)
def test_damaged_rows_are_found_and_mended(shelf, damage, described):
    damage(*shelf.store.folder.glob("*.bin"))
    with pytest.raises(DamagedStoreError):
        shelf.store.check()
    assert shelf.update(labelled=False) == {"refreshed": described, "described": described} | (
        {"skipped": 4 - described} if described < 4 else {}
    )
    assert shelf.store.check() == [] and shelf.contents() == on_disk()


def test_lost_rows_are_not_given_up_unless_their_pictures_are_at_hand(shelf):
    (path,) = shelf.store.folder.glob("*.bin")
    path.rename("elsewhere")
    with pytest.raises(DamagedStoreError, match="ash/1 and 1 more"):
        shelf.update("ex/oak")
    Path("elsewhere").rename(path)
    assert shelf.contents() == on_disk()
