"""The default texture signature. See refimpl.extensions.signatures.signature for the definition."""

from numpy.typing import ArrayLike

import refimpl
from fastimpl.documentation import twin_of
from fastimpl.extensions.signatures.quantised import quarter_counts
from fastimpl.texture.shrinking import shrunk
from refimpl._common.arrays import Float32s
from refimpl.extensions.signatures.recipe import DEFAULTS, SignatureParameters
from refimpl.extensions.signatures.signature import checked_texture, signature_from


@twin_of(refimpl.texture_signature)
def texture_signature(
    grey: ArrayLike,
    colour: ArrayLike | None = None,
    parameters: SignatureParameters = DEFAULTS,
    *,
    mask: ArrayLike | None = None,
) -> Float32s:
    return signature_from(quarter_counts, shrunk, checked_texture(grey, colour, mask), parameters)
