"""Comparing the slow shading of two pictures, which is all that a sky, fog or a plain wall has.

Descriptors answer to the strongest edges. On a smooth picture those are a watermark's, a caption's or a
frame's, so they match wherever the same marks lie. Here the edges are left out, and the rest is compared.
"""

import numpy as np
from PIL import Image

from fastimpl.app.duplicates.seams import ONE_PIXEL
from refimpl._common.arrays import Array, Float32s, Float64s, Uint8s
from refimpl.extensions.region_search.homography import whole_onto_whole
from refimpl.extensions.surfaces.grids import dilated

_SIDE = 160  # pixels, at which the two are compared
_STEP = 10  # pixels between windows, which are twice as wide
_EDGE = 8  # grey levels a pixel; the bands of a poor JPEG stay below it
_LEAST_SLOPE = 0.1  # grey levels a pixel
_FEWEST_WINDOWS = 40


class Shading:
    """The mean slopes of two pictures, in the windows where both are smooth.

    `homography` takes the first to the second, each as a single pixel.
    """

    def __init__(self, one: Uint8s, other: Uint8s, homography: Float64s) -> None:
        first = _reduced(one, _SIDE)
        area = abs(np.linalg.det(homography[:2, :2]))
        levels = np.array([first, _warped(_reduced(other, _SIDE / min(area, 1) ** 0.5), homography, first)])
        down, across = np.diff(levels, axis=1)[:, :, 1:], np.diff(levels, axis=2)[:, 1:]
        # Black and white may be clipped, and black also lies beyond the other picture.
        is_shown = (abs(levels[:, 1:, 1:] - 127.5) < 125).all(axis=0)
        self._steps = np.maximum(abs(down), abs(across)) * is_shown
        is_smooth = ~dilated(~is_shown | (self._steps >= _EDGE).any(axis=0), 1, outside=True)
        self.smooth_share = is_smooth.sum() / max(is_shown.sum(), 1)
        shares = _window_means(is_smooth)
        self._windows = shares > 0.25
        sums = np.array([[_window_means(steps[n] * is_smooth) for steps in (down, across)] for n in (0, 1)])
        self._slopes = sums[..., self._windows] / shares[self._windows]
        """(picture, down or across, window)"""
        self._steepest = np.linalg.norm(self._slopes, axis=1).max(axis=0)

    def differs(self) -> bool:
        """Whether many slopes differ by more than another exposure or tint would make them."""
        gaps = np.linalg.norm(self._slopes[0] - self._slopes[1], axis=0)
        differing = (gaps > _LEAST_SLOPE + 0.6 * self._steepest).sum()
        return bool(differing > max(0.3 * self._sloping_windows(), 2))

    def agrees(self) -> bool:
        """Whether the same clouds cover most of both, and only one has marks of its own laid over them."""
        if self._sloping_windows() < max(self._windows.size / 2, _FEWEST_WINDOWS):
            return False
        pairs = zip(self._steps, self._steps[::-1], strict=True)
        own_edges = [
            ((one > 2 * _EDGE) & ~dilated(other >= _EDGE, 1, outside=True)).sum() for one, other in pairs
        ]
        if min(own_edges) > max(own_edges) / 20:
            return False
        # Any two skies or walls may share a ramp or a vignette, whose slopes change evenly.
        ramps = np.column_stack([np.argwhere(self._windows), np.ones(self._windows.sum())])
        slopes = self._slopes.reshape(4, -1).T
        one, other = np.split(slopes - ramps @ np.linalg.lstsq(ramps, slopes)[0], 2, axis=1)
        lengths = np.linalg.norm(one, axis=0) * np.linalg.norm(other, axis=0)
        return bool(((one * other).sum(axis=0) > 0.85 * lengths).all())

    def _sloping_windows(self) -> int:
        return int((self._steepest > _LEAST_SLOPE).sum())


def _reduced(grey: Uint8s, side: float) -> Image.Image:
    """In floats, since a slope may be far less than a grey level a pixel."""
    scale = min(side / max(grey.shape), 1)
    height, width = (max(round(length * scale), 2) for length in grey.shape)
    return Image.fromarray(grey).convert("F").resize((width, height), Image.Resampling.BOX)


def _warped(image: Image.Image, homography: Float64s, onto: Image.Image) -> Image.Image:
    to_pixels = (
        whole_onto_whole(ONE_PIXEL, image.size[::-1])
        @ homography
        @ whole_onto_whole(onto.size[::-1], ONE_PIXEL)
    )
    # Pillow counts columns first, and from a pixel's corner.
    to_pillow = np.array([[0, 1, 0.5], [1, 0, 0.5], [0, 0, 1]])
    matrix = to_pillow @ to_pixels @ np.linalg.inv(to_pillow)
    coefficients = (matrix / matrix[2, 2]).ravel()[:8].tolist()
    return image.transform(onto.size, Image.Transform.PERSPECTIVE, coefficients, Image.Resampling.BILINEAR)


def _window_means(values: Array) -> Float32s:
    blocks = np.asarray(Image.fromarray(values.astype(np.float32)).reduce(_STEP))
    return (blocks[1:, 1:] + blocks[1:, :-1] + blocks[:-1, 1:] + blocks[:-1, :-1]) / 4
