from importlib import import_module

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from refimpl.extensions.inverted_file.packing import packed_frames, unpacked_frames
from tests.twins import assert_twins

seeds = st.integers(0, 2**32 - 1)


def twins(name, *arguments):
    return assert_twins(
        lambda impl: getattr(import_module(f"{impl.__name__}.extensions.inverted_file.packing"), name)(
            *arguments
        )
    )


@given(seeds, st.sampled_from([0, 1, 33, 256]), st.sampled_from([2, 66, 80]))
def test_each_value_goes_to_a_nearest_level_in_both_packages(seed, count, length):
    random = np.random.default_rng(seed)
    steps = random.integers(1, 18, length, np.uint8)
    lowest = random.integers(256 - 15 * steps.astype(int)).astype(np.uint8)
    vectors = random.integers(256, size=(count, length), dtype=np.uint8)
    restored = twins("unpacked_values", twins("packed_values", vectors, lowest, steps), lowest, steps)
    levels = lowest + steps * np.arange(16)[:, None, None]
    assert (abs(restored.astype(int) - vectors) == abs(levels - vectors).min(axis=0)).all()


@given(seeds)
def test_frames_equal_the_oracle(seed):
    random = np.random.default_rng(seed)
    # Halves of a step, and axes that just fit an exponent, at every scale and beyond the range.
    frames = random.integers(-255, 256, (200, 6)) * 2.0 ** random.integers(-9, 13, (200, 1))
    twins("packed_frames", frames.astype(np.float32))
    twins("unpacked_frames", random.integers(256, size=(200, 8), dtype=np.uint8))


@pytest.mark.parametrize(("lowest", "steps"), [([0], [1]), ([0, 0], [1, 0]), ([0, 1], [1, 17]), ([], [])])
def test_levels_must_rise_within_a_byte(lowest, steps):
    with pytest.raises(ValueError, match="16 rising levels"):
        twins("packed_values", np.zeros((1, len(steps)), np.uint8), np.uint8(lowest), np.uint8(steps))


def test_frames_by_hand():
    packed = packed_frames(np.float32([[10.3, 4095.7, 100, -30.4, 0, 7.6]]))  # a step of 2^5 / 32
    assert packed.view("<u2")[0, :2].tolist() == [4 * 41 + 1, 4 * 16383 + 1]
    assert unpacked_frames(packed).tolist() == [[10.25, 4095.75, 100, -30, 0, 8]]


def test_frames_of_every_size_keep_their_place_their_shape_and_an_inverse():
    random = np.random.default_rng(0)
    sizes, angles = 2 ** random.uniform(3, 13, (2, 5000)), random.uniform(0, 7, 5000)
    cos, sin = np.cos(angles), np.sin(angles)
    axes = np.column_stack([sizes[0] * cos, -sizes[1] * sin, sizes[0] * sin, sizes[1] * cos])
    frames = np.hstack([random.uniform(0, 4095, (5000, 2)), axes]).astype(np.float32)
    restored = unpacked_frames(packed_frames(frames))
    assert restored.dtype == np.float32 and abs(restored - frames)[:, :2].max() <= 0.125
    assert (np.linalg.det(restored[:, 2:].reshape(-1, 2, 2)) > 0).all()
    stout = sizes.max(axis=0) < 30 * sizes.min(axis=0)
    assert (abs(restored - frames)[:, 2:].max(axis=1) < sizes.max(axis=0) / 126)[stout].all()
