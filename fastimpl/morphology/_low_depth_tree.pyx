# vectorised
"""The max-tree of 8-bit keys: a tree for each cache-sized strip, joined along the borders.

Strips share nothing until they are joined, so threads take runs of them. Nodes have provisional numbers,
by strip, key and last pixel. Renumbering them by key and then by strip gives the oracle's order.
"""

from numpy import empty

cimport cython
from libc.stdint cimport int8_t, int16_t, int32_t, uint8_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from fastimpl.morphology._links cimport Grid, find_links, grid_of, links_only, unlikely
from fastimpl.morphology._strip cimport LEVELS, Nodes, Strip, label_basins, sort_pixels, sweep_levels

cdef enum:
    # A node below every level, which is the parent of each strip's root.
    GROUND = 0


cdef inline int32_t merged_into(int32_t* parent, int32_t node) noexcept nogil:
    """A node that was merged into another holds the complement of its number in place of a parent."""
    cdef int32_t following
    while unlikely(parent[node] < 0):
        following = ~parent[node]
        if parent[following] < 0:
            parent[node] = parent[following]
        node = following
    return node


cdef inline Py_ssize_t connect(int32_t* parent, const int16_t* key, int32_t a, int32_t b) noexcept nogil:
    """Zip the ancestors of two adjacent pixels' nodes into one chain. Returns how many nodes merged."""
    cdef Py_ssize_t merges = 0
    cdef int32_t above
    a = merged_into(parent, a)
    b = merged_into(parent, b)
    while a != b:
        # Of two nodes at one level, the higher number has the later pixel, and survives.
        if key[a] < key[b] or (key[a] == key[b] and a > b):
            a, b = b, a
        above = merged_into(parent, parent[a])
        if key[a] == key[b]:
            parent[a] = ~b
            merges += 1
        else:
            parent[a] = b if key[above] < key[b] else above
        a = above
    return merges


cdef inline void renumber(links_only pixels, Py_ssize_t count, const int32_t* number) noexcept nogil:
    cdef Py_ssize_t p
    for p in range(count):
        pixels[p] = number[pixels[p]]


cdef inline void shift(const int32_t* nodes, Py_ssize_t count, int32_t root, int32_t* final) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        final[i] = nodes[i] - root


