"""Granulometries and global pattern spectra (Bosilj et al. 2016, section 2.4), and attribute profiles."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.channels import Channels
from refimpl._common.checks import checked_array, checked_choice
from refimpl._common.component_tree import ComponentTree, checked_tree
from refimpl._common.tree_arguments import (
    NAMED_ATTRIBUTES,
    SHAPE_SIZE,
    Attribute,
    Attributes,
    Bins,
    Bounds,
    Rule,
    checked_attribute,
    checked_bin,
    checked_binnings,
    listed,
)
from refimpl.morphology.attributes import area, contrast, entropy, height, perimeter, volume
from refimpl.morphology.filters import attribute_filter
from refimpl.morphology.moments import inertia, noncompactness
from refimpl.morphology.passes import paint, propagate
from refimpl.morphology.trees import max_tree, min_tree

ATTRIBUTES: dict[str, Callable[..., Array]] = {
    one.__name__: one for one in (area, noncompactness, contrast, height, volume, inertia, perimeter, entropy)
}


def pattern_spectrum(
    tree: ComponentTree, attributes: Attributes = SHAPE_SIZE, bins: Bins = None, upper: Bounds = None
) -> Float64s:
    """How much of the image's detail lies in each class of size and shape.

    S(c1, c2) = sum of A x contrast, over the nodes whose attributes lie in bins c1 and c2

    This is section 2.4 of Bosilj et al. 2016, before the fifth root. Bin c holds the values v with
    edges[c] <= v < edges[c + 1], and nodes outside the edges are dropped.

    Parameters
    ----------
    tree : ComponentTree
    attributes : an attribute, or a tuple with one for each axis
        "area" gives a size spectrum and "noncompactness" a shape spectrum. The other names are "contrast",
        "height", "volume", "inertia", "perimeter" and "entropy". An array with a value per node will do too,
        or a function that makes one from the tree.
    bins : int, or a tuple with an int or an array of edges for each axis
        A number of logarithmic bins from 1 to `upper` (Eqs. 3 and 4): 6 for noncompactness, otherwise 10.
    upper : float, or a tuple with one for each axis
        The last edge: by default the image's pixel count for area and 53 for noncompactness.

    Returns
    -------
    float64 array with an axis for each attribute
        In pixels x grey levels.

    Examples
    --------
    >>> pattern_spectrum(max_tree([[0, 5, 2, 7]]), "area", bins=2).tolist()
    [8.0, 6.0]
    """
    edges = spectrum_edges(tree, attributes, bins, upper)
    values = [attribute_values(tree, attribute) for attribute in listed(attributes)]
    with np.errstate(over="ignore"):
        return histogram(values, edges, area(tree) * contrast(tree))


def spectrum_edges(
    tree: ComponentTree, attributes: Attributes = SHAPE_SIZE, bins: Bins = None, upper: Bounds = None
) -> tuple[Float64s, ...]:
    """The bin edges of `pattern_spectrum`: b^0 ... b^N, for b = upper^(1 / N) (Bosilj et al. 2016, Eq. 3).

    Parameters
    ----------
    tree : ComponentTree
        Only the size of its image matters.
    attributes, bins, upper
        As for `pattern_spectrum`.

    Returns
    -------
    tuple with a float64 array for each axis

    Examples
    --------
    >>> spectrum_edges(max_tree([[0, 5, 2, 7]]), "area", bins=2)
    (array([1., 2., 4.]),)
    """
    binnings = checked_binnings(checked_tree(tree), attributes, bins, upper)
    return tuple(log_edges(*axis) if isinstance(axis, tuple) else axis for axis in binnings)


def spectrum_detail(
    tree: ComponentTree,
    index: int | Sequence[int],
    attributes: Attributes = SHAPE_SIZE,
    bins: Bins = None,
    upper: Bounds = None,
) -> Float64s:
    """The image detail that one bin of `pattern_spectrum` counts.

    Parameters
    ----------
    tree : ComponentTree
    index : int, or one for each axis
        The bin.
    attributes, bins, upper
        As for `pattern_spectrum`.

    Returns
    -------
    float64 array shaped like the image
        At each pixel, the summed contrast of the bin's nodes that cover it. It adds up to the bin.

    Examples
    --------
    >>> spectrum_detail(max_tree([[0, 5, 2, 7]]), 0, "area", bins=2).tolist()
    [[0.0, 3.0, 0.0, 5.0]]
    """
    tree = checked_tree(tree)
    limits = checked_bin(index, spectrum_edges(tree, attributes, bins, upper))
    values = [attribute_values(tree, attribute) for attribute in listed(attributes)]
    in_bin = (bins_of(values, limits) == 0).all(axis=0)
    return paint(tree, propagate(tree, np.where(in_bin, contrast(tree), 0)), 0)


def granulometry(
    tree: ComponentTree, thresholds: ArrayLike, attribute: Attribute = "area", *, rule: Rule = "subtractive"
) -> Array:
    """The image after each of a series of sieves: the filters by attribute >= t, for each threshold t.

    "area" gives the size granulometry of Bosilj et al. 2016, section 2.4, and "noncompactness" the shape one.

    Parameters
    ----------
    tree : ComponentTree
    thresholds : 1-D array
        In the attribute's unit.
    attribute
        One attribute, as for `pattern_spectrum`.
    rule : str
        As for `attribute_filter`.

    Returns
    -------
    array (thresholds, *image.shape) of the image's dtype

    Examples
    --------
    >>> granulometry(max_tree([[0, 5, 2, 7]]), [2, 4]).tolist()
    [[[0, 2, 2, 2]], [[0, 0, 0, 0]]]
    """
    tree = checked_tree(tree)
    v = attribute_values(tree, attribute)
    sieved = [attribute_filter(tree, v >= t, rule) for t in checked_array(thresholds, "thresholds", (1,))]
    return np.array(sieved, tree.level.dtype).reshape(-1, *tree.shape)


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
    """The image between its closings and its openings: the attribute profile of Dalla Mura et al. 2010.

    AP = (closing by t_n, ..., closing by t_1, f, opening by t_1, ..., opening by t_n),  t_1 <= ... <= t_n

    Parameters
    ----------
    image : 2-D or 3-D array, with one more axis if it has channels
    thresholds : 1-D array of n values, in any order
        A component is kept if its attribute reaches the threshold.
    attribute : a name, or a function of a tree
        As for `pattern_spectrum`. For voxels that are not cubes, pass `partial(noncompactness, spacing=...)`.
    rule : str
        As for `attribute_filter`.
    connectivity, mask, channel_axis
        As for `area_opening`.

    Returns
    -------
    array (2 n + 1, *image.shape) of the image's dtype

    Examples
    --------
    >>> attribute_profile([[0, 5, 2, 7, 7]], [2])[:, 0].tolist()
    [[5, 5, 5, 7, 7], [0, 5, 2, 7, 7], [0, 2, 2, 7, 7]]
    """
    channels, t = Channels(image, mask, channel_axis), np.sort(checked_array(thresholds, "thresholds", (1,)))
    profiles = []
    for f, inside in channels:
        closings = granulometry(min_tree(f, connectivity, inside), t[::-1], attribute, rule=rule)
        openings = granulometry(max_tree(f, connectivity, inside), t, attribute, rule=rule)
        profiles.append(np.concatenate([closings, f[None], openings]))
    return channels.joined(profiles, stack=(2 * len(t) + 1,))


def attribute_values(tree: ComponentTree, attribute: Attribute) -> Array:
    """One value for each node, from an attribute's name, a function of the tree, or the values themselves."""
    if isinstance(attribute, str):
        return ATTRIBUTES[checked_choice(attribute, "attribute", NAMED_ATTRIBUTES)](tree)
    return checked_attribute(tree, attribute)


