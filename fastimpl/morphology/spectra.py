"""Granulometries, attribute profiles and global pattern spectra."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.attributes import area, entropy, height, perimeter, volume
from fastimpl.morphology.filters import filtered_levels
from fastimpl.morphology.moments import area_and_noncompactness, has_narrow_inertia, inertia, noncompactness
from fastimpl.morphology.passes import paint, propagate
from fastimpl.morphology.stable_regions import for_both_trees
from fastimpl.morphology.trees import build_tree
from refimpl._common import tree_arguments
from refimpl._common.arrays import Array, Bools, Float64s
from refimpl._common.channels import Channels
from refimpl._common.checks import checked_array, checked_choice
from refimpl._common.component_tree import ComponentTree, checked_tree
from refimpl._common.tree_arguments import SHAPE_SIZE, Attribute, Attributes, Bins, Bounds, Rule, listed
from refimpl.morphology import spectra as oracle
from refimpl.morphology.attributes import contrast, step

if TYPE_CHECKING:
    from fastimpl.morphology import _spectra
else:
    _spectra = Kernel("fastimpl.morphology._spectra")

# Temporaries of this length stay in cache.
_NODES_AT_ONCE = 16_384
_PROFILE_NS_PER_PIXEL = 12
_ATTRIBUTES: dict[str, Callable[..., Array]] = {
    one.__name__: one for one in (area, noncompactness, contrast, height, volume, inertia, perimeter, entropy)
}

_log_edges = lru_cache(maxsize=256)(oracle.log_edges)


@twin_of(oracle.pattern_spectrum)
def pattern_spectrum(
    tree: ComponentTree, attributes: Attributes = SHAPE_SIZE, bins: Bins = None, upper: Bounds = None
) -> Float64s:
    tree = checked_tree(tree)
    if attributes is SHAPE_SIZE and bins is None and upper is None:
        # On a small image, reading the arguments would take as long as the spectrum.
        edges = _usual_edges(tree.node_of_pixel.size)
    else:
        edges = spectrum_edges(tree, attributes, bins, upper)
    shape = [len(axis) - 1 for axis in edges]
    sums, level = np.zeros(1 + math.prod(shape)), tree.level
    fits_a_double = level.itemsize < 8 or level.dtype.kind == "f"
    if attributes is SHAPE_SIZE and fits_a_double and has_narrow_inertia(tree.node_of_pixel.shape):
        level = level if level.dtype == np.uint8 else level.astype(np.float64, copy=False)
        _spectra.add_by_size_and_shape(tree.parent, tree.node_of_pixel, level, edges[0], edges[1], sums)
    else:
        _add_by_attributes(tree, listed(attributes), edges, sums)
    return sums[1:].reshape(shape)


@twin_of(oracle.spectrum_edges)
def spectrum_edges(
    tree: ComponentTree, attributes: Attributes = SHAPE_SIZE, bins: Bins = None, upper: Bounds = None
) -> tuple[Float64s, ...]:
    binnings = tree_arguments.checked_binnings(checked_tree(tree), attributes, bins, upper)
    return tuple(_log_edges(*axis).copy() if isinstance(axis, tuple) else axis for axis in binnings)


@twin_of(oracle.spectrum_detail)
def spectrum_detail(
    tree: ComponentTree,
    index: int | Sequence[int],
    attributes: Attributes = SHAPE_SIZE,
    bins: Bins = None,
    upper: Bounds = None,
) -> Float64s:
    tree, steps = checked_tree(tree), contrast(tree)
    limits = tree_arguments.checked_bin(index, spectrum_edges(tree, attributes, bins, upper))
    for values, (low, high) in zip(_measured(tree, listed(attributes)), limits, strict=True):
        steps[(values < low) | (values >= high)] = 0
    return paint(tree, propagate(tree, steps), 0)


@twin_of(oracle.granulometry)
def granulometry(
    tree: ComponentTree, thresholds: ArrayLike, attribute: Attribute = "area", *, rule: Rule = "subtractive"
) -> Array:
    tree, thresholds = checked_tree(tree), checked_array(thresholds, "thresholds", (1,))
    stack = np.empty((len(thresholds), *tree.shape), tree.level.dtype)
    _sieve_into(stack, tree, thresholds, attribute, rule)
    return stack


@twin_of(oracle.attribute_profile)
def attribute_profile(
    image: ArrayLike,
    thresholds: ArrayLike,
    attribute: Attribute = "area",
    *,
    rule: Rule = "direct",
    connectivity: int = 1,
    mask: ArrayLike | None = None,
    channel_axis: int | None = None,
) -> Array:
    channels = Channels(image, mask, channel_axis)
    rising = np.sort(checked_array(thresholds, "thresholds", (1,)))
    middle = len(rising)

    def profile(grey: Array, inside: Bools | None) -> Array:
        stack = np.empty((2 * middle + 1, *grey.shape), grey.dtype)
        stack[middle] = grey

        def fill_half(bright: bool) -> None:
            half = stack[middle + 1 :] if bright else stack[:middle][::-1]
            _sieve_into(half, build_tree(grey, connectivity, inside, bright), rising, attribute, rule)

        for_both_trees(fill_half, (True, False), grey.size * _PROFILE_NS_PER_PIXEL)
        return stack

    return channels.joined([profile(*channel) for channel in channels], stack=(2 * middle + 1,))


def _add_by_attributes(
    tree: ComponentTree, attributes: Sequence[Attribute], edges: Sequence[Float64s], sums: Float64s
) -> None:
    size, *values = _measured(tree, ["area", *attributes])
    for start in range(0, len(size), _NODES_AT_ONCE):
        nodes = slice(start, start + _NODES_AT_ONCE)
        steps = step(tree.level.take(tree.parent[nodes]), tree.level[nodes], tree.bright)
        floats = [np.ascontiguousarray(value[nodes], np.float64) for value in values]
        _spectra.add_to_bins(zip(floats, edges, strict=True), size[nodes], steps, sums)


def _sieve_into(
    stack: Array, tree: ComponentTree, thresholds: Array, attribute: Attribute, rule: Rule
) -> None:
    (values,) = _measured(tree, [attribute])
    checked_choice(rule, "rule", tree_arguments.RULES)
    for sieved, threshold in zip(stack, thresholds, strict=True):
        passes = values >= threshold
        passes[0] = True
        level = filtered_levels(tree, passes, rule)
        paint(tree, level, level[0], sieved)


@lru_cache(maxsize=256)
def _usual_edges(pixels: int) -> tuple[Float64s, ...]:
    shapes = _log_edges(tree_arguments.MAX_NONCOMPACTNESS, tree_arguments.SHAPE_BINS)
    return _log_edges(pixels, tree_arguments.SIZE_BINS), shapes


def _measured(tree: ComponentTree, attributes: Sequence[Attribute]) -> list[Array]:
    """The values of each attribute. Each named one is computed once, and area comes with noncompactness."""
    names = {one for one in attributes if isinstance(one, str)}
    known = (
        dict(zip(SHAPE_SIZE, area_and_noncompactness(tree), strict=True)) if "noncompactness" in names else {}
    )
    for name in names - known.keys():
        known[name] = _ATTRIBUTES[checked_choice(name, "attribute", tree_arguments.NAMED_ATTRIBUTES)](tree)
    return [
        known[one] if isinstance(one, str) else tree_arguments.checked_attribute(tree, one)
        for one in attributes
    ]
