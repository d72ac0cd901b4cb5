"""Fitting a segmenter to examples that each show one class."""

from collections import Counter
from collections.abc import Sequence
from functools import partial

import numpy as np

from fastimpl.app.files.images import Reading, Source
from fastimpl.app.files.masks import picture_of
from fastimpl.app.surfaces.cells import Each, loops_of, whole_cells
from fastimpl.app.surfaces.choosing import folds_of, with_helpful_colours
from fastimpl.app.surfaces.segmenter import TILE, Features, Segmenter, check_class_count
from fastimpl.app.surfaces.tiles import cropped, spread, tiles_of
from refimpl._common.arrays import Array, Float32s, Int64s
from refimpl.extensions.surfaces.networks import Samples, discriminant_network

FEATURES = Features(cell=4, octaves=2)
DEFAULT_WINDOW = 32  # pixels
SIDE = 6  # cells, of the windows that examples are cut into
WINDOWS_A_CLASS = 256
MOST_TILES = 4  # of a large example
UNITS = 512


def fit_to_crops(
    examples: Sequence[Source],
    labels: Sequence[str],
    window: int | None,
    colour: bool | None,
    reading: Reading,
    backend: str,
    each: Each,
) -> Segmenter:
    counts, names = Counter(labels), sorted(set(labels))
    check_class_count(len(names))
    windows: dict[int, Float32s] = {}
    for at, every_window in each("Reading examples", partial(_windows_of, reading, backend), examples):
        windows[at] = every_window[
            :, spread(every_window.shape[1], -(-WINDOWS_A_CLASS // counts[labels[at]]))
        ]
    if lost := set(names) - {labels[at] for at in windows}:
        raise ValueError(f"no usable example is left of: {', '.join(sorted(lost))}")
    # Classes are sorted by the sums of their features, so that renaming them changes no decision.
    totals = [sum(float(some.sum()) for at, some in windows.items() if labels[at] == name) for name in names]
    ranks = np.argsort(np.argsort(totals))
    class_of = ranks[np.searchsorted(names, labels)]
    samples = _samples_of({at: windows[at] for at in sorted(windows, key=class_of.item)}, class_of)
    features = with_helpful_colours(samples, FEATURES, colour)
    network = discriminant_network(samples._replace(cells=features.narrowed(samples.cells)), UNITS).reordered(
        ranks
    )
    values = tuple(range(len(names)))
    return Segmenter(
        tuple(names), values, features, network, None, window or DEFAULT_WINDOW, reading, backend
    )


def _samples_of(windows: dict[int, Float32s], class_of: Int64s) -> Samples:
    """From each example's windows, and its class."""
    cells = np.hstack([some.reshape(len(some), -1) for some in windows.values()])
    examples = np.repeat(list(windows), [some[0].size for some in windows.values()])
    sizes = np.concatenate([[some.shape[2]] * some.shape[1] for some in windows.values()])
    numbers = np.repeat(range(len(sizes)), sizes)
    return Samples(cells, class_of[examples], numbers, folds_of(class_of[examples], examples, numbers))


def _windows_of(reading: Reading, backend: str, example: Source) -> Float32s:
    """(features, windows, cells): the example cut into windows, but for those that its mask touches."""
    picture, found = picture_of(example, reading), []
    side = min(SIDE, *(-(-length // FEATURES.cell) for length in picture.grey.shape))
    tiles = [
        tile
        for tile in tiles_of(picture.grey.shape, TILE, 2 * side * FEATURES.cell)
        if picture.mask is None or picture.mask[tile.core].any()
    ]
    for at in spread(len(tiles), MOST_TILES):
        part = cropped(picture, tiles[at].core)
        windows = _cut(FEATURES.of(loops_of(backend), part), side)
        if part.mask is not None:
            windows = windows[:, _cut(whole_cells(part.mask, FEATURES.cell)[np.newaxis], side)[0].all(axis=1)]
        found.append(windows)
    if not any(windows.size for windows in found):
        raise ValueError(f"no square of {side * FEATURES.cell} pixels a side is all opaque")
    return np.hstack(found)


def _cut(planes: Array, side: int) -> Array:
    down, across = (length // side for length in planes.shape[1:])
    blocks = planes[:, : down * side, : across * side].reshape(len(planes), down, side, across, side)
    return blocks.swapaxes(2, 3).reshape(len(planes), down * across, side**2)
