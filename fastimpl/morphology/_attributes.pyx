"""Attributes that add up pixel by pixel, then node by node. All sums are integers, so any order is exact.

Arrays named `own` have a spare entry in front, where pixels outside the mask land without a test.
"""

from libc.stdint cimport int32_t, int64_t

from fastimpl._simd.memory cimport ints_only

cdef enum:
    BLOCK = 512


cdef inline int32_t side(int32_t node, int32_t neighbour) noexcept nogil:
    """A side facing an ancestor is gained, and one facing a descendant cancels that descendant's."""
    return (neighbour < node) - (neighbour > node)


cdef inline void add_sides(
    const int32_t* nodes, Py_ssize_t offset, Py_ssize_t start, Py_ssize_t stop, ints_only sides
) noexcept nogil:
    cdef Py_ssize_t x
    for x in range(start, stop):
        sides[x] += side(nodes[x], nodes[x + offset]) - 1


def count_sides(const int32_t[:, ::1] node_of_pixel, int64_t[::1] own):
    cdef Py_ssize_t rows = node_of_pixel.shape[0], columns = node_of_pixel.shape[1], y, block, count, x
    cdef int32_t sides[BLOCK]
    cdef int64_t* perimeter = &own[0] + 1
    cdef const int32_t* nodes
    with nogil:
        for y in range(rows):
            for block in range((columns + BLOCK - 1) // BLOCK):
                nodes = &node_of_pixel[y, block * BLOCK]
                count = min(<Py_ssize_t>BLOCK, columns - block * BLOCK)
                for x in range(count):
                    sides[x] = 4
                add_sides(nodes, -1, block == 0, count, sides)
                add_sides(nodes, 1, 0, count - (block * BLOCK + count == columns), sides)
                add_sides(nodes, -columns, 0, count if y > 0 else 0, sides)
                add_sides(nodes, columns, 0, count if y + 1 < rows else 0, sides)
                for x in range(count):
                    perimeter[nodes[x]] += sides[x]


def boxes(const int32_t[::1] parent, const int32_t[:, ::1] node_of_pixel, int32_t[:, ::1] own):
    """`own` starts as zeros. Tops and lefts are counted from the far side, so each step is a maximum."""
    cdef int32_t rows = <int32_t>node_of_pixel.shape[0], columns = <int32_t>node_of_pixel.shape[1], x, y
    cdef int32_t* first = &own[1, 0]
    cdef int32_t* box
    cdef Py_ssize_t node, i
    with nogil:
        for y in range(rows):
            for x in range(columns):
                box = first + 4 * <Py_ssize_t>node_of_pixel[y, x]
                box[0] = max(box[0], rows - y)
                box[1] = max(box[1], columns - x)
                box[2] = y + 1
                box[3] = max(box[3], x + 1)
        for node in range(parent.shape[0] - 1, -1, -1):
            box = first + 4 * <Py_ssize_t>parent[node]
            for i in range(4):
                box[i] = max(box[i], first[4 * node + i])
            first[4 * node] = rows - first[4 * node]
            first[4 * node + 1] = columns - first[4 * node + 1]


cdef void lay_out(
    const int32_t[::1] parent, int32_t* size, int32_t* heaviest, int32_t* position, int32_t* vacant
) noexcept nogil:
    """Order the nodes so that each subtree is one range, with its root first and its largest child last."""
    cdef int32_t node, above
    for node in range(parent.shape[0]):
        size[node] = 1
        heaviest[node] = 0
        vacant[node] = 0  # for now, the size of the heaviest child
    for node in range(parent.shape[0] - 1, 0, -1):
        above = parent[node]
        size[above] += size[node]
        heaviest[above] = node if size[node] > vacant[above] else heaviest[above]
        vacant[above] = max(vacant[above], size[node])
    position[0] = 0
    vacant[0] = 1
    for node in range(1, parent.shape[0]):
        above = parent[node]
        if heaviest[above] == node:
            position[node] = position[above] + size[above] - size[node]
        else:
            position[node] = vacant[above]
            vacant[above] += size[node]
        vacant[node] = position[node] + 1


def sums_over_histograms(
    const int32_t[::1] parent,
    const int32_t[::1] grey,
    const int64_t[::1] own_area,
    const int64_t[::1] table,
    int32_t[::1] histogram,
    int32_t[:, ::1] workspace,
    int64_t[:, ::1] sums,
):
    """Fills sums[0]. One histogram grows along each path of largest children, so a node is counted once
    for each light edge above it: at most log2(nodes) times."""
    cdef int32_t* size = &workspace[0, 0]
    cdef int32_t* heaviest = &workspace[1, 0]
    cdef int32_t* position = &workspace[2, 0]
    cdef int32_t* grey_at = &workspace[3, 0]
    cdef int32_t* area_at = &workspace[4, 0]
    cdef int32_t node, at, count
    cdef int64_t running
    with nogil:
        lay_out(parent, size, heaviest, position, grey_at)
        for node in range(parent.shape[0]):
            grey_at[position[node]] = grey[node]
            area_at[position[node]] = <int32_t>own_area[node]
        for node in range(parent.shape[0]):
            if node and heaviest[parent[node]] == node:
                continue
            running = 0
            # Sums for nodes off this path are wrong, but their own paths come later.
            for at in range(position[node] + size[node] - 1, position[node] - 1, -1):
                count = histogram[grey_at[at]]
                histogram[grey_at[at]] = count + area_at[at]
                running += table[count + area_at[at]] - table[count]
                sums[1, at] = running
            for at in range(position[node], position[node] + size[node]):
                histogram[grey_at[at]] = 0
        for node in range(parent.shape[0]):
            sums[0, node] = sums[1, position[node]]
