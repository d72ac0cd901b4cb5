"""Blocks, scratch space and hints about memory."""

from libc.stdint cimport int32_t
from libc.stdlib cimport malloc

cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)

    # Pointers to memory that no other pointer reaches, which frees the compiler to vectorise.
    ctypedef double* doubles_only "double* __restrict"
    ctypedef int32_t* ints_only "int32_t* __restrict"


cdef inline Py_ssize_t blocks(Py_ssize_t count, Py_ssize_t size) noexcept nogil:
    """How many blocks of `size` cover `count` items."""
    return (count + size - 1) // size


cdef inline Py_ssize_t rounded_up(Py_ssize_t count, Py_ssize_t step) noexcept nogil:
    return blocks(count, step) * step


cdef inline void* scratch(Py_ssize_t size) except NULL nogil:
    """Memory to `free`, with `size` bytes after its first whole cache line begins."""
    cdef void* memory = malloc(size + 64)
    if memory == NULL:
        with gil:
            raise MemoryError
    return memory


cdef inline void* line_aligned(void* memory) noexcept nogil:
    return <char*>memory + (64 - <size_t>memory % 64) % 64
