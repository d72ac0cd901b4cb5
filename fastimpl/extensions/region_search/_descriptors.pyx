# vectorised
"""From regions to frames to descriptors, a batch of patches at a time, with no array in between.

Each patch of a batch has its own lane, from sampling to rounding, and the batch stays in cache. Only fetching
pixels, two at a time, is scalar. Pooling skips the windows that are zero at a sample.

The bits are the oracle's because each lane takes the oracle's steps in its order. A skipped term is a zero,
which changes no sum.
"""

cimport cython
from libc.math cimport fabsf, sqrt, sqrtf
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from fastimpl._simd.memory cimport line_aligned, scratch
from fastimpl.extensions.region_search._pyramids cimport GREY, NEUTRAL, RED_GREEN, Level, as_byte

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


cdef inline void upright(
    const double* centroid, const double* covariance, double blur, double reach, float* frame
) noexcept nogil:
    cdef double d = sqrt(covariance[3] + blur)
    cdef double b = covariance[1] / d
    cdef double a = sqrt(covariance[0] + blur - b * b)
    frame[0], frame[1] = centroid[0], centroid[1]
    frame[2], frame[3], frame[4], frame[5] = reach * a, reach * b, 0, reach * d


cdef inline void turn(const float* frame, float v, float u, float* turned) noexcept nogil:
    turned[0], turned[1] = frame[0], frame[1]
    turned[2], turned[3] = frame[2] * v + frame[3] * u, frame[3] * v - frame[2] * u
    turned[4], turned[5] = frame[4] * v + frame[5] * u, frame[5] * v - frame[4] * u


cdef inline void shrink(float* frame, Py_ssize_t halvings) noexcept nogil:
    cdef float one = 1, two = 2
    cdef float scale = one / <float>(1 << halvings)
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


