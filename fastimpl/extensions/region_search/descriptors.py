"""Patches as bytes. `refimpl.extensions.region_search.descriptors` has the definitions."""

from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastimpl.extensions.region_search.planes import Pyramid
from fastimpl.instruction_sets import Kernel
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Float32s, Uint8s
from refimpl.extensions.region_search.cells import cell_windows, sample_steps, unit_vectors, window
from refimpl.extensions.region_search.frames import turned_frames
from refimpl.extensions.region_search.parameters import SearchParameters

if TYPE_CHECKING:
    from fastimpl.extensions.region_search import _descriptors
else:
    _descriptors = Kernel("fastimpl.extensions.region_search._descriptors")

_NS_PER_SAMPLE = 3


class Tables(NamedTuple):
    """Where gradients are sampled, and the windows and directions of the descriptor and of the turn."""

    steps: Float32s
    windows: Float32s
    directions: Float32s
    middle: Float32s
    turns: Float32s


def gradient_descriptors(
    greys: Pyramid, frames: Float32s, parameters: SearchParameters, faint: float = 0
) -> Uint8s:
    return _gradients(greys, frames, parameters, faint, None)


def upright_descriptors(
    greys: Pyramid, frames: Float32s, parameters: SearchParameters
) -> tuple[Uint8s, Float32s]:
    dominant = np.empty((len(frames), 2), np.float32)
    return _gradients(greys, frames, parameters, 0, dominant), turned_frames(frames, dominant)


def colour_descriptors(chromas: Pyramid, frames: Float32s, parameters: SearchParameters) -> Uint8s:
    steps, windows = (
        sample_steps(parameters.colour_samples),
        cell_windows(parameters.colour_samples, parameters),
    )
    descriptors = np.empty((len(frames), len(windows)), np.uint8)
    _descriptors.describe_colours(chromas, _rows_of_six(frames), steps, windows, parameters, descriptors)
    return descriptors


def _gradients(
    greys: Pyramid, frames: Float32s, parameters: SearchParameters, faint: float, dominant: Float32s | None
) -> Uint8s:
    frames, tables = _rows_of_six(frames), _tables(parameters)
    descriptors = np.empty((len(frames), parameters.shape_length), np.uint8)

    def describe(start: int, stop: int) -> None:
        some = slice(start, stop)
        directions = None if dominant is None else dominant[some]
        _descriptors.describe_gradients(
            greys, frames[some], tables, parameters, faint, descriptors[some], directions
        )

    in_chunks(describe, len(frames), parameters.samples**2 * _NS_PER_SAMPLE)
    return descriptors


def _rows_of_six(frames: Float32s) -> Float32s:
    return np.ascontiguousarray(frames).reshape(len(frames), 6)


@cache
def _tables(parameters: SearchParameters) -> Tables:
    return Tables(
        sample_steps(parameters.samples, border=1),
        cell_windows(parameters.samples, parameters),
        unit_vectors(parameters.directions),
        window(parameters.samples, parameters.turn_radius)[None],
        unit_vectors(parameters.turns),
    )
