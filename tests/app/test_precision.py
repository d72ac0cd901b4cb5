import numpy as np
import pytest

from fastimpl import SearchParameters, search_description
from fastimpl.app.retrieval.precision import DEFAULT_LEVELS, Compact
from tests.app.pictures import scene


def test_descriptors_by_hand():
    compact = Compact([[3, 40, 10], [1, 0, 17]], "fast")
    description = {
        "descriptors": np.uint8([[0, 54, 56, 255], [255, 190, 40, 26]]),
        "frames": np.ones((2, 6), "f4"),
    }
    stored = compact.stored(description)
    assert stored["descriptors"].tolist() == [[0x10, 0xF2], [0xFF, 0x20]]
    assert compact.restored(stored)["descriptors"].tolist() == [[40, 50, 60, 255], [190, 190, 40, 34]]


def test_the_default_levels_fit_the_default_descriptors():
    settings, compact = SearchParameters(), Compact(DEFAULT_LEVELS["auto"], "fast")
    assert DEFAULT_LEVELS["auto"][0][0] == settings.shape_length
    found = search_description(scene(0)[..., 0])
    restored = compact.restored(compact.stored(vars(found)))["descriptors"]
    assert abs(restored.astype(int) - found.descriptors).mean() < 3
    assert (restored[:, settings.shape_length :] == 128).all()  # no colour


@pytest.mark.parametrize("levels", [[[2, 1, 17]], [[2, 0, 0]], [[0, 0, 1]], [[2, 0]], []])
def test_levels_that_make_no_sense_are_refused(levels):
    with pytest.raises(ValueError, match=r"must|unpack"):
        Compact(levels, "fast")
