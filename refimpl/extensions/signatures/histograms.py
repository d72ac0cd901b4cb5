"""The histograms that the classifier compares: a signature's own six, and two derived from them.

Like a signature, each holds square roots of frequencies. docs/methods/texture-default.md has the equations.
"""

import numpy as np

from refimpl._common.arrays import Array, Float32s
from refimpl.extensions.signatures.recipe import HISTOGRAMS, PARTS, QUARTERS

# The oBIF code of a shape once it has turned by 45 degrees: 8 slopes, 2 blobs, 2 x 4 lines and 4 saddles.
TURNED_CODE = np.r_[1:8, 0, 8, 9, 11:14, 10, 15:18, 14, 19:22, 18]


def _orbits() -> Array:
    """(8, orbits): each column lists the bins of `oriented` that a pair of codes visits in a full turn."""
    turned_bin = (TURNED_CODE[:, None] * len(TURNED_CODE) + TURNED_CODE).ravel()
    bins = [np.arange(len(turned_bin))]
    for _ in range(7):
        bins.append(turned_bin[bins[-1]])
    return np.array(bins)[:, np.min(bins, axis=0) == bins[0]]  # each orbit once, from its least bin


ORBITS = _orbits()
# The Fourier transform of 8 real values, as two real matrices, which NumPy multiplies much faster.
_PHASES = 2 * np.pi / 8 * np.outer(range(5), range(8))
COSINES, SINES = ((wave(_PHASES) / np.sqrt(8)).astype(np.float32) for wave in (np.cos, np.sin))


def lengths(vectors: Array) -> Array:
    return np.sqrt(np.vecdot(vectors, vectors))[..., None]


def unit(vectors: Array) -> Array:
    """Each row at length 1. A row of zeros stays so."""
    return vectors / np.maximum(lengths(vectors), np.float32(1e-12))


def whole_of(quarters: Float32s) -> Float32s:
    """(pictures, quarters, bins) joined into each whole picture's histograms."""
    return np.sqrt(np.einsum("nqi,nqi->ni", quarters, quarters))


def levels_of(signatures: Float32s) -> Float32s:
    """The whole picture's histograms, followed by those of the smaller copies."""
    return np.concatenate([whole_of(signatures[:, :QUARTERS])[:, None], signatures[:, QUARTERS:]], axis=1)


def between_quarters(quarters: Float32s) -> Float32s:
    """How far the quarters q depart from their parts of the whole v: the sum of ‖q - ‖q‖ v / ‖v‖‖²."""
    sizes, along = lengths(quarters)[..., 0], np.vecdot(quarters, unit(whole_of(quarters))[:, None])
    return 2 * np.vecdot(sizes, sizes - along).clip(0)


def tone_frequencies(views: Float32s) -> Float32s:
    """`tone` with an axis each for the BIF code, the contrast and the brightness."""
    return (views[..., PARTS["tone"]] ** 2).reshape(*views.shape[:-1], *HISTOGRAMS["tone"])


def relative_contrast(views: Float32s) -> Float32s:
    """BIF code by contrast, slid to put the mean contrast in the middle bin. Gain cannot change it. Eq. T5"""
    frequencies = tone_frequencies(views) @ np.ones(HISTOGRAMS["tone"][-1], np.float32)
    bins = np.arange(frequencies.shape[-1], dtype=np.float32)
    by_contrast = frequencies.sum(axis=-2)
    mean = by_contrast @ bins / np.maximum(by_contrast.sum(axis=-1), np.float32(1e-12))
    target = (bins - mean[..., None] + bins.mean()).clip(0, bins[-1])
    spread = np.exp(-2 * (target[..., None] - bins) ** 2)
    slid = frequencies @ (spread / spread.sum(axis=-1, keepdims=True))
    return np.sqrt(slid).reshape(*views.shape[:-1], -1)


def harmonics(views: Float32s) -> Float32s:
    """Fourier magnitudes of `oriented` along each orbit. A turn only changes their phases. Eq. T6"""
    orbits = np.take(views[..., PARTS["oriented"]], ORBITS, axis=-1)
    return np.sqrt((COSINES @ orbits) ** 2 + (SINES @ orbits) ** 2).reshape(*views.shape[:-1], -1)


def compared(views: Float32s) -> dict[str, Float32s]:
    """Every histogram of each view, by name."""
    own = {name: views[..., part] for name, part in PARTS.items()}
    return own | {"relative contrast": relative_contrast(views), "harmonics": harmonics(views)}
