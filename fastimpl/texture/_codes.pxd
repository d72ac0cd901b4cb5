"""Eq. 1 and its orientations for one register of jets, without branches.

Why the bits are unchanged: lanes are pixels, and each takes the oracle's steps. Of each pair of blob or line
scores only the one with |lambda| is formed, since the other cannot be the first maximum.
"""

from fastimpl.texture._lanes cimport Lanes, if_greater, lanes_abs, lanes_max, lanes_of, lanes_sqrt
from fastimpl.texture._rows cimport Jet

cdef struct Coding:
    float flatness, leak
    int orientations  # 0 for plain BIFs
    const float* directions  # refimpl's table of that name


cdef inline Lanes slope_direction(Lanes s10, Lanes s01, const float* axes, int n) noexcept nogil:
    cdef Lanes best = s10, axis = lanes_of(0), along, size, best_size = lanes_abs(s10)
    cdef int k
    for k in range(1, n):
        along = axes[2 * k] * s10 + axes[2 * k + 1] * s01
        size = lanes_abs(along)
        axis = if_greater(size, best_size, lanes_of(k), axis)
        best = if_greater(size, best_size, along, best)
        best_size = lanes_max(size, best_size)
    return if_greater(lanes_of(0), best, axis + lanes_of(n), axis)


cdef inline Lanes curvature_axis(Lanes stretch, Lanes shear, const float* doubled, int n) noexcept nogil:
    cdef Lanes best = stretch, axis = lanes_of(0), along
    cdef int k
    for k in range(1, n):
        along = doubled[2 * k] * stretch + doubled[2 * k + 1] * shear
        axis = if_greater(along, best, lanes_of(k), axis)
        best = lanes_max(along, best)
    return axis


cdef inline Lanes code_of(Jet jet, const Coding* coding) noexcept nogil:
    cdef int n = coding.orientations
    cdef Lanes zero = lanes_of(0), laplacian = jet.s20 + jet.s02 - coding.leak * jet.s00
    cdef Lanes stretch = jet.s20 - jet.s02, shear = jet.s11 + jet.s11
    cdef Lanes gamma = lanes_sqrt(stretch * stretch + shear * shear)
    cdef Lanes slope = lanes_of(2) * lanes_sqrt(jet.s10 * jet.s10 + jet.s01 * jet.s01)
    cdef Lanes blob = lanes_abs(laplacian)
    cdef Lanes line = (gamma + blob) * lanes_of(0.7071067811865476)
    cdef Lanes slope_code, blob_code, line_code, saddle_code, axis, best, code
    if n:
        axis = curvature_axis(stretch, shear, coding.directions + 2 * n, n)
        slope_code = lanes_of(1) + slope_direction(jet.s10, jet.s01, coding.directions, n)
        blob_code = if_greater(zero, laplacian, lanes_of(2 * n + 2), lanes_of(2 * n + 1))
        line_code = if_greater(zero, laplacian, lanes_of(3 * n + 3), lanes_of(2 * n + 3)) + axis
        saddle_code = lanes_of(4 * n + 3) + axis
    else:
        slope_code = lanes_of(1)
        blob_code = if_greater(zero, laplacian, lanes_of(3), lanes_of(2))
        line_code = if_greater(zero, laplacian, lanes_of(5), lanes_of(4))
        saddle_code = lanes_of(6)
    best = coding.flatness * lanes_abs(jet.s00)
    code = if_greater(slope, best, slope_code, zero)
    best = lanes_max(slope, best)
    code = if_greater(blob, best, blob_code, code)
    best = lanes_max(blob, best)
    code = if_greater(line, best, line_code, code)
    best = lanes_max(line, best)
    return if_greater(gamma, best, saddle_code, code)
