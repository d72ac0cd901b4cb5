# vectorised
"""Moments as exact integers, which are rounded at the same step as the oracle's.

The inertia of every node needs four 64-bit sums, and a pixel adds to all of them in one vector step. Other
moments are summed over the chosen nodes alone. A row has few runs of pixels with the same innermost chosen
node, and each is added whole, from a table of sums of powers; in 128 bits if 64 could overflow.
"""

from libc.math cimport sqrt
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from fastimpl._simd.integers cimport add_four
from fastimpl._simd.memory cimport blocks, doubles_only, ints_only, prefetch, rounded_up

cdef extern from *:
    ctypedef unsigned long narrow_t "uint64_t"  # Cython would take uint64_t for wrapping_t
    ctypedef long long wide_t "__int128"
    ctypedef unsigned long long wrapping_t "unsigned __int128"

ctypedef fused Sum:
    narrow_t
    wrapping_t

ctypedef fused Number:
    narrow_t
    wrapping_t
    double

cdef enum:
    BLOCK = 512
    AHEAD = 96  # pixels or nodes, by which memory is fetched early
    RUNS_AHEAD = 24
    BATCH = 32  # nodes whose origins move side by side
    MOST_ORDERS = 16

cdef double TWO_PI = 2 * 3.141592653589793


cdef inline double rounded(Sum value) noexcept nogil:
    """The signed value as a double. Converting 128 bits is a library call, and is seldom needed."""
    if Sum is wrapping_t and <wide_t>value != <int64_t>value:
        return <double><wide_t>value
    return <double><int64_t>value


cdef inline double area_times_inertia(
    uint64_t area, uint64_t x, uint64_t y, wrapping_t squares
) noexcept nogil:
    return rounded[wrapping_t](squares * area - <wrapping_t>x * x - <wrapping_t>y * y)


cdef inline void sum_row(
    const int32_t* nodes, Py_ssize_t columns, Py_ssize_t readable, uint64_t y, uint64_t* sums
) noexcept nogil:
    """Differences carry (1, x, y, x^2 + y^2) along the row."""
    cdef uint64_t[4] pixel = [1, 0, y, y * y]
    cdef uint64_t[4] step = [0, 1, 0, 1]
    cdef uint64_t[4] bend = [0, 0, 0, 2]
    cdef Py_ssize_t x, ahead = min(<Py_ssize_t>AHEAD, readable - columns)
    for x in range(columns):
        prefetch(sums + 4 * <Py_ssize_t>nodes[x + ahead])
        add_four(sums + 4 * <Py_ssize_t>nodes[x], pixel)
        add_four(pixel, step)
        add_four(step, bend)


cdef inline void finish(
    const int64_t* area, doubles_only shape, Py_ssize_t count, bint noncompactness
) noexcept nogil:
    """Turn area x inertia into the inertia, or into the noncompactness."""
    cdef Py_ssize_t node
    cdef double size
    for node in range(count):
        size = <int32_t>area[node]
        shape[node] /= size
        if noncompactness:
            shape[node] = TWO_PI * (shape[node] / (size * size) + 1.0 / (6.0 * size))


