"""Granulometries and global pattern spectra (section 2.4)."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import lru_cache
from types import ModuleType
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Float64s, Int64s
from refimpl._common.checks import checked_array, checked_choice, checked_integer, checked_number
from refimpl._common.component_tree import ComponentTree, check_tree, checked_per_node
from refimpl.morphology import attributes as grey_attributes
from refimpl.morphology import moments, passes
from refimpl.morphology.attributes import contrast, detail
from refimpl.morphology.filters import attribute_filter_with

Attribute: TypeAlias = str | Array
Attributes: TypeAlias = Attribute | Sequence[Attribute]
Bins: TypeAlias = int | Sequence[int | ArrayLike | None] | None
Bounds: TypeAlias = float | Sequence[float | None] | None

NAMED_ATTRIBUTES = (
    "area",
    "noncompactness",
    "contrast",
    "height",
    "volume",
    "inertia",
    "perimeter",
    "entropy",
)
SHAPE_SIZE = ("area", "noncompactness")
SIZE_BINS, SHAPE_BINS, MAX_NONCOMPACTNESS = 10, 6, 53
MAX_BINS = 1024
MAX_CELLS = 2**24


class Loops(NamedTuple):
    """The parts of a package on which the spectra run."""

    attributes: ModuleType
    moments: ModuleType
    passes: ModuleType
    binned_detail: Callable[[ComponentTree, Int64s, Sequence[Array], Sequence[Float64s]], Float64s]


def pattern_spectrum(
    tree: ComponentTree, attributes: Attributes = SHAPE_SIZE, bins: Bins = None, upper: Bounds = None
) -> Float64s:
    """How much of the image's detail lies in each class of size and shape.

    Each node adds area x contrast to its bin. Bin i holds edges[i] <= value < edges[i + 1], and nodes
    outside the edges are dropped.

    Parameters
    ----------
    tree : ComponentTree
    attributes : a name or an array with a value per node, or a tuple of these
        One for each axis: "area" gives a size spectrum and "noncompactness" a shape spectrum. The other
        names are "contrast", "height", "volume", "inertia", "perimeter" and "entropy".
    bins : int, or a tuple with an int or an array of edges for each axis
        A number of logarithmic bins from 1 to `upper` (Eqs. 3 and 4): 6 for noncompactness, otherwise 10.
    upper : float, or a tuple with one for each axis
        The last edge: by default the image's pixel count for area and 53 for noncompactness.

    Returns
    -------
    float64 array with an axis for each attribute, in pixels x grey levels

    Examples
    --------
    >>> from refimpl import max_tree
    >>> pattern_spectrum(max_tree([[0, 5, 2, 7]]), "area", bins=2).tolist()
    [8.0, 6.0]
    """
    return pattern_spectrum_with(_LOOPS, tree, attributes, bins, upper)


def spectrum_edges(
    tree: ComponentTree, attributes: Attributes = SHAPE_SIZE, bins: Bins = None, upper: Bounds = None
) -> tuple[Float64s, ...]:
    """The bin edges along each axis of `pattern_spectrum`. Of the tree, only the image's size matters."""
    check_tree(tree)
    axes = _axes(attributes)
    counts, bounds = _per_axis(bins, "bins", len(axes)), _per_axis(upper, "upper", len(axes))
    edges = tuple(_edges(tree, *axis) for axis in zip(axes, counts, bounds, strict=True))
    checked_integer(math.prod(len(axis) - 1 for axis in edges), "the number of bins in all", 1, MAX_CELLS)
    return edges


def spectrum_detail(
    tree: ComponentTree,
    index: int | Sequence[int],
    attributes: Attributes = SHAPE_SIZE,
    bins: Bins = None,
    upper: Bounds = None,
) -> Float64s:
    """The detail behind one bin: an image of contrasts that sums to `pattern_spectrum(...)[index]`."""
    return spectrum_detail_with(_LOOPS, tree, index, attributes, bins, upper)


def granulometry(tree: ComponentTree, thresholds: ArrayLike, attribute: Attribute = "area") -> Array:
    """A stack of sieved images: for each threshold, the subtractive filter by attribute >= threshold.

    "area" gives a size granulometry, and "noncompactness" a shape granulometry. The attribute is a name or
    an array, as for `pattern_spectrum`, and the thresholds are in its unit.

    Examples
    --------
    >>> from refimpl import max_tree
    >>> granulometry(max_tree([[0, 5, 2, 7]]), [2, 4]).tolist()
    [[[0, 2, 2, 2]], [[0, 0, 0, 0]]]
    """
    return granulometry_with(_LOOPS, tree, thresholds, attribute)


@lru_cache(maxsize=256)
def log_edges(upper: float, bins: int) -> Float64s:
    """b^0 ... b^bins, for b = upper^(1 / bins)        Bosilj et al. 2016, Eq. 3

    Each edge is the least float that is not below the true power. Comparing with the edges therefore gives
    Eq. 4's floor(log_b v) exactly, even for a value on an edge, whatever the platform's `pow` returns.
    """
    edges = np.empty(bins + 1)
    for i in range(bins + 1):
        edge, power = upper ** (i / bins), Fraction(upper) ** i
        while Fraction(edge) ** bins >= power:
            edge = math.nextafter(edge, 0)
        while Fraction(edge) ** bins < power:
            edge = math.nextafter(edge, math.inf)
        edges[i] = edge
    edges.setflags(write=False)
    return edges


