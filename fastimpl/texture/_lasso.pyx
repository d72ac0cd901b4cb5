# vectorised
"""Feature-sign search on a Gram matrix.

The oracle takes the whole gradient and solves a new system at every step. Here one vector pass over the
active rows shortlists the atoms that correlate most with the residual, and several steps then look at those
alone. A Cholesky factor is updated as atoms come and go, and a step stops at the first coefficient to
reach zero.

The search ends on the oracle's test of optimality, over every atom. Each sum has one order, so the bits
are the same on every instruction set.
"""

from libc.math cimport INFINITY, fabs, nextafter, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memmove

from fastimpl._simd.reals cimport all_finite

cdef enum:
    SHORTLIST_LANES = 16

cdef enum Outcome:
    SOLVED
    UNSOLVABLE
    OUT_OF_MEMORY


cdef struct Search:
    const double *gram
    Py_ssize_t length
    double regularisation
    double tolerance
    double damping
    double greatest_diagonal
    double *r  # each atom's correlation with the residual
    int64_t *shortlist  # inactive atoms whose |r| is over lambda, in order
    Py_ssize_t listed
    Py_ssize_t count  # of active atoms, which the rest describe
    int64_t *active
    double *code
    double *signs
    double *excess  # r - lambda sign, which is 0 at the optimum
    double *step
    double *cosines
    double *sines
    double *reciprocals  # of the factor's diagonal
    double *factor  # the rows of a lower triangle L, end to end; L L' is the active Gram matrix
    Py_ssize_t capacity  # in rows of the factor


cdef inline double greater(double one, double other) noexcept nogil:
    return one if one > other else other


cdef inline double *factor_row(Search *search, Py_ssize_t row) noexcept nogil:
    return search.factor + row * (row + 1) // 2


cdef inline double dot(const double *one, const double *other, Py_ssize_t length) noexcept nogil:
    cdef double sums[4]
    cdef Py_ssize_t lane, i = 0
    for lane in range(4):
        sums[lane] = 0
    while i + 4 <= length:
        for lane in range(4):
            sums[lane] += one[i + lane] * other[i + lane]
        i += 4
    cdef double total = (sums[0] + sums[2]) + (sums[1] + sums[3])
    while i < length:
        total += one[i] * other[i]
        i += 1
    return total


