"""The default texture signature, and its classifier."""

from fastimpl.extensions.signatures.signature import texture_signature
from refimpl.extensions.signatures.recipe import SignatureParameters
from refimpl.extensions.signatures.ridge import RidgeModel, fit_ridge, ridge_scores

__all__ = ["RidgeModel", "SignatureParameters", "fit_ridge", "ridge_scores", "texture_signature"]
