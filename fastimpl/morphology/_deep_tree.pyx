# vectorised
"""The max-tree of 32-bit keys, as union-find over the basins of the whole image.

Joining strips gets dear when chains of ancestors are long, so here the image stays whole. What can be
done in raster order is: links, basins and edges. That leaves one gather and one scatter in sorted order,
whose cache misses overlap, and a sweep between them that reads its input in sequence. An entry is
key << 32 | pixel, so sorting the entries gives the oracle's order.
"""

from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from fastimpl.morphology._links cimport (
    BLOCK, Grid, find, find_links, first_link, grid_of, lowest_bit, unite, unlikely
)

cdef extern from *:
    void prefetch "__builtin_prefetch"(const void*) noexcept nogil
    int bit_count "__builtin_popcount"(unsigned int) noexcept nogil

ctypedef fused bits_t:
    uint16_t
    uint32_t
    uint64_t

cdef enum:
    STRIP_PIXELS = 16384
    AHEAD = 24


def ranks(const uint64_t[::1] values, const int64_t[::1] order, uint32_t[::1] keys):
    """Number the distinct values, given the order that sorts them."""
    cdef Py_ssize_t i
    cdef uint32_t rank = 0
    with nogil:
        keys[order[0]] = 0
        for i in range(1, order.shape[0]):
            rank += values[order[i]] != values[order[i - 1]]
            keys[order[i]] = rank


def pack(const uint32_t[::1] keys, uint64_t[::1] entries):
    cdef Py_ssize_t p
    with nogil:
        for p in range(keys.shape[0]):
            entries[p] = <uint64_t>keys[p] << 32 | <uint64_t>p


def link(const uint32_t[::1] padded_keys, tuple shape, neighbourhood, uint32_t[::1] links, int32_t[::1] uphill):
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
    """Replace each pixel's uphill neighbour by the number of its peak. Returns the number of peaks."""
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
            peaks += peak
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


def gather(const uint64_t[::1] entries, const bits_t[::1] values, bits_t[::1] gathered):
    """gathered[i] = values[the low half of entries[i]]"""
    cdef Py_ssize_t count = entries.shape[0], i
    with nogil:
        for i in range(count):
            prefetch(&values[<uint32_t>entries[min(i + 2 * AHEAD, count - 1)]])
            gathered[i] = values[<uint32_t>entries[i]]


def sweep(
    const uint64_t[::1] entries,
    const uint64_t[::1] edges,
    const uint64_t[::1] pairs,
    int32_t[::1] items,
    int32_t[:, ::1] per_basin,
    int32_t[::1] parents,
):
    """Turn `items` from basins into nodes, numbered downwards from len(entries). Returns the root's number."""
    cdef int32_t* towards = &per_basin[0, 0]
    cdef int32_t* newest_node = &per_basin[1, 0]
    cdef int32_t* absorbed = &per_basin[2, 0]
    cdef int32_t* parent = &parents[0]
    cdef Py_ssize_t rank = entries.shape[0] - 1, edge = edges.shape[0] - 1, merges, i
    cdef int32_t last = <int32_t>entries.shape[0], level_stop, root, node, is_new
    cdef uint64_t level
    with nogil:
        for i in range(per_basin.shape[1]):
            towards[i] = <int32_t>i
            newest_node[i] = last
        while rank >= 0:
            level = entries[rank] >> 32 << 32
            merges = 0
            while edge >= 0 and edges[edge] >= level:
                prefetch(&towards[<uint32_t>pairs[max(edge - AHEAD, 0)]])
                merges += unite(towards, pairs[edge] >> 32, <uint32_t>pairs[edge], absorbed + merges)
                edge -= 1
            level_stop = last
            while True:
                prefetch(&towards[items[max(rank - 2 * AHEAD, 0)]])
                root = find(towards, items[rank])
                node = newest_node[root]
                # If the node is of this level, its true parent overwrites this later.
                parent[node] = last - 1
                is_new = node >= level_stop
                last -= is_new
                node ^= (node ^ last) & -is_new
                newest_node[root] = node
                items[rank] = node
                rank -= 1
                if unlikely(rank < 0) or entries[rank] < level:
                    break
            for i in range(merges):
                parent[newest_node[absorbed[i]]] = newest_node[find(towards, absorbed[i])]
        parent[last] = last
    return last


def scatter(
    const uint64_t[::1] entries,
    const int32_t[::1] nodes,
    int32_t root,
    const bits_t[::1] image,
    int32_t[::1] node_of_pixel,
    bits_t[::1] level,
):
    """Give each pixel its node, counting from the root, and each node its pixels' value."""
    cdef Py_ssize_t count = entries.shape[0], i, p
    with nogil:
        for i in range(count):
            p = <uint32_t>entries[min(i + AHEAD, count - 1)]
            prefetch(&node_of_pixel[p])
            prefetch(&image[p])
            p = <uint32_t>entries[i]
            node_of_pixel[p] = nodes[i] - root
            level[nodes[i] - root] = image[p]
