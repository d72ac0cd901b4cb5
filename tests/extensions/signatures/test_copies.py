"""Finding copies of one picture from signatures."""

import io

import numpy as np
import pytest
from PIL import Image

from fastimpl import texture_signature
from fastimpl.app.samples import TEXTURES, texture
from refimpl.extensions.signatures import copies
from refimpl.extensions.signatures.recipe import LENGTH, VIEWS


def saved_again(pixels, quality=75):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def test_the_tolerance_is_half_a_pixel_for_each_filled_bin_or_a_tenth_of_the_quarters_scatter():
    signatures = np.zeros((2, VIEWS, LENGTH), np.float32)
    signatures[:, -1, :3] = np.sqrt([0.01, 0.09, 0.9])
    signatures[0, :4, 0] = signatures[1, range(4), range(4)] = 0.5
    # In the second, each quarter is (0.5, 0, 0, 0) where its part of the whole is (0.25, 0.25, 0.25, 0.25).
    assert copies.tolerances(signatures) == pytest.approx([3 * 0.01 / 2, 0.1 * 4 * 4 * 0.25**2])


@pytest.mark.parametrize("window", [500, 4])
def test_copies_lead_to_the_first_and_other_pieces_to_themselves(window, monkeypatch):
    monkeypatch.setattr(copies, "WINDOW", window)
    pictures = [texture(name, seed, 96) for name in TEXTURES for seed in range(3)]
    pictures += [pictures[4], saved_again(pictures[4]), saved_again(pictures[14], 90)]
    assert copies.originals(np.array(list(map(texture_signature, pictures)))).tolist() == [
        *range(15),
        4,
        4,
        14,
    ]


def test_a_tiny_picture_is_not_a_copy_of_everything():
    signatures = np.zeros((2, VIEWS, LENGTH), np.float32)
    signatures[:, -1, :2] = np.sqrt([[0.5, 0.5], [0.01, 0.99]])  # 0.45 apart, with tolerances 0.5 and 0.01
    assert copies.originals(signatures).tolist() == [0, 1]


def test_the_same_pattern_in_another_colour_is_no_copy():
    grey = texture("weave", 0, 96)
    dyed = [texture_signature(grey, np.uint8(grey[..., None] * dye)) for dye in np.eye(3)[[0, 1, 0]]]
    assert copies.originals(np.array(dyed)).tolist() == [0, 1, 0]


def test_a_picture_counts_once_in_each_of_its_classes():
    assert copies.first_in_each_class(np.array([0, 1, 0, 0, 1]), np.array([1, 0, 1, 0, 0])).tolist() == [
        0,
        1,
        3,
    ]
