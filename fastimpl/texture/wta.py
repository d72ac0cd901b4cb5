"""Winner-take-all hashing and Hamming neighbours. See refimpl.texture.wta for the definitions."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.texture.tables import hash_windows
from fastimpl.threads import in_chunks
from refimpl import texture
from refimpl._common.arrays import Array, Int64s, Uint8s
from refimpl._common.bif_settings import peak
from refimpl._common.checks import checked_array, unmasked
from refimpl._common.code_checks import checked_hamming, checked_hashing

if TYPE_CHECKING:
    from fastimpl.texture import _wta
else:
    _wta = Kernel("fastimpl.texture._wta")

FLOATS = (np.dtype(np.float32), np.dtype(np.float64))
QUERIES_AT_ONCE = 8  # they stay in the first cache while the stored codes stream past


def _as_floats(vectors: Array) -> Array:
    """float32 or float64 values in the same order. Integers that would round give way to their ranks."""
    if vectors.dtype.kind != "f" and vectors.itemsize == 8 and peak(vectors) >= 2**53:
        vectors = np.unique(vectors, return_inverse=True)[1].reshape(vectors.shape)
    return vectors.astype(np.promote_types(vectors.dtype, np.float32), copy=False)


@twin_of(texture.wta_hash)
def wta_hash(vectors: ArrayLike, n_hashes: int, window: int, seed: int = 0) -> Uint8s:
    array = unmasked(vectors, "vectors")
    # The kernel looks for NaN as it reads, so floats that are ready for it skip the checking pass.
    if not (
        array.dtype in FLOATS and array.ndim in (1, 2) and array.flags.c_contiguous and array.flags.aligned
    ):
        array = checked_array(array, "vectors", (1, 2))
    windows = hash_windows(*checked_hashing(array.shape[-1], n_hashes, window, seed))
    rows = np.atleast_2d(array)
    codes = np.empty((len(rows), len(windows)), np.uint8)

    def hash_chunk(start: int, stop: int) -> bool:
        return _wta.hash_rows(_as_floats(rows[start:stop]), windows, codes[start:stop])

    if len(rows) and not all(in_chunks(hash_chunk, len(rows), 0.03 * windows.size + 0.2 * rows.shape[1])):
        raise ValueError("vectors holds NaN or infinity")
    return codes if array.ndim == 2 else codes[0]


@twin_of(texture.nearest_hamming)
def nearest_hamming(queries: ArrayLike, codes: ArrayLike, k: int) -> tuple[Int64s, Int64s]:
    asked, stored, k = checked_hamming(queries, codes, k)
    nearest = np.empty((len(asked), k), np.int64)

    def search_chunk(start: int, stop: int) -> None:
        for first in range(start, stop, QUERIES_AT_ONCE):
            block = asked[first : min(first + QUERIES_AT_ONCE, stop)]
            keys = np.empty((len(block), len(stored)), np.int64)  # distance x len(stored) + index
            _wta.ranking_keys(block, stored, keys)
            keys.partition(k - 1)
            nearest[first : first + len(block)] = np.sort(keys[:, :k])

    if nearest.size:
        in_chunks(search_chunk, len(asked), len(stored) * (3 + stored.shape[1] / 100))
    return np.divmod(nearest, max(len(stored), 1))
