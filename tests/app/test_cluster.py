"""Indexing and searching on a real scheduler and two workers."""

import socket
import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster

import fastimpl
from fastimpl import ImageIndex
from fastimpl.app import cluster as cluster_module
from fastimpl.app.cluster import ClusterError, checked_slots, connect, results_on
from fastimpl.app.retrieval.precision import Full
from fastimpl.app.retrieval.searcher import Searcher
from fastimpl.app.retrieval.windows import images_by_window, scan
from fastimpl.app.storage.array_files import OpenArray
from fastimpl.app.storage.updates import Wanted
from tests.app.pictures import scene, view_of, write
from tests.command import morphotex, rows_of

# Each process sees its own working folder there, and the workers' folder is not the test's.
OWN_FOLDER = Path("/proc/self/cwd")


@pytest.fixture
def index(tmp_path, cluster):
    index = ImageIndex(tmp_path / "index", "si-lps", client=cluster.client)
    index.add([scene(seed) for seed in range(3)], list("abc"))
    return index


def contents(index):
    return {path.name: path.read_bytes() for path in index.path.iterdir()}


def test_the_commands_give_the_local_results(cluster, tmp_path):
    write(tmp_path / "photos", range(6))
    write(tmp_path / "views", [1, 4, 9], view_of)
    (tmp_path / "photos/empty.png").touch()
    remote = "--scheduler", cluster.address
    assert "empty.png" in morphotex("index", "remote", "photos", *remote, status=1, cwd=tmp_path).stderr
    ImageIndex(tmp_path / "local").add(sorted((tmp_path / "photos").glob("0*")))
    expected = rows_of("search", "local", "views", cwd=tmp_path)
    assert rows_of("search", "remote", "views", *remote, cwd=tmp_path) == expected


def test_killing_a_worker_midway_loses_and_duplicates_nothing(index, cluster):
    wanted = [Wanted(f"{number:03}", np.roll(scene(5), number, axis=1)) for number in range(120)]
    local = ImageIndex(features="si-lps")
    local.add([scene(seed) for seed in range(3)], list("abc"))
    local.update(wanted)
    steps = iter(range(10**6))

    def killing_at(step):
        return lambda *_: nullcontext(lambda: next(steps) == step and cluster.kill_a_worker())

    changes = index.update(wanted, killing_at(10))
    assert (changes.added, changes.failures, len(cluster.workers)) == (120, [], 1)
    ours, theirs = (next(one.path.glob("*.bin")).read_bytes() for one in (index, local))
    assert ours == theirs and index.keys() == local.keys()
    cluster.fill()
    queries = [view_of(seed) for seed in range(6)]
    assert list(index.search_each(queries, progress=killing_at(121))) == list(local.search_each(queries))
    assert len(cluster.workers) == 1


def test_a_worker_of_another_version_is_refused(index, cluster):
    def set_version(version):
        __import__("fastimpl").__version__ = version

    before, (odd_one, _) = contents(index), cluster.client.nthreads()
    cluster.client.run(set_version, "0.0.1", workers=[odd_one])
    try:
        for call in (index.add, index.search):
            with pytest.raises(ClusterError, match=f"{odd_one} has morphotex version 0.0.1"):
                call(scene(7))
    finally:
        cluster.client.run(set_version, fastimpl.__version__)
    assert contents(index) == before


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
def test_files_that_workers_cannot_see_are_named(index, cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path, [7])
    before = contents(index)
    with pytest.raises(ClusterError, match=r"007.png: worker .* cannot see"):
        index.add(OWN_FOLDER / "007.png")
    assert contents(index) == before

    source = index.store.snapshot().opened["descriptors"].source
    file = OpenArray(replace(source, path=OWN_FOLDER / "index" / source.path.name))
    windows = images_by_window(np.array([0]), np.array([9]), np.array([True]), 9)
    search = [partial(scan, file, windows, Full(), file.window(0, 2), 3)], [file]
    with pytest.raises(ClusterError, match=r"\.bin: worker .* cannot see"):
        Searcher("fast", cluster.client).run(*search)
    # Once a writer has deleted the file, the client finishes the search on its open copy.
    source.path.unlink()
    np.testing.assert_array_equal(
        Searcher("fast", cluster.client).run(*search), Searcher("fast").run(*search)
    )


def test_a_task_that_times_out_is_not_waited_for_again(cluster):
    def time_out(message):
        raise TimeoutError(message)

    with pytest.raises(TimeoutError, match="slow disk"):
        list(results_on(cluster.client, time_out, ["slow disk"], 1))


def test_an_adaptive_cluster_starts_its_first_worker_and_an_empty_one_is_refused(monkeypatch):
    local = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
    }
    with (
        LocalCluster(n_workers=0, threads_per_worker=1, processes=False, protocol="tcp", **local) as empty,
        Client(empty, set_as_default=False) as client,
    ):
        with monkeypatch.context() as patch, pytest.raises(ClusterError, match="has no workers"):
            patch.setattr(cluster_module, "_WAIT_FOR_WORKERS_SECONDS", 0)
            checked_slots(client)
        empty.adapt(maximum=1, interval="100ms")
        assert list(results_on(client, abs, [-1, -2], checked_slots(client))) == [1, 2]


@pytest.mark.parametrize("answers", [False, True])
def test_an_unreachable_scheduler_is_named(answers, monkeypatch):
    monkeypatch.setattr(cluster_module, "_CONNECT_SECONDS", 0.3)
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        if answers:
            ours.listen()
        address = f"tcp://127.0.0.1:{ours.getsockname()[1]}"
        with (
            pytest.raises(ClusterError, match=f"cannot reach a Dask scheduler at {address}"),
            connect(address),
        ):
            pass
