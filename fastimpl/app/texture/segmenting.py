"""Texture maps: which class of the examples each part of a picture shows.

A linear discriminant gives every code a score for every class. A window's score is then a sum over its
pixels, and running sums make that cost the same for any window.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import compress

import numpy as np
from scipy.ndimage import uniform_filter

from fastimpl.app.backends import package_of
from fastimpl.app.batches import all_described
from fastimpl.app.files.images import Picture, Source, as_picture, listed_sources
from fastimpl.app.surfaces.window_codes import WindowCodes
from fastimpl.texture import pool_codes
from fastimpl.threads import in_shares, in_threads
from refimpl._common.arrays import Array, Float32s, Float64s
from refimpl._common.checks import checked_integer

BLOCK = 4  # pixels a side that share one label
MAX_SCORES = 2**26  # blocks times classes; past this, blocks grow
MAX_CLASSES = 256
BAND_PIXELS = 2**18
CELL = 24  # pixels a side of the pieces that examples are cut into
MAX_CELLS = 256  # from one example
RARE = 1e-4  # added to each code's share, so that unseen codes carry no great weight
CLASSES_AT_ONCE = 4
ROUNDS = 4
NEIGHBOUR_WEIGHT = 3


@dataclass(frozen=True)
class TextureMap:
    """`labels` is a uint8 image of positions in `classes`."""

    classes: tuple[str, ...]
    labels: Array

    @property
    def pixels(self) -> list[int]:
        """The area of each class."""
        return pool_codes(self.labels, len(self.classes), levels=[1])[0].tolist()


def segment(
    image: Source,
    examples: Iterable[Source],
    labels: Iterable[str],
    window: int = 32,
    *,
    colour: bool = False,
    backend: str = "fast",
) -> TextureMap:
    """Label each part of a picture with the class of the examples that it resembles.

    Parameters
    ----------
    image : path, Pillow image or array
    examples : several of the same
        Each shows one texture, at the scale and orientation that it has in `image`.
    labels : strings
        The class of each example; 2 to 256 different ones.
    window : int
        Pixels a side, from 4 to 4096. Larger is steadier, but loses regions narrower than itself.
    colour : bool
        Use colour and brightness as well as texture.
    backend : {"fast", "reference"}

    Returns
    -------
    TextureMap
        `classes` in sorted order, the image of `labels`, and the `pixels` of each class.

    Examples
    --------
    >>> noise = np.random.default_rng(0).integers(256, size=(64, 64), dtype=np.uint8)
    >>> stripes = np.tile(np.uint8([0, 0, 255, 255]), (64, 16))
    >>> found = segment(np.hstack([stripes, noise.T]), [noise, stripes], ["noise", "stripes"])
    >>> found.classes, found.labels[32, [10, 118]].tolist()
    (('noise', 'stripes'), [1, 0])
    """
    window = checked_integer(window, "window", BLOCK, 4096)
    sources, names = listed_sources(examples), [str(label) for label in labels]
    if len(sources) != len(names):
        raise ValueError(f"there are {len(sources)} examples but {len(names)} labels")
    check_class_count(len(set(names)))
    codes, picture = WindowCodes(package_of(backend), colour), as_picture(image, colour=colour)
    cells_by_class = (
        (name, all_described(partial(cells_of, codes), list(compress(sources, np.equal(names, name)))))
        for name in sorted(set(names))
    )
    return texture_map(picture, codes, cells_by_class, window)


def check_class_count(count: int) -> None:
    if not 2 <= count <= MAX_CLASSES:
        raise ValueError(f"a texture map needs 2 to {MAX_CLASSES} classes of examples, not {count}")


def texture_map(
    picture: Picture, codes: WindowCodes, cells_by_class: Iterable[tuple[str, list[Float32s]]], window: int
) -> TextureMap:
    """Only one class's cells are held at a time. Every class weighs the same, whatever its size."""
    means, scatter = {}, np.zeros((sum(codes.sizes),) * 2)
    for name, examples in cells_by_class:
        cells = np.vstack(examples)
        means[name] = cells.mean(axis=0, dtype=np.float64)
        cells -= means[name]
        scatter += cells.T @ cells / len(cells)
    check_class_count(len(means))
    scores = code_scores(np.array(list(means.values())), scatter / len(means), len(codes.sizes))
    return TextureMap(tuple(means), label_image(picture, codes, scores, window))


