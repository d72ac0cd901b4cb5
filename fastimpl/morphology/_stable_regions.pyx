# vectorised
# MSER on a finished tree, from its areas to the regions' moments, in one call that needs no GIL.
#
# Most nodes are too small to be a region or to outdo one, so the rules run on a short list of the others.
# Every comparison is between the same integers, or the same quotients of integers, as in the oracle.

from numpy import empty

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from fastimpl._simd.memory cimport scratch
from fastimpl.morphology._central_moments cimport Measures, measure_nodes
from fastimpl.morphology._nesting cimport Levels, climb, count_into, levels_of, ticks_between
from fastimpl.morphology._raw_moments cimport Plan, plan_of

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


cdef int allocate(LargeNodes* listed, Py_ssize_t count) except -1 nogil:
    listed.count = count
    listed.sunk = <int64_t*>scratch(count * (2 * 8 + 4 * 4 + 1))
    listed.variation = <double*>(listed.sunk + count)
    listed.node = <int32_t*>(listed.variation + count)
    listed.up = listed.node + count
    listed.area = listed.up + count
    listed.link = listed.area + count
    listed.beaten = <uint8_t*>(listed.link + count)
    return 0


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
    listed.beaten[0] = False
    for place in range(1, listed.count):
        up = listed.up[place]
        close = listed.sunk[up] - listed.sunk[place] <= limits.one_step
        steadier = listed.variation[place] < listed.variation[up]
        listed.beaten[up] |= close & steadier
        listed.beaten[place] = close & (not steadier)


cdef void keep_regions(LargeNodes* listed, const Limits* limits, int64_t* rejected) noexcept nogil:
    # Shortens the list to the regions, in place. `up` becomes the region around each, or -1.
    cdef int32_t* region_around = listed.link
    cdef Py_ssize_t place, kept = 0
    cdef int64_t not_small = listed.area[0] >= limits.min_area, not_large = 0, steady = 0, minima = 0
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
            outer = listed.area[around]
            if <double>(outer - area) / outer < limits.min_diversity:
                continue
        region_around[place] = kept
        listed.node[kept] = listed.node[place]
        listed.up[kept] = around
        listed.area[kept] = area
        listed.variation[kept] = listed.variation[place]
        kept += 1
    listed.count = kept
    rejected[TOO_SMALL] -= not_small
    rejected[TOO_LARGE] = not_small - not_large
    rejected[TOO_VARIABLE] = not_large - steady
    rejected[NOT_A_MINIMUM] = steady - minima
    rejected[TOO_SIMILAR] = minima - kept


cdef int allocate_measures(Measures* measures, Py_ssize_t count) except -1 nogil:
    measures.area = <int64_t*>scratch(count * (1 + 4 + 2 + 4) * 8)
    measures.box = measures.area + count
    measures.centroid = <double*>(measures.box + 4 * count)
    measures.central = measures.centroid + 2 * count
    return 0


@cython.final
cdef class Detection:
    """The regions of one tree. They wait here until both trees are done, and the rows can be counted."""

    cdef object tree
    cdef LargeNodes listed
    cdef Measures measures
    cdef readonly int64_t[RULE_COUNT] rejected

    def __cinit__(self, tree, const uint8_t[::1] steps, const int64_t[::1] ticks, parameters, tables):
        """The tree must be sorted by level, as built trees are. `tables` is the plan of a covariance."""
        self.tree = tree
        cdef const int32_t[::1] parent = tree.parent
        cdef const int32_t[:, :, ::1] pixels = tree.node_of_pixel[None]
        cdef int32_t[:, ::1] workspace = empty((2, parent.shape[0] + 1), "i")
        cdef Levels levels = levels_of(steps, ticks)
        cdef Plan plan = plan_of(tables)
        cdef Limits limits
        limits.delta, limits.one_step, limits.min_area, limits.max_area = parameters[:4]
        limits.max_variation, limits.min_diversity = parameters[4:]
        cdef int32_t* large = &workspace[0, 0]
        cdef int32_t* area = &workspace[1, 1]  # The place before it takes the pixels outside a mask.
        cdef LargeNodes* listed = &self.listed
        with nogil:
            memset(area - 1, 0, workspace.shape[1] * sizeof(int32_t))
            count_into(&pixels[0, 0, 0], pixels.shape[1] * pixels.shape[2], area)
            allocate(listed, sum_areas(&parent[0], parent.shape[0], area, least_rival(&limits), large))
            fill(listed, large, &parent[0], levels, area)
            compare_variations(listed, &limits)
            self.rejected[<int>TOO_SMALL] = parent.shape[0]
            keep_regions(listed, &limits, self.rejected)
            if listed.count:
                allocate_measures(&self.measures, listed.count)
                measure_nodes(parent, pixels, listed.node, listed.count, &plan, False, NULL, self.measures)

    def __dealloc__(self):
        free(self.listed.sunk)
        free(self.measures.area)

    def __len__(self):
        return self.listed.count

    def write(self, regions, Py_ssize_t first):
        """Fill the rows of a `Regions` from `first` on."""
        cdef Py_ssize_t count = self.listed.count, i
        if not count:
            return
        cdef uint8_t[::1] bright = regions.bright
        cdef int32_t[::1] node = regions.node, parent = regions.parent
        cdef int64_t[::1] area = regions.area
        cdef int64_t[:, ::1] box = regions.box
        cdef double[::1] variation = regions.variation
        cdef double[:, ::1] centroid = regions.centroid
        cdef double[:, :, ::1] covariance = regions.covariance
        for i in range(count):
            parent[first + i] = self.listed.up[i] + (first if self.listed.up[i] >= 0 else 0)
        memset(&bright[first], self.tree.bright, count)
        memcpy(&node[first], self.listed.node, count * sizeof(int32_t))
        memcpy(&variation[first], self.listed.variation, count * sizeof(double))
        memcpy(&area[first], self.measures.area, count * sizeof(int64_t))
        memcpy(&box[first, 0], self.measures.box, 4 * count * sizeof(int64_t))
        memcpy(&centroid[first, 0], self.measures.centroid, 2 * count * sizeof(double))
        memcpy(&covariance[first, 0, 0], self.measures.central, 4 * count * sizeof(double))
        regions.level[first : first + count] = self.tree.level[regions.node[first : first + count]]
