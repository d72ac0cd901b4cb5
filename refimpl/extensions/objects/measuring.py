"""Measures the objects of a label image, with the attributes of trees."""

import numpy as np

from refimpl._common.arrays import Array, Bools, Float64s, Int64s
from refimpl._common.component_tree import ComponentTree, Nodes, private_tree
from refimpl.extensions.objects.loops import Loops
from refimpl.extensions.objects.records import Objects
from refimpl.morphology.moments import ball_radius


def flat_tree(labels: Nodes) -> ComponentTree:
    """The tree whose root is the ground, and whose other nodes are the labels, with none missing."""
    nodes = np.arange(labels.max() + 1)
    return private_tree(np.zeros(len(nodes), np.int32), nodes, labels, bright=True)


def ellipse_fill(area: Int64s, covariance: Float64s) -> Float64s:
    """Each shape's area over that of the ellipse with its moments: 1 for an ellipse, less for all else."""
    axes = covariance.shape[1]
    # A ball of radius r has a variance of r^2 / (d + 2) along each axis, and a pixel one of 1 / 12.
    m = (covariance + np.eye(axes) / 12) * (axes + 2) / ball_radius(area, axes)[:, None, None] ** 2
    # The determinant is written out, since LAPACK's rounding differs between machines.
    if axes == 2:
        return 1 / np.sqrt(m[:, 0, 0] * m[:, 1, 1] - m[:, 0, 1] * m[:, 1, 0])
    return 1 / np.sqrt((m[:, 0] * np.cross(m[:, 1], m[:, 2])).sum(axis=1))


def measured(
    loops: Loops, labels: Nodes, image: Array, inside: Bools, sides: Float64s, bright: bool
) -> Objects:
    """The objects of a label image, numbered anew from the top down."""
    tree = flat_tree(labels)
    numbers = np.arange(1, len(tree))
    pixels, centroid, covariance, box = loops.shapes(tree, numbers)
    downwards = np.lexsort(box[:, : image.ndim].T[::-1])
    pixels, box = pixels[downwards], box[downwards]
    labels = loops.paint(tree, np.append(0, downwards.argsort() + 1).astype(np.int32), 0)

    (covered,) = np.nonzero(labels.ravel() > 0)
    owner, values = labels.take(covered) - 1, image.take(covered)
    lowest = np.empty(len(numbers), image.dtype)
    lowest[owner] = values
    highest = lowest.copy()
    np.minimum.at(lowest, owner, values)
    np.maximum.at(highest, owner, values)
    return Objects(
        labels=labels,
        bright=bright,
        spacing=sides,
        searched=float(np.count_nonzero(inside) * sides.prod()),
        area=pixels * sides.prod(),
        centroid=centroid[downwards] * sides,
        covariance=covariance[downwards] * np.outer(sides, sides),
        box=box,
        on_edge=np.isin(numbers, _labels_on_edge(labels, inside)),
        mean_intensity=np.bincount(owner, values) / pixels,
        min_intensity=lowest,
        max_intensity=highest,
    )


def _labels_on_edge(labels: Array, inside: Bools) -> Array:
    """The labels of the pixels that lack a neighbour. An axis of one pixel has no edges."""
    edges = [np.zeros(0, np.int32)]
    for axis in np.flatnonzero(np.array(labels.shape) > 1):
        along, counts = np.moveaxis(labels, axis, 0), np.moveaxis(inside, axis, 0)
        edges += [along[0].ravel(), along[-1].ravel()]
        if not inside.all():
            edges += [along[1:][~counts[:-1]], along[:-1][~counts[1:]]]
    return np.concatenate(edges)
