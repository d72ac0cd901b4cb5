"""Which good samples count as copies."""

import warnings

import numpy as np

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
