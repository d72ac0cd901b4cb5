import threading

import joblib
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from fastimpl import threads
from fastimpl.blas_threads import blas_thread_limit
from fastimpl.threads import chunks, in_threads, streamed, thread_count, thread_limit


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
        assert chunks(10, ns_each=1) == [(0, 10)]
        assert chunks(10, ns_each=1e9) == [(0, 3), (3, 6), (6, 10)]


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


@pytest.mark.parametrize(
    ("setting", "count"), [("2", 2), ("3,1", 3), ("64", 4), ("0", 4), ("many", 4), ("", 4)]
)
def test_the_default_is_the_quota_up_to_openmps_variable(monkeypatch, setting, count):
    monkeypatch.delenv("MORPHOTEX_THREADS", raising=False)
    monkeypatch.setenv("OMP_NUM_THREADS", setting)
    monkeypatch.setattr(joblib, "cpu_count", lambda: 4)
    monkeypatch.setattr(threads, "_usable_cores", threads._usable_cores.__wrapped__)
    assert thread_count() == count


def test_joblibs_workers_do_not_each_take_every_core(monkeypatch):
    monkeypatch.delenv("MORPHOTEX_THREADS", raising=False)
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        assert joblib.Parallel(2)(joblib.delayed(thread_count)() for _ in range(2)) == [1, 1]


def test_a_limit_caps_blas_until_the_last_block_ends_in_any_order():
    def blas_threads():
        return {found["num_threads"] for found in threadpool_info() if found["user_api"] == "blas"}

    with thread_limit(1):
        pass  # which loads both libraries
    first, second = blas_thread_limit(1), blas_thread_limit(2)
    with threadpool_limits(3):
        with thread_limit(2):
            assert blas_threads() == {2}
        first.__enter__()
        second.__enter__()
        assert blas_threads() == {1}
        first.__exit__(None, None, None)
        assert blas_threads() == {2}
        second.__exit__(None, None, None)
        assert blas_threads() == {3}


def test_a_stream_keeps_its_order_and_holds_few_results():
    started = []
    with thread_limit(3):
        for position, result in enumerate(streamed(lambda item: started.append(item) or -item, range(99), 2)):
            assert result == -position and len(started) <= position + 6
    assert sorted(started) == list(range(99))
