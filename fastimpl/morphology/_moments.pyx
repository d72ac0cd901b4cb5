# vectorised
"""Moments as exact integers, which are rounded at the same step as the oracle's.

Inertia needs four 64-bit sums, and a pixel adds to all of them in one vector step. Other moments are summed
a run at a time over the chosen nodes alone, from tables of sums of powers, in 128 bits if 64 could overflow.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

from fastimpl._simd.integers cimport add_four
from fastimpl._simd.memory cimport doubles_only, prefetch
from fastimpl.morphology._region_shapes cimport find_starts

cdef extern from *:
    """
    typedef __int128 wide_t __attribute__((aligned(8)));
    typedef unsigned __int128 wrapping_t __attribute__((aligned(8)));
    """
    ctypedef unsigned long narrow_t "uint64_t"  # Cython would take uint64_t for wrapping_t
    ctypedef long long wide_t
    ctypedef unsigned long long wrapping_t

ctypedef fused Sum:
    narrow_t
    wrapping_t

cdef enum:
    BLOCK = 512
    AHEAD = 96

cdef double TWO_PI = 2 * 3.141592653589793


cdef inline double rounded(wrapping_t value) noexcept nogil:
    """The signed value as a double. Converting 128 bits is a library call, and is seldom needed."""
    if <wide_t>value == <int64_t>value:
        return <double><int64_t>value
    return <double><wide_t>value


cdef inline double area_times_inertia(
    uint64_t area, uint64_t x, uint64_t y, wrapping_t squares
) noexcept nogil:
    return rounded(squares * area - <wrapping_t>x * x - <wrapping_t>y * y)


cdef inline void add_pixel(uint64_t* sums, uint64_t x, uint64_t y) noexcept nogil:
    sums[0] += 1
    sums[1] += x
    sums[2] += y
    sums[3] += x * x + y * y


cdef inline void sum_row(const int32_t* nodes, Py_ssize_t columns, uint64_t y, uint64_t* sums) noexcept nogil:
    """Differences carry (1, x, y, x^2 + y^2) along the row. `nodes` is readable AHEAD entries further."""
    cdef uint64_t[4] pixel = [1, 0, y, y * y]
    cdef uint64_t[4] step = [0, 1, 0, 1]
    cdef uint64_t[4] bend = [0, 0, 0, 2]
    cdef Py_ssize_t x
    for x in range(columns):
        prefetch(sums + 4 * <Py_ssize_t>nodes[x + AHEAD])
        add_four(sums + 4 * <Py_ssize_t>nodes[x], pixel)
        add_four(pixel, step)
        add_four(step, bend)


cdef inline void sum_pixels(const int32_t[:, ::1] node_of_pixel, uint64_t* sums) noexcept nogil:
    cdef Py_ssize_t rows = node_of_pixel.shape[0], columns = node_of_pixel.shape[1], y, x, early
    for y in range(rows):
        early = max(0, min(columns, (rows - y) * columns - AHEAD))
        sum_row(&node_of_pixel[y, 0], early, y, sums)
        for x in range(early, columns):
            add_pixel(sums + 4 * <Py_ssize_t>node_of_pixel[y, x], x, y)


cdef inline void finish(
    const int64_t* area, doubles_only shape, Py_ssize_t count, bint corrected
) noexcept nogil:
    """Turn area x inertia into the inertia, or with `corrected` into the noncompactness."""
    cdef Py_ssize_t node
    cdef double size
    for node in range(count):
        size = <int32_t>area[node]
        shape[node] /= size
        if corrected:
            shape[node] = TWO_PI * (shape[node] / (size * size) + 1.0 / (6.0 * size))


def shapes(
    const int32_t[::1] parent,
    const int32_t[:, ::1] node_of_pixel,
    uint64_t[::1] zeros,
    bint corrected,
    int64_t[::1] area,
    double[::1] shape,
):
    """`zeros` has four entries for each node, four for the pixels outside the mask, and four to spare."""
    # Sums that straddled two cache lines would be fetched ahead only in part.
    cdef uint64_t* sums = &zeros[8] - <size_t>&zeros[0] % 32 // 8
    cdef const uint64_t* m
    cdef Py_ssize_t block, start, stop, node
    with nogil:
        sum_pixels(node_of_pixel, sums)
        for block in range((area.shape[0] - 1) // BLOCK, -1, -1):
            start = block * BLOCK
            stop = min(start + BLOCK, area.shape[0])
            for node in range(stop - 1, max(start, 1) - 1, -1):
                prefetch(sums + 4 * <Py_ssize_t>parent[max(node - AHEAD, 0)])
                add_four(sums + 4 * <Py_ssize_t>parent[node], sums + 4 * node)
            for node in range(start, stop):
                m = sums + 4 * node
                area[node] = m[0]
                shape[node] = area_times_inertia(m[0], m[1], m[2], m[3])
            finish(&area[start], &shape[start], stop - start, corrected)


def wide_shapes(const uint64_t[:, :, ::1] raw, bint corrected, int64_t[::1] area, double[::1] shape):
    """`shapes` from the raw moments 00, 01, 02, 10 and 20, where the sum of squares may pass 64 bits."""
    cdef const wrapping_t* m
    cdef Py_ssize_t node
    with nogil:
        for node in range(raw.shape[0]):
            m = <const wrapping_t*>&raw[node, 0, 0]
            area[node] = <int64_t>m[0]
            shape[node] = area_times_inertia(area[node], <uint64_t>m[3], <uint64_t>m[1], m[2] + m[4])
        finish(&area[0], &shape[0], raw.shape[0], corrected)


def contract(
    const int32_t[::1] parent, const uint8_t[::1] chosen, int32_t[::1] slots, int32_t[::1] slot_parent
):
    """Number the root and the chosen nodes; slots[1 + node] is the number of the nearest one above."""
    cdef int32_t count = 1
    cdef Py_ssize_t node
    with nogil:
        slots[0] = -1
        slots[1] = 0
        slot_parent[0] = 0
        for node in range(1, parent.shape[0]):
            slots[1 + node] = slots[1 + parent[node]]
            if chosen[node]:
                slot_parent[count] = slots[1 + node]
                slots[1 + node] = count
                count += 1


cdef inline void fill_powers(
    Sum* powers, uint64_t value, const int64_t[:, ::1] terms, int axis
) noexcept nogil:
    """`value` to each term's power along one axis."""
    cdef Py_ssize_t term, _
    for term in range(terms.shape[0]):
        powers[term] = 1
        for _ in range(terms[term, axis]):
            powers[term] *= value


