"""Winner-take-all hashing (Timofte and Van Gool, Section 2.3): codes that depend only on rank order."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from refimpl._common.arrays import Int64s, Uint8s
from refimpl._common.checks import checked_array, checked_integer
from refimpl._common.code_checks import MAX_WINDOW, checked_codes, checked_hamming, checked_hashing


def hash_windows(length: int, n_hashes: int, window: int, seed: int) -> NDArray[np.uint32]:
    """The first `window` entries of one permutation for each hash."""
    # NumPy keeps this generator's stream fixed across versions, so stored codes stay valid.
    random = np.random.RandomState(seed)
    windows = np.empty((n_hashes, window), np.uint32)
    for entries in windows:
        entries[:] = random.permutation(length)[:window]
    return windows


def wta_hash(vectors: ArrayLike, n_hashes: int, window: int, seed: int = 0) -> Uint8s:
    """For each hash, which of `window` randomly chosen entries is the greatest; the first wins a tie.

    code_m = argmax over k < window of v[permutation_m[k]]

    This is the hash of Yagnik et al. 2011, as used by Timofte and Van Gool 2012, Section 2.3.

    Parameters
    ----------
    vectors : (count, length) or (length,) array
        Any real dtype.
    n_hashes : int
        Codes for each vector, up to 2^20.
    window : int
        Entries that one hash compares, from 2 to 256 and at most `length`.
    seed : int
        Chooses the permutations. Codes compare only under the same seed, length and window.

    Returns
    -------
    (count, n_hashes) or (n_hashes,) uint8 array

    Examples
    --------
    >>> wta_hash([[1, 5, 2, 9], [10, 50, 20, 51]], n_hashes=4, window=2).tolist()
    [[1, 1, 0, 0], [1, 1, 0, 0]]
    """
    array = checked_array(vectors, "vectors", (1, 2))
    windows = hash_windows(*checked_hashing(array.shape[-1], n_hashes, window, seed))
    return np.stack([array[..., entries].argmax(axis=-1).astype(np.uint8) for entries in windows], axis=-1)


def wta_one_hot(codes: ArrayLike, window: int) -> Uint8s:
    """Each code as `window` entries with a single 1, so that a dot product counts equal codes.

    Parameters
    ----------
    codes : (count, n_hashes) or (n_hashes,) integer array
        As `wta_hash` gives.
    window : int
        The window that made the codes.

    Returns
    -------
    (count, n_hashes * window) or (n_hashes * window,) uint8 array
        Convert it to floats before multiplying: uint8 sums wrap at 256.

    Examples
    --------
    >>> wta_one_hot([2, 0], window=3).tolist()
    [0, 0, 1, 1, 0, 0]
    """
    window = checked_integer(window, "window", 2, MAX_WINDOW)
    array = checked_codes(codes, "codes", (1, 2), window)
    ones = np.eye(window, dtype=np.uint8).take(array, axis=0)
    return ones.reshape(*array.shape[:-1], array.shape[-1] * window)


def nearest_hamming(queries: ArrayLike, codes: ArrayLike, k: int) -> tuple[Int64s, Int64s]:
    """The k stored rows that differ from each query in the fewest codes.

    Parameters
    ----------
    queries : (m, n_hashes) integer array
    codes : (n, n_hashes) integer array
        Values from 0 to 255, as `wta_hash` gives.
    k : int
        Clamped to n.

    Returns
    -------
    distances, indices : (m, k) int64 arrays
        Ordered by distance, then index.

    Examples
    --------
    >>> distances, indices = nearest_hamming([[0, 1, 2]], [[3, 3, 2], [0, 1, 3]], k=5)
    >>> distances.tolist(), indices.tolist()
    ([[1, 2]], [[1, 0]])
    """
    asked, stored, k = checked_hamming(queries, codes, k)
    distances, indices = np.empty((2, len(asked), k), np.int64)
    for row, query in enumerate(asked):
        differing = (stored != query).sum(axis=1)
        indices[row] = np.argsort(differing, kind="stable")[:k]
        distances[row] = differing[indices[row]]
    return distances, indices
