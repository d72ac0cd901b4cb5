"""Linear units applied to cells. See refimpl.extensions.surfaces.units for the definitions."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fastimpl.instruction_sets import Kernel
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Array, Float32s
from refimpl.extensions.surfaces.units import Units

if TYPE_CHECKING:
    from fastimpl.extensions.surfaces import _units
else:
    _units = Kernel("fastimpl.extensions.surfaces._units")

NS_A_WEIGHT = 0.01


def responses(cells: Float32s, units: Units) -> Float32s:
    return _run(_units.respond, cells, [units], (len(units.offsets),), np.float32)


def strongest_unit(cells: Float32s, units: Units) -> Array:
    return _run(_units.find_strongest, cells, [units], (), np.int32)


def network_scores(cells: Float32s, hidden: Units, output: Units) -> Float32s:
    return _run(_units.run_network, cells, [hidden, output], (len(output.offsets),), np.float32)


def _run(
    kernel: Callable[..., None], cells: Float32s, layers: list[Units], each: tuple[int, ...], dtype: type
) -> Array:
    """The kernel's result for each cell, which has the shape `each`."""
    inputs = len(cells)
    for weights, offsets in layers:
        if weights.shape != (len(offsets), inputs) or not weights.size:
            raise ValueError(f"weights of shape {weights.shape} do not fit {inputs} inputs")
        inputs = len(offsets)
    columns = np.ascontiguousarray(cells).reshape(len(cells), -1)
    out: Array = np.empty((*each, columns.shape[1]), dtype)
    fill = partial(kernel, columns, *(array for units in layers for array in units), out)
    in_chunks(fill, columns.shape[1], NS_A_WEIGHT * sum(units.weights.size for units in layers))
    return out.reshape(*each, *cells.shape[1:])
