"""The dense description of a surface. See refimpl.extensions.surfaces.description for the definition."""

import sys
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.texture.tables import derivative_taps
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Float32s, Uint8s
from refimpl.extensions.surfaces import description as oracle
from refimpl.extensions.surfaces.description import ENERGIES, HALF_ROOT, LOG_OF_LEVEL, SIGMA, grid_shape

if TYPE_CHECKING:
    from fastimpl.extensions.surfaces import _description
else:
    _description = Kernel("fastimpl.extensions.surfaces._description")


def log_levels(channel: Uint8s) -> Float32s:
    out = np.empty(channel.shape, np.float32)
    in_chunks(partial(_description.look_up, channel, LOG_OF_LEVEL, out), len(out), 0.5 * out[0].size)
    return out[np.newaxis]


def pooled_energies(levels: Float32s) -> Float32s:
    plane = np.ascontiguousarray(levels[0])
    out = np.empty((ENERGIES, *grid_shape(plane.shape, 2)), np.float32)
    fill = partial(_description.pool_energies, plane, derivative_taps(SIGMA), HALF_ROOT, out)
    in_chunks(fill, out.shape[1], 4 * plane.shape[1])
    return out


@twin_of(oracle.surface_description)
def surface_description(
    image: ArrayLike, cell: int = 8, octaves: int = 3, *, overlap: bool = False, directions: bool = True
) -> Float32s:
    return oracle.description_with(sys.modules[__package__], image, cell, octaves, overlap, directions)
