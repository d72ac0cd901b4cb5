"""An index under kills, other writers, damage and a cap on memory."""

import json
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest

from fastimpl import ImageIndex
from fastimpl.app.storage.catalogue import DamagedStoreError
from fastimpl.app.storage.store import Entry
from tests.app.pictures import scene, view_of, write
from tests.command import error_of, rows_of

# The real command, committing after every image so that a few images are enough to interrupt it.
EAGER = """
from fastimpl.app import cli
from fastimpl.app.storage import updates
updates._COMMIT_SECONDS = 0
cli.main()
"""
CAPPED = """
import re, resource, sys
import PIL.PngImagePlugin, fastimpl.app.retrieval.index, fastimpl.morphology
from fastimpl.app.cli import main
cap = int(re.search(r"VmSize:\\s+(\\d+)", open("/proc/self/status").read())[1]) * 1024 + int(sys.argv.pop(1))
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
main()
"""


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    return write(tmp_path_factory.mktemp("photos").resolve(), range(40))


@pytest.fixture(scope="module")
def expected(photos):
    index = ImageIndex(features="si-lps")
    index.add(photos)
    return index.search(view_of(1), top=99)


@pytest.fixture
def index(tmp_path, photos):
    index = ImageIndex(tmp_path / "index", "si-lps")
    index.add(photos[:3])
    return index


def start_indexing(index, paths):
    command = [sys.executable, "-c", EAGER, "index", index.path, *paths, "--jobs", "1"]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def test_a_killed_run_keeps_its_work_and_the_next_finishes_it(index, photos, expected):
    for ending in (signal.SIGKILL, signal.SIGINT, signal.SIGKILL):
        before = index.keys()
        with start_indexing(index, photos) as process:
            while len(index) == len(before) and process.poll() is None:
                time.sleep(0.001)
            process.send_signal(ending)
            assert (process.wait(), process.stderr.read()) == (-ending, b"")
        assert set(before) < set(index.keys())
        assert ImageIndex(index.path).search(view_of(1))[0].key == str(photos[1])
    done = len(index)
    (counts,) = rows_of("index", index.path, photos[0].parent)
    assert (counts["skipped"], counts["added"]) == (done, 40 - done)
    assert index.search(view_of(1), top=99) == expected


def test_a_search_during_two_writers_sees_a_state_that_could_be_rebuilt(index, photos, expected):
    seen = {}
    with start_indexing(index, photos[:25]) as one, start_indexing(index, photos[15:]) as other:
        while one.poll() is None or other.poll() is None:
            matches = index.search(view_of(1), top=99)
            seen[len(matches)] = matches
            time.sleep(0.01)
    assert (one.returncode, other.returncode) == (0, 0)
    assert index.search(view_of(1), top=99) == expected
    midway = sorted(seen.keys() - {3, 40})
    assert midway
    for count in midway[:: len(midway) // 2 + 1]:
        rebuilt = ImageIndex(features="si-lps")
        rebuilt.add([match.key for match in seen[count]])
        assert rebuilt.search(view_of(1), top=99) == seen[count]


def test_a_running_search_is_not_disturbed_by_compaction(index, photos):
    before = index.search(view_of(1))
    answers = index.search_each([view_of(1)] * 40)
    next(answers)
    files = set(index.path.glob("*.bin"))
    ImageIndex(index.path).remove(photos[:2])
    assert files.isdisjoint(index.path.glob("*.bin"))
    assert list(answers) == [before] * 39


def test_one_changed_byte_stops_the_search(index, photos):
    (path,) = index.path.glob("*.bin")
    content = bytearray(path.read_bytes())
    content[-5] ^= 1
    path.write_bytes(content)
    assert "002.png fail their checksum" in error_of("search", index.path, *photos[:2])
    with pytest.raises(DamagedStoreError):
        index.check()
    index.remove(photos[2])
    assert index.add(photos[2]).added == 1 and len(index.search(scene(2))) == 3


@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE store SET parameters = '{}'",
        "UPDATE store SET parameters = replace(parameters, 'si-lps', 'auto')",
        "UPDATE store SET parameters = json_set(parameters, '$.method', NULL)",
        "UPDATE store SET parameters = json_set(parameters, '$.method.k', 1e12)",
        "UPDATE store SET parameters = json_set(parameters, '$.method.regions.delta', 'x')",
        "UPDATE store SET parameters = json_set(parameters, '$.method.spectra.area_bins', 9)",
        "UPDATE store SET parameters = json_remove(parameters, '$.method.spectra.growth')",
        "UPDATE arrays SET name = 'other'",
        "UPDATE arrays SET dtype = '|i1'",
    ],
)
def test_stored_values_that_make_no_sense_are_called_damage(index, statement):
    with closing(sqlite3.connect(index.path / "catalogue.sqlite", isolation_level=None)) as database:
        database.execute(statement)
    with pytest.raises(DamagedStoreError):
        ImageIndex(index.path).search(view_of(1))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
def test_an_index_larger_than_a_memory_cap_is_searched_under_it(index, photos):
    cap = 128 * 2**20
    random = np.random.default_rng(0)
    rows = random.integers(256, size=(cap // 66 // 1000 * 5 // 4, 66), dtype=np.uint8)
    masks = random.integers(256, size=(1000, 66), dtype=np.uint8)
    index.store.put([Entry(f"{at}", None, {"descriptors": rows ^ mask}) for at, mask in enumerate(masks)])
    index.tidy()
    assert sum(path.stat().st_size > cap for path in index.path.iterdir()) == 1
    for options in ([], ["--exact"]):
        search = ["search", index.path, photos[1], "--format", "json", "--jobs", "1", *options]
        done = subprocess.run(
            [sys.executable, "-c", CAPPED, str(cap), *search], capture_output=True, text=True
        )
        assert (done.returncode, done.stderr) == (0, "")
        assert json.loads(done.stdout)[0]["match"] == str(photos[1])
    for path in index.path.glob("*.bin"):
        path.unlink()  # pytest keeps its last few folders