cdef inline void subtract_multiple(
    double *values, double multiple, const double *row, Py_ssize_t length
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(length):
        values[i] -= multiple * row[i]


cdef inline void divide_by_factor(Search *search, double *values, Py_ssize_t first) noexcept nogil:
    """values = L^-1 values, given that those before `first` are 0."""
    cdef Py_ssize_t i
    for i in range(first, search.count):
        values[i] -= dot(factor_row(search, i) + first, values + first, i - first)
        values[i] *= search.reciprocals[i]


cdef inline void divide_by_transpose(Search *search, double *values) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(search.count - 1, -1, -1):
        values[i] *= search.reciprocals[i]
        subtract_multiple(values, values[i], factor_row(search, i), i)


cdef void correlate_with_residual(Search *search, const double *correlations) noexcept nogil:
    """Four rows at a time, which spares three of every four stores."""
    cdef Py_ssize_t i = 0, atom, length = search.length
    cdef const double *rows[4]
    cdef double *r = search.r
    cdef double a, b, c, d
    memmove(r, correlations, length * sizeof(double))
    while i + 4 <= search.count:
        for atom in range(4):
            rows[atom] = search.gram + search.active[i + atom] * length
        a, b, c, d = search.code[i], search.code[i + 1], search.code[i + 2], search.code[i + 3]
        for atom in range(length):
            r[atom] -= (
                (a * rows[0][atom] + b * rows[1][atom]) + (c * rows[2][atom] + d * rows[3][atom])
            )
        i += 4
    while i < search.count:
        subtract_multiple(r, search.code[i], search.gram + search.active[i] * length, length)
        i += 1


cdef void make_shortlist(Search *search, double limit) noexcept nogil:
    """List the strongest of the atoms whose |r| is over `limit`, without sorting them.

    The atoms are dealt into 16 lanes. About 50 reach the least of the lanes' maxima, and those are listed.
    """
    cdef double maxima[SHORTLIST_LANES]
    cdef double bar = INFINITY
    cdef const double *r = search.r
    cdef int64_t *shortlist = search.shortlist
    cdef Py_ssize_t lane, atom, start = 0, listed = 0
    for lane in range(SHORTLIST_LANES):
        maxima[lane] = limit
    while start + SHORTLIST_LANES <= search.length:
        for lane in range(SHORTLIST_LANES):
            maxima[lane] = greater(maxima[lane], fabs(r[start + lane]))
        start += SHORTLIST_LANES
    for lane in range(SHORTLIST_LANES):
        bar = min(bar, maxima[lane])
    bar = greater(bar, nextafter(limit, INFINITY))
    for atom in range(search.length):
        shortlist[listed] = atom
        listed += fabs(r[atom]) >= bar
    search.listed = listed


cdef void renew_shortlist(Search *search, const double *correlations, double limit) noexcept nogil:
    """Bring its values of r up to date, and keep those that are still over `limit`."""
    cdef Py_ssize_t i, place, atom, kept = 0
    cdef double r
    for place in range(search.listed):
        atom = search.shortlist[place]
        r = correlations[atom]
        for i in range(search.count):
            r -= search.code[i] * search.gram[search.active[i] * search.length + atom]
        search.r[atom] = r
        search.shortlist[kept] = atom
        kept += fabs(r) > limit
    search.listed = kept


cdef Py_ssize_t take_strongest(Search *search) noexcept nogil:
    """Take the first of the strongest off the shortlist."""
    cdef Py_ssize_t place, best = 0
    cdef double strength, greatest = 0
    for place in range(search.listed):
        strength = fabs(search.r[search.shortlist[place]])
        best = place if strength > greatest else best
        greatest = greater(strength, greatest)
    cdef Py_ssize_t atom = search.shortlist[best]
    search.listed -= 1
    memmove(search.shortlist + best, search.shortlist + best + 1, (search.listed - best) * sizeof(int64_t))
    return atom


cdef bint activate(Search *search, Py_ssize_t atom) noexcept nogil:
    """Add a row to the factor. Returns False if there is no memory for it."""
    cdef Py_ssize_t i, last = search.count
    cdef void *larger
    if last == search.capacity:
        search.capacity = 2 * last + 32
        larger = realloc(search.factor, search.capacity * (search.capacity + 1) // 2 * sizeof(double))
        if larger == NULL:
            return False
        search.factor = <double *> larger
    cdef double *row = factor_row(search, last)
    for i in range(last):
        row[i] = search.gram[search.active[i] * search.length + atom]
    divide_by_factor(search, row, 0)
    cdef double diagonal = search.gram[atom * search.length + atom]
    row[last] = sqrt(greater(diagonal - dot(row, row, last), 0) + search.damping * diagonal)
    search.reciprocals[last] = 1 / row[last]
    search.active[last] = atom
    search.code[last] = 0
    search.signs[last] = 1 if search.r[atom] > 0 else -1
    search.excess[last] = search.r[atom] - search.regularisation * search.signs[last]
    search.count += 1
    return True


cdef void deactivate(Search *search, Py_ssize_t gone) noexcept nogil:
    """Take a row out of the factor, and rotate the later ones back into a triangle."""
    cdef Py_ssize_t i, j
    cdef double *row
    cdef double carried
    search.count -= 1
    for i in range(gone, search.count):
        search.active[i] = search.active[i + 1]
        search.code[i] = search.code[i + 1]
        search.signs[i] = search.signs[i + 1]
        search.excess[i] = search.excess[i + 1]
        row = factor_row(search, i + 1)
        carried = row[gone]
        for j in range(gone, i):
            row[j] = search.cosines[j] * carried + search.sines[j] * row[j + 1]
            carried = search.cosines[j] * row[j + 1] - search.sines[j] * carried
        row[i] = sqrt(carried * carried + row[i + 1] * row[i + 1])
        search.reciprocals[i] = 1 / row[i]
        search.cosines[i] = carried * search.reciprocals[i]
        search.sines[i] = row[i + 1] * search.reciprocals[i]
        memmove(factor_row(search, i), row, (i + 1) * sizeof(double))


cdef void descend(Search *search, Py_ssize_t first) noexcept nogil:
    """Go to the optimum under the present signs, dropping each atom whose coefficient reaches 0."""
    cdef Py_ssize_t i, gone
    cdef double share
    while True:
        memmove(search.step, search.excess, search.count * sizeof(double))
        divide_by_factor(search, search.step, first)
        divide_by_transpose(search, search.step)
        share = 1
        gone = -1
        for i in range(search.count):
            if search.signs[i] * (search.code[i] + share * search.step[i]) < 0:
                share = -search.code[i] / search.step[i]
                gone = i
        subtract_multiple(search.code, -share, search.step, search.count)
        if gone < 0:
            return
        for i in range(search.count):
            search.excess[i] *= 1 - share
        deactivate(search, gone)
        first = max(first - 1, 0)


cdef Outcome solve(Search *search, const double *correlations, Py_ssize_t step_limit) noexcept nogil:
    cdef Py_ssize_t i, _
    cdef double total, worst, slack, greatest_correlation = 0
    for i in range(search.length):
        greatest_correlation = greater(greatest_correlation, fabs(correlations[i]))
    search.count = 0
    for _ in range(step_limit):
        correlate_with_residual(search, correlations)
        total = 0
        worst = 0
        for i in range(search.count):
            search.excess[i] = search.r[search.active[i]] - search.regularisation * search.signs[i]
            total += fabs(search.code[i])
            worst = greater(worst, fabs(search.excess[i]))
        slack = search.tolerance * (greatest_correlation + search.greatest_diagonal * total)
        if not slack < INFINITY:
            return UNSOLVABLE
        if worst > slack:
            descend(search, 0)
            continue
        make_shortlist(search, search.regularisation + slack)
        if search.listed == 0:
            return SOLVED if all_finite(search.r, search.length) else UNSOLVABLE
        while search.listed:
            if search.count == search.length:
                return UNSOLVABLE
            for i in range(search.count):
                search.excess[i] = 0
            if not activate(search, take_strongest(search)):
                return OUT_OF_MEMORY
            descend(search, search.count - 1)
            renew_shortlist(search, correlations, search.regularisation + slack)
    return UNSOLVABLE


def sparse_codes(
    const double[:, ::1] gram,
    const double[:, ::1] correlations,
    double regularisation,
    double tolerance,
    double damping,
    double greatest_diagonal,
    Py_ssize_t step_limit,
    double[:, ::1] codes,
):
    """Fill in the coefficients that are not 0. Returns whether every query was solved."""
    cdef Py_ssize_t query, i, length = gram.shape[0]
    cdef Outcome outcome = SOLVED
    cdef double *scratch = <double *> malloc(10 * length * sizeof(double))
    if scratch == NULL:
        raise MemoryError
    cdef Search search = Search(
        gram=&gram[0, 0],
        length=length,
        regularisation=regularisation,
        tolerance=tolerance,
        damping=damping,
        greatest_diagonal=greatest_diagonal,
        r=scratch,
        shortlist=<int64_t *> (scratch + length),
        listed=0,
        count=0,
        active=<int64_t *> (scratch + 2 * length),
        code=scratch + 3 * length,
        signs=scratch + 4 * length,
        excess=scratch + 5 * length,
        step=scratch + 6 * length,
        cosines=scratch + 7 * length,
        sines=scratch + 8 * length,
        reciprocals=scratch + 9 * length,
        factor=NULL,
        capacity=0,
    )
    with nogil:
        for query in range(correlations.shape[0]):
            outcome = solve(&search, &correlations[query, 0], step_limit)
            if outcome != SOLVED:
                break
            for i in range(search.count):
                codes[query, search.active[i]] = search.code[i]
    free(search.factor)
    free(scratch)
    if outcome == OUT_OF_MEMORY:
        raise MemoryError
    return outcome == SOLVED
