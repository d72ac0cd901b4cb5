# vectorised
"""The quantised features of each pixel, and their joint histograms, a row at a time.

Why it is fast: the jets of three scales go from the filters of _rows.pxd to bin numbers in registers, without
branches. Only one byte a pixel, its orientation bin, is stored, for _turns.pxd to look along edges.
Why the bits are unchanged: lanes are pixels, and each takes the oracle's steps. Bin edges rise, so halving
them finds the same bin as counting them.
"""

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.stdlib cimport free

from fastimpl._simd.integers cimport lowest_bit, sign_bits
from fastimpl._simd.lanes cimport LANES, FloatLanes, IntLanes, floats_of, ints_of, load_floats, store
from fastimpl._simd.memory cimport blocks, rounded_up
from fastimpl._simd.reals cimport floats_max, floats_sqrt, if_greater, truncated
from fastimpl.extensions.signatures._turns cimport (
    FLAT, ORIENTATION_BINS, Orientations, count_turns, open_orientations, row_of
)
from fastimpl.texture._codes cimport Coding, code_of, slope_direction
from fastimpl.texture._planes cimport Plane, plane_of
from fastimpl.texture._rows cimport (
    STRIP, Jet, JetRows, add_scale, close_rows, jet_of_scale, next_row, open_rows, start_strip
)

# Where each histogram starts, as in refimpl.extensions.signatures.recipe.
cdef enum:
    GROWTH = 0
    TONE = GROWTH + 6 * 6 * 7
    SHAPES = TONE + 6 * 9 * 8
    ORIENTED = SHAPES + 8 * 8 * 8
    TURNS = ORIENTED + 22 * 22
    GREY_LENGTH = TURNS + ORIENTATION_BINS * ORIENTATION_BINS

cdef enum:
    MAX_BLOCKS = STRIP // LANES
    EVERY_LANE = (1 << LANES) - 1

cdef struct Rules:
    float flat
    float contrast[8]
    float brightness[8]
    float growth[8]
    float shape[8]
    const float* four_axes
    const float* orientation_axes

cdef struct Features:
    FloatLanes bif, energy
    IntLanes shape

cdef struct Block:
    uint32_t growth[LANES]
    uint32_t tone[LANES]
    uint32_t shapes[LANES]
    uint32_t oriented[LANES]
    unsigned counted  # a bit for each lane


cdef inline IntLanes bin_of(FloatLanes value, const float* edges, FloatLanes unit, int step) noexcept nogil:
    """`step` times the number of the first 7 edges that lie below value / unit."""
    cdef FloatLanes edge = edges[3] * unit
    cdef IntLanes found = if_greater(value, edge, ints_of(4 * step), ints_of(0))
    cdef FloatLanes low = if_greater(value, edge, floats_of(edges[4]), floats_of(edges[0]))
    cdef FloatLanes high = if_greater(value, edge, floats_of(edges[6]), floats_of(edges[2]))
    edge = if_greater(value, edge, floats_of(edges[5]), floats_of(edges[1])) * unit
    found = if_greater(value, edge, <IntLanes>(found + ints_of(2 * step)), found)
    edge = if_greater(value, edge, high, low) * unit
    return if_greater(value, edge, <IntLanes>(found + ints_of(step)), found)


cdef inline FloatLanes code_from_zero(Jet jet, int orientations, const Rules* rules) noexcept nogil:
    cdef Coding coding = Coding(0, 0, orientations, rules.four_axes)
    jet.s00 = floats_of(0)  # with no flat class and no leak it has no effect, and so is never filtered
    return floats_max(code_of(jet, &coding) - floats_of(1), floats_of(0))


cdef inline Features features_of(Jet jet, const Rules* rules, int shape_step) noexcept nogil:
    cdef FloatLanes laplacian = jet.s20 + jet.s02, stretch = jet.s20 - jet.s02, shear = jet.s11 + jet.s11
    cdef FloatLanes gamma_squared = stretch * stretch + shear * shear
    cdef FloatLanes slope_squared = jet.s10 * jet.s10 + jet.s01 * jet.s01
    cdef Features features
    features.bif = code_from_zero(jet, 0, rules)
    features.shape = bin_of(laplacian, rules.shape, floats_sqrt(gamma_squared), shape_step)
    features.energy = floats_of(4) * slope_squared + laplacian * laplacian + gamma_squared
    return features


cdef inline FloatLanes quantise_block(
    const JetRows* rows, const Rules* rules, Py_ssize_t x, FloatLanes start, Block* block
) noexcept nogil:
    """Returns the orientation bins. `start` is where each lane's histograms begin, or -1 to leave it out."""
    cdef Jet coarse_jet = jet_of_scale(rows, &rows.scales[0], x)
    cdef Jet middle_jet = jet_of_scale(rows, &rows.scales[1], x)
    cdef Jet fine_jet = jet_of_scale(rows, &rows.scales[2], x)
    cdef Features fine = features_of(fine_jet, rules, 8 * 8), middle = features_of(middle_jet, rules, 8)
    cdef Features coarse = features_of(coarse_jet, rules, 1)
    cdef FloatLanes one = floats_of(1)
    cdef IntLanes growth = bin_of(fine.energy, rules.growth, middle.energy, 1)
    cdef IntLanes brightness = bin_of(middle_jet.s00, rules.brightness, one, 1)
    cdef IntLanes contrast = bin_of(fine.energy, rules.contrast, one, 8)
    contrast = if_greater(fine.energy, floats_of(rules.contrast[7]), ints_of(8 * 8), contrast)
    cdef FloatLanes own = slope_direction(
        fine_jet.s10, fine_jet.s01, rules.orientation_axes, ORIENTATION_BINS // 2
    )
    cdef FloatLanes fine_code = code_from_zero(fine_jet, 4, rules)
    cdef FloatLanes coarse_code = code_from_zero(coarse_jet, 4, rules)
    start = if_greater(fine.energy, floats_of(rules.flat), start, floats_of(-1))
    block.counted = ~sign_bits(<IntLanes>start) & EVERY_LANE
    store(block.growth, truncated(start + fine.bif * floats_of(6 * 7) + middle.bif * floats_of(7)) + growth)
    store(block.tone, truncated(start + fine.bif * floats_of(9 * 8)) + contrast + brightness)
    store(block.shapes, truncated(start) + fine.shape + middle.shape + coarse.shape)
    store(block.oriented, truncated(start + fine_code * floats_of(22) + coarse_code))
    return if_greater(floats_of(0), start, own + floats_of(FLAT), own)


