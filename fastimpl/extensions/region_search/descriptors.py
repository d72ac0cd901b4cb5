"""Patches as bytes. `refimpl.extensions.region_search.descriptors` has the definitions."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastimpl.extensions.region_search.planes import Pyramids
from fastimpl.instruction_sets import Kernel
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Float32s, Float64s, Int64s, Uint8s
from refimpl.extensions.region_search.cells import cell_windows, sample_steps, unit_vectors, window
from refimpl.extensions.region_search.parameters import SearchParameters

if TYPE_CHECKING:
    from fastimpl.extensions.region_search import _descriptors
else:
    _descriptors = Kernel("fastimpl.extensions.region_search._descriptors")

_NS_PER_SAMPLE = 3


class Tables(NamedTuple):
    """Where a patch is sampled and pooled: for its gradients, for its turn, and for its colours."""

    steps: Float32s
    windows: Float32s
    directions: Float32s
    middle: Float32s
    turns: Float32s
    colour_steps: Float32s
    colour_windows: Float32s


def gradient_descriptors(
    planes: Pyramids, frames: Float32s, parameters: SearchParameters, faint: float = 0
) -> Uint8s:
    frames, tables = np.ascontiguousarray(frames).reshape(len(frames), 6), _tables(parameters)
    descriptors = np.empty((len(frames), parameters.shape_length), np.uint8)

    def describe(start: int, stop: int) -> None:
        _descriptors.Describer(*planes, tables, parameters).frames(frames, faint, start, stop, descriptors)

    in_chunks(describe, len(frames), parameters.samples**2 * _NS_PER_SAMPLE)
    return descriptors


def region_descriptors(
    planes: Pyramids, centroid: Float64s, covariance: Float64s, kept: Int64s, parameters: SearchParameters
) -> tuple[Uint8s, Float32s]:
    """The descriptors and the frames of the `kept` regions, as in a `SearchDescription`."""
    descriptors = np.empty((2 * len(kept), parameters.descriptor_length), np.uint8)
    frames, tables = np.empty((2 * len(kept), 6), np.float32), _tables(parameters)

    def describe(start: int, stop: int) -> None:
        describer = _descriptors.Describer(*planes, tables, parameters)
        describer.regions(centroid, covariance, kept, start, stop, descriptors, frames)

    in_chunks(describe, len(kept), 2 * parameters.samples**2 * _NS_PER_SAMPLE)
    return descriptors, frames


@lru_cache(maxsize=64)
def _tables(parameters: SearchParameters) -> Tables:
    return Tables(
        sample_steps(parameters.samples, border=1),
        cell_windows(parameters.samples, parameters),
        unit_vectors(parameters.directions),
        window(parameters.samples, parameters.turn_radius)[None],
        unit_vectors(parameters.turns),
        sample_steps(parameters.colour_samples),
        cell_windows(parameters.colour_samples, parameters),
    )
