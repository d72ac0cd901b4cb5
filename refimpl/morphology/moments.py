"""Attributes of position and shape, from the moments of each node's pixels (Bosilj et al. 2016, section 2.3).

An order (p, q) holds the powers of x, the column, and of y, the row. In a volume, (p, q, r) adds that of z.
"""

from collections.abc import Sequence
from itertools import product
from math import comb, prod

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.component_tree import OUTSIDE, ComponentTree, checked_nodes, checked_tree
from refimpl._common.tree_arguments import Order, Spacing, checked_orders, checked_spacing
from refimpl.morphology.attributes import area

PAPER_ORDERS = ((1, 1), (2, 0), (0, 2), (4, 0), (0, 4))


def centroid(tree: ComponentTree, nodes: ArrayLike | None = None, spacing: Spacing = None) -> Float64s:
    """The mean position of each node's pixels: (m_01 / m_00, m_10 / m_00).

    Parameters
    ----------
    tree : ComponentTree
    nodes : integer array, optional
        The nodes to measure; by default, all.
    spacing : float, or one for each axis, optional
        The size of a pixel, in the order of the image's axes; by default, 1.

    Returns
    -------
    float64 array (nodes, axes)
        (row, column), or (plane, row, column), in the unit of `spacing`.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> centroid(max_tree([[0, 5, 2, 7]]), [0, 1]).tolist()
    [[0.0, 1.5], [0.0, 2.0]]
    """
    tree = checked_tree(tree)
    axes, nodes = len(tree.shape), checked_nodes(tree, nodes)
    whole, fraction = split_centroid(tree, nodes)
    position = (whole + fraction).astype(np.float64)[::-1].T
    return np.ascontiguousarray(position) * checked_spacing(spacing, axes)


def covariance(tree: ComponentTree, nodes: ArrayLike | None = None, spacing: Spacing = None) -> Float64s:
    """The covariance of the positions of each node's pixels: [[mu_02, mu_11], [mu_11, mu_20]] / A.

    Parameters
    ----------
    tree : ComponentTree
    nodes, spacing
        As for `centroid`.

    Returns
    -------
    float64 array (nodes, axes, axes)
        In the order of the image's axes, and in the square of the unit of `spacing`.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> covariance(max_tree([[0, 5, 2, 7]]), [0], spacing=2).tolist()
    [[[0.0, 0.0], [0.0, 5.0]]]
    """
    tree = checked_tree(tree)
    axes, nodes = len(tree.shape), checked_nodes(tree, nodes)
    mu, sides = central_moments(tree, nodes, second_orders(axes)), checked_spacing(spacing, axes)
    return (mu / area(tree)[nodes, None]).reshape(-1, axes, axes) * np.outer(sides, sides)


def normalised_moments(
    tree: ComponentTree, nodes: ArrayLike | None = None, orders: Sequence[Order] = PAPER_ORDERS
) -> Float64s:
    """Central moments that do not change with scale.

    n_pq = mu_pq / A^(1 + (p + q) / 2)

    Parameters
    ----------
    tree : ComponentTree of a 2-D image
    nodes : integer array, optional
        The nodes to measure; by default, all.
    orders : pairs (p, q) with p + q <= 4
        The powers of the column and the row; by default, the five of Bosilj et al. 2016, section 4.3.

    Returns
    -------
    float64 array (nodes, orders)

    Examples
    --------
    >>> from refimpl import max_tree
    >>> normalised_moments(max_tree([[0, 5, 2, 7]]), [0], [(2, 0)]).tolist()  # 5 / 4^2
    [[0.3125]]
    """
    tree = checked_tree(tree, planar=True)
    nodes, orders = checked_nodes(tree, nodes), checked_orders(tree.shape, orders)
    size, n = area(tree)[nodes].astype(np.float64), central_moments(tree, nodes, orders)
    for column, (p, q) in enumerate(orders):
        # A^(1 + (p + q) / 2) as a product, because `pow` rounds differently from one library to the next.
        whole_powers, has_half = divmod(p + q, 2)
        n[:, column] /= prod([size] * whole_powers, start=size * np.sqrt(size) if has_half else size)
    return n


def inertia(tree: ComponentTree, spacing: Spacing = None) -> Float64s:
    """The moment of inertia of each node about its centroid.

    I = mu_20 + mu_02 = m_20 + m_02 - (m_10^2 + m_01^2) / A

    Parameters
    ----------
    tree : ComponentTree
    spacing
        As for `centroid`.

    Returns
    -------
    float64 array, one per node
        The sum of the pixels' squared distances from the centroid.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> inertia(max_tree([[0, 5, 2, 7]])).tolist()
    [5.0, 2.0, 0.0, 0.0]
    """
    tree = checked_tree(tree)
    axes = len(tree.shape)
    if axes == 2 and spacing is None:
        # A I is an integer, so flips, quarter turns and shifts leave every bit of I unchanged.
        m00, m10, m01, m20, m02 = (raw_moment(tree, pq) for pq in [(0, 0), (1, 0), (0, 1), (2, 0), (0, 2)])
        return (m00 * (m20 + m02) - m10**2 - m01**2).astype(np.float64) / area(tree)
    mu = central_moments(tree, checked_nodes(tree, None), variance_orders(axes))
    return (mu * checked_spacing(spacing, axes) ** 2).sum(axis=1)


