"""One loop over the nodes or the pixels each. Parents come first, so no pass needs a stack or a queue."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t

ctypedef fused number_t:
    int64_t
    double

ctypedef fused bits_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef enum:
    SUM, MIN, MAX, SUM_OF_GAINS


cdef inline number_t combined(number_t held, number_t added, int combine) noexcept nogil:
    if combine == MIN:
        return min(held, added)
    if combine == MAX:
        return max(held, added)
    if combine == SUM_OF_GAINS:
        added = max(added, 0)
    if number_t is int64_t:
        return <int64_t>(<uint64_t>held + <uint64_t>added)  # wraps around, as NumPy does
    else:
        return held + added


cdef inline void run(
    const int32_t[::1] parent, number_t* values, Py_ssize_t columns, int combine, bint to_root
) noexcept nogil:
    cdef Py_ssize_t node, column
    cdef number_t* own
    cdef number_t* above
    if to_root:
        for node in range(parent.shape[0] - 1, 0, -1):
            own = values + node * columns
            above = values + parent[node] * columns
            for column in range(columns):
                above[column] = combined(above[column], own[column], combine)
    else:
        for node in range(1, parent.shape[0]):
            own = values + node * columns
            above = values + parent[node] * columns
            for column in range(columns):
                own[column] = combined(own[column], above[column], combine)


def tree_pass(const int32_t[::1] parent, number_t[:, ::1] values, int combine, bint to_root):
    with nogil:
        if values.shape[1] > 1:
            run(parent, &values[0, 0], values.shape[1], combine, to_root)
        # Constant arguments give each of the common cases a loop of its own.
        elif combine == SUM:
            run(parent, &values[0, 0], 1, SUM, to_root)
        elif combine == MIN:
            run(parent, &values[0, 0], 1, MIN, to_root)
        elif combine == MAX:
            run(parent, &values[0, 0], 1, MAX, to_root)
        else:
            run(parent, &values[0, 0], 1, SUM_OF_GAINS, to_root)


def paint(const int32_t[::1] node_of_pixel, const bits_t[::1] values, uint64_t outside, bits_t[::1] image):
    cdef const int32_t* nodes = &node_of_pixel[0]
    cdef const bits_t* value = &values[0]
    cdef bits_t* pixels = &image[0]
    cdef Py_ssize_t p
    with nogil:
        for p in range(image.shape[0]):
            pixels[p] = value[nodes[p]] if nodes[p] >= 0 else <bits_t>outside


def levels_of_large(
    const int32_t[::1] parent, const int64_t[::1] area, int64_t least, const bits_t[::1] old, bits_t[::1] new
):
    """The level of each node's nearest ancestor of at least this area."""
    cdef const bits_t* source
    cdef Py_ssize_t node
    with nogil:
        new[0] = old[0]
        for node in range(1, parent.shape[0]):
            source = &new[parent[node]]
            new[node] = source[0] ^ ((source[0] ^ old[node]) & -<uint64_t>(area[node] >= least))
