# vectorised
"""Products of many vectors with atoms that are mostly zeros, as the histograms of small cells are.

Why it is fast: the zeros are dropped once. Lanes are vectors, so each entry that is left meets a whole tile
of them, and an atom's sums stay in registers. The results are rough: see screening.py.
"""

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free

from fastimpl._simd.lanes cimport LANES, FloatLanes, floats_of, load_floats, store
from fastimpl._simd.memory cimport blocks, line_aligned, scratch

cdef enum:
    TILE = 32  # vectors; with more, the common columns no longer fit in the first cache
    REGISTERS = TILE // LANES
    CHAINS = 1 + LANES // 16  # separate sums, where there are too few registers to hide an addition's latency
    ATOMS_AT_ONCE = 16  # their products with one vector fill a cache line

VECTORS_AT_ONCE = TILE


def drop_zeros(const float[:, ::1] atoms, int64_t[::1] starts, int32_t[::1] columns, float[::1] values):
    """Fill a compressed-row matrix. `columns` and `values` need one spare entry."""
    cdef Py_ssize_t atom, column, kept = 0
    cdef float value
    with nogil:
        for atom in range(atoms.shape[0]):
            for column in range(atoms.shape[1]):
                value = atoms[atom, column]
                columns[kept] = column
                values[kept] = value
                kept += value != 0
            starts[atom + 1] = kept


cdef inline void multiply_atom(
    const int32_t* columns, const float* values, Py_ssize_t count, const float* tile, float* out
) noexcept nogil:
    cdef FloatLanes sums[CHAINS][REGISTERS]
    cdef Py_ssize_t group, entry, chain, i
    for chain in range(CHAINS):
        for i in range(REGISTERS):
            sums[chain][i] = floats_of(0)
    for group in range(count // CHAINS):
        for chain in range(CHAINS):
            entry = group * CHAINS + chain
            for i in range(REGISTERS):
                sums[chain][i] += values[entry] * load_floats(tile + columns[entry] * TILE + i * LANES)
    for i in range(REGISTERS):
        if count % CHAINS:
            sums[0][i] += values[count - 1] * load_floats(tile + columns[count - 1] * TILE + i * LANES)
        store(out + i * LANES, sums[0][i] + sums[CHAINS - 1][i] if CHAINS == 2 else sums[0][i])


def multiply(
    const int64_t[::1] starts, const int32_t[::1] columns, const float[::1] values,
    const float[:, ::1] vectors, float[:, :] out,
):
    """Fill `out` with the product of each of up to TILE vectors and each atom of a compressed-row matrix."""
    cdef void* memory = scratch(vectors.shape[1] * TILE * sizeof(float))
    cdef float* tile = <float*>line_aligned(memory)
    cdef float products[ATOMS_AT_ONCE][TILE]
    cdef Py_ssize_t column, vector, block, first, count, atom, start, stop
    with nogil:
        for column in range(vectors.shape[1]):
            for vector in range(TILE):
                tile[column * TILE + vector] = vectors[vector, column] if vector < vectors.shape[0] else 0
        for block in range(blocks(out.shape[1], ATOMS_AT_ONCE)):
            first = block * ATOMS_AT_ONCE
            count = min(ATOMS_AT_ONCE, out.shape[1] - first)
            for atom in range(count):
                start, stop = starts[first + atom], starts[first + atom + 1]
                multiply_atom(&columns[start], &values[start], stop - start, tile, products[atom])
            for vector in range(vectors.shape[0]):
                for atom in range(count):
                    out[vector, first + atom] = products[atom][vector]
    free(memory)