@cython.final
cdef class Strips:
    """Call `build` on runs of strips, `join` between the runs, then `number`, then `finish` on the runs."""

    cdef const uint8_t[::1] image
    cdef int32_t[::1] pixels
    cdef tuple neighbourhood
    cdef Grid grid
    cdef uint8_t flip
    cdef Py_ssize_t count
    cdef int32_t[::1] memory
    cdef int32_t* parent
    cdef int32_t* final
    cdef int32_t* first_node
    cdef int16_t* key

    def __cinit__(self, image, flip, shape, neighbourhood, count, pixels):
        """Keys are `image ^ flip`."""
        self.image = image
        self.pixels = pixels
        self.flip = flip
        self.count = count
        self.neighbourhood = tuple(neighbourhood)
        self.grid = grid_of(shape, self.neighbourhood)
        cdef Py_ssize_t slots = self.image.shape[0] + self.count + 1
        # There is room for a node per pixel, but only the pages that are used are ever touched.
        # NumPy asks for huge pages, which take far fewer faults than malloc's.
        self.memory = empty(3 * slots + self.count * (LEVELS + 1), "i")
        self.parent = &self.memory[0]
        self.final = self.parent + slots
        self.first_node = self.final + slots
        self.key = <int16_t*>(self.first_node + self.count * (LEVELS + 1))
        self.parent[GROUND] = GROUND
        self.key[GROUND] = -1
        self.final[GROUND] = 0

    def build(self, Py_ssize_t first, Py_ssize_t stop):
        """Build and join these strips. Returns the number of their nodes."""
        cdef Py_ssize_t most = (self.grid.planes // self.count + 1) * self.grid.plane_size
        cdef Py_ssize_t index, merges = 0
        cdef int32_t spare = <int32_t>(self.start_of(stop) + stop)
        cdef Nodes nodes = Nodes(self.parent, self.key, spare, spare)
        cdef Strip strip
        strip.edges = NULL
        strip.edge_capacity = 0
        strip.order = <int32_t*>malloc(9 * most + 2 * self.grid.margin)
        if not strip.order:
            raise MemoryError()
        strip.basin = strip.order + most
        cdef uint8_t* padded_keys = <uint8_t*>(strip.basin + most)
        try:
            with nogil:
                memset(padded_keys, 0, most + 2 * self.grid.margin)
                for index in range(stop - 1, first - 1, -1):
                    self.build_strip(index, &strip, padded_keys + self.grid.margin, &nodes)
                    if index + 1 < stop:
                        merges += self.join_planes(self.start_of(index + 1))
        finally:
            free(strip.order)
            free(strip.edges)
        return spare - nodes.last - merges

    def join(self, Py_ssize_t index):
        """Join a strip to the one before it. Returns how many nodes merged."""
        cdef Py_ssize_t merges
        with nogil:
            merges = self.join_planes(self.start_of(index))
        return merges

    def number(self, uint8_t[::1] level):
        """Choose the final numbers, and write each node's level."""
        cdef const int32_t* parent = self.parent
        cdef const int32_t* first_node
        cdef int32_t* final = self.final
        cdef int32_t node, following = <int32_t>level.shape[0], stop
        cdef Py_ssize_t index
        cdef int key
        with nogil:
            for key in range(LEVELS - 1, -1, -1):
                stop = following
                for index in range(self.count - 1, -1, -1):
                    first_node = self.first_node + index * (LEVELS + 1)
                    for node in range(first_node[key + 1] - 1, first_node[key] - 1, -1):
                        if unlikely(parent[node] < 0):
                            final[node] = final[~parent[node]]
                        else:
                            following -= 1
                            final[node] = following
                if following < stop:
                    memset(&level[following], key ^ self.flip, stop - following)

    def finish(self, Py_ssize_t first, Py_ssize_t stop, int32_t[::1] final_parent):
        """Write these strips' nodes and pixels in the final numbers."""
        cdef const int32_t* parent = self.parent
        cdef const int32_t* final = self.final
        cdef Py_ssize_t index, start, node
        with nogil:
            for index in range(first, stop):
                start = index * (LEVELS + 1)
                for node in range(self.first_node[start], self.first_node[start + LEVELS]):
                    if parent[node] >= 0:
                        final_parent[final[node]] = final[parent[node]]
                start = self.start_of(index)
                renumber(<uint32_t*>&self.pixels[start], self.start_of(index + 1) - start, final)

    def finish_alone(self, int32_t[::1] final_parent, uint8_t[::1] level):
        """`number` and `finish` for a single strip, whose numbers need only be shifted."""
        cdef int32_t root = self.first_node[0]
        cdef const int16_t* key = self.key + root
        cdef uint8_t* levels = &level[0]
        cdef uint8_t flip = self.flip
        cdef Py_ssize_t node
        with nogil:
            for node in range(level.shape[0]):
                levels[node] = <uint8_t>key[node] ^ flip
            shift(self.parent + root, final_parent.shape[0], root, &final_parent[0])
            final_parent[0] = 0
            shift(&self.pixels[0], self.pixels.shape[0], root, &self.pixels[0])

    cdef Py_ssize_t start_of(self, Py_ssize_t index) noexcept nogil:
        return self.grid.planes * index // self.count * self.grid.plane_size

    cdef int build_strip(self, Py_ssize_t index, Strip* strip, uint8_t* keys, Nodes* nodes) except -1 nogil:
        cdef Py_ssize_t start = self.start_of(index), size = self.start_of(index + 1) - start, p
        cdef const uint8_t* image = &self.image[start]
        cdef uint8_t flip = self.flip
        for p in range(size):
            keys[p] = image[p] ^ flip
        strip.size = size
        strip.pixels = &self.pixels[start]
        find_links(&self.grid, keys, size // self.grid.plane_size, True, True, <uint32_t*>strip.pixels)
        sort_pixels(strip, keys)
        label_basins(strip, &self.grid)
        sweep_levels(strip, nodes, self.first_node + index * (LEVELS + 1))
        nodes.parent[nodes.last] = GROUND
        return 0

    cdef inline int lower_key(self, Py_ssize_t p, Py_ssize_t q) noexcept nogil:
        return min(self.image[p] ^ self.flip, self.image[q] ^ self.flip)

    cdef Py_ssize_t join_planes(self, Py_ssize_t border) noexcept nogil:
        """Connect the plane that starts at pixel `border` to the plane before it."""
        cdef Py_ssize_t merges = 0, row, start
        cdef const int8_t* step
        cdef int bit
        for bit in range(32):
            step = self.grid.steps + 3 * bit
            if step[0] == 1 and self.grid.neighbours >> bit & 1:
                for row in range(step[1] < 0, self.grid.rows - (step[1] > 0)):
                    start = border - self.grid.plane_size + row * self.grid.columns
                    merges += self.join_row(
                        start + (step[2] < 0), start + self.grid.columns - (step[2] > 0), bit, row
                    )
        return merges

    cdef Py_ssize_t join_row(self, Py_ssize_t start, Py_ssize_t stop, int bit, Py_ssize_t row) noexcept nogil:
        """Connect pixels to those one step on, unless a pair beside them does so at as high a level."""
        cdef Py_ssize_t offset = self.grid.offset[bit], straight = self.grid.plane_size
        cdef Py_ssize_t columns = self.grid.columns, merges = 0, p, q
        cdef bint slanted = self.grid.steps[3 * bit + 1] or self.grid.steps[3 * bit + 2]
        cdef int level
        for p in range(start, stop):
            q = p + offset
            level = self.lower_key(p, q)
            if slanted:
                if max(self.lower_key(p, p + straight), self.lower_key(q - straight, q)) >= level:
                    continue
            elif (
                (p > start and self.lower_key(p - 1, q - 1) >= level)
                or (p + 1 < stop and self.lower_key(p + 1, q + 1) > level)
                or (row > 0 and self.lower_key(p - columns, q - columns) >= level)
                or (row + 1 < self.grid.rows and self.lower_key(p + columns, q + columns) > level)
            ):
                continue
            merges += connect(self.parent, self.key, self.pixels[p], self.pixels[q])
        return merges
