from refimpl._common.arrays import Array, Int64s, Uint8s

def residuals(vectors: Uint8s, centroids: Uint8s, groups: Int64s, out: Uint8s) -> None: ...
def move_to_means(vectors: Uint8s, groups: Int64s, sums: Int64s, centroids: Uint8s) -> None: ...
def encode(vectors: Uint8s, codebook: Uint8s, codes: Uint8s) -> None: ...
def nearest(
    queries: Uint8s,
    probes: Int64s,
    centroids: Uint8s,
    codebooks: Uint8s,
    blocks: Uint8s,
    room: Array,
    best: Array,
) -> None: ...
