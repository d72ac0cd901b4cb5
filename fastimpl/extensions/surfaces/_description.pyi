import numpy as np

from refimpl._common.arrays import Float32s, Uint8s

def look_up(channel: Uint8s, table: Float32s, out: Float32s, top: int, bottom: int) -> None: ...
def pool_energies(
    levels: Float32s, taps: Float32s, half_root: np.float32, out: Float32s, top: int, bottom: int
) -> None: ...