def log_edges(upper: float, bins: int) -> Float64s:
    """b^0 ... b^N, for b = m^(1 / N)        Eq. 3

    `pow` may be a little off, and differently on each platform. So each edge e is moved to the least float
    with e^N >= m^c, which is tested in exact fractions.
    """
    edges = np.empty(bins + 1)
    for c in range(bins + 1):
        edge, power = upper ** (c / bins), Fraction(upper) ** c
        while Fraction(edge) ** bins >= power:
            edge = math.nextafter(edge, 0)
        while Fraction(edge) ** bins < power:
            edge = math.nextafter(edge, math.inf)
        edges[c] = edge
    return edges


def bins_of(values: Sequence[Array], edges: Sequence[Array]) -> Int64s:
    """c = floor(log_b v), with a row for each axis        Eq. 4

    Departure: v is compared with the edges, since a rounded logarithm may put 8 at base 2 in bin 2.
    """
    pairs = zip(values, edges, strict=True)
    return np.array([np.searchsorted(axis, v.astype(np.float64), side="right") - 1 for v, axis in pairs])


def histogram(values: Sequence[Array], edges: Sequence[Array], weights: Array) -> Array:
    """The sum of the weights in each bin, from the first node to the last. Those with no bin are dropped."""
    S = np.zeros([len(axis) - 1 for axis in edges], weights.dtype)
    c = bins_of(values, edges)
    has_bin = ((c >= 0) & (c < np.array(S.shape)[:, None])).all(axis=0)
    np.add.at(S, tuple(c[:, has_bin]), weights[has_bin])
    return S
