"""The default texture signature. See refimpl.texture.signature for the definition."""

from numpy.typing import ArrayLike

from fastimpl.texture.marks import quarter_counts
from fastimpl.texture.shrinking import shrunk
from refimpl.arrays import Singles
from refimpl.texture.recipe import DEFAULTS, SignatureParameters
from refimpl.texture.signature import checked_picture, signature_from


def texture_signature(
    grey: ArrayLike, colour: ArrayLike | None = None, parameters: SignatureParameters = DEFAULTS
) -> Singles:
    """Describe an 8-bit texture for `fit_ridge` and `ridge_scores`; see `refimpl.texture_signature`."""
    return signature_from(quarter_counts, shrunk, *checked_picture(grey, colour), parameters)
