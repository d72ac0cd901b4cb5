import threading

import pytest

from fastimpl.threads import in_threads, shares, thread_count, thread_limit


def test_a_limit_beats_the_variable_and_ends_with_its_block(monkeypatch):
    monkeypatch.setenv("MORPHOTEX_THREADS", "5")
    with thread_limit(3), thread_limit(None):
        assert thread_count() == 3
    assert thread_count() == 5


def test_a_bad_variable_is_named(monkeypatch):
    monkeypatch.setenv("MORPHOTEX_THREADS", "many")
    with pytest.raises(ValueError, match="MORPHOTEX_THREADS"):
        thread_count()


def test_only_work_that_pays_for_a_thread_is_shared():
    with thread_limit(3):
        assert shares(10, ns_each=1) == [(0, 10)]
        assert shares(10, ns_each=1e9) == [(0, 3), (3, 6), (6, 10)]


def test_items_run_at_once_and_nested_calls_share_the_cap():
    together = threading.Barrier(2, timeout=60)

    def work(item):
        together.wait()
        return item, thread_count()

    with thread_limit(4):
        assert in_threads(work, "ab") == [("a", 2), ("b", 2)]


def test_an_error_in_any_thread_reaches_the_caller():
    with thread_limit(2), pytest.raises(ZeroDivisionError):
        in_threads(lambda item: 1 / item, [1, 1, 0, 1])
