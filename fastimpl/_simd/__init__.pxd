# What every kernel may build on: vector types and their operations, and helpers for memory.
#
#   lanes      the width of a register, the types that fill one, and loading and storing them
#   reals      operations on lanes of floats and doubles
#   integers   operations on lanes of integers, and on the bits of one integer
#   narrow     operations on lanes of bytes and of 16-bit shorts
#   totals     sums across the lanes of a register
#   tiles      turning rows into lanes, and back
#   memory     blocks, scratch space and prefetching
