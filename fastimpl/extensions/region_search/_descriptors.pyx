# vectorised
"""From frames to descriptors, a batch of patches at a time, with no array in between.

Each patch of a batch has its own lane, from sampling to rounding, and the batch stays in cache. Only fetching
pixels, two at a time, is scalar. Pooling skips the windows that are zero at a sample.

The bits are the oracle's because each lane takes the oracle's steps in its order. A skipped term is a zero,
which changes no sum.
"""

from cython.view cimport array
from libc.math cimport fabsf, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.string cimport memcpy, memset

from fastimpl._simd.memory cimport blocks
from fastimpl.extensions.region_search._bytes cimport NEUTRAL, as_byte

cdef enum:
    BATCH = 32

cdef struct Placed:  # the frames of a batch, each in its own level of the pyramid
    float[6][BATCH] frame
    float[BATCH] last_row
    float[BATCH] last_column
    int32_t[BATCH] start
    int32_t[BATCH] width

cdef struct Gradients:
    float[BATCH] v
    float[BATCH] u
    float[BATCH] least


cdef inline void shrink(float* frame, float scale) noexcept nogil:
    cdef float one = 1, two = 2
    cdef int i
    for i in range(6):
        frame[i] *= scale
    for i in range(2):
        frame[i] += (scale - one) / two


cdef inline void sample_at(
    const Placed* at, const uint8_t* pixels, float v, float u, float* values
) noexcept nogil:
    """One point of every patch."""
    cdef int32_t[BATCH] offset
    cdef float[BATCH] down, right
    cdef uint8_t[2 * BATCH] upper, lower
    cdef float zero = 0, y, x
    cdef int32_t top, left
    cdef Py_ssize_t lane
    for lane in range(BATCH):
        y = at.frame[0][lane] + (at.frame[2][lane] * v + at.frame[3][lane] * u)
        x = at.frame[1][lane] + (at.frame[4][lane] * v + at.frame[5][lane] * u)
        y = min(y if y > zero else zero, at.last_row[lane])
        x = min(x if x > zero else zero, at.last_column[lane])
        top = <int32_t>y
        left = <int32_t>x
        offset[lane] = at.start[lane] + top * at.width[lane] + left
        down[lane] = y - <float>top
        right[lane] = x - <float>left
    for lane in range(BATCH):
        memcpy(&upper[2 * lane], pixels + offset[lane], sizeof(uint16_t))
        memcpy(&lower[2 * lane], pixels + offset[lane] + at.width[lane], sizeof(uint16_t))
    for lane in range(BATCH):
        values[lane] = between(
            between(upper[2 * lane], upper[2 * lane + 1], right[lane]),
            between(lower[2 * lane], lower[2 * lane + 1], right[lane]),
            down[lane],
        )


cdef inline float between(float first, float second, float share) noexcept nogil:
    return first + share * (second - first)


cdef inline void differentiate(
    Gradients* g, const float* sample, Py_ssize_t row_step, float cutoff
) noexcept nogil:
    cdef Py_ssize_t lane
    for lane in range(BATCH):
        g.v[lane] = sample[lane + row_step] - sample[lane - row_step]
        g.u[lane] = sample[lane + BATCH] - sample[lane - BATCH]
        g.least[lane] = cutoff * sqrtf(g.v[lane] * g.v[lane] + g.u[lane] * g.u[lane])


cdef inline void respond(const Gradients* g, float e_v, float e_u, float* response) noexcept nogil:
    cdef float zero = 0
    cdef Py_ssize_t lane
    for lane in range(BATCH):
        response[lane] = max(g.v[lane] * e_v + g.u[lane] * e_u - g.least[lane], zero)


