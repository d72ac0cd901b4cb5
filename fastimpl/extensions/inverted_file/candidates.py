"""Re-ranking, straight from the stored rows."""

from typing import TYPE_CHECKING

import numpy as np

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.retrieval.neighbours import empty_heaps, neighbours_in
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Array, Int64s, Uint8s
from refimpl._common.checks import checked_integer
from refimpl.extensions.inverted_file import candidates as oracle
from refimpl.extensions.inverted_file.candidates import Levels

if TYPE_CHECKING:
    from fastimpl.extensions.inverted_file import _candidates
else:
    _candidates = Kernel("fastimpl.extensions.inverted_file._candidates")

_WIDEST_REGISTER = 64  # bytes
_NS_PER_CANDIDATE = 8


@twin_of(oracle.nearest_candidates)
def nearest_candidates(
    queries: Uint8s, stored: Uint8s, candidates: Array, k: int, levels: Levels = None
) -> tuple[Int64s, Int64s]:
    queries, stored, candidates, levels = oracle.checked_candidates(queries, stored, candidates, levels)
    heaps = empty_heaps(len(queries), checked_integer(k, "k", 1))
    # A row that is not packed has one value a byte, whose levels are 0, 1, 2 and so on.
    lowest, steps = levels or (np.zeros(queries.shape[1], np.uint8), np.ones(queries.shape[1], np.uint8))
    values, scale = (_by_place_in_byte(one, stored.shape[1]) for one in (queries, np.array([lowest, steps])))

    def search(start: int, stop: int) -> None:
        _candidates.nearest(values[start:stop], scale, stored, candidates[start:stop], heaps[start:stop])

    if stored.size and candidates.size:
        in_chunks(search, len(queries), candidates.shape[1] * _NS_PER_CANDIDATE)
    return neighbours_in(heaps, k, np.int64)


def _by_place_in_byte(vectors: Uint8s, row_size: int) -> Uint8s:
    """(vectors, values in a stored byte, bytes), filled up with zeros to whole registers."""
    per_byte = vectors.shape[1] // row_size
    dealt = np.zeros((len(vectors), per_byte, row_size + -row_size % _WIDEST_REGISTER), np.uint8)
    for place in range(per_byte):
        dealt[:, place, :row_size] = vectors[:, place::per_byte]
    return dealt
