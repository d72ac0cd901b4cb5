"""For using refimpl as an oracle: Hypothesis strategies for awkward images, and an exact comparison.

This module needs Hypothesis. Nothing else in refimpl imports it.
"""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import from_dtype
from numpy.typing import DTypeLike

from refimpl._common.arrays import Array, Bools

DTYPES = (
    *("uint8", "bool", "int8", "uint16", "int16", "uint32", "int32", "uint64", "int64"),
    *("float16", "float32", "float64"),
)


def shapes(max_side: int = 24, axes: int = 2) -> st.SearchStrategy[tuple[int, ...]]:
    """Image shapes, many of them one to three pixels thin."""
    thin, any_side = st.integers(1, min(3, max_side)), st.integers(1, max_side)
    large = st.integers((max_side + 1) // 2, max_side)
    return st.tuples(*[st.one_of(large, any_side, thin)] * axes)


def grey_levels(dtype: DTypeLike) -> st.SearchStrategy[Any]:
    """Finite values of the dtype, with its extremes and both zeros over-represented."""
    scalar: np.dtype[Any] = np.dtype(dtype)
    extremes: list[Any]
    if scalar.kind == "b":
        return st.booleans()
    if scalar.kind == "f":
        floats = np.finfo(scalar)
        extremes = [0.0, -0.0, floats.min, floats.max, floats.smallest_subnormal]
    else:
        integers = np.iinfo(scalar)
        extremes = [0, integers.min, integers.max, integers.max - 1]
    anything = from_dtype(scalar, allow_nan=False, allow_infinity=False)
    return st.one_of(st.integers(0, 127), st.sampled_from(extremes), anything)


@st.composite
def images(draw: st.DrawFn, dtypes: Sequence[DTypeLike] = DTYPES, max_side: int = 24, axes: int = 2) -> Array:
    """Images rich in plateaus, ties, extreme values and thin shapes."""
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    shape = draw(shapes(max_side, axes))
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    if draw(st.booleans()):
        palette = np.arange(draw(st.sampled_from([128, 16, 2]))).astype(dtype)
    else:
        palette = np.array(draw(st.lists(grey_levels(dtype), min_size=1, max_size=8)), dtype)
    pattern = draw(st.sampled_from([_waves, _noise, _plateaus, _lines, _ramp]))
    return palette[pattern(random, shape, len(palette)) % len(palette)]


@st.composite
def masks(draw: st.DrawFn, shape: tuple[int, ...]) -> Bools:
    """Masks of a given shape with at least one pixel set, often in several pieces."""
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    pattern = draw(st.sampled_from([_plateaus, _noise, _lines]))
    mask = pattern(random, shape, 4) != draw(st.integers(0, 3))
    mask.flat[random.integers(mask.size)] = True
    return mask


def assert_identical(actual: Any, expected: Any, where: str = "result") -> None:
    """Require equal dtype, shape and bytes, looking inside dataclasses, mappings, tuples and lists."""
    if type(actual) is not type(expected):
        raise AssertionError(f"{where} is a {type(actual).__name__}, not a {type(expected).__name__}")
    if dataclasses.is_dataclass(expected):
        for field in dataclasses.fields(expected):
            name = field.name
            assert_identical(getattr(actual, name), getattr(expected, name), f"{where}.{name}")
    elif isinstance(expected, Mapping):
        assert_identical(list(actual.items()), list(expected.items()), where)
    elif isinstance(expected, tuple | list):
        assert_identical(len(actual), len(expected), f"len({where})")
        for position, (one, other) in enumerate(zip(actual, expected, strict=True)):
            assert_identical(one, other, f"{where}[{position}]")
    elif isinstance(expected, np.ndarray | np.generic | float):
        _assert_same_bytes(np.asarray(actual), np.asarray(expected), where)
    elif actual != expected:
        raise AssertionError(f"{where} is {actual!r}, not {expected!r}")


def _assert_same_bytes(actual: Array, expected: Array, where: str) -> None:
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        raise AssertionError(f"{where} is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}")
    if actual.tobytes() != expected.tobytes():
        np.testing.assert_array_equal(actual, expected, err_msg=where)
        raise AssertionError(f"{where} has equal values but other bytes, such as -0.0 for 0.0")


def _noise(random: np.random.Generator, shape: tuple[int, ...], levels: int) -> Array:
    return random.integers(levels, size=shape)


def _plateaus(random: np.random.Generator, shape: tuple[int, ...], levels: int) -> Array:
    blocks = [np.arange(side) // random.integers(1, 7) for side in shape]
    return _noise(random, shape, levels)[np.ix_(*blocks)]


def _lines(random: np.random.Generator, shape: tuple[int, ...], levels: int) -> Array:
    image = np.zeros(shape, np.int64)
    for _ in range(8):
        line: list[Any] = [random.integers(side) for side in shape]
        line[random.integers(len(shape))] = slice(None)
        image[tuple(line)] = random.integers(levels)
    return image


def _ramp(random: np.random.Generator, shape: tuple[int, ...], levels: int) -> Array:
    return np.tensordot(random.integers(1, levels + 1, len(shape)), np.indices(shape), axes=1)


def _waves(random: np.random.Generator, shape: tuple[int, ...], levels: int) -> Array:
    phases = np.tensordot(random.normal(0, 0.4, (3, len(shape))), np.indices(shape), axes=1)
    return ((np.sin(phases).mean(axis=0) + 1) / 2 * levels).astype(np.int64)