cdef inline void count_lane(const Block* block, int lane, int32_t* counts) noexcept nogil:
    (counts + GROWTH)[block.growth[lane]] += 1
    (counts + TONE)[block.tone[lane]] += 1
    (counts + SHAPES)[block.shapes[lane]] += 1
    (counts + ORIENTED)[block.oriented[lane]] += 1


cdef inline void count_block(const Block* block, int32_t* counts) noexcept nogil:
    cdef unsigned lanes = block.counted
    cdef int lane
    if lanes == EVERY_LANE:
        for lane in range(LANES):
            count_lane(block, lane, counts)
    else:
        while lanes:
            count_lane(block, lowest_bit(lanes), counts)
            lanes &= lanes - 1


cdef void count_row(
    const JetRows* rows, const Rules* rules, const float* starts, uint8_t* orientations, int32_t* counts
) noexcept nogil:
    cdef float own[STRIP]
    cdef Block quantised[MAX_BLOCKS]
    cdef Py_ssize_t width = rows.width, k, x
    for k in range(blocks(width, LANES)):
        x = k * LANES
        store(own + x, quantise_block(rows, rules, x, load_floats(starts + x), &quantised[k]))
    for k in range(blocks(width, LANES)):
        count_block(&quantised[k], counts)
    for x in range(width):
        orientations[x] = <uint8_t><int>own[x]


cdef inline void fill_starts(
    const JetRows* rows, const uint8_t* inside, int counted, float* starts
) noexcept nogil:
    """Where the histograms of each pixel's quarter begin, or -1 unless it is `inside` and among `counted`."""
    cdef int middle = (rows.plane.width + 1) // 2 - rows.left, x
    for x in range(<int>rounded_up(rows.width, LANES)):
        starts[x] = GREY_LENGTH * (x >= middle) if x < counted else -1
    if inside:
        for x in range(counted):
            starts[x] = starts[x] if inside[x] else -1


cdef void count_strip(
    JetRows* rows, const Rules* rules, const uint8_t* inside, const Orientations* band, Py_ssize_t left,
    int32_t* counts,
) noexcept nogil:
    """The rows just beyond the band are quantised for their orientations alone."""
    cdef Py_ssize_t top = max(band.top - band.reach, 0), y, quarter
    cdef const uint8_t* inside_row = NULL
    cdef float starts[STRIP]
    start_strip(rows, top, left, min(band.width - left, STRIP))
    for y in range(top, min(band.bottom + band.reach, band.height)):
        if inside:
            inside_row = inside + y * band.width + left
        next_row(rows)
        fill_starts(rows, inside_row, rows.width if band.top <= y < band.bottom else 0, starts)
        quarter = 2 * (2 * y >= band.height)
        count_row(rows, rules, starts, row_of(band, y) + left, counts + quarter * GREY_LENGTH)


cdef void copy_edges(const float[::1] edges, float* out) noexcept:
    cdef Py_ssize_t k
    for k in range(8):
        out[k] = edges[k] if k < edges.shape[0] else INFINITY


def count_band(
    image, const uint8_t[:, ::1] inside, tables, const float[:, :, ::1] four_axes,
    const float[:, :, ::1] orientation_axes, Py_ssize_t top, Py_ssize_t bottom, int32_t[:, ::1] counts,
):
    """Add the rows `top` to `bottom` to each quarter's histograms. `inside` may be None."""
    cdef const float[:, ::1] fine = tables.taps[0], middle = tables.taps[1], coarse = tables.taps[2]
    cdef const int64_t[:, ::1] along = tables.along
    cdef const uint8_t* mask = NULL
    cdef Plane plane = plane_of(image, 1)
    cdef Rules rules
    cdef JetRows rows
    cdef Orientations orientations
    cdef Py_ssize_t strip
    if inside is not None:
        mask = &inside[0, 0]
    rules.flat, rules.four_axes = tables.flat, &four_axes[0, 0, 0]
    rules.orientation_axes = &orientation_axes[0, 0, 0]
    copy_edges(tables.contrast, rules.contrast)
    copy_edges(tables.brightness, rules.brightness)
    copy_edges(tables.growth, rules.growth)
    copy_edges(tables.shape, rules.shape)
    rows.memory = orientations.memory = NULL
    try:
        with nogil:
            open_orientations(&orientations, &along[0, 0], plane.height, plane.width, top, bottom)
            open_rows(&rows, plane, &coarse[0, 0], coarse.shape[1] - 1)
            add_scale(&rows, &middle[0, 0], middle.shape[1] - 1)
            add_scale(&rows, &fine[0, 0], fine.shape[1] - 1)
            for strip in range(blocks(plane.width, STRIP)):
                count_strip(&rows, &rules, mask, &orientations, strip * STRIP, &counts[0, 0])
            count_turns(&orientations, &counts[0, TURNS], GREY_LENGTH)
    finally:
        close_rows(&rows)
        free(orientations.memory)
