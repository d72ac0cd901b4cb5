"""Texture description and classification (Timofte and Van Gool 2012)."""

from refimpl._common.classifier_records import Classifier, Lda
from refimpl.texture.bif import BIF_NAMES, bif_codes, bif_columns, bif_histogram, pooled_histograms
from refimpl.texture.classifiers import class_scores, fit_classifier
from refimpl.texture.innc import iterative_neighbours
from refimpl.texture.jets import gaussian_jet
from refimpl.texture.lasso import sparse_codes
from refimpl.texture.lda import fit_lda, lda_project
from refimpl.texture.pooling import pool_codes, root_normalised
from refimpl.texture.wta import nearest_hamming, wta_hash, wta_one_hot

__all__ = [
    "BIF_NAMES",
    "Classifier",
    "Lda",
    "bif_codes",
    "bif_columns",
    "bif_histogram",
    "class_scores",
    "fit_classifier",
    "fit_lda",
    "gaussian_jet",
    "iterative_neighbours",
    "lda_project",
    "nearest_hamming",
    "pool_codes",
    "pooled_histograms",
    "root_normalised",
    "sparse_codes",
    "wta_hash",
    "wta_one_hot",
]
