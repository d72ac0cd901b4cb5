"""One loop over the nodes or the pixels each. Parents come first, so no pass needs a stack or a queue."""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free

from fastimpl.morphology._nesting cimport count_into

ctypedef fused number_t:
    int64_t
    uint64_t
    double

ctypedef fused bits_t:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused score_t:
    uint8_t
    int32_t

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


def count_pixels(const int32_t[::1] node_of_pixel, int32_t[::1] own):
    """`own` has a spare entry in front."""
    with nogil:
        count_into(&node_of_pixel[0], node_of_pixel.shape[0], &own[1])


cdef inline void add_up(const int32_t[::1] parent, int32_t* count) noexcept nogil:
    cdef Py_ssize_t node
    for node in range(parent.shape[0] - 1, 0, -1):
        count[parent[node]] += count[node]


def total(const int32_t[::1] parent, int32_t[::1] own):
    with nogil:
        add_up(parent, &own[1])


cdef inline void paint_into(
    const int32_t[::1] node_of_pixel, const bits_t* values, bits_t outside, bits_t* image
) noexcept nogil:
    cdef const int32_t* nodes = &node_of_pixel[0]
    cdef Py_ssize_t p
    for p in range(node_of_pixel.shape[0]):
        image[p] = values[nodes[p]] if nodes[p] >= 0 else outside


def paint(const int32_t[::1] node_of_pixel, const bits_t[::1] values, uint64_t outside, bits_t[::1] image):
    with nogil:
        paint_into(node_of_pixel, &values[0], <bits_t>outside, &image[0])


cdef inline void remove_nodes(
    const int32_t[::1] parent, const score_t* score, int32_t least, const bits_t* old, bits_t* new
) noexcept nogil:
    """The direct rule: give each node the level of its nearest ancestor whose score is high enough."""
    cdef Py_ssize_t node
    cdef bits_t above
    new[0] = old[0]
    for node in range(1, parent.shape[0]):
        above = new[parent[node]]
        new[node] = above ^ ((above ^ old[node]) & -<uint64_t>(score[node] >= least))


def direct_levels(
    const int32_t[::1] parent, const score_t[::1] score, int32_t least, const bits_t[::1] old, bits_t[::1] new
):
    with nogil:
        remove_nodes(parent, &score[0], least, &old[0], &new[0])


def subtracted_integers(
    const int32_t[::1] parent, const uint8_t[::1] kept, const bits_t[::1] old, bits_t[::1] new
):
    """Only a kept node adds its step to its parent's new level. Steps may wrap around, but the sum fits."""
    cdef Py_ssize_t node
    with nogil:
        new[0] = old[0]
        for node in range(1, parent.shape[0]):
            new[node] = new[parent[node]] + (old[node] - old[parent[node]]) * kept[node]


def subtracted_floats(
    const int32_t[::1] parent, const uint8_t[::1] kept, const double[::1] old, double scale, bint bright,
    double[::1] removed, double[::1] new,
):
    """The oracle's `subtracted_levels`, operation for operation, in one pass."""
    cdef Py_ssize_t node, up
    cdef double moved
    with nogil:
        removed[0] = 0
        new[0] = old[0]
        for node in range(1, parent.shape[0]):
            up = parent[node]
            removed[node] = removed[up] + (0 if kept[node] else old[node] * scale - old[up] * scale)
            moved = (old[node] * scale - removed[node]) / scale if removed[node] else old[node]
            moved = moved if kept[node] else new[up]
            new[node] = max(moved, new[up]) if bright else min(moved, new[up])


def area_filter(
    const bits_t[::1] level,
    const int32_t[::1] parent,
    const int32_t[::1] node_of_pixel,
    int32_t least,
    bits_t[::1] image,
):
    """Areas, the direct rule and painting in one call: on a small image, calls cost more than the work."""
    cdef bits_t* new = <bits_t*>calloc(parent.shape[0] + 1, sizeof(uint64_t) + sizeof(int32_t))
    if not new:
        raise MemoryError()
    cdef int32_t* area = <int32_t*>(<uint64_t*>new + parent.shape[0]) + 1
    with nogil:
        count_into(&node_of_pixel[0], node_of_pixel.shape[0], area)
        add_up(parent, area)
        remove_nodes(parent, area, least, &level[0], new)
        paint_into(node_of_pixel, new, new[0], &image[0])
        free(new)
