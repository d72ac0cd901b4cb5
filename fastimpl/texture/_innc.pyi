from refimpl._common.arrays import Float64s, Int64s

def iterative_neighbours(
    between: Float64s, distances: Float64s, weights: Float64s, chosen: Int64s
) -> bool: ...
