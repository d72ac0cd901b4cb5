# The tree of one strip of 8-bit keys, small enough to stay in cache.
#
# After a counting sort, every pixel on a slope takes the basin of its one link, and every peak starts a
# basin. Union-find then runs over basins, and only at saddles. The loops over pixels have no branch that
# depends on the picture, and each is kept short so that no load waits for a store with a late address.

from libc.stdint cimport int16_t, int32_t, uint8_t, uint32_t
from libc.stdlib cimport free, realloc
from libc.string cimport memset

from fastimpl._simd.integers cimport lowest_bit
from fastimpl._simd.lists cimport list_negatives
from fastimpl._simd.memory cimport blocks, prefetch, scratch
from fastimpl.morphology._links cimport BLOCK, MOST_LINKS, Grid, find, first_link, grow, unlikely

cdef enum:
    LEVELS = 256
    SPARSE = 32
    AHEAD = 24  # ranks, by which a pixel is fetched early


cdef struct Edge:
    int32_t rank  # of the saddle, in the sorted order
    int32_t one, other


cdef struct Strip:
    Py_ssize_t size
    # By rank: the pixel; its basin, and then that basin's root.
    int32_t* order
    int32_t* basin
    int32_t starts[LEVELS + 1]
    # Holds each pixel's links, then its basin, then its node.
    int32_t* pixels
    int32_t basins
    Edge* edges
    Py_ssize_t edge_count, edge_capacity


cdef struct Nodes:
    # Numbers are given out downwards, since the sweep meets the root last.
    int32_t* parent
    int16_t* key
    int32_t last
    # An unused number, to which a new basin's missing child may be written.
    int32_t spare


cdef inline void sort_pixels(Strip* strip, const uint8_t* keys) noexcept nogil:
    """A stable counting sort. Two halves run side by side, so that equal keys wait less for one counter."""
    cdef int32_t early[LEVELS]
    cdef int32_t late[LEVELS]
    cdef int32_t* order = strip.order
    cdef Py_ssize_t half = strip.size // 2, p
    cdef int32_t key, start, rank
    memset(early, 0, sizeof(early))
    memset(late, 0, sizeof(late))
    for p in range(half):
        early[keys[p]] += 1
        late[keys[half + p]] += 1
    if strip.size % 2:
        late[keys[2 * half]] += 1
    strip.starts[0] = 0
    for key in range(LEVELS):
        start = strip.starts[key]
        strip.starts[key + 1] = start + early[key] + late[key]
        late[key] = start + early[key]
        early[key] = start
    for p in range(half):
        key = keys[p]
        rank = early[key]
        early[key] = rank + 1
        order[rank] = <int32_t>p
        key = keys[half + p]
        rank = late[key]
        late[key] = rank + 1
        order[rank] = <int32_t>(half + p)
    if strip.size % 2:
        order[late[keys[2 * half]]] = <int32_t>(2 * half)


cdef inline int reserve_edges(Strip* strip, Py_ssize_t more) except -1 nogil:
    cdef Py_ssize_t capacity = 2 * strip.edge_count + more
    cdef void* edges
    if strip.edge_count + more > strip.edge_capacity:
        edges = realloc(strip.edges, capacity * sizeof(Edge))
        if not edges:
            raise MemoryError()
        strip.edges = <Edge*>edges
        strip.edge_capacity = capacity
    return 0


cdef inline int label_block(
    Strip* strip, const Grid* grid, Py_ssize_t start, Py_ssize_t count
) except -1 nogil:
    """Give basins to the pixels of these ranks, and list the edges by which their saddles join basins."""
    cdef uint32_t[BLOCK] links
    cdef int32_t[BLOCK] is_saddle, saddles
    cdef const int32_t* order = strip.order + start
    cdef int32_t* basin = strip.basin + start
    cdef int32_t* pixels = strip.pixels
    cdef int32_t* pixel
    cdef int32_t basins = strip.basins, one, other
    cdef uint32_t left
    cdef Py_ssize_t saddle, i
    for i in range(count - 1, -1, -1):
        pixel = pixels + order[i]
        prefetch(pixels + order[max(i - AHEAD, -start)])
        left = pixel[0]
        # A peak links to itself, and so reads this new number back.
        pixel[0] = basins
        other = pixel[first_link(grid, left)]
        pixel[0] = other
        basin[i] = other
        basins += left == 0
        links[i] = left & (left - 1)
    strip.basins = basins

    for i in range(count):
        is_saddle[i] = -(links[i] != 0)
    count = list_negatives(is_saddle, count, saddles)
    reserve_edges(strip, count * MOST_LINKS + 1)
    cdef Edge* edges = strip.edges
    cdef Py_ssize_t edge_count = strip.edge_count
    for saddle in range(count - 1, -1, -1):
        i = saddles[saddle]
        pixel = pixels + order[i]
        one, left = basin[i], links[i]
        while True:
            other = pixel[grid.offset[lowest_bit(left)]]
            edges[edge_count] = Edge(start + i, one, other)
            edge_count += one != other
            left &= left - 1
            if not left:
                break
    strip.edge_count = edge_count
    return 0


cdef inline int label_basins(Strip* strip, const Grid* grid) except -1 nogil:
    cdef Py_ssize_t block
    strip.basins = 0
    strip.edge_count = 0
    for block in range(blocks(strip.size, BLOCK) - 1, -1, -1):
        label_block(strip, grid, block * BLOCK, min(<Py_ssize_t>BLOCK, strip.size - block * BLOCK))
    return 0


