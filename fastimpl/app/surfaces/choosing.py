"""Finding out from the examples which features help, by leaving some of them out in turn."""

from dataclasses import replace

import numpy as np

from fastimpl.app.surfaces.segmenter import Features
from refimpl._common.arrays import Int64s
from refimpl.extensions.surfaces.networks import Samples, left_out_errors

FOLDS = 4
MOST_TRIED = 2**13  # cells
CLEAR_GAIN = 0.02  # in the share of windows that are right


def folds_of(classes: Int64s, examples: Int64s, windows: Int64s) -> Int64s:
    """A class is divided by its examples, whose lighting may differ. A lone example is cut into strips."""
    folds = np.empty_like(classes)
    for number in range(classes.max() + 1):
        own = classes == number
        names, ranks = np.unique(examples[own], return_inverse=True)
        if len(names) == 1:
            names, ranks = np.unique(windows[own], return_inverse=True)
        folds[own] = ranks * min(FOLDS, len(names)) // len(names)
    return folds


def errors_of(samples: Samples, features: Features) -> tuple[float, float]:
    """`left_out_errors` with these features, for samples that were described with brightness and colour."""
    sizes = np.bincount(samples.classes)
    step = max(min(len(samples.classes) // MOST_TRIED, sizes.min() // 64), 1)
    tried = np.sort(np.argsort(samples.classes, kind="stable")[::step])
    cells = features.narrowed(samples.cells[:, tried])
    return left_out_errors(
        Samples(cells, samples.classes[tried], samples.windows[tried], samples.folds[tried])
    )


def with_helpful_colours(samples: Samples, features: Features, colour: bool | None) -> Features:
    """Brightness and colour change with the lighting, so each is used only if it clearly helps."""
    has_colour = bool(samples.cells[-2:].any())
    if colour is not None:
        return replace(features, brightness=colour, colour=colour and has_colour)
    best = replace(features, brightness=False, colour=False)
    _, least = errors_of(samples, best)
    for name in ("colour", "brightness")[not has_colour :]:
        if least > CLEAR_GAIN:
            richer = replace(best, **{name: True})
            _, error = errors_of(samples, richer)
            if error < min(0.9 * least, least - CLEAR_GAIN):
                best, least = richer, error
    return best
