# Which neighbours a pixel has to be joined to.
#
# Pixels are swept by falling (key, index). Of the neighbours that come earlier, those that are already
# connected around the pixel need one link between them, and that is a local test, made for a whole
# vector of pixels at once. No link: the pixel is a peak. One: it lies on a slope. More: it is a saddle.
# On a photograph only one pixel in nine is a saddle, and only saddles need a union.

from libc.stdint cimport int8_t, int32_t, uint8_t, uint32_t

from fastimpl._simd.integers cimport lowest_bit

cdef extern from *:
    ctypedef uint32_t* links_only "uint32_t* __restrict"
    bint unlikely(bint) noexcept nogil

ctypedef fused key_t:
    uint8_t
    uint32_t

cdef enum:
    BLOCK = 512
    MOST_LINKS = 8
    # The bit that stands for a step of no length.
    STAY = 31


cdef struct Grid:
    # See neighbourhoods.py for the meaning of bits and rules.
    Py_ssize_t planes, rows, columns, plane_size, margin
    Py_ssize_t offset[32]
    uint32_t leaves_start[3]
    uint32_t leaves_end[3]
    uint32_t neighbours
    int groups, rule_count
    const int8_t* steps
    const uint32_t* rules


cdef inline Grid grid_of(tuple shape, tuple neighbourhood):
    """The caller keeps `neighbourhood` alive."""
    cdef bytes steps = neighbourhood[0]
    cdef bytes rules = neighbourhood[1]
    cdef Grid grid
    cdef int axis, bit
    cdef const int8_t* step
    grid.planes, grid.rows, grid.columns = shape
    grid.plane_size = grid.rows * grid.columns
    grid.margin = grid.plane_size + grid.columns + 1
    grid.steps = <const int8_t*><const char*>steps
    grid.rules = <const uint32_t*><const char*>rules
    grid.rule_count = len(rules) // 8
    grid.neighbours = neighbourhood[2]
    grid.groups = neighbourhood[3]
    for axis in range(3):
        grid.leaves_start[axis] = 0
        grid.leaves_end[axis] = 0
    for bit in range(32):
        step = grid.steps + 3 * bit
        grid.offset[bit] = step[0] * grid.plane_size + step[1] * grid.columns + step[2]
        for axis in range(3):
            grid.leaves_start[axis] |= <uint32_t>(step[axis] < 0) << bit
            grid.leaves_end[axis] |= <uint32_t>(step[axis] > 0) << bit
    return grid


cdef inline Py_ssize_t first_link(const Grid* grid, uint32_t links) noexcept nogil:
    """The offset of the first linked neighbour, or 0 for a peak."""
    return grid.offset[lowest_bit(links | (<uint32_t>1 << STAY))]


cdef inline void mark_earlier(
    const key_t* keys, Py_ssize_t count, const Py_ssize_t* offset, int group, links_only earlier
) noexcept nogil:
    """Eight bits at once: four steps forwards, where a tie is earlier, and their opposites."""
    cdef Py_ssize_t a = offset[0], b = offset[1], c = offset[2], d = offset[3], p
    cdef key_t key
    cdef uint8_t bits
    for p in range(count):
        key = keys[p]
        bits = 1 if keys[p + a] >= key else 0
        bits |= 2 if keys[p + b] >= key else 0
        bits |= 4 if keys[p + c] >= key else 0
        bits |= 8 if keys[p + d] >= key else 0
        bits |= 16 if keys[p - a] > key else 0
        bits |= 32 if keys[p - b] > key else 0
        bits |= 64 if keys[p - c] > key else 0
        bits |= 128 if keys[p - d] > key else 0
        if group == 0:
            earlier[p] = bits
        else:
            earlier[p] |= <uint32_t>bits << (8 * group)


cdef inline void clear_bits(uint32_t* earlier, Py_ssize_t count, uint32_t bits) noexcept nogil:
    cdef Py_ssize_t p
    if bits:
        for p in range(count):
            earlier[p] &= ~bits


cdef inline void clear_sides(const Grid* grid, uint32_t* plane) noexcept nogil:
    cdef Py_ssize_t row
    clear_bits(plane, grid.columns, grid.leaves_start[1])
    clear_bits(plane + grid.plane_size - grid.columns, grid.columns, grid.leaves_end[1])
    for row in range(grid.rows):
        plane[row * grid.columns] &= ~grid.leaves_start[2]
        plane[(row + 1) * grid.columns - 1] &= ~grid.leaves_end[2]


cdef inline void drop_redundant(const Grid* grid, links_only links, Py_ssize_t count) noexcept nogil:
    cdef uint32_t kept[BLOCK]
    cdef uint32_t neighbours = grid.neighbours, needed, dropped, any_one
    cdef Py_ssize_t p, rule
    for p in range(count):
        kept[p] = links[p] & neighbours
    for rule in range(grid.rule_count):
        needed = grid.rules[2 * rule]
        dropped = grid.rules[2 * rule + 1]
        for p in range(count):
            kept[p] &= ~(dropped if links[p] & needed == needed else 0)
    for p in range(count):
        # In a full ring, every neighbour has been dropped in favour of the one before it.
        any_one = links[p] & neighbours
        any_one &= -any_one
        links[p] = kept[p] if kept[p] else any_one


cdef inline void find_links(
    const Grid* grid, const key_t* keys, Py_ssize_t planes, bint at_start, bint at_end, uint32_t* links
) noexcept nogil:
    """The links of a run of planes. `keys` must be readable for `grid.margin` entries on either side."""
    cdef Py_ssize_t count = planes * grid.plane_size, plane, block
    cdef int group
    mark_earlier(keys, count, &grid.offset[0], 0, links)
    for group in range(1, grid.groups):
        mark_earlier(keys, count, &grid.offset[8 * group], group, links)
    for plane in range(planes):
        clear_sides(grid, links + plane * grid.plane_size)
    if at_start:
        clear_bits(links, grid.plane_size, grid.leaves_start[0])
    if at_end:
        clear_bits(links + count - grid.plane_size, grid.plane_size, grid.leaves_end[0])
    for block in range((count + BLOCK - 1) // BLOCK):
        drop_redundant(grid, links + block * BLOCK, min(<Py_ssize_t>BLOCK, count - block * BLOCK))


cdef inline int32_t find(int32_t* towards, int32_t basin) noexcept nogil:
    """The root of a basin in a union-find forest. Two steps nearly always reach it, with no branch."""
    cdef int32_t root = towards[towards[basin]], following
    if unlikely(towards[root] != root):
        while towards[root] != root:
            root = towards[root]
        while basin != root:
            following = towards[basin]
            towards[basin] = root
            basin = following
    return root


cdef inline bint unite(int32_t* towards, int32_t one, int32_t other, int32_t* absorbed) noexcept nogil:
    """Join two basins under the smaller root. Returns whether they were apart."""
    cdef int32_t first = find(towards, one), second = find(towards, other)
    cdef int32_t root = min(first, second)
    absorbed[0] = first ^ second ^ root
    towards[absorbed[0]] = root
    return first != second


cdef inline int32_t grow(
    int32_t* newest_node, int32_t* parent, int32_t* last, int32_t level_stop
) noexcept nogil:
    """A component's node at this level, whose numbers are below `level_stop`; a new one if it has none."""
    cdef int32_t node = newest_node[0]
    cdef int32_t is_new = node >= level_stop
    # If the node is of this level, its true parent overwrites this later.
    parent[node] = last[0] - 1
    last[0] -= is_new
    node ^= (node ^ last[0]) & -is_new
    newest_node[0] = node
    return node