cdef struct Sweep:
    # One entry per basin.
    int32_t* towards
    int32_t* newest_node
    int32_t* last_seen
    int32_t* absorbed
    int32_t* absorbed_at
    # One entry per pixel of the current level.
    int32_t* is_last
    int32_t* growing


cdef inline void to_roots(int32_t* towards, Edge* edge) noexcept nogil:
    """Make an edge join the roots of its basins, the smaller first."""
    cdef int32_t one = find(towards, edge.one), other = find(towards, edge.other)
    edge.one = min(one, other)
    edge.other = max(one, other)


cdef inline Edge* unite_level(
    Edge* edge, const Edge* end, int32_t start, Sweep sweep, Py_ssize_t* merges
) noexcept nogil:
    """Take the edges down to rank `start`, and return the next. Roots come first, so that finds overlap."""
    cdef Edge* ahead = edge
    cdef int32_t one, other
    while ahead != end and ahead.rank >= start:
        to_roots(sweep.towards, ahead)
        ahead += 1
    while edge != ahead:
        if unlikely(sweep.towards[edge.other] != edge.other):
            to_roots(sweep.towards, edge)
        one, other = edge.one, edge.other
        sweep.towards[other] = sweep.towards[one]
        sweep.absorbed[merges[0]] = other
        sweep.absorbed_at[merges[0]] = edge.rank
        merges[0] += one != other
        edge += 1
    return edge


cdef inline void add_sparse_level(Strip* strip, Sweep sweep, Nodes* nodes, int key) noexcept nogil:
    """`add_level` in one loop, which starts sooner but takes longer over each pixel."""
    cdef int32_t* pixel
    cdef int32_t last = nodes.last, level_stop = nodes.last
    cdef Py_ssize_t rank
    for rank in range(strip.starts[key + 1] - 1, strip.starts[key] - 1, -1):
        pixel = strip.pixels + strip.order[rank]
        pixel[0] = grow(sweep.newest_node + strip.basin[rank], nodes.parent, &last, level_stop)
        nodes.key[last] = <int16_t>key
    nodes.last = last


cdef inline void add_level(Strip* strip, Sweep sweep, Nodes* nodes, int key) noexcept nogil:
    """Make a node for each component that has pixels of this key."""
    cdef const int32_t* order = strip.order + strip.starts[key]
    cdef int32_t* pixels = strip.pixels
    cdef int32_t* parent = nodes.parent
    cdef Py_ssize_t count = strip.starts[key + 1] - strip.starts[key], grown, i
    cdef const int32_t* roots = strip.basin + strip.starts[key]
    cdef int32_t root, first
    for i in range(count):
        sweep.last_seen[roots[i]] = <int32_t>i
    for i in range(count):
        sweep.is_last[i] = sweep.last_seen[roots[i]] - i - 1  # -1 at a component's last pixel, else 0 or more
    grown = list_negatives(sweep.is_last, count, sweep.growing)
    first = nodes.last - <int32_t>grown
    for i in range(grown):
        root = roots[sweep.growing[i]]
        parent[sweep.newest_node[root]] = first + <int32_t>i
        sweep.newest_node[root] = first + <int32_t>i
        nodes.key[first + i] = <int16_t>key
    for i in range(count):
        pixels[order[i]] = sweep.newest_node[roots[i]]
    nodes.last = first


cdef inline int sweep_levels(Strip* strip, Nodes* nodes, int32_t* first_node) except -1 nogil:
    """Turn basins into nodes. Those of each key are first_node[key] up to first_node[key + 1]."""
    cdef Py_ssize_t basins = strip.basins, fullest = 0, merges = 0, i
    cdef int key
    for key in range(LEVELS):
        fullest = max(fullest, strip.starts[key + 1] - strip.starts[key])
    cdef int32_t* memory = <int32_t*>scratch((5 * basins + 2 * fullest) * sizeof(int32_t))
    cdef Sweep sweep = Sweep(
        memory,
        memory + basins,
        memory + 2 * basins,
        memory + 3 * basins,
        memory + 4 * basins,
        memory + 5 * basins,
        memory + 5 * basins + fullest,
    )
    for i in range(basins):
        sweep.towards[i] = <int32_t>i
        sweep.newest_node[i] = nodes.spare

    cdef Edge* edge = strip.edges
    cdef const Edge* end = edge + strip.edge_count
    cdef int32_t start, stop
    first_node[LEVELS] = nodes.last
    for key in range(LEVELS - 1, -1, -1):
        start = strip.starts[key]
        stop = strip.starts[key + 1]
        if start == stop:
            first_node[key] = nodes.last
            continue
        edge = unite_level(edge, end, start, sweep, &merges)
        for i in range(start, stop):
            strip.basin[i] = find(sweep.towards, strip.basin[i])
        if stop - start < SPARSE:
            add_sparse_level(strip, sweep, nodes, key)
        else:
            add_level(strip, sweep, nodes, key)
        first_node[key] = nodes.last
    # The last node of an absorbed basin lies within the node of the saddle that absorbed it.
    for i in range(merges):
        nodes.parent[sweep.newest_node[sweep.absorbed[i]]] = strip.pixels[strip.order[sweep.absorbed_at[i]]]
    free(memory)
    return 0
