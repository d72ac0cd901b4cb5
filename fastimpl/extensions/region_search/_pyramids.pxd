"""The layout of `planes.Pyramids`, and rounding to bytes as NumPy does it."""

from libc.stdint cimport int32_t, int64_t, uint8_t

cdef enum:
    NEUTRAL = 128  # the chroma of grey

cdef enum:  # the planes
    GREY, MAGNITUDE, RED_GREEN, YELLOW_BLUE

cdef struct Level:
    int64_t start, rows, columns


cdef inline uint8_t as_byte(float value) noexcept nogil:
    """Adding 2^23 leaves a float no bits for its fraction, which rounds halves to even."""
    cdef float lowest = 0, highest = 255, no_fraction = 8388608
    return <int32_t>(min(max(value, lowest), highest) + no_fraction - no_fraction)
