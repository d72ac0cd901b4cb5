# vectorised
# Local pattern spectra of many regions in one pass over the nodes.
#
# The oracle walks each region's descendants, and so meets a node once for each region around it. But along
# a chain of ever larger regions, a node's area bin only falls. So a node is added where it enters a bin and
# subtracted where it leaves, and each region's sums are then handed on to the next one out. The sums are
# integers, so their order does not matter. Most nodes have a few pixels only: within a region, those of one
# area and shape bin are first added up, without a branch, and then make the journey as one.

from numpy import zeros

from libc.math cimport ceil
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memset

from fastimpl._simd.memory cimport prefetch, scratch
from fastimpl.morphology._nesting cimport TICK_BITS, Levels, climb, levels_of, ticks_between

cdef enum:
    BATCH = 256
    FEW_PIXELS = 8

# The rows of `links`. Region 0 is the root, and its own parent. LEAP is a further ancestor, at the distances
# of Myers's skew-binary lists, by which any ancestor is reached in a logarithmic number of moves.
cdef enum:
    NODE, UP, LEAP, DEPTH


cdef struct Nest:
    const int32_t* up
    const int32_t* leap
    const int64_t* edges
    const int64_t* first_power  # NULL, but for the single-pass variant
    int64_t* volumes
    Py_ssize_t count
    Py_ssize_t area_bins
    Py_ssize_t shape_bins


cdef struct Nodes:
    const int32_t* parent
    const int32_t* around  # the smallest region that holds the node and is not the node
    const int64_t* area
    Levels levels


cdef void link_region(int32_t[:, ::1] links, int32_t region, int32_t node, int32_t up) noexcept nogil:
    cdef int32_t* depth = &links[DEPTH, 0]
    cdef int32_t far = links[LEAP, up]
    cdef int32_t further = links[LEAP, far]
    links[NODE, region] = node
    links[UP, region] = up
    links[LEAP, region] = further if depth[up] - depth[far] == depth[far] - depth[further] else up
    depth[region] = depth[up] + 1


cdef int grow_regions(
    const int32_t[::1] parent, const int64_t* area, const int32_t[::1] nodes, const int64_t* by_area,
    double growth, int32_t* place, int64_t* grown,
) except -1 nogil:
    # The last ancestor of each node that is at most `growth` times as large. Only nodes as large as the
    # smallest one are climbed through, and a list of those stays in the cache. `place` is scratch.
    cdef int64_t least = area[nodes[by_area[0]]]
    cdef int32_t* large = <int32_t*>scratch(parent.shape[0] * (4 + 4 + 8))
    cdef Py_ssize_t count = 0, node, i
    for node in range(parent.shape[0]):
        place[node] = count
        large[count] = node
        count += area[node] >= least
    cdef int32_t* link = large + count
    cdef int64_t* size = <int64_t*>(link + count)
    for i in range(count):
        link[i] = place[parent[large[i]]]
        size[i] = area[large[i]]
    for i in range(nodes.shape[0]):
        node = nodes[by_area[i]]
        grown[by_area[i]] = large[climb(link, size, place[node], <int64_t>(growth * area[node]))]
    free(large)
    return 0


def measurement_regions(
    const int32_t[::1] parent,
    const int64_t[::1] area,
    const int32_t[::1] nodes,
    const int64_t[::1] by_area,
    double growth,
    int64_t[::1] region_of,
    int32_t[::1] owners,
    int32_t[:, ::1] links,
):
    # Numbers the distinct measurement regions in node order, and returns how many there are. `region_of` gets
    # that of each of `nodes`, and `owners` the smallest one that holds each node of the tree.
    cdef int32_t* owner = &owners[1]  # The place before it is for the pixels outside a mask.
    cdef Py_ssize_t i, node
    cdef int32_t count = 1
    with nogil:
        if nodes.shape[0]:
            grow_regions(parent, &area[0], nodes, &by_area[0], growth, owner, &region_of[0])
        memset(owner, 0, parent.shape[0] * sizeof(int32_t))
        for i in range(nodes.shape[0]):
            owner[region_of[i]] = region_of[i] != 0
        owners[0] = -1
        for node in range(1, parent.shape[0]):
            if owner[node]:
                link_region(links, count, node, owner[parent[node]])
                owner[node] = count
                count += 1
            else:
                owner[node] = owner[parent[node]]
        for i in range(nodes.shape[0]):
            region_of[i] = owner[region_of[i]]
    return count


