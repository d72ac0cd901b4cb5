# vectorised
"""The max-tree of 32-bit keys, as union-find over the basins of the whole image.

Joining strips gets dear when chains of ancestors are long, so here the image stays whole. Links, basins
and edges are found in raster order. Only the sweep goes in sorted order, and it fetches ahead, so that
its cache misses overlap. An entry is key << 32 | pixel, so sorting the entries gives the oracle's order.
"""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from fastimpl._simd.integers cimport bit_count, lowest_bit
from fastimpl._simd.memory cimport prefetch
from fastimpl.morphology._links cimport (
    BLOCK, Grid, find, find_links, first_link, grid_of, grow, unite, unlikely
)

ctypedef fused bits_t:
    uint16_t
    uint32_t
    uint64_t

cdef enum:
    STRIP_PIXELS = 16384
    AHEAD = 40
    CACHED_PIXELS = 300000


def ranks(const uint64_t[::1] values, const int64_t[::1] order, uint32_t[::1] keys):
    """Number the distinct values, given the order that sorts them."""
    cdef Py_ssize_t i
    cdef uint32_t rank = 0
    with nogil:
        keys[order[0]] = 0
        for i in range(1, order.shape[0]):
            rank += values[order[i]] != values[order[i - 1]]
            keys[order[i]] = rank


def float_keys(const uint32_t[::1] bits, uint32_t[::1] keys):
    """Unsigned keys in the order of the float32 values with these bits. Both zeros get one key."""
    cdef Py_ssize_t p
    cdef uint32_t sign = <uint32_t>1 << 31
    with nogil:
        for p in range(bits.shape[0]):
            keys[p] = -bits[p] if bits[p] & sign else bits[p] | sign


def pack(const uint32_t[::1] keys, uint64_t[::1] entries):
    cdef Py_ssize_t p
    with nogil:
        for p in range(keys.shape[0]):
            entries[p] = <uint64_t>keys[p] << 32 | <uint64_t>p


def link(
    const uint32_t[::1] padded_keys, tuple shape, neighbourhood, uint32_t[::1] links, int32_t[::1] uphill
):
    """Find each pixel's links, and move the first to `uphill`. Returns how many are left."""
    cdef Grid grid = grid_of(shape, tuple(neighbourhood))
    cdef Py_ssize_t step = STRIP_PIXELS // grid.plane_size + 1, plane = 0, planes, start, p, left = 0
    cdef const uint32_t* keys = &padded_keys[grid.margin]
    cdef uint32_t bits
    with nogil:
        while plane < grid.planes:
            planes = min(step, grid.planes - plane)
            start = plane * grid.plane_size
            find_links(&grid, keys + start, planes, plane == 0, plane + planes == grid.planes, &links[start])
            for p in range(start, start + planes * grid.plane_size):
                bits = links[p]
                uphill[p] = <int32_t>(p + first_link(&grid, bits))
                bits &= bits - 1
                links[p] = bits
                left += bit_count(bits)
            plane += planes
    return left


def label_basins(int32_t[::1] uphill):
    """Replace each pixel's uphill neighbour by its peak's number: 0, 2, 4 and so on. Returns the next one."""
    cdef Py_ssize_t size = uphill.shape[0], p
    cdef int32_t* towards = &uphill[0]
    cdef int32_t peaks = 0, peak
    with nogil:
        # One pass each way shortens nearly every path to what `find` covers without a branch.
        for p in range(size - 1, -1, -1):
            towards[p] = towards[towards[p]]
        for p in range(size):
            towards[p] = towards[towards[p]]
        for p in range(size - 1, -1, -1):
            towards[p] = find(towards, <int32_t>p)
        for p in range(size):
            peak = towards[p] == p
            towards[p] ^= (towards[p] ^ ~peaks) & -peak
            peaks += 2 * peak
        for p in range(size):
            peak = towards[p] >> 31
            towards[p] = towards[(towards[p] & ~peak) | (p & peak)]
        for p in range(size):
            towards[p] = ~towards[p]
    return peaks


