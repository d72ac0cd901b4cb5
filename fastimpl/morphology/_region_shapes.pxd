# The boxes and moments of a few nested regions, from one pass over the pixels.
#
# A row has few runs of pixels with the same innermost region. They are found without a branch, each is added
# whole from a table of sums of powers, and the regions then hand their sums outwards. The sums are exact,
# and become floats in the order of refimpl.morphology.moments.Moments. That class serves any moments of any
# nodes; fixing them here unrolls the loops and spares a hundred NumPy calls.

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint64_t
from libc.stdlib cimport calloc

cdef extern from *:
    ctypedef long long wide "__int128"
    ctypedef unsigned long long wrapping "unsigned __int128"


cdef struct Powers:
    wrapping x
    wrapping y


cdef struct Shape:
    int64_t area
    int32_t top
    int32_t left
    int32_t bottom
    int32_t right
    wrapping xy
    Powers sums[4]  # of the first to the fourth powers


# One axis of a shape: sums of powers about the centroid rounded down, which is `origin`.
cdef struct Axis:
    int64_t origin
    double sums[5]


cdef struct Run:
    int32_t start
    int32_t stop
    int32_t region


cdef inline Py_ssize_t find_starts(
    const int32_t* node, Py_ssize_t width, const int32_t* owner, int32_t* starts
) noexcept nogil:
    # Where each run of one owner starts in a row, and then the width. Returns how many runs there are.
    cdef Py_ssize_t x
    cdef Py_ssize_t count = 0
    cdef int32_t region
    cdef int32_t previous = -2
    for x in range(width):
        region = owner[node[x]]
        starts[count] = x
        count += region != previous
        previous = region
    starts[count] = width
    return count


cdef inline Py_ssize_t find_runs(
    const int32_t* node, Py_ssize_t width, const int32_t* owner, int32_t least, int32_t* starts, Run* runs
) noexcept nogil:
    # The runs of one row whose owner is `least` or more.
    cdef Py_ssize_t i
    cdef Py_ssize_t count = find_starts(node, width, owner, starts), kept = 0
    cdef int32_t region
    for i in range(count):
        region = owner[node[starts[i]]]
        runs[kept] = Run(starts[i], starts[i + 1], region)
        kept += region >= least
    return kept


cdef inline void add_run(
    Shape* shape,
    int order,
    int32_t start,
    int32_t stop,
    int32_t y,
    const wrapping* before,
    const wrapping* of_y,
) noexcept nogil:
    cdef uint64_t length = stop - start
    cdef const wrapping* first = before + <Py_ssize_t>start * order
    cdef const wrapping* last = before + <Py_ssize_t>stop * order
    cdef int power
    shape.area += length
    shape.xy += <wrapping><uint64_t>(last[0] - first[0]) * <uint64_t>y
    for power in range(order):
        shape.sums[power].x += last[power] - first[power]
        shape.sums[power].y += of_y[power] * length
    if order == 2:
        shape.top = min(shape.top, y)
        shape.left = min(shape.left, start)
        shape.bottom = y + 1
        shape.right = max(shape.right, stop)


cdef inline void add_shape(Shape* outer, const Shape* inner) noexcept nogil:
    cdef int power
    outer.area += inner.area
    outer.xy += inner.xy
    for power in range(4):
        outer.sums[power].x += inner.sums[power].x
        outer.sums[power].y += inner.sums[power].y
    outer.top = min(outer.top, inner.top)
    outer.left = min(outer.left, inner.left)
    outer.bottom = max(outer.bottom, inner.bottom)
    outer.right = max(outer.right, inner.right)


cdef inline void powers_of(uint64_t value, int order, wrapping* powers) noexcept nogil:
    cdef int power
    powers[0] = value
    for power in range(1, order):
        powers[power] = powers[power - 1] * value


