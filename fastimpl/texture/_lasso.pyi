from refimpl._common.arrays import Float64s

def sparse_codes(
    gram: Float64s,
    correlations: Float64s,
    regularisation: float,
    tolerance: float,
    damping: float,
    greatest_diagonal: float,
    step_limit: int,
    codes: Float64s,
) -> bool: ...