def shapes(
    const int32_t[::1] parent,
    const int32_t[:, ::1] node_of_pixel,
    uint64_t[::1] zeros,
    bint noncompactness,
    int64_t[::1] area,
    double[::1] shape,
):
    """`zeros` has four entries for each node, four for the pixels outside the mask, and four to spare."""
    # Sums that straddled two cache lines would be fetched ahead only in part.
    cdef uint64_t* sums = &zeros[8] - <size_t>&zeros[0] % 32 // 8
    cdef const uint64_t* m
    cdef Py_ssize_t rows = node_of_pixel.shape[0], columns = node_of_pixel.shape[1]
    cdef Py_ssize_t y, block, start, stop, node
    with nogil:
        for y in range(rows):
            sum_row(&node_of_pixel[y, 0], columns, (rows - y) * columns, y, sums)
        for block in range((area.shape[0] - 1) // BLOCK, -1, -1):
            start = block * BLOCK
            stop = min(start + BLOCK, area.shape[0])
            for node in range(stop - 1, max(start, 1) - 1, -1):
                prefetch(sums + 4 * <Py_ssize_t>parent[max(node - AHEAD, 0)])
                add_four(sums + 4 * <Py_ssize_t>parent[node], sums + 4 * node)
            for node in range(start, stop):
                m = sums + 4 * node
                area[node] = m[0]
                shape[node] = area_times_inertia(m[0], m[1], m[2], m[3])
            finish(&area[start], &shape[start], stop - start, noncompactness)


cdef struct Factor:
    int32_t lower, axis


cdef struct Summand:
    int32_t target, source, coefficient, shift_count
    int32_t[4] shifts


cdef struct Wanted:
    int32_t order, degree


cdef struct Plan:
    # See `_Plan` in moments.py.
    int axes
    bint narrow, narrow_factors
    Py_ssize_t order_count, summand_count, wanted_count, stride
    const Factor* factors
    const Summand* summands
    const Wanted* wanted


cdef Plan plan_of(tables):
    """The caller keeps `tables` alive."""
    cdef Plan plan
    cdef bytes factors, summands, wanted
    plan.axes, plan.narrow, plan.narrow_factors, factors, summands, wanted = tables
    plan.factors, plan.order_count = <const Factor*><char*>factors, len(factors) // sizeof(Factor)
    plan.summands, plan.summand_count = <const Summand*><char*>summands, len(summands) // sizeof(Summand)
    plan.wanted, plan.wanted_count = <const Wanted*><char*>wanted, len(wanted) // sizeof(Wanted)
    plan.stride = rounded_up(plan.order_count, 4 if plan.narrow else 1)
    return plan


cdef struct Run:
    int32_t start, stop, region


cdef void find_owners(const int32_t[::1] parent, const int32_t[::1] nodes, int32_t* owner) noexcept nogil:
    """Regions are the chosen nodes, by position. A node's owner is the smallest that holds it, or -1."""
    cdef Py_ssize_t node, region
    memset(owner - 1, 0xFF, (parent.shape[0] + 1) * sizeof(int32_t))
    for region in range(nodes.shape[0]):
        owner[nodes[region]] = region
    # Positions rise towards the leaves, so the nearest region has the largest.
    for node in range(nodes[0] + 1, parent.shape[0] if nodes.shape[0] < parent.shape[0] else 0):
        owner[node] = max(owner[node], owner[parent[node]])


cdef inline Py_ssize_t find_runs(
    const int32_t* nodes, Py_ssize_t columns, const int32_t* owner, int32_t least, ints_only row, Run* runs
) noexcept nogil:
    """The runs of one row whose region is `least` or more. Returns how many there are.

    `row` is scratch for two rows and two entries.
    """
    cdef int32_t* region = row + 1
    cdef int32_t* starts = region + columns
    cdef Py_ssize_t x, i, count = 0, kept = 0
    row[0] = -2  # so that a run starts in the first column
    for x in range(columns):
        region[x] = owner[nodes[x]]
    for x in range(columns):
        starts[count] = x
        count += region[x] != region[x - 1]
    starts[count] = columns
    for i in range(count):
        runs[kept] = Run(starts[i], starts[i + 1], region[starts[i]])
        kept += region[starts[i]] >= least
    return kept


cdef inline void fill_powers(
    Sum* powers, const Plan* plan, uint64_t x, uint64_t y, uint64_t z
) noexcept nogil:
    cdef uint64_t[3] position = [x, y, z]
    cdef Py_ssize_t order
    powers[0] = 1
    for order in range(1, plan.order_count):
        powers[order] = powers[plan.factors[order].lower] * position[plan.factors[order].axis]


cdef inline void add_runs(
    Sum* sums, Py_ssize_t stride, bint narrow_factors, const Sum* before, const Sum* powers, const Run* runs,
    Py_ssize_t count,
) noexcept nogil:
    cdef const Sum* first
    cdef const Sum* last
    cdef Sum* own
    cdef narrow_t[4] four
    cdef Py_ssize_t i, order, group
    for i in range(count):
        prefetch(sums + runs[min(i + RUNS_AHEAD, count - 1)].region * stride)
        first = before + runs[i].start * stride
        last = before + runs[i].stop * stride
        own = sums + runs[i].region * stride
        if Sum is narrow_t:
            for group in range(0, stride, 4):
                for order in range(4):
                    four[order] = (last[group + order] - first[group + order]) * powers[group + order]
                add_four(<uint64_t*>own + group, <uint64_t*>four)
        elif narrow_factors:
            for order in range(stride):
                own[order] += <Sum><uint64_t>(last[order] - first[order]) * <uint64_t>powers[order]
        else:
            for order in range(stride):
                own[order] += (last[order] - first[order]) * powers[order]


cdef inline void widen(int64_t* side, int axes, int64_t start, int64_t stop) noexcept nogil:
    side[0] = min(side[0], start)
    side[axes] = max(side[axes], stop)


cdef int sum_runs(
    const int32_t[:, :, ::1] node_of_pixel, const int32_t* owner, const Plan* plan, bint whole,
    Sum* sums, int64_t* boxes,
) except -1 nogil:
    """Add each region's own pixels to its raw moments, and to its box."""
    cdef Py_ssize_t columns = node_of_pixel.shape[2], stride = plan.stride, x, y, z, order, i, count
    cdef Sum* powers = <Sum*>calloc(columns + 2, stride * sizeof(Sum) + sizeof(Run) + 2 * sizeof(int32_t))
    if not powers:
        with gil:
            raise MemoryError()
    cdef Sum* before = powers + stride  # [x, order]: the sum of the powers of the columns below x
    cdef Run* runs = <Run*>(before + (columns + 1) * stride)
    cdef int32_t* row = <int32_t*>(runs + columns + 1)
    cdef int64_t* box
    cdef int axes = plan.axes
    for x in range(columns):
        fill_powers(powers, plan, x, 1, 1)
        for order in range(stride):
            before[(x + 1) * stride + order] = before[x * stride + order] + powers[order]
    for z in range(node_of_pixel.shape[0]):
        for y in range(node_of_pixel.shape[1]):
            fill_powers(powers, plan, 1, y, z)
            count = find_runs(&node_of_pixel[z, y, 0], columns, owner, whole, row, runs)
            runs[count] = Run(0, columns, 0)
            # Constant strides give the centroid, the covariance and the paper's five a loop each.
            if stride == 4:
                add_runs(sums, 4, plan.narrow_factors, before, powers, runs, count + whole)
            elif stride == 8:
                add_runs(sums, 8, plan.narrow_factors, before, powers, runs, count + whole)
            elif stride == 10:
                add_runs(sums, 10, plan.narrow_factors, before, powers, runs, count + whole)
            else:
                add_runs(sums, stride, plan.narrow_factors, before, powers, runs, count + whole)
            for i in range(count if boxes else 0):
                box = boxes + 2 * axes * <Py_ssize_t>runs[i].region
                widen(box + axes - 1, axes, runs[i].start, runs[i].stop)
                widen(box + axes - 2, axes, y, y + 1)
                if axes == 3:
                    widen(box, axes, z, z + 1)
    free(powers)
    return 0


cdef void* raw_moments(
    const int32_t[::1] parent,
    const int32_t[:, :, ::1] node_of_pixel,
    const int32_t[::1] nodes,
    const Plan* plan,
    bint whole,
    int64_t* boxes,
) except NULL nogil:
    """`plan.stride` sums for each of the nodes, for the caller to free. `boxes` may be NULL."""
    cdef Py_ssize_t count = nodes.shape[0], stride = plan.stride, axes = plan.axes, region, up, i
    cdef Py_ssize_t row_size = stride * (sizeof(narrow_t) if plan.narrow else sizeof(wrapping_t))
    cdef Py_ssize_t size = count * row_size
    cdef char* sums = <char*>calloc(1, size + (1 + parent.shape[0]) * sizeof(int32_t))
    if not sums:
        with gil:
            raise MemoryError()
    cdef int32_t* owner = <int32_t*>(sums + size) + 1  # The place before it is for pixels outside the mask.
    cdef int64_t* box
    find_owners(parent, nodes, owner)
    for region in range(count if boxes else 0):
        for i in range(axes):
            boxes[2 * axes * region + i] = INT64_MAX
            boxes[2 * axes * region + axes + i] = 0
    if plan.narrow:
        sum_runs(node_of_pixel, owner, plan, whole, <narrow_t*>sums, boxes)
    else:
        sum_runs(node_of_pixel, owner, plan, whole, <wrapping_t*>sums, boxes)
    for region in range(count - 1, 0, -1):
        up = owner[parent[nodes[region]]]
        prefetch(sums + owner[parent[nodes[max(region - RUNS_AHEAD, 0)]]] * row_size)
        if up < <int>whole:
            continue
        for i in range(0, stride if plan.narrow else 0, 4):
            add_four(<uint64_t*>sums + up * stride + i, <uint64_t*>sums + region * stride + i)
        for i in range(0 if plan.narrow else stride):
            (<wrapping_t*>sums)[up * stride + i] += (<wrapping_t*>sums)[region * stride + i]
        for i in range(axes if boxes else 0):
            box = boxes + 2 * axes * region + i
            widen(boxes + 2 * axes * up + i, axes, box[0], box[axes])
    return sums


cdef inline void move(
    Number* moved, const Number* sums, const Number* shift, const Plan* plan, Py_ssize_t count
) noexcept nogil:
    """The oracle's `moved`, for every order and a batch of nodes. Each array has rows of BATCH."""
    cdef Number[BATCH] term
    cdef const Summand* summand
    cdef Py_ssize_t row, i, k
    memset(moved, 0, plan.order_count * BATCH * sizeof(Number))
    for row in range(plan.summand_count):
        summand = plan.summands + row
        for i in range(count):
            term[i] = summand.coefficient * sums[summand.source * BATCH + i]
        for k in range(summand.shift_count):
            for i in range(count):
                term[i] *= shift[summand.shifts[k] * BATCH + i]
        for i in range(count):
            moved[summand.target * BATCH + i] += term[i]


cdef inline void find_divisors(
    const int64_t* areas, Py_ssize_t count, int degree, double* out
) noexcept nogil:
    """A^(1 + degree / 2), multiplied in the oracle's order; or 1 for a negative degree."""
    cdef Py_ssize_t i, _
    for i in range(count):
        out[i] = 1 if degree < 0 else areas[i] * sqrt(areas[i]) if degree % 2 else areas[i]
    for _ in range(degree // 2):
        for i in range(count):
            out[i] *= areas[i]


cdef void centre(
    const Sum* raw, Py_ssize_t count, const Plan* plan, int64_t* areas, double* centroids, double* results
) noexcept nogil:
    """From the raw moments of a batch of nodes to their areas, centroids and central moments."""
    cdef Sum[MOST_ORDERS * BATCH] sums, near
    cdef Sum[3 * BATCH] whole
    cdef double[MOST_ORDERS * BATCH] floats, central
    cdef double[3 * BATCH] fraction
    cdef Py_ssize_t i, order, axis, at
    cdef int64_t area, first_moment, quotient
    for i in range(count):
        area = <int64_t>raw[i * plan.stride]
        areas[i] = area
        for axis in range(plan.axes):
            at = axis * BATCH + i
            first_moment = <int64_t>raw[i * plan.stride + 1 + axis]
            quotient = first_moment // area
            whole[at] = <Sum>-quotient
            fraction[at] = -(<double>(first_moment - quotient * area) / area)
            centroids[(i + 1) * plan.axes - 1 - axis] = quotient - fraction[at]
    if not plan.wanted_count:
        return
    for order in range(plan.order_count):
        for i in range(count):
            sums[order * BATCH + i] = raw[i * plan.stride + order]
    move(&near[0], &sums[0], &whole[0], plan, count)
    for order in range(plan.order_count):
        for i in range(count):
            floats[order * BATCH + i] = rounded(near[order * BATCH + i])
    move(&central[0], &floats[0], &fraction[0], plan, count)
    for order in range(plan.wanted_count):
        at = plan.wanted[order].order * BATCH
        find_divisors(areas, count, plan.wanted[order].degree, floats)
        for i in range(count):
            results[i * plan.wanted_count + order] = central[at + i] / floats[i]


def measure(
    const int32_t[::1] parent,
    const int32_t[:, :, ::1] node_of_pixel,
    const int32_t[::1] nodes,
    tables,
    bint whole,
    int64_t[::1] area,
    double[:, ::1] centroid,
    double[:, ::1] central,
    int64_t[:, ::1] box,
):
    """Measure one or more nodes, given in rising order. `box` may be None.

    With `whole`, the first node is the whole image, and is summed by rows. Its box is not found.
    """
    cdef Plan plan = plan_of(tables)
    cdef int64_t* boxes = NULL if box is None else &box[0, 0]
    cdef double* mu = NULL
    cdef Py_ssize_t batch, at, count
    cdef void* raw
    with nogil:
        raw = raw_moments(parent, node_of_pixel, nodes, &plan, whole, boxes)
        for batch in range(blocks(nodes.shape[0], BATCH)):
            at = batch * BATCH
            count = min(<Py_ssize_t>BATCH, nodes.shape[0] - at)
            if plan.wanted_count:
                mu = &central[at, 0]
            if plan.narrow:
                centre(<narrow_t*>raw + at * plan.stride, count, &plan, &area[at], &centroid[at, 0], mu)
            else:
                centre(<wrapping_t*>raw + at * plan.stride, count, &plan, &area[at], &centroid[at, 0], mu)
        free(raw)


def wide_shapes(
    const int32_t[::1] parent,
    const int32_t[:, :, ::1] node_of_pixel,
    const int32_t[::1] every_node,
    tables,
    bint noncompactness,
    int64_t[::1] area,
    double[::1] shape,
):
    """`shapes` where the sum of squares may pass 64 bits, from a wide plan of 1, x, y, x^2 and y^2."""
    cdef Plan plan = plan_of(tables)
    cdef wrapping_t* raw
    cdef const wrapping_t* m
    cdef Py_ssize_t node
    with nogil:
        raw = <wrapping_t*>raw_moments(parent, node_of_pixel, every_node, &plan, False, NULL)
        for node in range(area.shape[0]):
            m = raw + node * plan.stride
            area[node] = <int64_t>m[0]
            shape[node] = area_times_inertia(area[node], <uint64_t>m[1], <uint64_t>m[2], m[3] + m[4])
        free(raw)
        finish(&area[0], &shape[0], area.shape[0], noncompactness)
