"""Attributes of position and shape."""

from array import array
from collections.abc import Sequence
from functools import cache, lru_cache
from math import comb, prod
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from refimpl._common.arrays import Float64s, Int64s
from refimpl._common.component_tree import ComponentTree, Nodes, checked_nodes, checked_tree
from refimpl._common.tree_arguments import Order, Spacing, checked_orders, checked_spacing
from refimpl.morphology import moments as oracle
from refimpl.morphology.moments import (
    PAPER_ORDERS,
    first_orders,
    inertia_over_a_balls,
    orders_up_to,
    second_orders,
    variance_orders,
)

if TYPE_CHECKING:
    from fastimpl.morphology import _moments
else:
    _moments = Kernel("fastimpl.morphology._moments")

# Sums that could reach this take 128 bits.
_NARROW_LIMIT = 2**64


# Each order of central moment to find, and a degree d: it is divided by A^(1 + d / 2), unless d is negative.
Wanted: TypeAlias = tuple[tuple[Order, int], ...]


@cache
def covariances(axes: int) -> Wanted:
    return tuple((order, 0) for order in second_orders(axes))


def normalised(orders: Sequence[Order]) -> Wanted:
    return tuple((order, sum(order)) for order in orders)


class Measures(NamedTuple):
    """One row for each node. `central` has a column for each order, and `box` is None unless asked for."""

    area: Int64s
    centroid: Float64s
    central: Float64s
    box: Any


class _Plan(NamedTuple):
    """The raw moments that some central ones need, as tables of int32. 1, x, y and z come first."""

    axes: int
    narrow: bool  # whether 64 bits hold every sum
    narrow_factors: bool  # whether they hold the two factors of a run's sum
    factors: bytes  # each order is (a lower order) times (the position on one axis)
    summands: bytes  # of the binomial theorem: target, source, coefficient, number of shifts, their four axes
    wanted: bytes  # as `Wanted`


@twin_of(oracle.centroid)
def centroid(tree: ComponentTree, nodes: ArrayLike | None = None, spacing: Spacing = None) -> Float64s:
    position = measure_any(checked_tree(tree), nodes, ()).centroid
    return position if spacing is None else position * checked_spacing(spacing, len(tree.shape))


@twin_of(oracle.covariance)
def covariance(tree: ComponentTree, nodes: ArrayLike | None = None, spacing: Spacing = None) -> Float64s:
    axes = len(checked_tree(tree).shape)
    matrices = measure_any(checked_tree(tree), nodes, covariances(axes)).central.reshape(-1, axes, axes)
    sides = checked_spacing(spacing, axes)
    return matrices if spacing is None else matrices * np.outer(sides, sides)


@twin_of(oracle.normalised_moments)
def normalised_moments(
    tree: ComponentTree, nodes: ArrayLike | None = None, orders: Sequence[Order] = PAPER_ORDERS
) -> Float64s:
    tree = checked_tree(tree, planar=True)
    return measure_any(tree, nodes, normalised(checked_orders(tree.shape, orders))).central


@twin_of(oracle.inertia)
def inertia(tree: ComponentTree, spacing: Spacing = None) -> Float64s:
    return _area_and_shape(checked_tree(tree), spacing, noncompactness=False)[1]


@twin_of(oracle.noncompactness)
def noncompactness(tree: ComponentTree, spacing: Spacing = None) -> Float64s:
    return _area_and_shape(checked_tree(tree), spacing, noncompactness=True)[1]


def area_and_noncompactness(tree: ComponentTree) -> tuple[Int64s, Float64s]:
    return _area_and_shape(tree, None, noncompactness=True)


def has_narrow_inertia(shape: tuple[int, ...]) -> bool:
    """Whether this is a 2-D image whose sum of x^2 + y^2 fits in 64 bits, as _inertia.pxd needs."""
    return len(shape) == 2 and shape[0] * shape[1] * (shape[0] ** 2 + shape[1] ** 2) // 3 < _NARROW_LIMIT


def plan_for(shape: tuple[int, ...], wanted: Wanted) -> _Plan:
    return _plan(shape, wanted, _NARROW_LIMIT)