def list_edges(
    const uint32_t[::1] keys,
    tuple shape,
    neighbourhood,
    const uint32_t[::1] links,
    const int32_t[::1] basin,
    uint64_t[::1] entries,
    uint64_t[::1] pairs,
):
    """The pairs of basins that saddles join, with an entry key << 32 | pair for each. Returns how many."""
    cdef Grid grid = grid_of(shape, tuple(neighbourhood))
    cdef int32_t saddles[BLOCK]
    cdef Py_ssize_t size = keys.shape[0], count = 0, found, block, i, p
    cdef uint32_t bits
    cdef int32_t other
    with nogil:
        for block in range((size + BLOCK - 1) // BLOCK):
            found = 0
            for p in range(block * BLOCK, min((block + 1) * BLOCK, size)):
                saddles[found] = <int32_t>p
                found += links[p] != 0
            for i in range(found):
                p = saddles[i]
                bits = links[p]
                while bits:
                    other = basin[p + grid.offset[lowest_bit(bits)]]
                    entries[count] = <uint64_t>keys[p] << 32 | <uint64_t>count
                    pairs[count] = <uint64_t>basin[p] << 32 | <uint64_t>other
                    count += basin[p] != other
                    bits &= bits - 1
    return count


def gather(const uint64_t[::1] entries, const uint64_t[::1] values, uint64_t[::1] gathered):
    """gathered[i] = values[the low half of entries[i]]"""
    cdef Py_ssize_t count = entries.shape[0], i
    with nogil:
        for i in range(count):
            prefetch(&values[<uint32_t>entries[min(i + 2 * AHEAD, count - 1)]])
            gathered[i] = values[<uint32_t>entries[i]]


cdef inline void look_ahead(const int32_t* towards, int32_t far, int32_t near) noexcept nogil:
    """Fetch the first step from a basin that is needed later, and the second from one needed sooner."""
    prefetch(towards + far)
    prefetch(towards + towards[near])


cdef inline Py_ssize_t unite_down_to(
    uint64_t level,
    const uint64_t* edges,
    const uint64_t* pairs,
    Py_ssize_t* edge,
    int32_t* towards,
    int32_t* absorbed,
    bint spills,
) noexcept nogil:
    """Take the edges from `edge` down to this level. Returns how many basins were absorbed."""
    cdef Py_ssize_t merges = 0, i = edge[0]
    cdef uint64_t far, near
    while i >= 0 and edges[i] >= level:
        if spills:
            far = pairs[max(i - AHEAD, 0)]
            near = pairs[max(i - AHEAD // 2, 0)]
            look_ahead(towards, far >> 32, near >> 32)
            look_ahead(towards, <uint32_t>far, <uint32_t>near)
        merges += unite(towards, pairs[i] >> 32, <uint32_t>pairs[i], absorbed + merges)
        i -= 1
    edge[0] = i
    return merges


def sweep(
    const uint64_t[::1] sorted_entries,
    Py_ssize_t start,
    Py_ssize_t stop,
    const uint64_t[::1] sorted_edges,
    const uint64_t[::1] sorted_pairs,
    int32_t[::1] of_pixel,
    int32_t[::1] per_basin,
    int32_t[::1] absorbed_basins,
    int32_t[::1] parents,
    int32_t first_stand_in,
):
    """Turn these entries' pixels from basins into nodes, numbered down from `stop`. Returns the lowest.

    The range holds whole levels. Each basin has a stand-in for its node at the levels above the range.
    """
    # Basins have even numbers, so that these two share a cache line.
    cdef int32_t* towards = &per_basin[0]
    cdef int32_t* newest_node = towards + 1
    cdef int32_t* absorbed = &absorbed_basins[0]
    cdef int32_t* parent = &parents[0]
    cdef int32_t* pixels = &of_pixel[0]
    cdef int32_t* pixel
    cdef const uint64_t* entries = &sorted_entries[0]
    cdef Py_ssize_t rank = stop - 1, edge = sorted_edges.shape[0] - 1, merges, i
    cdef const uint64_t* edges = &sorted_edges[0] if edge >= 0 else NULL
    cdef const uint64_t* pairs = &sorted_pairs[0] if edge >= 0 else NULL
    cdef int32_t last = <int32_t>stop, level_stop
    cdef uint64_t level
    cdef bint spills = of_pixel.shape[0] > CACHED_PIXELS
    with nogil:
        for i in range(0, per_basin.shape[0], 2):
            towards[i] = <int32_t>i
            newest_node[i] = first_stand_in + <int32_t>(i // 2)
        if stop < sorted_entries.shape[0]:
            unite_down_to(entries[stop] >> 32 << 32, edges, pairs, &edge, towards, absorbed, spills)
        while rank >= start:
            level = entries[rank] >> 32 << 32
            merges = unite_down_to(level, edges, pairs, &edge, towards, absorbed, spills)
            level_stop = last
            while True:
                if spills and rank - 3 * AHEAD >= start:
                    prefetch(pixels + <uint32_t>entries[rank - 3 * AHEAD])
                    look_ahead(
                        towards,
                        pixels[<uint32_t>entries[rank - AHEAD]],
                        pixels[<uint32_t>entries[rank - AHEAD // 2]],
                    )
                pixel = pixels + <uint32_t>entries[rank]
                pixel[0] = grow(newest_node + find(towards, pixel[0]), parent, &last, level_stop)
                rank -= 1
                if unlikely(rank < start) or entries[rank] < level:
                    break
            for i in range(merges):
                parent[newest_node[absorbed[i]]] = newest_node[find(towards, absorbed[i])]
    return last


def attach(const int32_t[::1] upper_per_basin, int32_t first_stand_in, int32_t[::1] parent):
    """Give the roots that are left after the upper range the parents of their stand-ins in the lower."""
    cdef Py_ssize_t basin
    with nogil:
        for basin in range(0, upper_per_basin.shape[0], 2):
            if upper_per_basin[basin] == basin:
                parent[upper_per_basin[basin + 1]] = parent[first_stand_in + basin // 2]


def renumber(const int32_t[::1] nodes, int32_t root, int32_t split, int32_t gap, int32_t[::1] final):
    """Provisional numbers run from `root` to `split`, and go on after a gap."""
    cdef const int32_t* old = &nodes[0]
    cdef int32_t* new = &final[0]
    cdef Py_ssize_t i
    with nogil:
        for i in range(nodes.shape[0]):
            new[i] = old[i] - root - (gap if old[i] >= split else 0)


def write_levels(const int32_t[::1] node_of_pixel, const bits_t[::1] image, bits_t[::1] level):
    cdef Py_ssize_t count = image.shape[0], p
    with nogil:
        for p in range(count):
            prefetch(&level[node_of_pixel[min(p + 2 * AHEAD, count - 1)]])
            level[node_of_pixel[p]] = image[p]