def cells_of(codes: WindowCodes, example: Source) -> Float32s:
    """Histograms of up to MAX_CELLS cells, spread over the example."""
    picture = as_picture(example, colour=codes.colour)
    down, across = (math.ceil(side / CELL) for side in picture.grey.shape)
    if down * across <= MAX_CELLS:
        return codes.histograms(picture, 0, down * CELL, CELL).toarray()
    rows = _spread(down, max(math.isqrt(MAX_CELLS), MAX_CELLS // across))
    columns = _spread(across, MAX_CELLS // len(rows))
    return np.vstack(
        [codes.histograms(picture, r * CELL, (r + 1) * CELL, CELL)[columns].toarray() for r in rows]
    )


def _spread(count: int, most: int) -> Array:
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def code_scores(means: Float64s, covariance: Float64s, maps: int) -> Float32s:
    """(codes, classes) scores from Fisher's discriminant, in units of a class's typical lead."""
    centre = means.mean(axis=0)
    # Counting noise grows with a code's share, so the covariance is shrunk towards that.
    noise = centre + RARE
    shrinkage = max((covariance.diagonal() / noise).mean(), 1 / CELL**2)
    weights = np.linalg.solve(covariance + np.diag(shrinkage * noise), (means - centre).T)
    # Each map's shares sum to one, so the constant term can be spread over the codes.
    weights -= ((means + centre) * weights.T).sum(axis=1) / (2 * maps)
    runner_up, best = np.sort(means @ weights)[:, -2:].T
    return (weights / (np.median(best - runner_up) or 1)).astype(np.float32)


def block_scores(picture: Picture, codes: WindowCodes, scores: Float32s, side: int) -> Float32s:
    """(classes, rows, columns): the mean score of each block's pixels."""
    down, across = (math.ceil(length / side) for length in picture.grey.shape)
    means = np.empty((scores.shape[1], down, across), np.float32)
    step = max(BAND_PIXELS // (across * side**2), math.ceil(64 / side))

    def score_share(start: int, stop: int) -> None:
        for top in range(start, stop, step):
            bottom = min(top + step, stop)
            band = codes.histograms(picture, top * side, bottom * side, side) @ scores
            means[:, top:bottom] = band.T.reshape(-1, bottom - top, across)

    in_shares(score_share, down, 30 * across * side**2)
    return means


def label_image(picture: Picture, codes: WindowCodes, scores: Float32s, window: int) -> Array:
    (height, width), side = picture.grey.shape, BLOCK
    while math.ceil(height / side) * math.ceil(width / side) * scores.shape[1] > MAX_SCORES:
        side *= 2
    labels = block_labels(block_scores(picture, codes, scores, side), 2 * (window // (2 * side)) + 1)
    return np.ascontiguousarray(labels.repeat(side, axis=1)[:, :width]).repeat(side, axis=0)[:height]


def block_labels(scores: Float32s, span: int) -> Array:
    """The best class of each window, then rounds that weigh a block's scores against the labels around it.

    The rounds remove specks, and the slivers of a third class that appear where a window holds two.
    """
    labels, _ = _best(lambda which: _window_mean(scores[which], span), range(len(scores)))
    present = np.flatnonzero(np.bincount(labels.ravel())).tolist()
    for which in present:
        scores[which] = _window_mean(scores[which], min(span, 3))
    _, highest = _best(lambda which: scores[which], present)
    for which in present:
        scores[which] = np.maximum(scores[which] - highest, -1) / NEIGHBOUR_WEIGHT
    for _ in range(ROUNDS):
        labels, _ = _best(partial(_support, scores, labels, span), present)
    return labels


def _support(scores: Float32s, labels: Array, span: int, which: int) -> Float32s:
    return scores[which] + _window_mean((labels == which).astype(np.float32), span)


def _window_mean(values: Float32s, span: int) -> Float32s:
    """Two running means: the weights fall off evenly from the window's centre."""
    size = [min(span, 2 * length + 1) for length in values.shape]
    return uniform_filter(uniform_filter(values, size), size)


def _best(score_of: Callable[[int], Float32s], classes: Sequence[int]) -> tuple[Array, Float32s]:
    """The first class with the highest score, and that score."""
    highest = score_of(classes[0]).copy()
    labels = np.full(highest.shape, classes[0], np.uint8)
    for start in range(1, len(classes), CLASSES_AT_ONCE):
        some = classes[start : start + CLASSES_AT_ONCE]
        for which, score in zip(some, in_threads(score_of, some), strict=True):
            labels[score > highest] = which
            np.maximum(highest, score, out=highest)
    return labels, highest
