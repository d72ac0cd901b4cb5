# vectorised
"""The largest set of pairs that agree with one pair.

One pair is tested against all the others in lanes, both ways at once, so no table of all against all is kept.

The bits are the oracle's because each test takes the same float steps. Seen from the other pair, every
difference only changes its sign, which squaring removes.
"""

from cython.view cimport array
from libc.stdint cimport int32_t, uint8_t

cdef enum:  # the rows of `frames`, which has a column for each pair
    SOURCE = 0
    TARGET = 6


cdef inline void fill_maps(const float[:, ::1] frames, float[:, ::1] maps) noexcept nogil:
    """The four numbers of each pair's T S^-1."""
    cdef float a, b, c, d, determinant
    cdef Py_ssize_t i, row
    for i in range(frames.shape[1]):
        a, b, c, d = frames[2, i], frames[3, i], frames[4, i], frames[5, i]
        determinant = a * d - b * c
        a, b, c, d = a / determinant, b / determinant, c / determinant, d / determinant
        for row in range(0, 4, 2):
            maps[row, i] = frames[TARGET + 2 + row, i] * d - frames[TARGET + 3 + row, i] * c
            maps[row + 1, i] = frames[TARGET + 3 + row, i] * a - frames[TARGET + 2 + row, i] * b


cdef inline float squared_miss(
    const float* map, Py_ssize_t step, float down, float across, float to_down, float to_across
) noexcept nogil:
    cdef float miss_down = map[0] * down + map[step] * across - to_down
    cdef float miss_across = map[2 * step] * down + map[3 * step] * across - to_across
    return miss_down * miss_down + miss_across * miss_across


cdef inline int32_t support(
    const float* frames, const float* maps, Py_ssize_t count, Py_ssize_t i, float squared_slack,
    int32_t* agreeing,
) noexcept nogil:
    """Mark the pairs that agree with pair i, and count them."""
    cdef const float* source = frames + SOURCE * count
    cdef const float* target = frames + TARGET * count
    cdef float down, across, to_down, to_across, allowed
    cdef int32_t total = 0, agrees
    cdef Py_ssize_t j
    for j in range(count):
        down, across = source[j] - source[i], source[count + j] - source[count + i]
        to_down, to_across = target[j] - target[i], target[count + j] - target[count + i]
        allowed = squared_slack * (to_down * to_down + to_across * to_across)
        agrees = squared_miss(maps + i, count, down, across, to_down, to_across) <= allowed
        agrees &= squared_miss(maps + j, count, down, across, to_down, to_across) <= allowed
        agreeing[j] = agrees
        total += agrees
    return total


def mark_largest_agreement(const float[:, ::1] frames, float squared_slack, uint8_t[::1] agreeing):
    cdef Py_ssize_t count = frames.shape[1], i, best = 0
    cdef float[:, ::1] maps = array((4, count), sizeof(float), "f")
    cdef int32_t[::1] marks = array((count,), sizeof(int32_t), "i")
    cdef int32_t most = -1, total
    with nogil:
        fill_maps(frames, maps)
        for i in range(count):
            total = support(&frames[0, 0], &maps[0, 0], count, i, squared_slack, &marks[0])
            if total > most:
                best, most = i, total
        support(&frames[0, 0], &maps[0, 0], count, best, squared_slack, &marks[0])
        for i in range(count):
            agreeing[i] = marks[i]