cdef inline int64_t edge(const Nest* nest, Py_ssize_t region, Py_ssize_t area_bin) noexcept nogil:
    return nest.edges[region * (nest.area_bins + 1) + area_bin]


cdef inline Py_ssize_t area_bin_in(const Nest* nest, Py_ssize_t region, int64_t area) noexcept nogil:
    # For an area that reaches the first edge. Beyond the last edge, it gives the number of bins.
    cdef Py_ssize_t i
    cdef Py_ssize_t area_bin = 0
    for i in range(1, nest.area_bins + 1):
        area_bin += edge(nest, region, i) <= area
    return area_bin


cdef inline void add(
    const Nest* nest, Py_ssize_t region, Py_ssize_t area_bin, Py_ssize_t shape_bin, int64_t volume
) noexcept nogil:
    if area_bin < nest.area_bins:
        nest.volumes[(region * nest.area_bins + area_bin) * nest.shape_bins + shape_bin] += volume


cdef inline void add_along_chain(
    const Nest* nest, int32_t region, int64_t area, Py_ssize_t shape_bin, int64_t contrast
) noexcept nogil:
    cdef Py_ssize_t area_bin
    cdef int32_t leap
    while area >= edge(nest, region, 0):
        area_bin = area_bin_in(nest, region, area)
        add(nest, region, area_bin, shape_bin, area * contrast)
        if nest.first_power or area >= edge(nest, 0, area_bin):
            return
        while area >= edge(nest, region, area_bin):
            leap = nest.leap[region]
            region = leap if area >= edge(nest, leap, area_bin) else nest.up[region]
        add(nest, region, area_bin, shape_bin, -area * contrast)


cdef inline void find_shape_bins(
    const double* values, Py_ssize_t count, const double[::1] edges, int64_t* bins
) noexcept nogil:
    # From -1, below the first edge, to the number of bins.
    cdef Py_ssize_t i, j
    cdef double one_edge
    for i in range(count):
        bins[i] = -1
    for j in range(edges.shape[0]):
        one_edge = edges[j]
        for i in range(count):
            bins[i] += one_edge <= values[i]


cdef inline void add_batch(
    Nest nest, Nodes nodes, Py_ssize_t first, Py_ssize_t count, const int64_t* shape_bins, int64_t* small
) noexcept nogil:
    # The regions of consecutive nodes are far apart. Short separate loops let their cache misses overlap.
    cdef int64_t[BATCH] contrasts, places, is_small
    cdef int32_t[BATCH] large
    cdef const int64_t* area = nodes.area + first
    cdef const int32_t* region = nodes.around + first
    cdef Py_ssize_t i, k, node
    cdef Py_ssize_t listed = 0, counting = 0
    for node in range(first, first + count):
        contrasts[node - first] = ticks_between(nodes.levels, node, nodes.parent[node])
    for i in range(count):
        is_small[i] = -<int64_t>((<size_t>shape_bins[i] < <size_t>nest.shape_bins) & (area[i] <= FEW_PIXELS))
        places[i] = ((region[i] * nest.shape_bins + shape_bins[i]) * FEW_PIXELS + area[i] - 1) & is_small[i]
    for i in range(count):
        small[places[i]] += contrasts[i] & is_small[i]
    for i in range(count):
        large[listed] = i
        listed += (<size_t>shape_bins[i] < <size_t>nest.shape_bins) & (area[i] > FEW_PIXELS)
    for k in range(listed):
        i = large[k]
        large[counting] = i
        counting += area[i] >= edge(&nest, region[i], 0)
        prefetch(nest.edges + (region[i] + 1) * (nest.area_bins + 1) - 1)
    for k in range(counting):
        i = large[k]
        add_along_chain(&nest, region[i], area[i], shape_bins[i], contrasts[i])


cdef void add_small_nodes(Nest nest, const int64_t* small) noexcept nogil:
    cdef Py_ssize_t region, shape_bin, area
    for region in range(nest.count):
        for shape_bin in range(nest.shape_bins):
            for area in range(1, FEW_PIXELS + 1):
                if small[0]:
                    add_along_chain(&nest, region, area, shape_bin, small[0])
                small += 1