def bin_of_node(values: Sequence[Array], edges: Sequence[Float64s]) -> Int64s:
    """Each node's bin, in row-major order over the axes, or -1 outside the edges.        Eq. 4"""
    flat = np.zeros(len(values[0]), np.int64)
    for value, axis in zip(values, edges, strict=True):
        index = np.searchsorted(axis, value.astype(np.float64), side="right") - 1
        inside = (flat >= 0) & (index >= 0) & (index < len(axis) - 1)
        flat = np.where(inside, flat * (len(axis) - 1) + index, -1)
    return flat


def binned_detail(
    tree: ComponentTree, area: Int64s, values: Sequence[Array], edges: Sequence[Float64s]
) -> Float64s:
    """The sum of area x contrast in each bin, taken from the first node to the last."""
    spectrum = np.zeros([len(axis) - 1 for axis in edges])
    flat = bin_of_node(values, edges)
    with np.errstate(over="ignore"):
        np.add.at(spectrum.reshape(-1), flat[flat >= 0], detail(area, contrast(tree))[flat >= 0])
    return spectrum


_LOOPS = Loops(grey_attributes, moments, passes, binned_detail)


def pattern_spectrum_with(
    loops: Loops, tree: ComponentTree, attributes: Attributes, bins: Bins, upper: Bounds
) -> Float64s:
    if attributes is SHAPE_SIZE and bins is None and upper is None:
        # On a small image, reading the arguments would take as long as the spectrum.
        area, shape = loops.moments.area_and_noncompactness(tree)
        usual = log_edges(tree.node_of_pixel.size, SIZE_BINS), log_edges(MAX_NONCOMPACTNESS, SHAPE_BINS)
        return loops.binned_detail(tree, area, (area, shape), usual)
    edges = spectrum_edges(tree, attributes, bins, upper)
    area, *values = _measured(loops, tree, ["area", *_axes(attributes)])
    return loops.binned_detail(tree, area, values, edges)


def spectrum_detail_with(
    loops: Loops,
    tree: ComponentTree,
    index: int | Sequence[int],
    attributes: Attributes,
    bins: Bins,
    upper: Bounds,
) -> Float64s:
    edges = spectrum_edges(tree, attributes, bins, upper)
    values = _measured(loops, tree, _axes(attributes))
    in_bin = np.ones(len(tree), bool)
    for position, value, axis in zip(_per_axis(index, "index", len(edges)), values, edges, strict=True):
        position = checked_integer(position, "index", 0, len(axis) - 2)
        in_bin &= (axis[position] <= value) & (value < axis[position + 1])
    return loops.passes.paint(tree, loops.passes.propagate(tree, np.where(in_bin, contrast(tree), 0)), 0)


def granulometry_with(
    loops: Loops, tree: ComponentTree, thresholds: ArrayLike, attribute: Attribute
) -> Array:
    thresholds = checked_array(thresholds, "thresholds", (1,))
    (values,) = _measured(loops, tree, [attribute])
    stack = np.empty((len(thresholds), *tree.node_of_pixel.shape), tree.level.dtype)
    for sieved, threshold in zip(stack, thresholds, strict=True):
        sieved[...] = attribute_filter_with(loops.passes, tree, values >= threshold, "subtractive")
    return stack


def _axes(attributes: Attributes) -> Sequence[Attribute]:
    axes = [attributes] if isinstance(attributes, str | np.ndarray) else list(attributes)
    if not axes:
        raise ValueError("attributes is empty")
    return axes


def _per_axis(setting: Any, name: str, axes: int) -> Sequence[Any]:
    if not isinstance(setting, Sequence | np.ndarray):
        return [setting] * axes
    if len(setting) != axes:
        raise ValueError(f"{name} must have one entry for each of the {axes} attributes, not {len(setting)}")
    return list(setting)


def _edges(tree: ComponentTree, attribute: Attribute, bins: Any, upper: float | None) -> Float64s:
    name = checked_choice(attribute, "attribute", NAMED_ATTRIBUTES) if isinstance(attribute, str) else ""
    if isinstance(bins, Sequence | np.ndarray):
        edges = checked_array(bins, "bin edges", (1,)).astype(np.float64)
        if len(edges) < 2 or (edges[1:] <= edges[:-1]).any():
            raise ValueError("bin edges must be two or more increasing numbers")
        if upper is not None:
            raise ValueError("give an axis either its bin edges or an upper bound, not both")
        return edges
    if upper is not None:
        upper = checked_number(upper, "upper", 1, 1e300)
    elif name in SHAPE_SIZE:
        upper = tree.node_of_pixel.size if name == "area" else MAX_NONCOMPACTNESS
    else:
        raise ValueError(f"{name or 'an array of values'} has no default bins: give upper, or edges in bins")
    if bins is None:
        return log_edges(upper, SHAPE_BINS if name == "noncompactness" else SIZE_BINS)
    return log_edges(upper, checked_integer(bins, "bins", 1, MAX_BINS))


def _measured(loops: Loops, tree: ComponentTree, attributes: Sequence[Attribute]) -> list[Array]:
    """The values of each attribute, with each named one computed once."""
    names = [
        checked_choice(name, "attribute", NAMED_ATTRIBUTES) for name in attributes if isinstance(name, str)
    ]
    known = {}
    if "noncompactness" in names:
        known["area"], known["noncompactness"] = loops.moments.area_and_noncompactness(tree)
    for name in names:
        if name not in known:
            known[name] = getattr(loops.moments if name == "inertia" else loops.attributes, name)(tree)
    return [
        known[attribute] if isinstance(attribute, str) else checked_per_node(tree, attribute, "attribute")
        for attribute in attributes
    ]
