"""`ImageIndex` as a long-running program uses it: uploads, look-ups by key, workers and rebuilds."""

import io
import shutil
import signal
import subprocess
import sys
import time
from multiprocessing import get_context

import pytest
from PIL import Image

from fastimpl import ImageIndex
from fastimpl.app.storage.catalogue import transaction
from tests.app.pictures import scene, view_of, write


def encoded(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "PNG")
    return file.getvalue()


@pytest.fixture
def index(tmp_path):
    index = ImageIndex(tmp_path / "index")
    index.add([scene(0), scene(1), view_of(1)], names=["zero", "one", "view"])
    return index


def test_bytes_and_open_files_are_images(index, tmp_path):
    content = encoded(view_of(0))
    (tmp_path / "upload").write_bytes(content)
    with (tmp_path / "upload").open("rb") as file:
        for query in content, bytearray(content), memoryview(content), io.BytesIO(content), file:
            assert index.search(query) == index.search(view_of(0))
    assert index.add(io.BytesIO(encoded(scene(2))), names=["two"]).added == 1
    assert index.search(view_of(2))[0].key == "two"
    assert (index.add(content).added, index.add([content]).added) == (1, 0)
    with pytest.raises(ValueError, match="bad: "):
        index.add(b"not a picture", names=["bad"])
    with pytest.raises(TypeError, match="for bytes"):
        index.search(io.StringIO("text"))


def test_a_key_is_a_name_or_any_path_to_a_file(index, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (path,) = write(tmp_path / "photos", [5])
    index.add("photos")
    assert all(key in index for key in ("one", path, f"photos/{path.name}"))
    assert not any(key in index for key in ("two", "photos", "", 1, "a\0"))
    assert list(index) == index.keys() and "one" not in ImageIndex("absent")


def test_a_search_by_key_needs_no_picture_and_leaves_itself_out(index):
    best, other = index.search_by_key("view")
    assert (best.key, best.verified, other.key, other.verified) == ("one", True, "zero", False)
    assert index.search_by_key("view", top=1) == [best]
    with pytest.raises(KeyError, match="two"):
        index.search_by_key("two")


def test_a_match_says_when_its_file_is_gone(index, tmp_path):
    (path,) = write(tmp_path, [5])
    index.add(path)
    assert [match.gone for match in index.search(scene(5))] == [False] * 4
    path.unlink()
    assert [match.gone for match in index.search(scene(5))] == [True, False, False, False]


@pytest.mark.parametrize("features", ["auto", "si-lps"])
def test_an_open_index_follows_a_rebuild_with_as_many_writes(index, features):
    index.search(scene(0))
    shutil.rmtree(index.path)
    assert len(index) == 0
    with pytest.raises(FileNotFoundError):
        index.search(scene(0))
    ImageIndex(index.path, features).add([scene(2)], names=["new"])
    assert [match.key for match in index.search(scene(2))] == ["new"]


def test_an_open_index_follows_a_link_that_is_turned_to_another(index, tmp_path):
    link = tmp_path / "current"
    link.symlink_to(index.path)
    linked = ImageIndex(link)
    assert "one" in linked
    ImageIndex(tmp_path / "next").add([scene(2)], names=["new"])
    link.unlink()
    link.symlink_to(tmp_path / "next")
    assert linked.keys() == ["new"]


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_an_index_that_has_searched_goes_to_a_worker_which_does_not_delete_it(start):
    index = ImageIndex()
    index.add([scene(0), scene(1)])
    expected = index.search(view_of(1))
    with get_context(start).Pool(1) as pool:
        assert pool.apply_async(index.search, [view_of(1)]).get(timeout=120) == expected
    assert index.search(view_of(1)) == expected


@pytest.mark.parametrize("other_writes", [True, False], ids=["for a writer", "for a reader"])
def test_ctrl_c_ends_a_wait_for_the_lock(index, other_writes):
    code = "import sys, fastimpl; ix = fastimpl.ImageIndex(sys.argv[1]); print(flush=True); ix.remove('one')"
    with (
        transaction(index.path, write=other_writes),
        subprocess.Popen([sys.executable, "-c", code, index.path], stdout=-1, stderr=-1) as process,
    ):
        try:
            process.stdout.readline()
            time.sleep(0.5)
            assert process.poll() is None
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    assert "one" in index
