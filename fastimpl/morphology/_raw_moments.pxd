# The raw moments of chosen nodes, as exact integers: in 64 bits, or in 128 if 64 could overflow.
#
# A row has few runs of pixels with the same innermost chosen node, and each run is added whole, from a
# table of sums of powers.

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from fastimpl._simd.integers cimport add_four
from fastimpl._simd.lists cimport list_negatives
from fastimpl._simd.memory cimport ints_only, prefetch, rounded_up

cdef extern from *:
    ctypedef unsigned long narrow_t "uint64_t"  # Cython would take uint64_t for wrapping_t
    ctypedef long long wide_t "__int128"
    ctypedef unsigned long long wrapping_t "unsigned __int128"

ctypedef fused Sum:
    narrow_t
    wrapping_t

cdef enum:
    RUNS_AHEAD = 24  # by which memory is fetched early


cdef inline double rounded(Sum value) noexcept nogil:
    """The signed value as a double. Converting 128 bits is a library call, and is seldom needed."""
    if Sum is wrapping_t and <wide_t>value != <int64_t>value:
        return <double><wide_t>value
    return <double><int64_t>value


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


cdef inline Plan plan_of(tables):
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


cdef inline void find_owners(
    const int32_t[::1] parent, const int32_t* nodes, Py_ssize_t count, int32_t* owner
) noexcept nogil:
    """Regions are the chosen nodes, by position. A node's owner is the smallest that holds it, or -1."""
    cdef Py_ssize_t node, region
    memset(owner - 1, 0xFF, (parent.shape[0] + 1) * sizeof(int32_t))
    for region in range(count):
        owner[nodes[region]] = region
    # Positions rise towards the leaves, so the nearest region has the largest.
    for node in range(nodes[0] + 1, parent.shape[0] if count < parent.shape[0] else 0):
        owner[node] = max(owner[node], owner[parent[node]])


cdef inline Py_ssize_t find_runs(
    const int32_t* nodes, Py_ssize_t columns, const int32_t* owner, int32_t least, ints_only row, Run* runs
) noexcept nogil:
    """The runs of one row whose region is `least` or more. Returns how many there are.

    `row` is scratch for three rows and two entries.
    """
    cdef int32_t* region = row + 1
    cdef int32_t* changes = region + columns
    cdef int32_t* starts = changes + columns
    cdef Py_ssize_t x, i, count, kept = 0
    row[0] = -2  # so that a run starts in the first column
    for x in range(columns):
        region[x] = owner[nodes[x]]
    for x in range(columns):
        changes[x] = -(region[x] != region[x - 1])
    count = list_negatives(changes, columns, starts)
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
            prefetch(before + runs[min(i + RUNS_AHEAD, count - 1)].stop * stride)
            own[0] += runs[i].stop - runs[i].start
            for order in range(1, stride):
                own[order] += <Sum>(<uint64_t>last[order] - <uint64_t>first[order]) * <uint64_t>powers[order]
        else:
            for order in range(stride):
                own[order] += (last[order] - first[order]) * powers[order]


cdef inline void widen(int64_t* side, int axes, int64_t start, int64_t stop) noexcept nogil:
    side[0] = min(side[0], start)
    side[axes] = max(side[axes], stop)


cdef inline int sum_runs(
    const int32_t[:, :, ::1] node_of_pixel, const int32_t* owner, const Plan* plan, bint whole,
    Sum* sums, int64_t* boxes,
) except -1 nogil:
    """Add each region's own pixels to its raw moments, and to its box."""
    cdef Py_ssize_t columns = node_of_pixel.shape[2], stride = plan.stride, x, y, z, order, i, count
    cdef Sum* powers = <Sum*>calloc(columns + 2, stride * sizeof(Sum) + sizeof(Run) + 3 * sizeof(int32_t))
    if not powers:
        with gil:
            raise MemoryError()
    cdef Sum* before = powers + stride  # [x, order]: the sum of the powers of the columns below x
    cdef Run* runs = <Run*>(before + (columns + 1) * stride)
    cdef int32_t* row = <int32_t*>(runs + columns + 1)
    cdef int64_t* box
    cdef int axes = plan.axes
    cdef Py_ssize_t five_stride = 12 if sizeof(Sum) == 8 else 10
    for x in range(columns):
        fill_powers(powers, plan, x, 1, 1)
        for order in range(stride):
            before[(x + 1) * stride + order] = before[x * stride + order] + powers[order]
    for z in range(node_of_pixel.shape[0]):
        for y in range(node_of_pixel.shape[1]):
            count = find_runs(&node_of_pixel[z, y, 0], columns, owner, whole, row, runs)
            if count + whole == 0:
                continue
            fill_powers(powers, plan, 1, y, z)
            runs[count] = Run(0, columns, 0)
            # Constant strides give the centroid, the covariance and the paper's five a loop each.
            if stride == 4:
                add_runs(sums, 4, plan.narrow_factors, before, powers, runs, count + whole)
            elif stride == 8:
                add_runs(sums, 8, plan.narrow_factors, before, powers, runs, count + whole)
            elif stride == five_stride:
                add_runs(sums, five_stride, plan.narrow_factors, before, powers, runs, count + whole)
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


cdef inline void* raw_moments(
    const int32_t[::1] parent,
    const int32_t[:, :, ::1] node_of_pixel,
    const int32_t* nodes,
    Py_ssize_t count,
    const Plan* plan,
    bint whole,
    const int32_t* owner,
    int64_t* boxes,
) except NULL nogil:
    """`plan.stride` sums for each of the nodes, for the caller to free. `owner` and `boxes` may be NULL."""
    cdef Py_ssize_t stride = plan.stride, axes = plan.axes, region, up, i
    cdef Py_ssize_t row_size = stride * (sizeof(narrow_t) if plan.narrow else sizeof(wrapping_t))
    cdef Py_ssize_t size = count * row_size
    cdef char* sums = <char*>calloc(1, size + (0 if owner else (1 + parent.shape[0]) * sizeof(int32_t)))
    if not sums:
        with gil:
            raise MemoryError()
    cdef int64_t* box
    if not owner:
        owner = <int32_t*>(sums + size) + 1  # The place before it is for pixels outside the mask.
        find_owners(parent, nodes, count, <int32_t*>owner)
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
