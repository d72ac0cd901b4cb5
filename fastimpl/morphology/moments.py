"""Attributes of position and shape."""

from array import array
from collections.abc import Sequence
from functools import lru_cache
from math import comb, prod
from typing import TYPE_CHECKING, Any, NamedTuple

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
)

if TYPE_CHECKING:
    from fastimpl.morphology import _moments
else:
    _moments = Kernel("fastimpl.morphology._moments")

# Sums that could reach this take 128 bits.
_NARROW_LIMIT = 2**64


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
    factors: bytes  # each order is (a lower order) times (the position on one axis)
    summands: bytes  # of the binomial theorem: target, source, coefficient, number of shifts, their four axes
    wanted: bytes  # the orders to return


@twin_of(oracle.centroid)
def centroid(tree: ComponentTree, nodes: ArrayLike | None = None, spacing: Spacing = None) -> Float64s:
    position = measure_any(checked_tree(tree), nodes, ()).centroid
    return position if spacing is None else position * checked_spacing(spacing, len(tree.shape))


@twin_of(oracle.covariance)
def covariance(tree: ComponentTree, nodes: ArrayLike | None = None, spacing: Spacing = None) -> Float64s:
    axes = len(checked_tree(tree).shape)
    area, _, central, _ = measure_any(checked_tree(tree), nodes, second_orders(axes))
    matrices, sides = (central / area[:, None]).reshape(-1, axes, axes), checked_spacing(spacing, axes)
    return matrices if spacing is None else matrices * np.outer(sides, sides)


@twin_of(oracle.normalised_moments)
def normalised_moments(
    tree: ComponentTree, nodes: ArrayLike | None = None, orders: Sequence[Order] = PAPER_ORDERS
) -> Float64s:
    tree = checked_tree(tree, planar=True)
    orders = checked_orders(tree.shape, orders)
    area, _, central, _ = measure_any(tree, nodes, orders)
    return normalised(central, area, orders)


@twin_of(oracle.inertia)
def inertia(tree: ComponentTree, spacing: Spacing = None) -> Float64s:
    return _area_and_shape(checked_tree(tree), spacing, noncompactness=False)[1]


@twin_of(oracle.noncompactness)
def noncompactness(tree: ComponentTree, spacing: Spacing = None) -> Float64s:
    return _area_and_shape(checked_tree(tree), spacing, noncompactness=True)[1]


def area_and_noncompactness(tree: ComponentTree) -> tuple[Int64s, Float64s]:
    return _area_and_shape(tree, None, noncompactness=True)


def measure(tree: ComponentTree, nodes: Nodes, orders: tuple[Order, ...], boxes: bool = False) -> Measures:
    """The moments of distinct nodes in rising order, in one pass over the pixels."""
    pixels, count = tree.node_of_pixel, len(nodes)
    measures = Measures(
        np.empty(count, np.int64),
        np.empty((count, pixels.ndim)),
        np.empty((count, len(orders))),
        np.empty((count, 2 * pixels.ndim), np.int64) if boxes else None,
    )
    if count:
        plan = _plan(pixels.shape, orders, _NARROW_LIMIT)
        _moments.measure(tree.parent, pixels if pixels.ndim == 3 else pixels[None], nodes, plan, *measures)
    return measures


def measure_any(
    tree: ComponentTree, nodes: ArrayLike | None, orders: tuple[Order, ...], boxes: bool = False
) -> Measures:
    """`measure` for nodes as a user gives them."""
    if nodes is None:
        return measure(tree, checked_nodes(tree, None), orders, boxes)
    distinct, rows = np.unique(checked_nodes(tree, nodes), return_inverse=True)
    return Measures._make(
        part if part is None else part[rows] for part in measure(tree, distinct, orders, boxes)
    )


def normalised(central: Float64s, area: Int64s, orders: Sequence[Order]) -> Float64s:
    """Divide in place by A^(1 + (p + q) / 2). Orders of one degree share that power."""
    size = area.astype(np.float64)
    powers = [size, size * np.sqrt(size)]
    while len(powers) <= max(map(sum, orders), default=0):
        powers.append(powers[-2] * size)
    for column, order in zip(central.T, orders, strict=True):
        column /= powers[sum(order)]
    return central


def _area_and_shape(tree: ComponentTree, spacing: Spacing, noncompactness: bool) -> tuple[Int64s, Float64s]:
    pixels, count = tree.node_of_pixel, len(tree.parent)
    if pixels.ndim == 3 or spacing is not None:
        sides = checked_spacing(spacing, pixels.ndim)
        area, _, central, _ = measure_any(tree, None, second_orders(pixels.ndim)[:: pixels.ndim + 1])
        inertia = (central * sides**2).sum(axis=1)
        return area, inertia_over_a_balls(area, inertia, sides) if noncompactness else inertia
    rows, columns = pixels.shape
    area, shape = np.empty(count, np.int64), np.empty(count)
    if rows * columns * (rows**2 + columns**2) // 3 < _NARROW_LIMIT:
        _moments.shapes(tree.parent, pixels, np.zeros(4 * count + 8, np.uint64), noncompactness, area, shape)
    else:
        every_node, plan = checked_nodes(tree, None), _plan(pixels.shape, ((2, 0), (0, 2)), 0)
        _moments.wide_shapes(tree.parent, pixels[None], every_node, plan, noncompactness, area, shape)
    return area, shape


@lru_cache(maxsize=256)
def _plan(shape: tuple[int, ...], wanted: tuple[Order, ...], narrow_limit: int) -> _Plan:
    if len(shape) == 2:
        checked_orders(shape, wanted)
    orders, *tables = _tables(len(shape), wanted)
    largest = max(prod(side ** (p + 1) for side, p in zip(shape[::-1], one, strict=True)) for one in orders)
    return _Plan(len(shape), 2 * largest < narrow_limit, *tables)


@lru_cache(maxsize=64)
def _tables(axes: int, wanted: tuple[Order, ...]) -> tuple[list[Order], bytes, bytes, bytes]:
    needed = {lower for order in (*wanted, *first_orders(axes)) for lower in orders_up_to(order)}
    orders = sorted(needed, key=lambda order: (sum(order), order[::-1]))
    factors, summands = array("i", [0, 0]), array("i")
    for target, order in enumerate(orders):
        for lower in orders_up_to(order):
            shifts = [axis for axis in range(axes) for _ in range(order[axis] - lower[axis])]
            summands.extend([target, orders.index(lower), prod(map(comb, order, lower)), len(shifts)])
            summands.extend([*shifts, 0, 0, 0, 0][:4])
            if len(shifts) == 1 and len(factors) == 2 * target:
                factors.extend([orders.index(lower), *shifts])
    return orders, factors.tobytes(), summands.tobytes(), array("i", map(orders.index, wanted)).tobytes()
