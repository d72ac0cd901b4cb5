"""Operations on stacks of planes. See refimpl.extensions.surfaces.grids for the definitions."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fastimpl.instruction_sets import Kernel
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Float32s, Uint8s
from refimpl.extensions.surfaces.description import grid_shape
from refimpl.extensions.surfaces.grids import tent_taps

if TYPE_CHECKING:
    from fastimpl.extensions.surfaces import _grids
else:
    _grids = Kernel("fastimpl.extensions.surfaces._grids")


def halved(planes: Float32s) -> Float32s:
    shape = (len(planes), *grid_shape(planes.shape[1:], 2))
    return _filled(partial(_grids.halve, np.ascontiguousarray(planes)), shape, 0.5)


def doubled(planes: Float32s, shape: tuple[int, ...]) -> Float32s:
    if grid_shape(shape, 2) != planes.shape[1:]:
        raise ValueError(f"planes of shape {planes.shape[1:]} are not half of {shape}")
    return _filled(partial(_grids.interpolate, np.ascontiguousarray(planes)), (len(planes), *shape), 0.3)


def smoothed(planes: Float32s, radius: int) -> Float32s:
    fill = partial(_grids.smooth, np.ascontiguousarray(planes), tent_taps(radius))
    return _filled(fill, planes.shape, 0.3 + radius / 10)


def greatest_plane(planes: Float32s) -> Uint8s:
    out = np.zeros(planes.shape[1:], np.uint8)
    fill = partial(_grids.find_greatest, np.ascontiguousarray(planes), out)
    in_chunks(fill, len(out), 0.2 * planes[:, 0].size)
    return out


def _filled(fill: Callable[[Float32s, int, int], None], shape: tuple[int, ...], ns_each: float) -> Float32s:
    out = np.empty(shape, np.float32)
    in_chunks(partial(fill, out), shape[0] * shape[1], ns_each * shape[2])
    return out
