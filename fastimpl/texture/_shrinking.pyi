from refimpl.arrays import Array, Counts, Singles

def shrink_rows(
    image: Array,
    gain: float,
    factor: float,
    first_rows: Counts,
    row_weights: Singles,
    first_columns: Counts,
    column_weights: Singles,
    top: int,
    out: Singles,
) -> None: ...
