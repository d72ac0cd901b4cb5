"""Eq. 1 and its orientations for one register of jets, without branches.

Why the bits are unchanged: lanes are pixels, and each takes the oracle's steps. Of each pair of blob or line
scores only the one with |lambda| is formed, since the other cannot be the first maximum.
"""

from fastimpl._simd.lanes cimport FloatLanes, floats_of
from fastimpl._simd.reals cimport floats_abs, floats_max, floats_sqrt, if_greater
from fastimpl.texture._rows cimport Jet

cdef struct Coding:
    float flatness, leak
    int orientations  # 0 for plain BIFs
    const float* directions  # refimpl's table of that name


cdef inline FloatLanes slope_direction(
    FloatLanes s10, FloatLanes s01, const float* axes, int n
) noexcept nogil:
    cdef FloatLanes best = s10, axis = floats_of(0), along, size, best_size = floats_abs(s10)
    cdef int k
    for k in range(1, n):
        along = axes[2 * k] * s10 + axes[2 * k + 1] * s01
        size = floats_abs(along)
        axis = if_greater(size, best_size, floats_of(k), axis)
        best = if_greater(size, best_size, along, best)
        best_size = floats_max(size, best_size)
    return if_greater(floats_of(0), best, axis + floats_of(n), axis)


cdef inline FloatLanes curvature_axis(
    FloatLanes stretch, FloatLanes shear, const float* doubled, int n
) noexcept nogil:
    cdef FloatLanes best = stretch, axis = floats_of(0), along
    cdef int k
    for k in range(1, n):
        along = doubled[2 * k] * stretch + doubled[2 * k + 1] * shear
        axis = if_greater(along, best, floats_of(k), axis)
        best = floats_max(along, best)
    return axis


cdef inline FloatLanes code_of(Jet jet, const Coding* coding) noexcept nogil:
    cdef int n = coding.orientations
    cdef FloatLanes zero = floats_of(0), laplacian = jet.s20 + jet.s02 - coding.leak * jet.s00
    cdef FloatLanes stretch = jet.s20 - jet.s02, shear = jet.s11 + jet.s11
    cdef FloatLanes gamma = floats_sqrt(stretch * stretch + shear * shear)
    cdef FloatLanes slope = floats_of(2) * floats_sqrt(jet.s10 * jet.s10 + jet.s01 * jet.s01)
    cdef FloatLanes blob = floats_abs(laplacian)
    cdef FloatLanes line = (gamma + blob) * floats_of(0.7071067811865476)
    cdef FloatLanes slope_code, blob_code, line_code, saddle_code, axis, best, code
    if n:
        axis = curvature_axis(stretch, shear, coding.directions + 2 * n, n)
        slope_code = floats_of(1) + slope_direction(jet.s10, jet.s01, coding.directions, n)
        blob_code = if_greater(zero, laplacian, floats_of(2 * n + 2), floats_of(2 * n + 1))
        line_code = if_greater(zero, laplacian, floats_of(3 * n + 3), floats_of(2 * n + 3)) + axis
        saddle_code = floats_of(4 * n + 3) + axis
    else:
        slope_code = floats_of(1)
        blob_code = if_greater(zero, laplacian, floats_of(3), floats_of(2))
        line_code = if_greater(zero, laplacian, floats_of(5), floats_of(4))
        saddle_code = floats_of(6)
    best = coding.flatness * floats_abs(jet.s00)
    code = if_greater(slope, best, slope_code, zero)
    best = floats_max(slope, best)
    code = if_greater(blob, best, blob_code, code)
    best = floats_max(blob, best)
    code = if_greater(line, best, line_code, code)
    best = floats_max(line, best)
    return if_greater(gamma, best, saddle_code, code)
