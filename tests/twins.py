"""Holds a kernel equal to its oracle on every instruction set, at one thread and at several."""

from unittest.mock import patch

import fastimpl
import refimpl
from fastimpl import threads
from fastimpl.instruction_sets import AVAILABLE, instruction_set
from refimpl.testing import assert_identical


def on_every_build(call):
    """The result of `call()` under each instruction set and thread count, with a name for each."""
    results = {}
    for instructions in AVAILABLE:
        for count in (1, 3):
            # Test images are tiny, so make every chunk worth a thread.
            with (
                instruction_set(instructions),
                threads.thread_limit(count),
                patch.object(threads, "SMALLEST_CHUNK_NS", 1e-6),
            ):
                results[f"{instructions} on {count} threads"] = call()
    return results


def assert_twins(call):
    """`call(package)` gives the same bytes for both packages. Returns the oracle's result."""
    expected = call(refimpl)
    for build, actual in on_every_build(lambda: call(fastimpl)).items():
        assert_identical(actual, expected, build)
    return expected
