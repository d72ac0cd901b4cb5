"""Descriptors and frames in fewer bytes."""

from typing import TYPE_CHECKING

import numpy as np

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from refimpl._common.arrays import Float32s, Uint8s
from refimpl._common.retrieval import checked_exactly
from refimpl.extensions.inverted_file import packing as oracle

if TYPE_CHECKING:
    from fastimpl.extensions.inverted_file import _packing
else:
    _packing = Kernel("fastimpl.extensions.inverted_file._packing")


@twin_of(oracle.packed_values)
def packed_values(vectors: Uint8s, lowest: Uint8s, steps: Uint8s) -> Uint8s:
    lowest, steps = oracle.checked_levels(lowest, steps)
    vectors = checked_exactly(vectors, "vectors", np.uint8, (None, len(steps)))
    packed = np.empty((len(vectors), len(steps) // 2), np.uint8)
    _packing.pack_values(vectors, lowest.tobytes(), steps.tobytes(), packed)
    return packed


@twin_of(oracle.unpacked_values)
def unpacked_values(packed: Uint8s, lowest: Uint8s, steps: Uint8s) -> Uint8s:
    lowest, steps = oracle.checked_levels(lowest, steps)
    packed = checked_exactly(packed, "packed", np.uint8, (None, len(steps) // 2))
    vectors = np.empty((len(packed), len(steps)), np.uint8)
    _packing.unpack_values(packed, lowest.tobytes(), steps.tobytes(), vectors)
    return vectors


@twin_of(oracle.packed_frames)
def packed_frames(frames: Float32s) -> Uint8s:
    frames = checked_exactly(frames, "frames", np.float32, (None, 6))
    packed = np.empty((len(frames), 8), np.uint8)
    _packing.pack_frames(frames, packed)
    return packed


@twin_of(oracle.unpacked_frames)
def unpacked_frames(packed: Uint8s) -> Float32s:
    packed = checked_exactly(packed, "packed", np.uint8, (None, 8))
    frames = np.empty((len(packed), 6), np.float32)
    _packing.unpack_frames(packed, frames)
    return frames
