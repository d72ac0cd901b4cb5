# Local pattern spectra of many regions in one pass over the nodes.
#
# The oracle walks each region's descendants, and so meets a node once for each region around it. But along
# a chain of ever larger regions, a node's area bin only falls. So a node is added where it enters a bin and
# subtracted where it leaves, and each region's sums are then handed on to the next one out. The sums are
# integers, so their order does not matter.

from libc.stdint cimport int32_t, int64_t, uint8_t

from fastimpl.morphology._nesting cimport Heights, climb, heights_of, inherit_owners, ticks_between


# Region 0 is the root, and its own parent. `leap` is a further ancestor, at the distances of Myers's
# skew-binary lists, by which any ancestor is found in a logarithmic number of moves.
cdef struct Nest:
    const int64_t* edges
    int64_t* volumes
    int32_t* up
    int32_t* leap
    Py_ssize_t area_bins
    Py_ssize_t shape_bins


def measurement_regions(
    int32_t[::1] link,
    const int64_t[::1] area,
    const int64_t[::1] by_area,
    double growth,
    int32_t[::1] nodes,
):
    cdef Py_ssize_t rank
    cdef int32_t* node
    with nogil:
        for rank in range(by_area.shape[0]):
            node = &nodes[by_area[rank]]
            node[0] = climb(&link[0], &area[0], node[0], <int64_t>(growth * area[node[0]]))


cdef void link_regions(
    Nest* nest, int32_t* depth, const int32_t[::1] regions, const int32_t* parent, const int32_t* owner
) noexcept nogil:
    cdef Py_ssize_t region
    cdef int32_t up, far
    for region in range(1, regions.shape[0]):
        up = owner[parent[regions[region]]]
        far = nest.leap[up]
        nest.up[region] = up
        nest.leap[region] = nest.leap[far] if depth[up] - depth[far] == depth[far] - depth[nest.leap[far]] else up
        depth[region] = depth[up] + 1


cdef inline int64_t edge(const Nest* nest, Py_ssize_t region, Py_ssize_t area_bin) noexcept nogil:
    return nest.edges[region * (nest.area_bins + 1) + area_bin]


cdef inline Py_ssize_t area_bin_in(const Nest* nest, Py_ssize_t region, int64_t area) noexcept nogil:
    # For an area that reaches the first edge. Beyond the last edge, it gives the number of bins.
    cdef Py_ssize_t i
    cdef Py_ssize_t area_bin = 0
    for i in range(1, nest.area_bins + 1):
        area_bin += edge(nest, region, i) <= area
    return area_bin


cdef inline Py_ssize_t shape_bin_of(const double* edges, Py_ssize_t bins, double value) noexcept nogil:
    cdef Py_ssize_t i
    cdef Py_ssize_t shape_bin = -1
    for i in range(bins + 1):
        shape_bin += edges[i] <= value
    return shape_bin


cdef inline void add(
    Nest* nest, Py_ssize_t region, Py_ssize_t area_bin, Py_ssize_t shape_bin, int64_t detail
) noexcept nogil:
    if area_bin < nest.area_bins:
        nest.volumes[(region * nest.area_bins + area_bin) * nest.shape_bins + shape_bin] += detail


cdef inline void add_along_chain(
    Nest* nest, int32_t region, int64_t area, Py_ssize_t shape_bin, int64_t detail
) noexcept nogil:
    cdef Py_ssize_t area_bin
    while area >= edge(nest, region, 0):
        area_bin = area_bin_in(nest, region, area)
        add(nest, region, area_bin, shape_bin, detail)
        if area >= edge(nest, 0, area_bin):
            return
        while area >= edge(nest, region, area_bin):
            region = nest.leap[region] if area >= edge(nest, nest.leap[region], area_bin) else nest.up[region]
        add(nest, region, area_bin, shape_bin, -detail)


cdef void hand_outwards(Nest* nest, Py_ssize_t count, const int64_t* first_power) noexcept nogil:
    # In the single-pass variant, the outer region's bins start further up, and the lowest ones fall off.
    cdef Py_ssize_t size = nest.area_bins * nest.shape_bins
    cdef Py_ssize_t region, i
    cdef Py_ssize_t shift = 0
    cdef int64_t* inner
    cdef int64_t* outer
    for region in range(count - 1, 0, -1):
        if first_power:
            shift = (first_power[nest.up[region]] - first_power[region]) * nest.shape_bins
        inner = nest.volumes + region * size
        outer = nest.volumes + nest.up[region] * size
        for i in range(shift, size):
            outer[i - shift] += inner[i]


def subtree_volumes(
    const int32_t[::1] parent,
    const int64_t[::1] area,
    const double[::1] noncompactness,
    const uint8_t[::1] steps,
    const int64_t[::1] ticks,
    const int32_t[::1] regions,
    const int64_t[:, ::1] area_edges,
    const double[::1] shape_edges,
    const int64_t[::1] first_power,
    int32_t[::1] owner,
    int32_t[:, ::1] links,
    int64_t[:, :, ::1] volumes,
):
    cdef Heights heights = heights_of(steps, ticks)
    cdef const int64_t* powers = NULL if first_power is None else &first_power[0]
    cdef Nest nest = Nest(
        &area_edges[0, 0], &volumes[0, 0, 0], &links[0, 0], &links[1, 0], volumes.shape[1], volumes.shape[2]
    )
    cdef Py_ssize_t node, region, shape_bin
    cdef int64_t detail
    with nogil:
        for region in range(regions.shape[0]):
            owner[regions[region]] = region
        inherit_owners(&owner[0], &parent[0], parent.shape[0])
        link_regions(&nest, &links[2, 0], regions, &parent[0], &owner[0])
        for node in range(1, parent.shape[0]):
            region = owner[parent[node]]
            if area[node] < edge(&nest, region, 0):
                continue
            shape_bin = shape_bin_of(&shape_edges[0], nest.shape_bins, noncompactness[node])
            if not 0 <= shape_bin < nest.shape_bins:
                continue
            detail = area[node] * ticks_between(heights, node, parent[node])
            if powers:
                add(&nest, region, area_bin_in(&nest, region, area[node]), shape_bin, detail)
            else:
                add_along_chain(&nest, region, area[node], shape_bin, detail)
        hand_outwards(&nest, regions.shape[0], powers)
