# MSER on a finished tree.
#
# Most nodes are too small to be a region or to outdo one, so the rules run on a short list of the others.
# Every comparison is between the same integers, or the same quotients of integers, as in the oracle.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from fastimpl.morphology._nesting cimport Levels, climb, levels_of, ticks_between

cdef enum:
    TOO_SMALL, TOO_LARGE, TOO_VARIABLE, NOT_A_MINIMUM, TOO_SIMILAR, RULE_COUNT


cdef struct Limits:
    int64_t delta
    int64_t one_step
    int64_t min_area
    int64_t max_area
    double max_variation
    double min_diversity


# The nodes that matter, as a tree of their own. `sunk` is minus the ticks from the root's level.
cdef struct LargeNodes:
    Py_ssize_t count
    int64_t* sunk
    double* variation
    int32_t* node
    int32_t* up
    int32_t* area
    int32_t* link
    uint8_t* beaten


cdef void count_own_pixels(const int32_t* node_of_pixel, Py_ssize_t pixels, int32_t* area) noexcept nogil:
    cdef Py_ssize_t pixel
    for pixel in range(pixels):
        area[node_of_pixel[pixel]] += 1


cdef int64_t least_rival(const Limits* limits) noexcept nogil:
    # A child within one step of a region grows at least to that region's area, so below this area its
    # variation is over the limit, and so over the region's.
    if limits.delta < limits.one_step:
        return 0
    return <int64_t>(limits.min_area / (1 + limits.max_variation)) - 1


cdef Py_ssize_t sum_areas(
    const int32_t* parent, Py_ssize_t count, int32_t* area, int64_t least, int32_t* large
) noexcept nogil:
    # Lists the root and the nodes of at least `least` pixels, last first. Returns how many there are.
    cdef Py_ssize_t node
    cdef Py_ssize_t length = 0
    cdef int32_t pixels
    for node in range(count - 1, 0, -1):
        pixels = area[node]
        area[parent[node]] += pixels
        large[length] = node
        length += pixels >= least
    large[length] = 0
    return length + 1


cdef bint allocate(LargeNodes* listed, Py_ssize_t count) noexcept nogil:
    listed.count = count
    listed.sunk = <int64_t*>malloc(count * (2 * 8 + 4 * 4 + 1))
    if not listed.sunk:
        return False
    listed.variation = <double*>(listed.sunk + count)
    listed.node = <int32_t*>(listed.variation + count)
    listed.up = listed.node + count
    listed.area = listed.up + count
    listed.link = listed.area + count
    listed.beaten = <uint8_t*>(listed.link + count)
    return True


cdef void fill(
    LargeNodes* listed, const int32_t* large, const int32_t* parent, Levels levels, int32_t* area
) noexcept nogil:
    # Once read, a listed node's area makes way for its place in the list.
    cdef Py_ssize_t place
    cdef int32_t node
    for place in range(listed.count):
        node = large[listed.count - 1 - place]
        listed.node[place] = node
        listed.area[place] = area[node]
        area[node] = place
        listed.up[place] = area[parent[node]]
        listed.link[place] = listed.up[place]
        listed.sunk[place] = -ticks_between(levels, node, 0)
        listed.beaten[place] = False


cdef void compare_variations(LargeNodes* listed, const Limits* limits) noexcept nogil:
    cdef Py_ssize_t place
    cdef int32_t top, up
    cdef bint close, steadier
    for place in range(listed.count - 1, -1, -1):
        top = climb(listed.link, listed.sunk, place, listed.sunk[place] + limits.delta)
        listed.variation[place] = <double>(listed.area[top] - listed.area[place]) / listed.area[place]
        # The parent will climb at least as far, so it may start there.
        up = listed.up[place]
        listed.link[up] = min(listed.link[up], top)
    for place in range(1, listed.count):
        up = listed.up[place]
        close = listed.sunk[up] - listed.sunk[place] <= limits.one_step
        steadier = listed.variation[place] < listed.variation[up]
        listed.beaten[up if steadier else place] |= close


cdef Py_ssize_t keep_regions(
    LargeNodes* listed,
    const Limits* limits,
    int32_t* nodes,
    int32_t* parents,
    double* variations,
    int64_t* rejected,
) noexcept nogil:
    cdef int32_t* region_around = listed.link
    cdef Py_ssize_t place, region
    cdef Py_ssize_t kept = 0
    cdef int64_t not_small = 0, not_large = 0, steady = 0, minima = 0
    cdef int32_t around, area, outer
    cdef bint passes
    region_around[0] = -1
    for place in range(1, listed.count):
        around = region_around[listed.up[place]]
        region_around[place] = around
        area = listed.area[place]
        passes = area >= limits.min_area
        not_small += passes
        passes &= area <= limits.max_area
        not_large += passes
        passes &= listed.variation[place] < limits.max_variation
        steady += passes
        passes &= not listed.beaten[place]
        if not passes:
            continue
        minima += 1
        if around >= 0:
            outer = listed.area[nodes[around]]
            if <double>(outer - area) / outer < limits.min_diversity:
                continue
        region_around[place] = kept
        nodes[kept] = place
        parents[kept] = around
        variations[kept] = listed.variation[place]
        kept += 1
    for region in range(kept):
        nodes[region] = listed.node[nodes[region]]
    not_small += listed.area[0] >= limits.min_area
    rejected[TOO_SMALL] -= not_small
    rejected[TOO_LARGE] = not_small - not_large
    rejected[TOO_VARIABLE] = not_large - steady
    rejected[NOT_A_MINIMUM] = steady - minima
    rejected[TOO_SIMILAR] = minima - kept
    return kept


def select(
    const int32_t[::1] parent,
    const int32_t[:, ::1] node_of_pixel,
    const uint8_t[::1] steps,
    const int64_t[::1] ticks,
    parameters,
    int32_t[:, ::1] scratch,
    double[::1] variations,
):
    # Leaves the regions' nodes and parents in rows 0 and 1 of `scratch`. Row 2 is working space.
    cdef Limits limits
    limits.delta, limits.one_step, limits.min_area, limits.max_area = parameters[:4]
    limits.max_variation, limits.min_diversity = parameters[4:]
    cdef Levels levels = levels_of(steps, ticks)
    cdef Py_ssize_t count = parent.shape[0]
    cdef int32_t* area = &scratch[2, 1]  # The place before it takes the pixels outside a mask.
    cdef int32_t* nodes = &scratch[0, 0]
    cdef int64_t[RULE_COUNT] rejected
    cdef LargeNodes listed
    cdef Py_ssize_t kept = -1
    with nogil:
        memset(area - 1, 0, (count + 1) * sizeof(int32_t))
        count_own_pixels(&node_of_pixel[0, 0], node_of_pixel.shape[0] * node_of_pixel.shape[1], area)
        if allocate(&listed, sum_areas(&parent[0], count, area, least_rival(&limits), nodes)):
            fill(&listed, nodes, &parent[0], levels, area)
            compare_variations(&listed, &limits)
            rejected[TOO_SMALL] = count
            kept = keep_regions(&listed, &limits, nodes, &scratch[1, 0], &variations[0], rejected)
            free(listed.sunk)
    if kept < 0:
        raise MemoryError()
    return kept, rejected
