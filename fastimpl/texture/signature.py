"""The default texture signature."""

from numpy.typing import ArrayLike

from refimpl.arrays import Singles
from refimpl.texture.signature import SignatureParameters, signature_on


def texture_signature(
    grey: ArrayLike, colour: ArrayLike | None = None, parameters: SignatureParameters = SignatureParameters()
) -> Singles:
    """Describe an 8-bit picture for `fit_ridge`."""
    from fastimpl import texture

    return signature_on(texture, grey, parameters)
