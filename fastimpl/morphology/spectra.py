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
from refimpl.morphology.component_tree import ComponentTree
from refimpl.morphology.spectra import SHAPE_SIZE, Attribute, Attributes, Bins, Bounds

if TYPE_CHECKING:
    from fastimpl.morphology import _spectra
else:
    _spectra = Kernel("fastimpl.morphology._spectra")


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
    bin_of_node = np.zeros(len(tree), np.int32)
    for value, axis in zip(values, edges, strict=True):
        _spectra.add_axis(np.require(value, np.float64, "CA"), axis, bin_of_node)
    shape = [len(axis) - 1 for axis in edges]
    sums = np.zeros(1 + math.prod(shape))
    _spectra.add_detail(bin_of_node, area, grey_attributes.contrast(tree), sums)
    return sums[1:].reshape(shape)


_LOOPS = oracle.Loops(grey_attributes, moments, passes, _binned_detail)
