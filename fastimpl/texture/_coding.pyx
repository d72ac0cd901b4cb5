# vectorised
"""Feature-sign search and iterative nearest neighbours, on a Gram matrix.

Both spend their time on passes over a few rows of that matrix. Each pass is a plain vector loop, and finds
its greatest value on the way, in LANES running maxima that need no branch.

INNC does the oracle's operations on each example, so the bits are equal. The lasso updates a Cholesky
factor where the oracle solves afresh, and stops at the first coefficient to reach zero where the oracle
compares them all. It ends on the same test of optimality. Its sums have one order on every instruction set.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport free, malloc, realloc
from libc.string cimport memmove

cdef extern from *:
    """
    typedef double *__restrict values_t;
    typedef const double *__restrict fixed_t;
    """
    ctypedef double *values_t
    ctypedef const double *fixed_t

cdef enum:
    LANES = 32

cdef enum Outcome:
    SOLVED
    UNSOLVABLE
    OUT_OF_MEMORY


cdef inline double greater(double one, double other) noexcept nogil:
    return one if one > other else other


cdef inline bint all_finite(fixed_t values, Py_ssize_t length) noexcept nogil:
    cdef Py_ssize_t i
    cdef int64_t finite = 0
    for i in range(length):
        finite += fabs(values[i]) < INFINITY
    return finite == length


cdef inline Py_ssize_t first_greatest(fixed_t values, Py_ssize_t length, fixed_t maxima) noexcept nogil:
    """maxima[lane] is the greatest of values[lane::LANES], so only the best lanes are searched."""
    cdef double folded[8]
    cdef double greatest
    cdef Py_ssize_t lane, i, first = length
    for lane in range(8):
        folded[lane] = greater(
            greater(maxima[lane], maxima[lane + 8]), greater(maxima[lane + 16], maxima[lane + 24])
        )
    for lane in range(4):
        folded[lane] = greater(folded[lane], folded[lane + 4])
    greatest = greater(greater(folded[0], folded[1]), greater(folded[2], folded[3]))
    for lane in range(LANES):
        if maxima[lane] == greatest:
            i = lane
            while i < first and values[i] != greatest:
                i += LANES
            first = min(first, i)
    return first if first < length else 0


cdef inline Py_ssize_t move_away(
    values_t closeness, fixed_t row, fixed_t halves, double weight, Py_ssize_t length
) noexcept nogil:
    """One step of INNC. Returns the example that is now nearest."""
    cdef double maxima[LANES]
    cdef Py_ssize_t lane, i, start = 0
    for lane in range(LANES):
        maxima[lane] = -INFINITY
    while start + LANES <= length:
        for lane in range(LANES):
            i = start + lane
            closeness[i] -= weight * (row[i] - halves[i])
            maxima[lane] = greater(maxima[lane], closeness[i])
        start += LANES
    for lane in range(length - start):
        i = start + lane
        closeness[i] -= weight * (row[i] - halves[i])
        maxima[lane] = greater(maxima[lane], closeness[i])
    return first_greatest(closeness, length, maxima)


def iterative_neighbours(
    const double[:, ::1] gram,
    const double[::1] halves,
    const double[:, ::1] correlations,
    const double[::1] weights,
    double[::1] closeness,
    int64_t[:, ::1] chosen,
):
    """Fill `chosen`. Returns whether every number met was finite."""
    cdef Py_ssize_t length = gram.shape[0]
    cdef Py_ssize_t query, step, nearest, i
    cdef bint finite = True
    with nogil:
        for query in range(correlations.shape[0]):
            for i in range(length):
                closeness[i] = correlations[query, i] - halves[i]
            # A step of no weight only finds the nearest.
            nearest = move_away(&closeness[0], &halves[0], &halves[0], 0, length)
            chosen[query, 0] = nearest
            for step in range(1, weights.shape[0]):
                nearest = move_away(&closeness[0], &gram[nearest, 0], &halves[0], weights[step - 1], length)
                chosen[query, step] = nearest
            finite &= all_finite(&closeness[0], length)
    return finite


cdef struct Search:
    const double *gram
    Py_ssize_t length
    double regularisation
    double tolerance
    double damping
    double greatest_diagonal
    double *pulls  # per example: minus the gradient of the squared error
    double *strengths  # per example: the absolute pull
    Py_ssize_t count  # of active examples, which the rest describe
    int64_t *active
    double *code
    double *signs
    double *excess  # pull - lambda sign, which is 0 at the optimum
    double *step
    double *cosines
    double *sines
    double *reciprocals  # of the factor's diagonal
    double *factor  # the rows of a lower triangle L, end to end; L L' is the active Gram matrix
    Py_ssize_t capacity  # in rows of the factor


cdef inline double *factor_row(Search *search, Py_ssize_t row) noexcept nogil:
    return search.factor + row * (row + 1) // 2


cdef inline double dot(fixed_t one, fixed_t other, Py_ssize_t length) noexcept nogil:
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
    values_t values, double multiple, fixed_t row, Py_ssize_t length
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


cdef inline void pull_on_block(
    Search *search, fixed_t correlations, Py_ssize_t start, Py_ssize_t width, values_t maxima
) noexcept nogil:
    """The sums stay in registers while the active rows go by."""
    cdef double sums[LANES]
    cdef Py_ssize_t lane, i
    for lane in range(width):
        sums[lane] = correlations[start + lane]
    for i in range(search.count):
        subtract_multiple(sums, search.code[i], search.gram + search.active[i] * search.length + start, width)
    for lane in range(width):
        search.pulls[start + lane] = sums[lane]
    for lane in range(width):
        search.strengths[start + lane] = fabs(sums[lane])
        maxima[lane] = greater(maxima[lane], fabs(sums[lane]))


cdef Py_ssize_t strongest_pull(Search *search, fixed_t correlations) noexcept nogil:
    cdef double maxima[LANES]
    cdef Py_ssize_t lane, start = 0
    for lane in range(LANES):
        maxima[lane] = -1
    while start + LANES <= search.length:
        pull_on_block(search, correlations, start, LANES, maxima)
        start += LANES
    pull_on_block(search, correlations, start, search.length - start, maxima)
    return first_greatest(search.strengths, search.length, maxima)


cdef bint activate(Search *search, Py_ssize_t example) noexcept nogil:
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
        row[i] = search.gram[search.active[i] * search.length + example]
    divide_by_factor(search, row, 0)
    cdef double diagonal = search.gram[example * search.length + example]
    row[last] = sqrt(greater(diagonal - dot(row, row, last), 0) + search.damping * diagonal)
    search.reciprocals[last] = 1 / row[last]
    search.active[last] = example
    search.code[last] = 0
    search.signs[last] = 1 if search.pulls[example] > 0 else -1
    search.excess[last] = search.pulls[example] - search.regularisation * search.signs[last]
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
    """Go to the optimum under the present signs, dropping each example whose coefficient reaches 0."""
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


cdef Outcome solve(Search *search, fixed_t correlations, Py_ssize_t step_limit) noexcept nogil:
    cdef Py_ssize_t i, _
    cdef double total, worst, slack
    search.count = 0
    cdef Py_ssize_t strongest = strongest_pull(search, correlations)
    cdef double greatest_correlation = search.strengths[strongest]
    for _ in range(step_limit):
        total = 0
        worst = 0
        for i in range(search.count):
            search.excess[i] = search.pulls[search.active[i]] - search.regularisation * search.signs[i]
            total += fabs(search.code[i])
            worst = greater(worst, fabs(search.excess[i]))
        slack = search.tolerance * (greatest_correlation + search.greatest_diagonal * total)
        if not slack < INFINITY:
            return UNSOLVABLE
        if worst > slack:
            descend(search, 0)
        elif not search.strengths[strongest] > search.regularisation + slack:
            return SOLVED if all_finite(search.pulls, search.length) else UNSOLVABLE
        elif search.count == search.length:
            return UNSOLVABLE
        else:
            for i in range(search.count):
                search.excess[i] = 0
            if not activate(search, strongest):
                return OUT_OF_MEMORY
            descend(search, search.count - 1)
        strongest = strongest_pull(search, correlations)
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
        pulls=scratch,
        strengths=scratch + length,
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
