from refimpl.arrays import Counts, Floats

def iterative_neighbours(
    gram: Floats, halves: Floats, correlations: Floats, weights: Floats, closeness: Floats, chosen: Counts
) -> bool: ...
def sparse_codes(
    gram: Floats,
    correlations: Floats,
    regularisation: float,
    tolerance: float,
    damping: float,
    greatest_diagonal: float,
    step_limit: int,
    codes: Floats,
) -> bool: ...
