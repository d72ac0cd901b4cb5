import numpy as np
import pytest

from fastimpl import SearchParameters, search_description
from fastimpl.app.retrieval.precision import DEFAULT_LEVELS, Compact, packed_frames, unpacked_frames
from tests.app.pictures import scene


def test_descriptors_by_hand():
    compact = Compact([[3, 40, 10], [1, 0, 17]])
    description = {
        "descriptors": np.uint8([[0, 54, 56, 255], [255, 190, 40, 26]]),
        "frames": np.ones((2, 6), "f4"),
    }
    stored = compact.stored(description)
    assert stored["descriptors"].tolist() == [[0x10, 0xF2], [0xFF, 0x20]]
    assert compact.restored(stored)["descriptors"].tolist() == [[40, 50, 60, 255], [190, 190, 40, 34]]


def test_the_default_levels_fit_the_default_descriptors():
    settings, compact = SearchParameters(), Compact(DEFAULT_LEVELS["auto"])
    assert DEFAULT_LEVELS["auto"][0][0] == settings.shape_length
    found = search_description(scene(0)[..., 0])
    restored = compact.restored(compact.stored(vars(found)))["descriptors"]
    assert abs(restored.astype(int) - found.descriptors).mean() < 3
    assert (restored[:, settings.shape_length :] == 128).all()  # no colour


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


@pytest.mark.parametrize("levels", [[[2, 1, 17]], [[2, 0, 0]], [[0, 0, 1]], [[2, 0]], []])
def test_levels_that_make_no_sense_are_refused(levels):
    with pytest.raises(ValueError, match=r"must|unpack"):
        Compact(levels)