def measure(
    tree: ComponentTree,
    nodes: Nodes,
    wanted: Wanted,
    boxes: bool = False,
    whole: bool = False,
    owners: Nodes | None = None,
) -> Measures:
    """The moments of distinct nodes in rising order, in one pass. `whole`: the first has every pixel."""
    pixels, count = tree.node_of_pixel, len(nodes)
    measures = Measures(
        np.empty(count, np.int64),
        np.empty((count, pixels.ndim)),
        np.empty((count, len(wanted))),
        np.empty((count, 2 * pixels.ndim), np.int64) if boxes else None,
    )
    if count:
        plan = plan_for(pixels.shape, wanted)
        _moments.measure(
            tree.parent, pixels if pixels.ndim == 3 else pixels[None], nodes, plan, whole, owners, *measures
        )
    return measures


def measure_any(
    tree: ComponentTree, nodes: ArrayLike | None, wanted: Wanted, boxes: bool = False
) -> Measures:
    """`measure` for nodes as a user gives them."""
    if nodes is None:
        return measure(tree, checked_nodes(tree, None), wanted, boxes)
    distinct, rows = np.unique(checked_nodes(tree, nodes), return_inverse=True)
    return Measures._make(
        part if part is None else part[rows] for part in measure(tree, distinct, wanted, boxes)
    )


def _area_and_shape(tree: ComponentTree, spacing: Spacing, noncompactness: bool) -> tuple[Int64s, Float64s]:
    pixels, count = tree.node_of_pixel, len(tree.parent)
    if pixels.ndim == 3 or spacing is not None:
        sides = checked_spacing(spacing, pixels.ndim)
        squares = tuple((order, -1) for order in variance_orders(pixels.ndim))
        area, _, central, _ = measure_any(tree, None, squares)
        inertia = (central * sides**2).sum(axis=1)
        return area, inertia_over_a_balls(area, inertia, sides) if noncompactness else inertia
    area, shape = np.empty(count, np.int64), np.empty(count)
    if has_narrow_inertia(pixels.shape):
        _moments.shapes(tree.parent, pixels, np.zeros(4 * count + 8, np.uint64), noncompactness, area, shape)
    else:
        every_node, plan = checked_nodes(tree, None), _plan(pixels.shape, normalised([(2, 0), (0, 2)]), 0)
        _moments.wide_shapes(tree.parent, pixels[None], every_node, plan, noncompactness, area, shape)
    return area, shape


@lru_cache(maxsize=256)
def _plan(shape: tuple[int, ...], wanted: Wanted, narrow_limit: int) -> _Plan:
    if len(shape) == 2:
        checked_orders(shape, [order for order, _ in wanted])
    orders, *tables = _tables(len(shape), wanted)
    largest = max(prod(side ** (p + 1) for side, p in zip(shape[::-1], one, strict=True)) for one in orders)
    factor = max(shape) ** (1 + sum(orders[-1]))
    return _Plan(len(shape), 2 * largest < narrow_limit, factor < narrow_limit, *tables)


@lru_cache(maxsize=64)
def _tables(axes: int, wanted: Wanted) -> tuple[list[Order], bytes, bytes, bytes]:
    needed = {lower for order in (*dict(wanted), *first_orders(axes)) for lower in orders_up_to(order)}
    orders = sorted(needed, key=lambda order: (sum(order), order[::-1]))
    factors, summands = array("i", [0, 0]), array("i")
    for target, order in enumerate(orders):
        for lower in orders_up_to(order):
            shifts = [axis for axis in range(axes) for _ in range(order[axis] - lower[axis])]
            summands.extend([target, orders.index(lower), prod(map(comb, order, lower)), len(shifts)])
            summands.extend([*shifts, 0, 0, 0, 0][:4])
            if len(shifts) == 1 and len(factors) == 2 * target:
                factors.extend([orders.index(lower), *shifts])
    results = array("i", [number for order, degree in wanted for number in (orders.index(order), degree)])
    return orders, factors.tobytes(), summands.tobytes(), results.tobytes()
