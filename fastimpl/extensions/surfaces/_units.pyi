from refimpl._common.arrays import Array, Float32s

def respond(
    cells: Float32s, weights: Float32s, offsets: Float32s, out: Float32s, start: int, stop: int
) -> None: ...
def find_strongest(
    cells: Float32s, weights: Float32s, offsets: Float32s, out: Array, start: int, stop: int
) -> None: ...
def run_network(
    cells: Float32s,
    hidden_weights: Float32s,
    hidden_offsets: Float32s,
    output_weights: Float32s,
    output_offsets: Float32s,
    out: Float32s,
    start: int,
    stop: int,
) -> None: ...
