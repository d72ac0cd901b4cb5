# vectorised
"""Moments as exact integers, which are rounded at the same step as the oracle's.

Inertia needs four 64-bit sums, and a pixel adds to all of them in one vector step. Other moments take
128 bits, and are summed a run at a time over the chosen nodes alone, from tables of sums of powers.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t

cdef extern from *:
    """
    typedef __int128 wide_t __attribute__((aligned(8)));
    typedef unsigned __int128 wrapping_t __attribute__((aligned(8)));
    #ifdef __AVX2__
    typedef uint64_t lanes_t __attribute__((vector_size(32), aligned(8)));
    #else
    typedef uint64_t lanes_t __attribute__((vector_size(16), aligned(8)));
    #endif
    static inline void add_four(uint64_t *sums, const uint64_t *more) {
        for (size_t i = 0; i < 32 / sizeof(lanes_t); i++) ((lanes_t *)sums)[i] += ((const lanes_t *)more)[i];
    }
    """
    ctypedef long long wide_t
    ctypedef unsigned long long wrapping_t
    void add_four(uint64_t* sums, const uint64_t* more) noexcept nogil
    void prefetch "__builtin_prefetch"(const void*) noexcept nogil
    ctypedef double* doubles_only "double* __restrict"

cdef enum:
    POWERS = 5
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


def wide_shapes(const uint64_t[:, ::1] raw, bint corrected, int64_t[::1] area, double[::1] shape):
    """`shapes` from the raw moments 00, 01, 02, 10 and 20, where the sum of squares may pass 64 bits."""
    cdef const wrapping_t* m
    cdef Py_ssize_t node
    with nogil:
        for node in range(raw.shape[0]):
            m = <const wrapping_t*>&raw[node, 0]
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


cdef inline void powers_of(uint64_t value, wrapping_t* powers) noexcept nogil:
    cdef int power
    powers[0] = 1
    for power in range(1, POWERS):
        powers[power] = powers[power - 1] * value


def raw_moments(
    const int32_t[:, ::1] node_of_pixel,
    const int32_t[::1] slots,
    const int32_t[::1] slot_parent,
    const int64_t[:, ::1] terms,
    uint64_t[:, ::1] workspace,
    uint64_t[:, ::1] raw,
):
    """Fill `raw`, which starts as zeros, with each slot's sum of x^p y^q for each (p, q) of `terms`."""
    cdef Py_ssize_t columns = node_of_pixel.shape[1], count = terms.shape[0], x, y, start, term, slot
    cdef const int32_t* slot_of = &slots[1]
    cdef const int32_t* nodes
    cdef wrapping_t* before = <wrapping_t*>&workspace[0, 0]  # [x, p]: the sum of the p-th powers below x
    cdef wrapping_t* sums = <wrapping_t*>&raw[0, 0]
    cdef wrapping_t powers[POWERS]
    cdef wrapping_t run
    with nogil:
        for x in range(columns):
            powers_of(x, powers)
            for term in range(POWERS):
                before[(x + 1) * POWERS + term] = before[x * POWERS + term] + powers[term]
        for y in range(node_of_pixel.shape[0]):
            powers_of(y, powers)
            nodes = &node_of_pixel[y, 0]
            x = 0
            while x < columns:
                start = x
                slot = slot_of[nodes[x]]
                x += 1
                while x < columns and slot_of[nodes[x]] == slot:
                    x += 1
                if slot < 0:
                    continue
                for term in range(count):
                    run = before[x * POWERS + terms[term, 0]] - before[start * POWERS + terms[term, 0]]
                    sums[slot * count + term] += run * powers[terms[term, 1]]
        for slot in range(slot_parent.shape[0] - 1, 0, -1):
            for term in range(count):
                sums[slot_parent[slot] * count + term] += sums[slot * count + term]


def about_centroids(
    uint64_t[:, ::1] raw, Py_ssize_t term_10, const int64_t[:, ::1] steps, double[:, ::1] result
):
    """Move each origin to the centroid, rounded down. The rows of `result` are x0, y0 and then the terms.

    A step (target, source, axis) is one of Horner's. Steps may wrap around, but the results fit.
    """
    cdef wrapping_t* m
    cdef uint64_t origin[2]
    cdef Py_ssize_t slot, i
    with nogil:
        for slot in range(raw.shape[0]):
            m = <wrapping_t*>&raw[slot, 0]
            origin[0] = <uint64_t>m[term_10] // <uint64_t>m[0]
            origin[1] = <uint64_t>m[1] // <uint64_t>m[0]
            for i in range(steps.shape[0]):
                m[steps[i, 0]] -= m[steps[i, 1]] * origin[steps[i, 2]]
            result[0, slot] = origin[0]
            result[1, slot] = origin[1]
            for i in range(result.shape[0] - 2):
                result[2 + i, slot] = rounded(m[i])
