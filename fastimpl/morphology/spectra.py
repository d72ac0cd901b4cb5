"""Granulometries and global pattern spectra."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.instruction_sets import Kernel
from fastimpl.morphology import attributes as grey_attributes
from fastimpl.morphology import moments, passes
from fastimpl.morphology.documentation import twin_of
from refimpl.arrays import Array, Counts, Floats
from refimpl.morphology import spectra as oracle
from refimpl.morphology.attributes import step_from_parent
from refimpl.morphology.component_tree import ComponentTree
from refimpl.morphology.spectra import SHAPE_SIZE, Attribute, Attributes, Bins, Bounds

if TYPE_CHECKING:
    from fastimpl.morphology import _spectra
else:
    _spectra = Kernel("fastimpl.morphology._spectra")

# Temporaries of this length stay in cache.
_NODES_AT_ONCE = 16_384
_WIDE = (np.dtype(np.float64), np.dtype(np.int64))


@twin_of(oracle.pattern_spectrum)
def pattern_spectrum(
    tree: ComponentTree, attributes: Attributes = SHAPE_SIZE, bins: Bins = None, upper: Bounds = None
) -> Floats:
    return oracle.pattern_spectrum_with(_LOOPS, tree, attributes, bins, upper)


@twin_of(oracle.spectrum_detail)
def spectrum_detail(
    tree: ComponentTree,
    index: int | Sequence[int],
    attributes: Attributes = SHAPE_SIZE,
    bins: Bins = None,
    upper: Bounds = None,
) -> Floats:
    return oracle.spectrum_detail_with(_LOOPS, tree, index, attributes, bins, upper)


@twin_of(oracle.granulometry)
def granulometry(tree: ComponentTree, thresholds: ArrayLike, attribute: Attribute = "area") -> Array:
    return oracle.granulometry_with(_LOOPS, tree, thresholds, attribute)


def _binned_detail(
    tree: ComponentTree, area: Counts, values: Sequence[Array], edges: Sequence[Floats]
) -> Floats:
    shape = [len(axis) - 1 for axis in edges]
    sums = np.zeros(1 + math.prod(shape))
    for start in range(0, len(tree), _NODES_AT_ONCE):
        nodes = slice(start, start + _NODES_AT_ONCE)
        step = step_from_parent(tree, tree.level[nodes], nodes)
        bin_of_node = np.zeros(len(step), np.int32)
        for value, axis in zip(values, edges, strict=True):
            _spectra.bin_by(_as_64_bits(value[nodes]), axis, bin_of_node)
        _spectra.add_detail(bin_of_node, area[nodes], step, sums)
    return sums[1:].reshape(shape)


def _as_64_bits(values: Array) -> Array:
    flags = values.flags
    return (
        values
        if values.dtype in _WIDE and flags.c_contiguous and flags.aligned
        else values.astype(np.float64)
    )


_LOOPS = oracle.Loops(grey_attributes, moments, passes, _binned_detail)
