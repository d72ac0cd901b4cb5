"""The code maps that texture maps are made from, counted in square blocks."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np
from scipy.sparse import csr_array

from fastimpl.app.files.images import Picture
from refimpl._common.arrays import Array, Uint8s

REACH = 6  # pixels: the radius of the widest filter
CONTRASTS = 16
CONTRAST_OF_RANGE = (2 * np.log2(1 + np.arange(256) / 2)).astype(np.int32)  # half-octave steps


def local_contrast(grey: Uint8s, distance: int) -> Array:
    """The range of a pixel and its four neighbours at `distance`, as a level below CONTRASTS."""
    padded, near, far = np.pad(grey, distance, mode="symmetric"), slice(distance, -distance), 2 * distance
    highest, lowest = grey.copy(), grey.copy()
    for neighbour in (padded[near, :-far], padded[near, far:], padded[:-far, near], padded[far:, near]):
        np.maximum(highest, neighbour, out=highest)
        np.minimum(lowest, neighbour, out=lowest)
    return CONTRAST_OF_RANGE.take(highest - lowest)


def colour_cells(picture: Picture, rows: slice) -> Array:
    """The cell of an 8 x 8 x 8 RGB cube."""
    channels = [picture.grey[rows]] * 3 if picture.colour is None else np.moveaxis(picture.colour[rows], 2, 0)
    red, green, blue = ((channel >> 5).astype(np.int32) for channel in channels)
    return (red * 8 + green) * 8 + blue


@dataclass(frozen=True)
class WindowCodes:
    """Fine scales only: a coarse filter would reach across the borders between textures."""

    impl: ModuleType
    colour: bool

    @property
    def sizes(self) -> list[int]:
        """The number of codes in each map. Flat pixels have a code too."""
        return [6**3 + 1, 22**2 + 1, 23 * CONTRASTS, CONTRASTS**2, *[8**3] * self.colour]

    def maps(self, picture: Picture, rows: slice) -> list[Array]:
        grey = picture.grey[rows]
        contrast = local_contrast(grey, 1)
        return [
            self.impl.bif_columns(grey, (0.5, 1, 2)) + 1,
            self.impl.bif_columns(grey, (0.7, 2), oriented=True) + 1,
            contrast * 23 + self.impl.bif_codes(grey, 0.7, oriented=True),
            contrast * CONTRASTS + local_contrast(grey, 3),
            *([colour_cells(picture, rows)] if self.colour else []),
        ]

    def histograms(self, picture: Picture, top: int, bottom: int, side: int) -> csr_array:
        """For each block of these rows, the share of its pixels that has each code of each map.

        Blocks run row by row. Those that overhang the picture are filled by mirroring.
        """
        start, bottom = max(top - REACH, 0), min(bottom, len(picture.grey))
        height, width = bottom - top, picture.grey.shape[1]
        down, across = -(-height // side), -(-width // side)
        overhang = [(0, down * side - height), (0, across * side - width)]
        bins = np.empty((down, across, len(self.sizes), side, side), np.int32)
        for which, codes in enumerate(self.maps(picture, slice(start, bottom + REACH))):
            whole = np.pad(codes[top - start : bottom - start], overhang, mode="symmetric")
            whole += sum(self.sizes[:which])
            bins[:, :, which] = whole.reshape(down, side, across, side).swapaxes(1, 2)
        # A sparse row adds up its repeated entries, so the codes need no counting first.
        shares = np.full(bins.size, 1 / side**2, np.float32)
        starts = np.arange(0, bins.size + 1, bins[0, 0].size, dtype=np.int32)
        return csr_array((shares, bins.ravel(), starts), shape=(down * across, sum(self.sizes)))
