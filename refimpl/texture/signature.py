"""The default texture signature."""

from dataclasses import dataclass
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike

from refimpl.arrays import Singles


@dataclass(frozen=True)
class SignatureParameters:
    """Every number that shapes a signature."""

    longest_side: int = 1024
    sigma: float = 1.0


def signature_on(impl: ModuleType, grey: ArrayLike, parameters: SignatureParameters) -> Singles:
    scales = [parameters.sigma * 2**octave for octave in range(4)]
    counts = [impl.bif_histogram(grey, scales), impl.bif_histogram(grey, scales[::2], oriented=True)]
    return np.concatenate([np.sqrt(part / max(part.sum(), 1)) for part in counts]).astype(np.float32)


def texture_signature(
    grey: ArrayLike, colour: ArrayLike | None = None, parameters: SignatureParameters = SignatureParameters()
) -> Singles:
    """Describe an 8-bit picture for `fit_ridge`."""
    from refimpl import texture

    return signature_on(texture, grey, parameters)