cdef inline void add_weighted(
    float* sums, float weight, const float* values, Py_ssize_t count
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        sums[i] += weight * values[i]


cdef inline void remove_mean(float* values, Py_ssize_t cells, Py_ssize_t step, float share) noexcept nogil:
    """For one channel, whose cells lie `step` apart."""
    cdef float[BATCH] total
    cdef Py_ssize_t cell, lane
    memcpy(total, values, sizeof(total))
    for cell in range(1, cells):
        add_weighted(total, 1, values + cell * step, BATCH)
    for cell in range(cells):
        for lane in range(BATCH):
            values[cell * step + lane] -= share * (total[lane] / <float>cells)


cdef void sum_by_pairs(float* values, Py_ssize_t count) noexcept nogil:
    """Leaves each lane's sum in the place of its first value."""
    cdef Py_ssize_t half = count // 2
    if half:
        sum_by_pairs(values, half)
        sum_by_pairs(values + half * BATCH, count - half)
        add_weighted(values, 1, values + half * BATCH, BATCH)


cdef class Batch:
    """The samples of a batch of patches as [v][u][lane], and their sums as [window][channel][lane]."""

    cdef const uint8_t[::1] pixels
    cdef const int64_t[:, ::1] levels
    cdef const float[::1] steps
    cdef double largest_frame
    cdef float[::1] samples, sums, channels
    cdef Py_ssize_t first, count

    def __init__(self, pyramid, const float[::1] steps, double widest_step, Py_ssize_t most_sums):
        self.pixels, self.levels, self.steps = pyramid.pixels, pyramid.levels, steps
        self.largest_frame = widest_step / <double>(steps[1] - steps[0])
        self.samples = array((steps.shape[0] * steps.shape[0] * BATCH,), sizeof(float), "f")
        self.sums = array((most_sums * BATCH,), sizeof(float), "f")
        self.channels = array((most_sums * BATCH,), sizeof(float), "f")

    cdef void sample(self, const float[:, ::1] frames, Py_ssize_t number, float scale) noexcept nogil:
        """Cut out batch `number`, from a plane of `scale` times the picture's size."""
        cdef Placed at
        cdef float[6] frame
        cdef Py_ssize_t side = self.steps.shape[0], lane, level, v, u
        cdef double largest
        cdef float area
        self.first = number * BATCH
        self.count = min(<Py_ssize_t>BATCH, frames.shape[0] - self.first)
        for lane in range(BATCH):
            memcpy(frame, &frames[self.first + min(lane, self.count - 1), 0], sizeof(frame))
            shrink(frame, scale)
            area = fabsf(frame[2] * frame[5] - frame[3] * frame[4])
            level, largest = 0, self.largest_frame
            while level < self.levels.shape[0] - 1 and largest * largest < area:
                level, largest = level + 1, 2 * largest
            shrink(frame, <float>1 / <float>(1 << level))
            for v in range(6):
                at.frame[v][lane] = frame[v]
            at.start[lane], at.width[lane] = self.levels[level, 0], self.levels[level, 2]
            at.last_row[lane], at.last_column[lane] = self.levels[level, 1] - 1, self.levels[level, 2] - 1
        for v in range(side):
            for u in range(side):
                sample_at(
                    &at, &self.pixels[0], self.steps[v], self.steps[u], &self.samples[(v * side + u) * BATCH]
                )

    cdef void pool_gradients(
        self, const float[:, :, ::1] windows, const float[:, ::1] directions, float cutoff
    ) noexcept nogil:
        cdef Py_ssize_t side = self.steps.shape[0], per_window = directions.shape[0] * BATCH, v, u, e, window
        cdef float* responses = &self.channels[0]
        cdef float* sums = &self.sums[0]
        cdef Gradients g
        memset(sums, 0, windows.shape[0] * per_window * sizeof(float))
        for v in range(side - 2):
            for u in range(side - 2):
                differentiate(&g, &self.samples[((v + 1) * side + u + 1) * BATCH], side * BATCH, cutoff)
                for e in range(directions.shape[0]):
                    respond(&g, directions[e, 0], directions[e, 1], responses + e * BATCH)
                for window in range(windows.shape[0]):
                    if windows[window, v, u] != 0:
                        add_weighted(sums + window * per_window, windows[window, v, u], responses, per_window)

    cdef void normalise(
        self, Py_ssize_t cells, Py_ssize_t directions, float mean_removed, float faint, float zero, float gain
    ) noexcept nogil:
        """Turn pooled gradients into the values of descriptors."""
        cdef Py_ssize_t per_cell = directions * BATCH, i, cell, lane
        cdef float* values = &self.sums[0]
        cdef float* squares = &self.channels[0]
        cdef float[BATCH] length
        for i in range(cells * per_cell):
            values[i] = sqrtf(values[i])
        for i in range(directions):
            remove_mean(values + i * BATCH, cells, per_cell, mean_removed)
        memset(squares, 0, per_cell * sizeof(float))
        for cell in range(cells):
            for i in range(per_cell):
                squares[i] += values[cell * per_cell + i] * values[cell * per_cell + i]
        sum_by_pairs(squares, directions)
        for lane in range(BATCH):
            length[lane] = sqrtf(squares[lane] + faint) or 1
        for i in range(cells * directions):
            for lane in range(BATCH):
                values[i * BATCH + lane] = zero + gain * (values[i * BATCH + lane] / length[lane])

    cdef void write_bytes(self, uint8_t[:, ::1] descriptors) noexcept nogil:
        cdef uint8_t[BATCH] rounded
        cdef const float* values = &self.sums[0]
        cdef Py_ssize_t i, lane
        for i in range(descriptors.shape[1]):
            for lane in range(BATCH):
                rounded[lane] = as_byte(values[i * BATCH + lane])
            for lane in range(self.count):
                descriptors[self.first + lane, i] = rounded[lane]

    cdef void write_directions(self, const float[:, ::1] turns, float[:, ::1] directions) noexcept nogil:
        """From gradients that were pooled along the turns, under one window."""
        cdef Py_ssize_t count = turns.shape[0], lane, turn, best, previous, following
        cdef const float* strength
        cdef float before, peak, after, offset, v, u, length, two = 2
        for lane in range(self.count):
            strength, best = &self.sums[lane], 0
            for turn in range(count):
                best = turn if strength[turn * BATCH] > strength[best * BATCH] else best
            previous, following = (best + count - 1) % count, (best + 1) % count
            before, after = strength[previous * BATCH], strength[following * BATCH]
            peak = strength[best * BATCH]
            offset = (after - before) / (two * ((peak - before) + (peak - after)) or <float>1)
            v = turns[best, 0] + offset * (turns[following, 0] - turns[previous, 0]) / two
            u = turns[best, 1] + offset * (turns[following, 1] - turns[previous, 1]) / two
            length = sqrtf(v * v + u * u)
            directions[self.first + lane, 0], directions[self.first + lane, 1] = v / length, u / length

    cdef void pool_chroma(self, const float[:, :, ::1] windows) noexcept nogil:
        cdef Py_ssize_t count = windows.shape[1] * windows.shape[2], i, window
        cdef float* samples = &self.samples[0]
        cdef float weight
        for i in range(count * BATCH):
            samples[i] -= <float>NEUTRAL
        memset(&self.sums[0], 0, windows.shape[0] * BATCH * sizeof(float))
        for window in range(windows.shape[0]):
            for i in range(count):
                weight = (&windows[window, 0, 0])[i]
                add_weighted(&self.sums[window * BATCH], weight, samples + i * BATCH, BATCH)


def describe_gradients(
    pyramid, const float[:, ::1] frames, tables, parameters, float faint, uint8_t[:, ::1] descriptors,
    float[:, ::1] dominant,
):
    """Fill `descriptors`, and unless it is None the `dominant` directions, from the same samples."""
    cdef const float[:, :, ::1] windows = tables.windows, middle = tables.middle
    cdef const float[:, ::1] directions = tables.directions, turns = tables.turns
    cdef float cutoff = parameters.cutoff, turn_cutoff = parameters.turn_cutoff
    cdef float mean_removed = parameters.mean_removed
    cdef float zero = parameters.shape_zero, gain = parameters.shape_gain
    cdef Batch batch = Batch(pyramid, tables.steps, parameters.widest_step, descriptors.shape[1] + len(turns))
    cdef Py_ssize_t number
    with nogil:
        for number in range(blocks(frames.shape[0], BATCH)):
            batch.sample(frames, number, 1)
            batch.pool_gradients(windows, directions, cutoff)
            batch.normalise(windows.shape[0], directions.shape[0], mean_removed, faint, zero, gain)
            batch.write_bytes(descriptors)
            if dominant is not None:
                batch.pool_gradients(middle, turns, turn_cutoff)
                batch.write_directions(turns, dominant)


def describe_colours(
    pyramid, const float[:, ::1] frames, steps, const float[:, :, ::1] windows, parameters,
    uint8_t[:, ::1] descriptors,
):
    cdef float mean_removed = parameters.mean_removed
    cdef float gain = parameters.colour_gain, faint = parameters.faint_chroma
    cdef Batch batch = Batch(pyramid, steps, parameters.widest_step, windows.shape[0])
    cdef float* values = &batch.sums[0]
    cdef Py_ssize_t number, i
    with nogil:
        for number in range(blocks(frames.shape[0], BATCH)):
            batch.sample(frames, number, 0.5)
            batch.pool_chroma(windows)
            remove_mean(values, windows.shape[0], BATCH, mean_removed)
            for i in range(windows.shape[0] * BATCH):
                values[i] = <float>NEUTRAL + gain * values[i] / sqrtf(fabsf(values[i]) + faint)
            batch.write_bytes(descriptors)
