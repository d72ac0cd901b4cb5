"""Gaussian-derivative responses. See refimpl.texture.jets for the definition."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.texture.tables import derivative_taps
from fastimpl.threads import in_chunks
from refimpl import texture
from refimpl._common.arrays import Float32s
from refimpl._common.bif_settings import checked_jet_image, checked_sigma

if TYPE_CHECKING:
    from fastimpl.texture import _bif
else:
    _bif = Kernel("fastimpl.texture._bif")


@twin_of(texture.gaussian_jet)
def gaussian_jet(image: ArrayLike, sigma: float = 1) -> Float32s:
    array, taps = checked_jet_image(image), derivative_taps(checked_sigma(sigma))
    height, width = array.shape
    jet = np.empty((6, height, width), np.float32)
    in_chunks(
        lambda top, bottom: _bif.jet_rows(array, taps, top, bottom, jet), height, width * (1 + sigma / 2)
    )
    return jet