cdef inline Shape* measured_shapes(
    const int32_t[:, ::1] node_of_pixel,
    const int32_t* owner,
    const int32_t* up,
    Py_ssize_t count,
    int order,
    bint first_is_whole,
) noexcept nogil:
    # The order is 2, with boxes, or 4. `owner` and `up` are -1 for no region. If region 0 is the whole image,
    # it is measured by rows. The caller frees the result, which is NULL if there is no memory.
    cdef Py_ssize_t width = node_of_pixel.shape[1]
    cdef size_t per_column = order * sizeof(wrapping) + sizeof(Run) + sizeof(int32_t)
    cdef Shape* shapes = <Shape*>calloc(1, count * sizeof(Shape) + (width + 1) * per_column)
    if not shapes:
        return NULL
    cdef wrapping* before = <wrapping*>(shapes + count)  # [x, p]: the sum of the powers below x
    cdef Run* runs = <Run*>(before + (width + 1) * order)
    cdef int32_t* starts = <int32_t*>(runs + width + 1)
    cdef int32_t least = first_is_whole
    cdef wrapping[4] powers
    cdef Py_ssize_t x, y, i
    for x in range(width):
        powers_of(x, order, powers)
        for i in range(order):
            before[(x + 1) * order + i] = before[x * order + i] + powers[i]
    for i in range(count):
        shapes[i].top = INT32_MAX
        shapes[i].left = INT32_MAX
    for y in range(node_of_pixel.shape[0]):
        powers_of(y, order, powers)
        if first_is_whole:
            add_run(shapes, order, 0, width, y, before, powers)
        for i in range(find_runs(&node_of_pixel[y, 0], width, owner, least, starts, runs)):
            add_run(&shapes[runs[i].region], order, runs[i].start, runs[i].stop, y, before, powers)
    for i in range(count - 1, 0, -1):
        if up[i] >= least:
            add_shape(&shapes[up[i]], &shapes[i])
    return shapes


cdef inline double rounded(wrapping value) noexcept nogil:
    # Converting 128 bits is a library call, and is seldom needed.
    return <double><int64_t>value if <wide>value == <int64_t>value else <double><wide>value


cdef inline Axis axis_of(const Shape* shape, bint columns, int order) noexcept nogil:
    # Horner's steps move the origin. They may wrap around, but the results fit.
    cdef wrapping[5] sums
    cdef Axis axis
    cdef int power, done
    sums[0] = shape.area
    for power in range(order):
        sums[power + 1] = shape.sums[power].x if columns else shape.sums[power].y
    axis.origin = <int64_t>sums[1] // shape.area
    for done in range(order):
        for power in range(order, done, -1):
            sums[power] -= sums[power - 1] * <uint64_t>axis.origin
    for power in range(order + 1):
        axis.sums[power] = rounded(sums[power])
    return axis


cdef inline double mean(const Axis* axis) noexcept nogil:
    return axis.origin + axis.sums[1] / axis.sums[0]


cdef inline double central(const Axis* axis, int order) noexcept nogil:
    cdef double shift = -axis.sums[1] / axis.sums[0]
    cdef double total = 0
    cdef double term
    cdef int binomial = 1
    cdef int power, _
    for power in range(order + 1):
        term = binomial * axis.sums[power]
        for _ in range(order - power):
            term *= shift
        total += term
        binomial = binomial * (order - power) // (power + 1)
    return total


cdef inline double central_product(const Shape* shape, const Axis* x, const Axis* y) noexcept nogil:
    cdef double area = shape.area
    cdef double dx = -x.sums[1] / area
    cdef double dy = -y.sums[1] / area
    cdef wrapping x_sum = shape.sums[0].x - <uint64_t>(x.origin * shape.area)
    cdef double xy = rounded(shape.xy - shape.sums[0].y * <uint64_t>x.origin - x_sum * <uint64_t>y.origin)
    return 0.0 + area * dx * dy + y.sums[1] * dx + x.sums[1] * dy + xy
