from refimpl._common.arrays import Array, Float32s, Int64s

def shrink_rows(
    image: Array,
    gain: float,
    factor: float,
    first_rows: Int64s,
    row_weights: Float32s,
    first_columns: Int64s,
    column_weights: Float32s,
    top: int,
    out: Float32s,
) -> None: ...
