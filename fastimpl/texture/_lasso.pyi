from refimpl.arrays import Floats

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
