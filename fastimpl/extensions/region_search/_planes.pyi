from refimpl._common.arrays import Array, Float64s, Int64s, Uint8s

def fill_pyramid(grey: Uint8s, pixels: Uint8s, levels: Int64s) -> None: ...
def fill_planes(
    grey: Uint8s,
    colour: Uint8s | None,
    gain: float,
    darkness: float,
    offsets: Array,
    pixels: Uint8s,
    levels: Int64s,
    histogram: Float64s,
) -> None: ...
def fill_roots(weights: Float64s, roots: int, shares: Uint8s) -> None: ...
