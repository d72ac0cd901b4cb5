"""The default texture signature. See refimpl.extensions.signatures.signature for the definition."""

from numpy.typing import ArrayLike

from fastimpl.extensions.signatures.marks import quarter_counts
from fastimpl.texture.shrinking import shrunk
from refimpl._common.arrays import Float32s
from refimpl.extensions.signatures.recipe import DEFAULTS, SignatureParameters
from refimpl.extensions.signatures.signature import checked_picture, signature_from


def texture_signature(
    grey: ArrayLike, colour: ArrayLike | None = None, parameters: SignatureParameters = DEFAULTS
) -> Float32s:
    """Describe an 8-bit texture for `fit_ridge` and `ridge_scores`; see `refimpl.texture_signature`."""
    return signature_from(quarter_counts, shrunk, *checked_picture(grey, colour), parameters)
