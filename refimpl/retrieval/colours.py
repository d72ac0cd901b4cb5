"""Colour as two chroma planes, and the palette of a whole picture."""

import numpy as np

from refimpl.arrays import Bytes, Singles

NEUTRAL = 128
_DARKNESS = 30  # added to R + G + B, so that noise in the shadows is not taken for colour
_CHROMA_BIN = np.searchsorted([-48, -24, -12, -4, 4, 12, 24, 48], np.arange(256) - NEUTRAL)
_CHROMA_BINS = 9
_GREY_BINS = 4
PALETTE_LENGTH = _CHROMA_BINS**2 * _GREY_BINS


def chroma(red: Bytes, green: Bytes, blue: Bytes) -> tuple[Bytes, Bytes]:
    """Red against green and yellow against blue, each over the brightness. Grey is `NEUTRAL`."""
    r, g, b = (plane.astype(np.float32) for plane in (red, green, blue))
    gain = 384 / (r + g + b + _DARKNESS)
    return _as_bytes((r - g) * gain), _as_bytes(((r + g) / 2 - b) * gain)


def palette(grey: Bytes, red_green: Bytes, yellow_blue: Bytes) -> Bytes:
    """The roots of the shares of 9 x 9 x 4 colours. Pixels count for more towards the middle."""
    colour = (_CHROMA_BIN[red_green] * _CHROMA_BINS + _CHROMA_BIN[yellow_blue]) * _GREY_BINS
    colour += grey // (256 // _GREY_BINS)
    down, across = (np.arange(1, side + 1) * np.arange(side, 0, -1.0) for side in grey.shape)
    weights = np.bincount(colour.ravel(), (down[:, None] * across).ravel(), PALETTE_LENGTH)
    return np.rint(255 * np.sqrt(weights / weights.sum())).astype(np.uint8)


def _as_bytes(difference: Singles) -> Bytes:
    return np.clip(np.rint(difference) + NEUTRAL, 0, 255).astype(np.uint8)
