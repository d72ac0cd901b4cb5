"""Which good samples show the same piece."""

import warnings

import numpy as np
import pytest
from scipy import ndimage

from fastimpl import DefectDetector
from fastimpl.app.notes import Note


def test_different_pictures_of_a_fine_weave_are_not_copies():
    weave = np.indices((96, 96))[1] % 2
    noises = np.random.default_rng(0).normal(128, 5, (2, 96, 96))
    pictures = [
        (noise + contrast * (weave - 0.5)).astype(np.uint8)
        for noise, contrast in zip(noises, (4, 60), strict=True)
    ]
    with warnings.catch_warnings():
        warnings.simplefilter("error", Note)
        DefectDetector().fit(pictures)


def piece(seed, shape=(130, 400)):
    return ndimage.gaussian_filter(np.random.default_rng(seed).normal(128, 60, shape), 1.2)


def shot(surface, top=0, left=0):
    """A view of 96 x 128 pixels, with the camera's noise."""
    noise = np.random.default_rng([top, left, int(surface.sum())]).normal(0, 2, (96, 128))
    return (surface[top : top + 96, left : left + 128] + noise).astype(np.uint8)


REPEATS = {
    "shifted views": (1, lambda: [shot(piece(0), 3 * step, 5 * step) for step in range(8)]),
    "a belt": (3, lambda: [shot(piece(0), 0, 25 * step) for step in range(9)]),
    "second shots": (4, lambda: [shot(piece(seed) + light) for light in range(4) for seed in range(4)]),
    "mirror images": (
        3,
        lambda: [shot(piece(n))[::a, ::b] for n in range(3) for a in (1, -1) for b in (1, -1)],
    ),
    "laid down again": (
        3,
        lambda: [
            shot(ndimage.rotate(piece(seed, (130, 160)), turn, reshape=False), 15, 15)
            for seed in range(3)
            for turn in (0, 2, -3, 4)
        ],
    ),
}


@pytest.mark.parametrize("repeat", REPEATS)
def test_each_piece_counts_once_so_that_other_pieces_pass(repeat):
    pieces, samples = REPEATS[repeat]
    with pytest.warns(Note, match="overlap"):
        detector = DefectDetector().fit(samples())
    assert detector.inspector_.baseline.pictures == pieces
    assert (detector.predict(shot(piece(seed)) for seed in range(10, 30)) < 0).sum() <= 2


@pytest.mark.filterwarnings("error")
def test_different_pieces_before_one_background_are_not_repeats():
    views = [piece(0) for _ in range(6)]
    for seed, view in enumerate(views, 1):
        view[25:70, 40:90] = piece(seed, (45, 50))
    assert DefectDetector().fit(map(shot, views)).inspector_.baseline.pictures == 6