@cython.final
cdef class Describer:
    """Describes patches of one picture, on one thread.

    It holds the samples of a batch as [v][u][lane], and their sums as [window][channel][lane].
    """

    cdef const uint8_t[:, ::1] pixels
    cdef const int64_t[:, ::1] levels
    cdef const float[::1] steps, colour_steps
    cdef const float[:, :, ::1] windows, middle, colour_windows
    cdef const float[:, ::1] directions, turns
    cdef double blur, reach, widest_step
    cdef float cutoff, turn_cutoff, mean_removed, shape_zero, shape_gain, colour_gain, faint_chroma
    cdef Py_ssize_t cells, shape_length, count  # of the lanes in use
    cdef void* memory
    cdef float* samples
    cdef float* sums
    cdef float* channels

    def __init__(self, pixels, levels, tables, parameters):
        self.pixels, self.levels = pixels, levels
        self.steps, self.windows, self.directions = tables.steps, tables.windows, tables.directions
        self.middle, self.turns = tables.middle, tables.turns
        self.colour_steps, self.colour_windows = tables.colour_steps, tables.colour_windows
        self.blur, self.reach, self.widest_step = parameters.blur, parameters.reach, parameters.widest_step
        self.cutoff, self.turn_cutoff = parameters.cutoff, parameters.turn_cutoff
        self.shape_zero, self.shape_gain = parameters.shape_zero, parameters.shape_gain
        self.colour_gain, self.faint_chroma = parameters.colour_gain, parameters.faint_chroma
        self.mean_removed = parameters.mean_removed
        self.cells = self.windows.shape[0]
        self.shape_length = self.cells * self.directions.shape[0]
        cdef Py_ssize_t side = max(self.steps.shape[0], self.colour_steps.shape[0])
        cdef Py_ssize_t most_sums = max(self.shape_length, self.turns.shape[0])
        self.memory = scratch((side * side + 2 * most_sums) * BATCH * sizeof(float))
        self.samples = <float*>line_aligned(self.memory)
        self.sums = self.samples + side * side * BATCH
        self.channels = self.sums + most_sums * BATCH

    def __dealloc__(self):
        free(self.memory)

    def frames(
        self, const float[:, ::1] frames, float faint, Py_ssize_t start, Py_ssize_t stop,
        uint8_t[:, ::1] descriptors,
    ):
        """Fill a range of rows with the gradient descriptors of those frames."""
        with nogil:
            while start < stop:
                self.count = min(<Py_ssize_t>BATCH, stop - start)
                self.describe_gradients(&frames[start, 0], faint, &descriptors[start, 0], self.shape_length)
                start += BATCH

    def regions(
        self, const double[:, ::1] centroid, const double[:, :, ::1] covariance, const int64_t[::1] kept,
        Py_ssize_t start, Py_ssize_t stop, uint8_t[:, ::1] descriptors, float[:, ::1] frames,
    ):
        """Fill the upright and the turned rows of a range of the kept regions."""
        cdef Py_ssize_t length = descriptors.shape[1], turned, row, at
        with nogil:
            while start < stop:
                self.count, turned = min(<Py_ssize_t>BATCH, stop - start), kept.shape[0] + start
                for row in range(start, start + self.count):
                    at = kept[row]
                    upright(&centroid[at, 0], &covariance[at, 0, 0], self.blur, self.reach, &frames[row, 0])
                memset(&descriptors[start, 0], NEUTRAL, self.count * length)
                memset(&descriptors[turned, 0], NEUTRAL, self.count * length)
                self.describe_gradients(&frames[start, 0], 0, &descriptors[start, 0], length)
                self.turn_frames(&frames[start, 0], &frames[turned, 0])
                self.describe_gradients(&frames[turned, 0], 0, &descriptors[turned, 0], length)
                self.describe_colours(&frames[start, 0], &descriptors[start, self.shape_length], length)
                start += BATCH

    cdef void describe_gradients(
        self, const float* frames, float faint, uint8_t* rows, Py_ssize_t row_length
    ) noexcept nogil:
        self.sample(GREY, 0, frames, self.steps)
        self.pool_gradients(self.windows, self.directions, self.cutoff)
        self.normalise(faint)
        self.write_bytes(self.shape_length, rows, row_length)

    cdef void describe_colours(
        self, const float* frames, uint8_t* rows, Py_ssize_t row_length
    ) noexcept nogil:
        """For each chroma that the picture has."""
        cdef float* values = self.sums
        cdef float gain = self.colour_gain, faint = self.faint_chroma
        cdef Py_ssize_t plane, i
        for plane in range(RED_GREEN, self.pixels.shape[0]):
            self.sample(plane, 1, frames, self.colour_steps)
            self.pool_chroma(self.colour_windows)
            remove_mean(values, self.cells, BATCH, self.mean_removed)
            for i in range(self.cells * BATCH):
                values[i] = <float>NEUTRAL + gain * values[i] / sqrtf(fabsf(values[i]) + faint)
            self.write_bytes(self.cells, rows + (plane - RED_GREEN) * self.cells, row_length)

    cdef void turn_frames(self, const float* frames, float* turned) noexcept nogil:
        """Make each of the frames that were just sampled face its patch's dominant gradient."""
        cdef Py_ssize_t count = self.turns.shape[0], lane, number, best, previous, following
        cdef const float* strength
        cdef float before, peak, after, offset, v, u, length, two = 2
        self.pool_gradients(self.middle, self.turns, self.turn_cutoff)
        for lane in range(self.count):
            strength, best = self.sums + lane, 0
            for number in range(count):
                best = number if strength[number * BATCH] > strength[best * BATCH] else best
            previous, following = (best + count - 1) % count, (best + 1) % count
            before, after = strength[previous * BATCH], strength[following * BATCH]
            peak = strength[best * BATCH]
            offset = (after - before) / (two * ((peak - before) + (peak - after)) or <float>1)
            v = self.turns[best, 0] + offset * (self.turns[following, 0] - self.turns[previous, 0]) / two
            u = self.turns[best, 1] + offset * (self.turns[following, 1] - self.turns[previous, 1]) / two
            length = sqrtf(v * v + u * u)
            turn(frames + 6 * lane, v / length, u / length, turned + 6 * lane)

    cdef void sample(
        self, Py_ssize_t plane, Py_ssize_t finest, const float* frames, const float[::1] steps
    ) noexcept nogil:
        """Cut a batch of patches out of a plane, which begins at level `finest`."""
        cdef const Level* levels = <const Level*>&self.levels[finest, 0]
        cdef Py_ssize_t coarsest = self.levels.shape[0] - 1 - finest, side = steps.shape[0], lane, level, v, u
        cdef const uint8_t* pixels = &self.pixels[plane, 0]
        cdef Placed at
        cdef float[6] frame
        cdef double largest
        cdef float area
        for lane in range(BATCH):
            memcpy(frame, frames + 6 * min(lane, self.count - 1), sizeof(frame))
            shrink(frame, finest)
            area = fabsf(frame[2] * frame[5] - frame[3] * frame[4])
            level, largest = 0, self.widest_step / <double>(steps[1] - steps[0])
            while level < coarsest and largest * largest < area:
                level, largest = level + 1, 2 * largest
            shrink(frame, level)
            for v in range(6):
                at.frame[v][lane] = frame[v]
            at.start[lane], at.width[lane] = levels[level].start, levels[level].columns
            at.last_row[lane], at.last_column[lane] = levels[level].rows - 1, levels[level].columns - 1
        for v in range(side):
            for u in range(side):
                sample_at(&at, pixels, steps[v], steps[u], self.samples + (v * side + u) * BATCH)

    cdef void pool_gradients(
        self, const float[:, :, ::1] windows, const float[:, ::1] directions, float cutoff
    ) noexcept nogil:
        cdef Py_ssize_t side = self.steps.shape[0], per_window = directions.shape[0] * BATCH, v, u, e, window
        cdef float* responses = self.channels
        cdef float* sums = self.sums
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

    cdef void normalise(self, float faint) noexcept nogil:
        """Turn pooled gradients into the values of descriptors."""
        cdef Py_ssize_t cells = self.cells, directions = self.directions.shape[0], i, cell, lane
        cdef Py_ssize_t per_cell = directions * BATCH
        cdef float zero = self.shape_zero, gain = self.shape_gain
        cdef float* values = self.sums
        cdef float* squares = self.channels
        cdef float[BATCH] length
        for i in range(cells * per_cell):
            values[i] = sqrtf(values[i])
        for i in range(directions):
            remove_mean(values + i * BATCH, cells, per_cell, self.mean_removed)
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

    cdef void write_bytes(self, Py_ssize_t columns, uint8_t* rows, Py_ssize_t row_length) noexcept nogil:
        cdef uint8_t[BATCH] rounded
        cdef const float* values = self.sums
        cdef Py_ssize_t count = self.count, i, lane
        for i in range(columns):
            for lane in range(BATCH):
                rounded[lane] = as_byte(values[i * BATCH + lane])
            for lane in range(count):
                rows[lane * row_length + i] = rounded[lane]

    cdef void pool_chroma(self, const float[:, :, ::1] windows) noexcept nogil:
        cdef Py_ssize_t count = windows.shape[1] * windows.shape[2], i, window
        cdef float* samples = self.samples
        cdef float weight
        for i in range(count * BATCH):
            samples[i] -= <float>NEUTRAL
        memset(self.sums, 0, windows.shape[0] * BATCH * sizeof(float))
        for window in range(windows.shape[0]):
            for i in range(count):
                weight = (&windows[window, 0, 0])[i]
                add_weighted(&self.sums[window * BATCH], weight, samples + i * BATCH, BATCH)
