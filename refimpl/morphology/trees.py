"""Max-trees and min-trees, by labelling every level set (Bosilj et al. 2016, section 2.1)."""

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.checks import check_oracle_size
from refimpl._common.component_tree import OUTSIDE, ComponentTree, checked_tree_input

MAX_PIXELS_TIMES_LEVELS = 2_500_000_000


def max_tree(image: ArrayLike, connectivity: int = 1, mask: ArrayLike | None = None) -> ComponentTree:
    """The nested components of the upper level sets {f >= k}: the bright shapes of an image.

    This is the max-tree of Bosilj et al. 2016, section 2.1.

    Parameters
    ----------
    image : 2-D or 3-D array of bools, integers or floats
        The masked entries of a NumPy masked array are outside the mask.
    connectivity : int, from 1 to the number of axes
        Orthogonal steps between neighbours: in 2-D, 1 is 4-connected and 2 is 8-connected.
    mask : array shaped like the image, optional
        Pixels where it is zero belong to no node, and may be NaN. The root is all the rest, even in pieces.

    Returns
    -------
    ComponentTree

    Examples
    --------
    >>> tree = max_tree([[0, 5, 2, 7]])
    >>> tree.parent.tolist(), tree.level.tolist(), tree.node_of_pixel.tolist()
    ([0, 0, 1, 1], [0, 2, 5, 7], [[0, 2, 1, 3]])
    """
    return _component_tree(image, connectivity, mask, bright=True)


def min_tree(image: ArrayLike, connectivity: int = 1, mask: ArrayLike | None = None) -> ComponentTree:
    """The nested components of the lower level sets {f <= k}: the dark shapes of an image.

    Departure: the paper takes the max-tree of -f. Negation would overflow integers, so we reverse the order.

    Parameters
    ----------
    image, connectivity, mask
        As for `max_tree`.

    Returns
    -------
    ComponentTree

    Examples
    --------
    >>> tree = min_tree([[0, 5, 2, 7]])
    >>> tree.parent.tolist(), tree.level.tolist(), tree.node_of_pixel.tolist()
    ([0, 0, 1, 1], [7, 5, 2, 0], [[3, 1, 2, 0]])
    """
    return _component_tree(image, connectivity, mask, bright=False)


def _component_tree(
    image: ArrayLike, connectivity: int, mask: ArrayLike | None, bright: bool
) -> ComponentTree:
    """From the root's level on, each component of a level set that has a pixel at that level is a new node.

    Its parent is the smallest node so far that holds its pixels. Pixels outside the mask are given the
    root's level, so they join no other node.
    """
    from scipy import ndimage

    image, connectivity, inside = checked_tree_input(image, connectivity, mask, bright)
    check_oracle_size(image.size)
    thresholds = np.unique(image)
    check_oracle_size(image.size, MAX_PIXELS_TIMES_LEVELS // len(thresholds))
    neighbours = ndimage.generate_binary_structure(image.ndim, connectivity)

    parent: list[int] = []
    level = []
    smallest_node = np.zeros(image.shape, np.int32)
    for k in thresholds if bright else thresholds[::-1]:
        component, count = ndimage.label(image >= k if bright else image <= k, neighbours)
        # A component with no pixel at exactly k is the same set as one at a later level.
        own_pixels = np.flatnonzero(image == k)
        last_pixel_of = dict(zip(component.flat[own_pixels].tolist(), own_pixels.tolist(), strict=True))
        node_of_component = np.zeros(count + 1, np.int32)
        # Any order would do. Numbering one level's nodes by their last pixels makes the tree unique.
        for pixel in sorted(last_pixel_of.values()):
            node_of_component[component.flat[pixel]] = len(parent)
            parent.append(int(smallest_node.flat[pixel]))
            level.append(k)
        smallest_node = np.maximum(smallest_node, node_of_component[component])

    if inside is not None:
        smallest_node[~inside] = OUTSIDE
    return ComponentTree(np.array(parent), np.array(level, image.dtype), smallest_node, bright)
