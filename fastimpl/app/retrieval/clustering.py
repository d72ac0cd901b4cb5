"""Seeded k-means on bytes, for the centroids and the codebooks of an inverted file."""

from types import ModuleType

import numpy as np

from fastimpl.app.retrieval.inverted_file import codes_of
from refimpl._common.arrays import Int64s, Uint8s
from refimpl.extensions.inverted_file.codes import PARTS, WORDS

SEED = 0

_ROUNDS = 6
_CODEBOOK_SAMPLES = 1024


def centroids_of(rows: Uint8s, count: int, samples_each: int, impl: ModuleType) -> Uint8s:
    """Up to `count` centroids, from a sample of the rows, which go to the nearest under L1."""
    sample = _sample_of(rows, count * samples_each)
    centroids = sample[:count]
    for _ in range(_ROUNDS):
        centroids = codes_of(impl).group_means(sample, centroids, nearest_centroid(sample, centroids, impl))
    return centroids


def codebook_of(residuals: Uint8s, impl: ModuleType) -> Uint8s:
    """A codebook for `product_codes`: k-means in each part, all at once. There must be a residual."""
    sample = _sample_of(residuals, _CODEBOOK_SAMPLES)
    parts = _by_part(sample)
    words = _by_part(np.resize(sample, (WORDS, sample.shape[1])))  # word w of part p is row 16 w + p
    for _ in range(_ROUNDS):
        codes = codes_of(impl).product_codes(sample, _as_codebook(words))
        words = codes_of(impl).group_means(parts, words, (PARTS * codes.astype(int) + range(PARTS)).ravel())
    return _as_codebook(words)


def nearest_centroid(rows: Uint8s, centroids: Uint8s, impl: ModuleType) -> Int64s:
    return impl.nearest_l1(rows, centroids, 1)[1][:, 0]


def _sample_of(rows: Uint8s, count: int) -> Uint8s:
    return rows.take(
        np.random.default_rng(SEED).choice(len(rows), min(count, len(rows)), replace=False), axis=0
    )


def _by_part(vectors: Uint8s) -> Uint8s:
    """A row for each part of each vector."""
    return vectors.reshape(len(vectors), -1, PARTS).transpose(0, 2, 1).reshape(len(vectors) * PARTS, -1)


def _as_codebook(words: Uint8s) -> Uint8s:
    return words.reshape(WORDS, PARTS, -1).transpose(2, 1, 0).reshape(-1, WORDS)
