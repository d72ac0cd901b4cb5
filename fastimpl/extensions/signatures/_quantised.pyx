# vectorised
"""The quantised features of each pixel, and their joint histograms, a row at a time.

Why it is fast: the jets of three scales go from the filters of _rows.pxd to bin numbers in registers, without
branches. Only one byte a pixel, its orientation bin, is stored, for the pass that looks along edges.
Why the bits are unchanged: lanes are pixels, and each takes the oracle's steps. Bin numbers are small whole
numbers, which floats hold exactly.
"""

from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t

from fastimpl._simd.lanes cimport LANES, FloatLanes, floats_of, store
from fastimpl._simd.memory cimport blocks
from fastimpl._simd.reals cimport floats_max, floats_sqrt, if_greater
from fastimpl.texture._codes cimport Coding, code_of, slope_direction
from fastimpl.texture._planes cimport Plane, plane_of
from fastimpl.texture._rows cimport STRIP, Jet, JetRows, close_rows, jet_at, next_row, open_rows, start_strip

# Where each histogram starts, as in refimpl.extensions.signatures.recipe.
cdef enum:
    ORIENTATION_BINS = 16
    GROWTH = 0
    TONE = GROWTH + 6 * 6 * 7
    SHAPES = TONE + 6 * 9 * 8
    ORIENTED = SHAPES + 8 * 8 * 8
    TURNS = ORIENTED + 22 * 22
    AT_PIXEL = 4  # histograms that need no other pixel
    FLAT = ORIENTATION_BINS  # added to the orientation bin of a pixel that is not counted

cdef struct Rules:
    float flat
    const float* contrast
    const float* brightness
    const float* growth
    const float* shape
    const float* four_axes
    const float* orientation_axes

cdef struct Features:
    FloatLanes bif, shape, energy

cdef struct Row:
    float bins[AT_PIXEL][STRIP]
    float orientations[STRIP]
    uint16_t whole_bins[AT_PIXEL][STRIP]


cdef inline FloatLanes edges_below(
    FloatLanes value, const float* edges, int count, FloatLanes unit
) noexcept nogil:
    cdef FloatLanes total = floats_of(0)
    cdef int k
    for k in range(count):
        total = if_greater(value, edges[k] * unit, total + floats_of(1), total)
    return total


cdef inline FloatLanes code_from_zero(Jet jet, int orientations, const Rules* rules) noexcept nogil:
    cdef Coding coding = Coding(0, 0, orientations, rules.four_axes)
    jet.s00 = floats_of(0)  # with no flat class and no leak it has no effect, and so is never filtered
    return floats_max(code_of(jet, &coding) - floats_of(1), floats_of(0))


cdef inline Features features_of(Jet jet, const Rules* rules) noexcept nogil:
    cdef FloatLanes laplacian = jet.s20 + jet.s02, stretch = jet.s20 - jet.s02, shear = jet.s11 + jet.s11
    cdef FloatLanes gamma_squared = stretch * stretch + shear * shear
    cdef FloatLanes slope_squared = jet.s10 * jet.s10 + jet.s01 * jet.s01
    cdef Features features
    features.bif = code_from_zero(jet, 0, rules)
    features.shape = edges_below(laplacian, rules.shape, 7, floats_sqrt(gamma_squared))
    features.energy = floats_of(4) * slope_squared + laplacian * laplacian + gamma_squared
    return features


cdef inline FloatLanes joined(FloatLanes first, FloatLanes second, int second_values) noexcept nogil:
    return first * floats_of(second_values) + second


cdef inline void quantise_block(
    const JetRows* scales, const Rules* rules, Py_ssize_t x, Row* row
) noexcept nogil:
    cdef Jet fine_jet = jet_at(&scales[0], x), middle_jet = jet_at(&scales[1], x)
    cdef Jet coarse_jet = jet_at(&scales[2], x)
    cdef Features fine = features_of(fine_jet, rules), middle = features_of(middle_jet, rules)
    cdef Features coarse = features_of(coarse_jet, rules)
    cdef FloatLanes growth = edges_below(fine.energy, rules.growth, 6, middle.energy)
    cdef FloatLanes contrast = edges_below(fine.energy, rules.contrast, 8, floats_of(1))
    cdef FloatLanes brightness = edges_below(middle_jet.s00, rules.brightness, 7, floats_of(1))
    cdef FloatLanes own = slope_direction(
        fine_jet.s10, fine_jet.s01, rules.orientation_axes, ORIENTATION_BINS // 2
    )
    cdef FloatLanes fine_code = code_from_zero(fine_jet, 4, rules)
    cdef FloatLanes coarse_code = code_from_zero(coarse_jet, 4, rules)
    store(&row.bins[0][x], floats_of(GROWTH) + joined(joined(fine.bif, middle.bif, 6), growth, 7))
    store(&row.bins[1][x], floats_of(TONE) + joined(joined(fine.bif, contrast, 9), brightness, 8))
    store(&row.bins[2][x], floats_of(SHAPES) + joined(joined(fine.shape, middle.shape, 8), coarse.shape, 8))
    store(&row.bins[3][x], floats_of(ORIENTED) + joined(fine_code, coarse_code, 22))
    own = if_greater(fine.energy, floats_of(rules.flat), own, own + floats_of(FLAT))
    store(&row.orientations[x], own)


cdef void quantise_row(
    const JetRows* scales, const Rules* rules, Row* row, uint8_t* orientations
) noexcept nogil:
    cdef Py_ssize_t width = scales[0].width, block, histogram, x
    for block in range(blocks(width, LANES)):
        quantise_block(scales, rules, block * LANES, row)
    for x in range(width):
        orientations[x] |= <uint8_t><int>row.orientations[x]
    for histogram in range(AT_PIXEL):
        for x in range(width):
            row.whole_bins[histogram][x] = <uint16_t><int>row.bins[histogram][x]


