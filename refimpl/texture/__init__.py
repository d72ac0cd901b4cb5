"""Texture description and classification (Timofte and Van Gool 2012)."""

from refimpl.texture.bif import bif_codes, bif_columns, bif_histogram, pooled_histograms
from refimpl.texture.dictionary import BIF_NAMES
from refimpl.texture.jets import gaussian_jet
from refimpl.texture.pooling import pool_codes, root_normalised
from refimpl.texture.wta import nearest_hamming, wta_hash, wta_one_hot

__all__ = [
    "BIF_NAMES",
    "bif_codes",
    "bif_columns",
    "bif_histogram",
    "gaussian_jet",
    "nearest_hamming",
    "pool_codes",
    "pooled_histograms",
    "root_normalised",
    "wta_hash",
    "wta_one_hot",
]
