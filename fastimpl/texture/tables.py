"""The oracle's tables, remembered between calls. On a small image they would cost more than the filters.

Callers share them, and must not write to them.
"""

from functools import lru_cache

from refimpl import texture

derivative_taps = lru_cache(64)(texture.jets.derivative_taps)
directions = lru_cache(64)(texture.bif.directions)
shrinking = lru_cache(64)(texture.shrinking.shrinking)
hash_windows = lru_cache(4)(texture.wta.hash_windows)
