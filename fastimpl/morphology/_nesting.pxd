# Walks that several kernels share, on trees whose nodes come after their parents.

from libc.stdint cimport int32_t, int64_t, uint8_t

cdef enum:
    TICK_BITS = 16  # refimpl._common.grey_scale.TICKS_PER_STEP


# An 8-bit tree's levels are read as they are, which saves converting every node to ticks.
cdef struct Levels:
    const uint8_t* steps
    const int64_t* ticks


cdef inline Levels levels_of(const uint8_t[::1] steps, const int64_t[::1] ticks) noexcept:
    if ticks is None:
        return Levels(&steps[0], NULL)
    return Levels(NULL, &ticks[0])


cdef inline int64_t ticks_between(Levels levels, int32_t one, int32_t other) noexcept nogil:
    cdef int64_t difference
    if levels.steps:
        difference = (<int64_t>levels.steps[one] - levels.steps[other]) * (1 << TICK_BITS)
    else:
        difference = levels.ticks[one] - levels.ticks[other]
    return max(difference, -difference)


cdef inline void count_into(const int32_t* nodes, Py_ssize_t pixels, int32_t* count) noexcept nogil:
    """Four stretches of the image advance together, so that a plateau does not wait on one counter.

    Pixels outside the mask land on count[-1].
    """
    cdef Py_ssize_t quarter = pixels // 4, p
    for p in range(quarter):
        count[nodes[p]] += 1
        count[nodes[p + quarter]] += 1
        count[nodes[p + 2 * quarter]] += 1
        count[nodes[p + 3 * quarter]] += 1
    for p in range(4 * quarter, pixels):
        count[nodes[p]] += 1


cdef inline int32_t climb(int32_t* link, const int64_t* key, int32_t node, int64_t limit) noexcept nogil:
    # The last ancestor whose key is within the limit; keys rise towards the root. `link` starts as the
    # parents, and is shortened on the way. That holds as long as the limits of the calls never fall, and
    # keeps a chain of a million nodes from being walked a million times.
    cdef int32_t above = link[node]
    cdef int32_t further
    while node != 0 and key[above] <= limit:
        further = link[above]
        above = further if key[further] <= limit else above
        link[node] = above
        node = above
        above = link[node]
    return node