cdef inline void count_run(
    const Row* row, const uint8_t* orientations, Py_ssize_t start, Py_ssize_t stop, int32_t* counts
) noexcept nogil:
    cdef Py_ssize_t x, histogram
    for x in range(start, stop):
        if orientations[x] < FLAT:
            for histogram in range(AT_PIXEL):
                counts[row.whole_bins[histogram][x]] += 1


cdef void count_strip(
    JetRows* scales, const Rules* rules, Py_ssize_t top, Py_ssize_t bottom, Py_ssize_t left,
    uint8_t[:, ::1] orientations, int32_t[:, ::1] counts,
) noexcept nogil:
    cdef Py_ssize_t width = min(orientations.shape[1] - left, STRIP), y, scale, quarter
    cdef Py_ssize_t split = min(max((orientations.shape[1] + 1) // 2 - left, 0), width)
    cdef Row row
    for scale in range(3):
        start_strip(&scales[scale], top, left, width)
    for y in range(top, bottom):
        for scale in range(3):
            next_row(&scales[scale])
        quantise_row(scales, rules, &row, &orientations[y, left])
        quarter = 2 * (2 * y >= orientations.shape[0])
        count_run(&row, &orientations[y, left], 0, split, &counts[quarter, 0])
        count_run(&row, &orientations[y, left], split, width, &counts[quarter + 1, 0])


cdef inline const float* first_of(const float[::1] values):
    return &values[0]


def count_pixels(
    image, tables, const float[:, :, ::1] four_axes, const float[:, :, ::1] orientation_axes,
    Py_ssize_t top, Py_ssize_t bottom, uint8_t[:, ::1] orientations, int32_t[:, ::1] counts,
):
    """Count all but `turns`, and fill `orientations`. It comes with FLAT where a mask leaves pixels out."""
    cdef Rules rules = Rules(
        tables.flat, first_of(tables.contrast), first_of(tables.brightness), first_of(tables.growth),
        first_of(tables.shape), &four_axes[0, 0, 0], &orientation_axes[0, 0, 0],
    )
    cdef Plane plane = plane_of(image, 1)
    cdef JetRows scales[3]
    cdef const float[:, ::1] taps
    cdef Py_ssize_t opened = 0, strip, scale
    try:
        for taps in tables.taps:
            open_rows(&scales[opened], plane, &taps[0, 0], taps.shape[1] - 1)
            opened += 1
        with nogil:
            for strip in range(blocks(plane.width, STRIP)):
                count_strip(scales, &rules, top, bottom, strip * STRIP, orientations, counts)
    finally:
        for scale in range(opened):
            close_rows(&scales[scale])


cdef inline Py_ssize_t clamped(Py_ssize_t position, Py_ssize_t length) noexcept nogil:
    return min(max(position, 0), length - 1)


cdef inline void count_arms(size_t own, size_t ahead, size_t behind, int32_t* counts) noexcept nogil:
    """Unsigned remainders wrap round the circle, and drop the arms' FLAT."""
    cdef size_t turn_ahead = (ahead - own) % ORIENTATION_BINS, turn_behind = (behind - own) % ORIENTATION_BINS
    counts[TURNS + turn_ahead * ORIENTATION_BINS + turn_behind] += 1


cdef void count_arms_inside(
    const uint8_t* orientations, const Py_ssize_t* offsets, Py_ssize_t start, Py_ssize_t stop, int32_t* counts
) noexcept nogil:
    cdef Py_ssize_t x, offset
    for x in range(start, stop):
        if orientations[x] < FLAT:
            offset = offsets[orientations[x]]
            count_arms(orientations[x], orientations[x + offset], orientations[x - offset], counts)


cdef void count_arms_at_border(
    const uint8_t[:, ::1] orientations, const int64_t[:, ::1] along, Py_ssize_t y, Py_ssize_t start,
    Py_ssize_t stop, int32_t[:, ::1] counts,
) noexcept nogil:
    cdef Py_ssize_t height = orientations.shape[0], width = orientations.shape[1], x, down, across
    for x in range(start, stop):
        if orientations[y, x] < FLAT:
            down = along[orientations[y, x], 0]
            across = along[orientations[y, x], 1]
            count_arms(
                orientations[y, x],
                orientations[clamped(y + down, height), clamped(x + across, width)],
                orientations[clamped(y - down, height), clamped(x - across, width)],
                &counts[2 * (2 * y >= height) + (2 * x >= width), 0],
            )


def count_turns(
    const uint8_t[:, ::1] orientations, const int64_t[:, ::1] along, Py_ssize_t top, Py_ssize_t bottom,
    int32_t[:, ::1] counts,
):
    cdef Py_ssize_t height = orientations.shape[0], width = orientations.shape[1], middle = (width + 1) // 2
    cdef Py_ssize_t offsets[ORIENTATION_BINS]
    cdef Py_ssize_t reach = 0, own, y, quarter
    with nogil:
        for own in range(ORIENTATION_BINS):
            offsets[own] = along[own, 0] * width + along[own, 1]
            reach = max(reach, along[own, 0], along[own, 1])
        for y in range(top, bottom):
            if y < reach or y >= height - reach or width <= 2 * reach:
                count_arms_at_border(orientations, along, y, 0, width, counts)
                continue
            quarter = 2 * (2 * y >= height)
            count_arms_at_border(orientations, along, y, 0, reach, counts)
            count_arms_inside(&orientations[y, 0], offsets, reach, middle, &counts[quarter, 0])
            count_arms_inside(&orientations[y, 0], offsets, middle, width - reach, &counts[quarter + 1, 0])
            count_arms_at_border(orientations, along, y, width - reach, width, counts)