def noncompactness(tree: ComponentTree, spacing: Spacing = None) -> Float64s:
    """How elongated each node is: 1 for a disc or a ball, pi / 3 for a square, more for anything longer.

    NC = 2 pi (I / A^2 + 1 / (6 A))        Bosilj et al. 2016, Eq. 2

    The paper has only square pixels. For other pixels, and for volumes, we take what Eq. 2 means: the node's
    inertia over that of a disc, or a ball, of the same size.

    Parameters
    ----------
    tree : ComponentTree
    spacing
        As for `centroid`. Only its ratios matter.

    Returns
    -------
    float64 array, one per node

    Examples
    --------
    >>> from refimpl import max_tree
    >>> noncompactness(max_tree([[0, 5, 2, 7]])).round(2).tolist()
    [2.23, 1.75, 1.05, 1.05]
    """
    A, I, axes = area(tree), inertia(tree, spacing), len(tree.shape)  # noqa: E741
    if axes == 2 and spacing is None:
        return 2 * np.pi * (I / A**2 + 1 / (6 * A))
    return inertia_over_a_balls(A, I, checked_spacing(spacing, axes))


def inertia_over_a_balls(area: Int64s, inertia: Float64s, sides: Float64s) -> Float64s:
    """Eq. 2 for pixels of any shape: the inertia over that of a disc, or a ball, of the same size.

    Each pixel is a box, whose own inertia is its squared diagonal / 12: that is Eq. 2's 1 / (6 A). In d
    dimensions, a ball of radius r has an inertia of d / (d + 2) r^2 for each of its pixels.
    """
    d = len(sides)
    radius = ball_radius(area * prod(sides), d)
    return (inertia / area + sum(sides**2) / 12) / (d / (d + 2) * radius**2)


def ball_radius(size: Array, axes: int) -> Float64s:
    """The radius of the disc of this area, or of the ball of this volume."""
    return np.sqrt(size / np.pi) if axes == 2 else np.cbrt(size / (4 / 3 * np.pi))


def raw_moment(tree: ComponentTree, order: Order) -> Array:
    """m_pq = sum of x^p y^q over each node's pixels, in Python's exact integers."""
    inside = tree.node_of_pixel != OUTSIDE
    powers = [x.astype(object) ** p for x, p in zip(np.nonzero(inside)[::-1], order, strict=True)]
    m = np.zeros(len(tree), object)
    np.add.at(m, tree.node_of_pixel[inside], prod(powers))
    for node in reversed(range(1, len(tree))):
        m[tree.parent[node]] += m[node]
    return m


def central_moments(tree: ComponentTree, nodes: Array, orders: Sequence[Order]) -> Float64s:
    """mu_pq = sum of (x - mean x)^p (y - mean y)^q, with a column for each order.

    The origin moves to the centroid in two steps: by whole pixels in exact integers, and then by the
    fraction that is left in floats. So a small shape far from the origin loses no precision.
    """
    needed = {lower for order in orders for lower in orders_up_to(order)}
    m = {order: raw_moment(tree, order)[nodes] for order in needed}
    whole, fraction = split_centroid(tree, nodes)
    near = {order: moved(m, order, -whole).astype(np.float64) for order in needed}
    mu = np.empty((len(nodes), len(orders)))
    for column, order in enumerate(orders):
        mu[:, column] = moved(near, order, -fraction)
    return mu


def split_centroid(tree: ComponentTree, nodes: Array) -> tuple[Array, Float64s]:
    """The centroid's whole pixels and its fraction, each with a row for x, y and perhaps z."""
    size = area(tree)[nodes]
    sums = np.array([raw_moment(tree, order)[nodes] for order in first_orders(len(tree.shape))])
    return sums // size, (sums % size).astype(np.float64) / size


def moved(m: dict[Order, Array], order: Order, shift: Array) -> Array:
    """The moment of one order after a shift by (dx, dy), from the moments m before it.

    sum of (x + dx)^p (y + dy)^q = sum over i <= p and j <= q of C(p, i) C(q, j) m_ij dx^(p - i) dy^(q - j)
    """
    total = np.zeros_like(m[order])
    for lower in orders_up_to(order):
        shifts = [along for along, p, i in zip(shift, order, lower, strict=True) for _ in range(p - i)]
        total += prod(shifts, start=prod(map(comb, order, lower)) * m[lower])
    return total


def orders_up_to(order: Order) -> list[Order]:
    """Every (i, j) with i <= p and j <= q."""
    return list(product(*(range(power + 1) for power in order)))


def first_orders(axes: int) -> list[Order]:
    """The orders of x, y and perhaps z: (1, 0) and (0, 1) in a plane."""
    return [tuple(int(axis == other) for other in range(axes)) for axis in range(axes)]


def second_orders(axes: int) -> tuple[Order, ...]:
    """The orders of the covariance matrix, row by row: (0, 2), (1, 1), (1, 1) and (2, 0) in a plane."""
    pairs = product(reversed(range(axes)), repeat=2)
    return tuple(tuple(pair.count(axis) for axis in range(axes)) for pair in pairs)


def variance_orders(axes: int) -> tuple[Order, ...]:
    """The orders on that matrix's diagonal: (0, 2) and (2, 0) in a plane."""
    return second_orders(axes)[:: axes + 1]
