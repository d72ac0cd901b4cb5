"""Granulometries and global pattern spectra."""

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.morphology import attributes as grey_attributes
from fastimpl.morphology import moments, passes
from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.component_tree import ComponentTree
from refimpl.morphology import spectra as oracle
from refimpl.morphology.attributes import step_from_parent
from refimpl.morphology.spectra import SHAPE_SIZE, Attribute, Attributes, Bins, Bounds

if TYPE_CHECKING:
    from fastimpl.morphology import _spectra
else:
    _spectra = Kernel("fastimpl.morphology._spectra")

# Temporaries of this length stay in cache.
_NODES_AT_ONCE = 16_384


@twin_of(oracle.pattern_spectrum)
def pattern_spectrum(
    tree: ComponentTree, attributes: Attributes = SHAPE_SIZE, bins: Bins = None, upper: Bounds = None
) -> Float64s:
    return oracle.pattern_spectrum_with(_LOOPS, tree, attributes, bins, upper)


@twin_of(oracle.spectrum_detail)
def spectrum_detail(
    tree: ComponentTree,
    index: int | Sequence[int],
    attributes: Attributes = SHAPE_SIZE,
    bins: Bins = None,
    upper: Bounds = None,
) -> Float64s:
    return oracle.spectrum_detail_with(_LOOPS, tree, index, attributes, bins, upper)


@twin_of(oracle.granulometry)
def granulometry(tree: ComponentTree, thresholds: ArrayLike, attribute: Attribute = "area") -> Array:
    return oracle.granulometry_with(_LOOPS, tree, thresholds, attribute)


def _binned_detail(
    tree: ComponentTree, area: Int64s, values: Sequence[Array], edges: Sequence[Float64s]
) -> Float64s:
    shape = [len(axis) - 1 for axis in edges]
    sums = np.zeros(1 + math.prod(shape))
    for start in range(0, len(tree), _NODES_AT_ONCE):
        nodes = slice(start, start + _NODES_AT_ONCE)
        axes = zip([value[nodes].astype(np.float64) for value in values], edges, strict=True)
        _spectra.add_detail(axes, area[nodes], step_from_parent(tree, tree.level[nodes], nodes), sums)
    return sums[1:].reshape(shape)


_LOOPS = oracle.Loops(grey_attributes, moments, passes, _binned_detail)
