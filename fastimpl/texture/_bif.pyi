from refimpl.arrays import Array, Bytes, Singles

def code_rows(
    image: Array,
    gain: float,
    taps: Singles,
    flatness: float,
    leak: float,
    directions: Singles,
    top: int,
    out: Bytes,
) -> None: ...
def jet_rows(image: Array, taps: Singles, top: int, bottom: int, out: Singles) -> None: ...
