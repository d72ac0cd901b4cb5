"""Texture description and classification (Timofte and Van Gool 2012)."""

from fastimpl.texture.bif import bif_codes, bif_columns, bif_histogram, pooled_histograms
from fastimpl.texture.classifiers import class_scores, fit_classifier
from fastimpl.texture.innc import iterative_neighbours
from fastimpl.texture.jets import gaussian_jet
from fastimpl.texture.lda import fit_lda, lda_project
from fastimpl.texture.pooling import pool_codes
from fastimpl.texture.src import sparse_codes
from fastimpl.texture.wta import nearest_hamming, wta_hash
from refimpl._common.classifier_records import Classifier, Lda
from refimpl.texture.bif import BIF_NAMES
from refimpl.texture.pooling import root_normalised
from refimpl.texture.wta import wta_one_hot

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
