"""Attributes of position and shape, from the moments of each node's pixels (section 2.3).

m_pq = sum x^p y^q, with x the column and y the row. The sums are exact integers, and are rounded to
floats only after the large terms have cancelled.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from math import comb
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.checks import checked_integer
from refimpl._common.component_tree import OUTSIDE, ComponentTree, check_tree, checked_nodes

Order: TypeAlias = tuple[int, int]

HIGHEST_ORDER = 4
SECOND_ORDERS = ((2, 0), (1, 1), (0, 2))
PAPER_ORDERS = ((1, 1), (2, 0), (0, 2), (4, 0), (0, 4))


@dataclass(frozen=True)
class Moments:
    """Sums of (x - x0)^p (y - y0)^q by (p, q), where (x0, y0) is each node's centroid, rounded down."""

    x0: Float64s
    y0: Float64s
    sums: dict[Order, Float64s]

    @property
    def area(self) -> Float64s:
        return self.sums[0, 0]

    def centroid(self) -> Float64s:
        return np.stack(
            [self.y0 + self.sums[0, 1] / self.area, self.x0 + self.sums[1, 0] / self.area], axis=1
        )

    def central(self, p: int, q: int) -> Float64s:
        """mu_pq, by the binomial theorem."""
        dx, dy = -self.sums[1, 0] / self.area, -self.sums[0, 1] / self.area
        total = np.zeros(len(self.area))
        for i in range(p + 1):
            for j in range(q + 1):
                term = comb(p, i) * comb(q, j) * self.sums[i, j]
                for shift in [dx] * (p - i) + [dy] * (q - j):
                    term *= shift
                total += term
        return total

    def covariance(self) -> Float64s:
        xx, xy, yy = (self.central(p, q) / self.area for p, q in SECOND_ORDERS)
        return np.stack([yy, xy, xy, xx], axis=1).reshape(-1, 2, 2)

    def normalised(self, orders: Sequence[Order]) -> Float64s:
        result = np.empty((len(self.area), len(orders)))
        for column, (p, q) in enumerate(orders):
            scale = self.area * np.sqrt(self.area) if (p + q) % 2 else self.area
            for _ in range((p + q) // 2):
                scale = scale * self.area
            result[:, column] = self.central(p, q) / scale
        return result


def centroid(tree: ComponentTree, nodes: ArrayLike | None = None) -> Float64s:
    """The mean (row, column) of the pixels of each node, or of `nodes` alone."""
    return moments(tree, nodes, ()).centroid()


def covariance(tree: ComponentTree, nodes: ArrayLike | None = None) -> Float64s:
    """The 2 x 2 covariance of (row, column) in square pixels, for each node or for `nodes` alone."""
    return moments(tree, nodes, SECOND_ORDERS).covariance()


def normalised_moments(
    tree: ComponentTree, nodes: ArrayLike | None = None, orders: Sequence[Order] = PAPER_ORDERS
) -> Float64s:
    """Central moments that do not change with scale: n_pq = mu_pq / A^(1 + (p + q) / 2).

    Parameters
    ----------
    tree : ComponentTree
    nodes : integer array, optional
        The nodes to measure, one row each; by default, all.
    orders : pairs (p, q) with p + q <= 4
        The powers of the column and the row, one column each; by default, the paper's five.
    """
    return moments(tree, nodes, orders).normalised(orders)


def inertia(tree: ComponentTree) -> Float64s:
    """The moment of inertia about the centroid, I = mu_20 + mu_02."""
    return _area_and_inertia(tree)[1]


def noncompactness(tree: ComponentTree) -> Float64s:
    """How elongated each node is: 1 for a disc, pi / 3 for a square, more for anything longer.

    NC = 2 pi (I / A^2 + 1 / (6 A))        Bosilj et al. 2016, Eq. 2
    """
    return area_and_noncompactness(tree)[1]


def area_and_noncompactness(tree: ComponentTree) -> tuple[Int64s, Float64s]:
    area, inertia = _area_and_inertia(tree)
    return area, 2 * np.pi * (inertia / area**2 + 1 / (6 * area))


def moments(tree: ComponentTree, nodes: ArrayLike | None, orders: Sequence[Order]) -> Moments:
    """All that the central moments of the given orders need, for the given nodes."""
    terms = terms_of(tree, orders)
    chosen = slice(None) if nodes is None else checked_nodes(tree, nodes)
    m = {(p, q): _raw_moment(tree, p, q)[chosen] for p, q in terms}
    x0, y0 = m[1, 0] // m[0, 0], m[0, 1] // m[0, 0]

    def about_origin(p: int, q: int) -> Float64s:
        lower = [(i, j) for i, j in terms if i <= p and j <= q]
        parts = [comb(p, i) * comb(q, j) * (-x0) ** (p - i) * (-y0) ** (q - j) * m[i, j] for i, j in lower]
        return np.sum(parts, axis=0).astype(np.float64)

    return Moments(
        x0.astype(np.float64), y0.astype(np.float64), {term: about_origin(*term) for term in terms}
    )


def terms_of(tree: ComponentTree, orders: Sequence[Order]) -> list[Order]:
    """The orders of the raw moments behind these central moments, sorted."""
    check_tree(tree, planar=True)
    rows, columns = tree.node_of_pixel.shape
    terms = {(0, 0), (0, 1), (1, 0)}
    for order in orders:
        if not isinstance(order, Sequence | np.ndarray) or len(order) != 2:
            raise ValueError(f"orders must be pairs (p, q), not {order!r}")
        p, q = (checked_integer(power, "an order", 0) for power in order)
        checked_integer(p + q, "p + q", 0, HIGHEST_ORDER)
        if columns ** (p + 1) * rows ** (q + 1) >= 2**127:
            raise ValueError(f"moments of order {order} overflow 128 bits on a {rows} x {columns} image")
        terms.update((i, j) for i in range(p + 1) for j in range(q + 1))
    return sorted(terms)


def _raw_moment(tree: ComponentTree, p: int, q: int) -> Array:
    """m_pq of each node, in Python's unbounded integers."""
    y, x = np.nonzero(tree.node_of_pixel != OUTSIDE)
    moment = np.zeros(len(tree), object)
    np.add.at(moment, tree.node_of_pixel[y, x], x.astype(object) ** p * y.astype(object) ** q)
    for node in range(len(tree) - 1, 0, -1):
        moment[tree.parent[node]] += moment[node]
    return moment


def _area_and_inertia(tree: ComponentTree) -> tuple[Int64s, Float64s]:
    """A I is an integer, so flips, quarter turns and shifts leave every bit of I unchanged."""
    check_tree(tree, planar=True)
    m00, m10, m01, m20, m02 = (_raw_moment(tree, p, q) for p, q in [(0, 0), (1, 0), (0, 1), (2, 0), (0, 2)])
    area = m00.astype(np.int64)
    return area, (m00 * (m20 + m02) - m10**2 - m01**2).astype(np.float64) / area
