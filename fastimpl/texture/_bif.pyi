from refimpl._common.arrays import Array, Float32s, Uint8s

def code_rows(
    image: Array,
    gain: float,
    taps: Float32s,
    flatness: float,
    leak: float,
    directions: Float32s,
    top: int,
    out: Uint8s,
) -> None: ...
def jet_rows(image: Array, taps: Float32s, top: int, bottom: int, out: Float32s) -> None: ...