cdef void hand_outwards(Nest nest) noexcept nogil:
    # In the single-pass variant, the outer region's bins start further up, and the lowest ones fall off.
    cdef Py_ssize_t size = nest.area_bins * nest.shape_bins
    cdef Py_ssize_t region, i
    cdef Py_ssize_t shift = 0
    cdef int64_t* inner
    cdef int64_t* outer
    for region in range(nest.count - 1, 0, -1):
        if nest.first_power:
            shift = (nest.first_power[nest.up[region]] - nest.first_power[region]) * nest.shape_bins
        inner = nest.volumes + region * size
        outer = nest.volumes + nest.up[region] * size
        for i in range(shift, size):
            outer[i - shift] += inner[i]


cdef Py_ssize_t list_filled(
    Nest nest, const int64_t* m, const uint8_t[:, :, ::1] kept, Py_ssize_t row_length, double* filled,
    int64_t* places,
) noexcept nogil:
    # Lists each bin that is kept and not empty: its volume / m, and its place in the rows. Returns how many.
    cdef Py_ssize_t bins = nest.area_bins * nest.shape_bins, count = 0, region, i, first
    cdef const int64_t* volume
    cdef const uint8_t* keeps
    for region in range(nest.count):
        volume = nest.volumes + region * bins
        keeps = &kept[min(region, kept.shape[0] - 1), 0, 0]
        first = count
        for i in range(bins):
            filled[count] = volume[i]
            places[count] = region * row_length + i
            count += (volume[i] > 0) & keeps[i]
        for i in range(first, count):
            filled[i] /= m[region] << TICK_BITS
    return count


def filled_bins(
    const int32_t[::1] parent,
    const int64_t[::1] area,
    const double[::1] noncompactness,
    const uint8_t[::1] steps,
    const int64_t[::1] ticks,
    int32_t[::1] owners,
    const int32_t[:, ::1] links,
    const int64_t[::1] m,
    const int64_t[:, ::1] area_edges,
    const double[::1] shape_edges,
    const int64_t[::1] first_power,
    const uint8_t[:, :, ::1] kept,
    Py_ssize_t row_length,
):
    # Returns the places and the values of `list_filled`. `kept` is for each region, or one for all.
    cdef Nodes nodes = Nodes(&parent[0], &owners[1], &area[0], levels_of(steps, ticks))
    cdef Nest nest = Nest(&links[UP, 0], &links[LEAP, 0], &area_edges[0, 0], NULL, NULL, m.shape[0], 0, 0)
    nest.area_bins, nest.shape_bins = kept.shape[1], kept.shape[2]
    if first_power is not None:
        nest.first_power = &first_power[0]
    cdef Py_ssize_t bins = nest.count * nest.area_bins * nest.shape_bins
    # The lists take the place of the small nodes' sums, once those have been added.
    cdef int64_t[::1] sums = zeros(bins + max(nest.count * nest.shape_bins * FEW_PIXELS, 2 * bins), "int64")
    cdef int64_t* small = &sums[bins]
    nest.volumes = &sums[0]
    cdef int64_t[BATCH] shape_bins
    cdef Py_ssize_t count, region
    cdef Py_ssize_t first = 1
    with nogil:
        for region in range(nest.count):
            owners[1 + links[NODE, region]] = links[UP, region]
        while first < parent.shape[0]:
            count = min(<Py_ssize_t>BATCH, parent.shape[0] - first)
            find_shape_bins(&noncompactness[first], count, shape_edges, shape_bins)
            add_batch(nest, nodes, first, count, shape_bins, small)
            first += count
        add_small_nodes(nest, small)
        hand_outwards(nest)
        count = list_filled(nest, &m[0], kept, row_length, <double*>(small + bins), small)
    return sums.base[bins : bins + count].copy(), sums.base[2 * bins : 2 * bins + count].view("f8").copy()


def rescale_edges(
    const double[::1] reference, const int64_t[::1] m, double scale, double slack, int64_t[:, ::1] edges
):
    # The oracle's `area_edges` for SI-LPS.
    cdef Py_ssize_t region, i
    for region in range(m.shape[0]):
        for i in range(reference.shape[0]):
            edges[region, i] = <int64_t>ceil(reference[i] * (m[region] / scale) * slack)
