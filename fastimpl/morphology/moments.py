"""Attributes of position and shape."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.component_tree import ComponentTree, Nodes, check_tree, checked_nodes
from refimpl.morphology import moments as oracle
from refimpl.morphology.moments import HIGHEST_ORDER, PAPER_ORDERS, SECOND_ORDERS, Moments, Order, terms_of

if TYPE_CHECKING:
    from fastimpl.morphology import _moments
else:
    _moments = Kernel("fastimpl.morphology._moments")

# Sums that could reach this take 128 bits.
_NARROW_LIMIT = 2**64


@twin_of(oracle.centroid)
def centroid(tree: ComponentTree, nodes: ArrayLike | None = None) -> Float64s:
    return moments(tree, nodes, ()).centroid()


@twin_of(oracle.covariance)
def covariance(tree: ComponentTree, nodes: ArrayLike | None = None) -> Float64s:
    return moments(tree, nodes, SECOND_ORDERS).covariance()


@twin_of(oracle.normalised_moments)
def normalised_moments(
    tree: ComponentTree, nodes: ArrayLike | None = None, orders: Sequence[Order] = PAPER_ORDERS
) -> Float64s:
    return moments(tree, nodes, orders).normalised(orders)


@twin_of(oracle.inertia)
def inertia(tree: ComponentTree) -> Float64s:
    return _area_and_shape(tree, corrected=False)[1]


@twin_of(oracle.noncompactness)
def noncompactness(tree: ComponentTree) -> Float64s:
    return area_and_noncompactness(tree)[1]


def area_and_noncompactness(tree: ComponentTree) -> tuple[Int64s, Float64s]:
    return _area_and_shape(tree, corrected=True)


@twin_of(oracle.moments)
def moments(tree: ComponentTree, nodes: ArrayLike | None, orders: Sequence[Order]) -> Moments:
    terms = tuple(terms_of(tree, orders))
    raw = _raw_moments(tree, None if nodes is None else checked_nodes(tree, nodes), terms)
    result = np.empty((2 + len(terms), len(raw)))
    _moments.about_centroids(raw, terms.index((1, 0)), _horner_steps(terms), result)
    return Moments(result[0], result[1], dict(zip(terms, result[2:], strict=True)))


def _area_and_shape(tree: ComponentTree, corrected: bool) -> tuple[Int64s, Float64s]:
    check_tree(tree, planar=True)
    rows, columns = tree.node_of_pixel.shape
    area, shape = np.empty(len(tree), np.int64), np.empty(len(tree))
    if rows * columns * (rows**2 + columns**2) // 3 < _NARROW_LIMIT:
        sums = np.zeros(4 * len(tree) + 8, np.uint64)
        _moments.shapes(tree.parent, tree.node_of_pixel, sums, corrected, area, shape)
    else:
        raw = _raw_moments(tree, None, terms_of(tree, [(2, 0), (0, 2)]))
        _moments.wide_shapes(raw, corrected, area, shape)
    return area, shape


def _raw_moments(tree: ComponentTree, nodes: Nodes | None, terms: Sequence[Order]) -> Array:
    """(nodes, terms and padding, words): sums of one or two uint64."""
    rows, columns = tree.node_of_pixel.shape
    narrow = all(2 * columns ** (p + 1) * rows ** (q + 1) < _NARROW_LIMIT for p, q in terms)
    row = (len(terms) + -len(terms) % 4, 1) if narrow else (len(terms), 2)
    if nodes is None:
        slots, slot_parent = np.arange(-1, len(tree), dtype=np.int32), tree.parent
    else:
        chosen = np.zeros(len(tree), np.uint8)
        chosen[0] = chosen[nodes] = 1
        slots, slot_parent = np.empty(len(tree) + 1, np.int32), np.empty(np.count_nonzero(chosen), np.int32)
        _moments.contract(tree.parent, chosen, slots, slot_parent)
    workspace, starts = np.zeros((columns + 2, *row), np.uint64), np.empty(columns + 1, np.int32)
    raw = np.zeros((len(slot_parent), *row), np.uint64)
    _moments.raw_moments(
        tree.node_of_pixel, slots, slot_parent, np.array(terms, np.int64), workspace, starts, raw
    )
    return raw if nodes is None else raw[slots[1:][nodes]]


@lru_cache(maxsize=64)
def _horner_steps(terms: tuple[Order, ...]) -> Int64s:
    """(target, source, axis): taking origin x source from target, in this order, moves the origin."""
    steps = [
        (terms.index((p, q)), terms.index((p, q - 1) if axis else (p - 1, q)), axis)
        for axis in (0, 1)
        for done in range(HIGHEST_ORDER)
        for p, q in reversed(terms)
        if (p, q)[axis] > done
    ]
    return np.array(steps, np.int64)