cdef inline void add_run(
    Sum* sums, const Sum* first, const Sum* last, const Sum* of_y, Py_ssize_t stride
) noexcept nogil:
    cdef narrow_t[4] run
    cdef Py_ssize_t term, group
    if Sum is narrow_t:
        for group in range(0, stride, 4):
            for term in range(4):
                run[term] = (last[group + term] - first[group + term]) * of_y[group + term]
            add_four(<uint64_t*>sums + group, <uint64_t*>run)
    else:
        for term in range(stride):
            sums[term] += (last[term] - first[term]) * of_y[term]


cdef void sum_runs(
    const int32_t[:, ::1] node_of_pixel, const int32_t* slot_of, const int32_t[::1] slot_parent,
    const int64_t[:, ::1] terms, Sum* of_y, int32_t* starts, Sum* sums, Py_ssize_t stride,
) noexcept nogil:
    cdef Py_ssize_t columns = node_of_pixel.shape[1], x, y, term, slot, run, runs
    cdef Sum* before = of_y + stride  # [x, term]: the sum of the term's powers of the columns below x
    cdef const int32_t* nodes
    for x in range(columns):
        fill_powers(of_y, x, terms, 0)
        for term in range(stride):
            before[(x + 1) * stride + term] = before[x * stride + term] + of_y[term]
    for y in range(node_of_pixel.shape[0]):
        fill_powers(of_y, y, terms, 1)
        nodes = &node_of_pixel[y, 0]
        runs = find_starts(nodes, columns, slot_of, starts)
        for run in range(runs):
            prefetch(sums + slot_of[nodes[starts[min(run + 24, runs - 1)]]] * stride)
            slot = slot_of[nodes[starts[run]]]
            if slot >= 0:
                add_run(
                    sums + slot * stride, before + starts[run] * stride, before + starts[run + 1] * stride,
                    of_y, stride,
                )
    for slot in range(slot_parent.shape[0] - 1, 0, -1):
        for term in range(stride):
            sums[slot_parent[slot] * stride + term] += sums[slot * stride + term]


def raw_moments(
    const int32_t[:, ::1] node_of_pixel,
    const int32_t[::1] slots,
    const int32_t[::1] slot_parent,
    const int64_t[:, ::1] terms,
    uint64_t[:, :, ::1] workspace,
    int32_t[::1] starts,
    uint64_t[:, :, ::1] raw,
):
    """Fill `raw`, which starts as zeros, with each slot's sum of x^p y^q for each (p, q) of `terms`.

    The last axis holds a sum's one or two words. Rows of one-word sums are padded to a multiple of four.
    """
    with nogil:
        if raw.shape[2] == 1:
            sum_runs(
                node_of_pixel, &slots[1], slot_parent, terms, <narrow_t*>&workspace[0, 0, 0], &starts[0],
                <narrow_t*>&raw[0, 0, 0], raw.shape[1],
            )
        else:
            sum_runs(
                node_of_pixel, &slots[1], slot_parent, terms, <wrapping_t*>&workspace[0, 0, 0], &starts[0],
                <wrapping_t*>&raw[0, 0, 0], raw.shape[1],
            )


cdef inline void about_centroid(
    Sum* m, Py_ssize_t term_10, const int64_t[:, ::1] steps, double[:, ::1] result, Py_ssize_t slot
) noexcept nogil:
    cdef uint64_t[2] origin = [<uint64_t>m[term_10] // <uint64_t>m[0], <uint64_t>m[1] // <uint64_t>m[0]]
    cdef Py_ssize_t i
    for i in range(steps.shape[0]):
        m[steps[i, 0]] -= m[steps[i, 1]] * origin[steps[i, 2]]
    result[0, slot] = origin[0]
    result[1, slot] = origin[1]
    for i in range(result.shape[0] - 2):
        result[2 + i, slot] = <double><int64_t>m[i] if Sum is narrow_t else rounded(m[i])


def about_centroids(
    uint64_t[:, :, ::1] raw, Py_ssize_t term_10, const int64_t[:, ::1] steps, double[:, ::1] result
):
    """Move each origin to the centroid, rounded down. The rows of `result` are x0, y0 and then the terms.

    A step (target, source, axis) is one of Horner's. Steps may wrap around, but the results fit.
    """
    cdef Py_ssize_t slot
    with nogil:
        for slot in range(raw.shape[0]):
            if raw.shape[2] == 1:
                about_centroid(<narrow_t*>&raw[slot, 0, 0], term_10, steps, result, slot)
            else:
                about_centroid(<wrapping_t*>&raw[slot, 0, 0], term_10, steps, result, slot)
