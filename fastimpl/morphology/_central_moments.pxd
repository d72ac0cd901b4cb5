# From exact raw moments to central ones, which are rounded at the same step as the oracle's.

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from fastimpl._simd.memory cimport blocks
from fastimpl.morphology._raw_moments cimport Plan, Sum, Summand, narrow_t, raw_moments, rounded, wrapping_t

ctypedef fused Number:
    narrow_t
    wrapping_t
    double

cdef enum:
    BATCH = 32  # nodes whose origins move side by side
    MOST_ORDERS = 16


cdef struct Measures:
    # See `Measures` in moments.py. `box` may be NULL.
    int64_t* area
    double* centroid
    double* central
    int64_t* box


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


cdef inline void centre(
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


cdef inline int measure_nodes(
    const int32_t[::1] parent,
    const int32_t[:, :, ::1] node_of_pixel,
    const int32_t* nodes,
    Py_ssize_t count,
    const Plan* plan,
    bint whole,
    const int32_t* owner,
    Measures out,
) except -1 nogil:
    """Measure one or more nodes, given in rising order.

    With `whole`, the first node is the whole image, and is summed by rows. Its box is not found. `owner` is
    what `find_owners` gives, if the caller has that already, and else NULL.
    """
    cdef void* raw = raw_moments(parent, node_of_pixel, nodes, count, plan, whole, owner, out.box)
    cdef Py_ssize_t batch, at, size
    cdef double* centroid
    cdef double* central
    for batch in range(blocks(count, BATCH)):
        at = batch * BATCH
        size = min(<Py_ssize_t>BATCH, count - at)
        centroid = out.centroid + at * plan.axes
        central = out.central + at * plan.wanted_count if plan.wanted_count else NULL
        if plan.narrow:
            centre(<narrow_t*>raw + at * plan.stride, size, plan, out.area + at, centroid, central)
        else:
            centre(<wrapping_t*>raw + at * plan.stride, size, plan, out.area + at, centroid, central)
    free(raw)
    return 0
