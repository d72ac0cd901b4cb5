# vectorised
"""The inertia of every node, and any moments of chosen nodes. Each .pxd below says why it is fast."""

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.stdlib cimport free

from fastimpl.morphology._central_moments cimport Measures, measure_nodes
from fastimpl.morphology._inertia cimport (
    add_to_parents, area_times_inertia, finish, own_sums, shapes_from_sums
)
from fastimpl.morphology._raw_moments cimport Plan, plan_of, raw_moments, wrapping_t

cdef enum:
    BLOCK = 512


def shapes(
    const int32_t[::1] parent,
    const int32_t[:, ::1] node_of_pixel,
    uint64_t[::1] zeros,
    bint noncompactness,
    int64_t[::1] area,
    double[::1] shape,
):
    """A block of nodes is finished while its sums are still in the cache."""
    cdef uint64_t* sums
    cdef Py_ssize_t block, start, stop
    with nogil:
        sums = own_sums(node_of_pixel, zeros)
        for block in range((area.shape[0] - 1) // BLOCK, -1, -1):
            start = block * BLOCK
            stop = min(start + BLOCK, area.shape[0])
            add_to_parents(&parent[0], start, stop, sums)
            shapes_from_sums(sums + 4 * start, stop - start, noncompactness, &area[start], &shape[start])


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
    cdef Py_ssize_t count = area.shape[0], node
    with nogil:
        raw = <wrapping_t*>raw_moments(parent, node_of_pixel, &every_node[0], count, &plan, False, NULL, NULL)
        for node in range(count):
            m = raw + node * plan.stride
            area[node] = <int64_t>m[0]
            shape[node] = area_times_inertia(area[node], <uint64_t>m[1], <uint64_t>m[2], m[3] + m[4])
        free(raw)
        finish(&area[0], &shape[0], count, noncompactness)


def measure(
    const int32_t[::1] parent,
    const int32_t[:, :, ::1] node_of_pixel,
    const int32_t[::1] nodes,
    tables,
    bint whole,
    const int32_t[::1] owners,
    int64_t[::1] area,
    double[:, ::1] centroid,
    double[:, ::1] central,
    int64_t[:, ::1] box,
):
    """See `measure_nodes`. `owners` and `box` may be None."""
    cdef Plan plan = plan_of(tables)
    cdef Measures out = Measures(&area[0], &centroid[0, 0], NULL, NULL)
    cdef const int32_t* owner = NULL
    if owners is not None:
        owner = &owners[1]
    if box is not None:
        out.box = &box[0, 0]
    if plan.wanted_count:
        out.central = &central[0, 0]
    with nogil:
        measure_nodes(parent, node_of_pixel, &nodes[0], nodes.shape[0], &plan, whole, owner, out)
