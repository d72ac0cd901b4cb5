"""Checks of the arguments that the functions on trees take."""

import math
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import Any, Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Array, Bools, Float64s
from refimpl._common.checks import (
    as_array,
    checked_array,
    checked_choice,
    checked_integer,
    checked_mask,
    checked_masked_image,
    checked_number,
    unmasked,
)
from refimpl._common.component_tree import ComponentTree, checked_tree, public_tree

Combine: TypeAlias = Literal["sum", "min", "max"]
Rule: TypeAlias = Literal["direct", "min", "max", "subtractive", "viterbi"]
Order: TypeAlias = tuple[int, ...]
Spacing: TypeAlias = float | Sequence[float] | None
Attribute: TypeAlias = str | Array | Callable[[ComponentTree], Array]
Attributes: TypeAlias = Attribute | Sequence[Attribute]
Bins: TypeAlias = int | Sequence[int | ArrayLike | None] | None
Bounds: TypeAlias = float | Sequence[float | None] | None

RULES: tuple[Rule, ...] = get_args(Rule)
SHAPE_SIZE = ("area", "noncompactness")
NAMED_ATTRIBUTES = (*SHAPE_SIZE, "contrast", "height", "volume", "inertia", "perimeter", "entropy")
SIZE_BINS, SHAPE_BINS, MAX_NONCOMPACTNESS = 10, 6, 53  # Bosilj et al. 2016, Table 3
MAX_BINS, MAX_CELLS, MAX_ORDER = 1024, 2**24, 4


def checked_per_node(
    tree: ComponentTree, values: ArrayLike, name: str, axes: Collection[int] = (1,)
) -> Array:
    """One value, or one row, for each node. Infinity is allowed, since float64 volumes can reach it."""
    array = unmasked(values, name)
    if array.dtype.kind not in "biuf" or array.dtype.itemsize > 8:
        raise TypeError(f"{name} must hold bools, integers or floats of up to 64 bits, not {array.dtype}")
    if array.ndim not in axes or len(array) != len(tree):
        raise ValueError(f"{name} has shape {array.shape}, but the tree has {len(tree)} nodes")
    if array.dtype.kind == "f" and np.isnan(array).any():
        raise ValueError(f"{name} holds NaN")
    return array


def checked_attribute(tree: ComponentTree, attribute: Array | Callable[[ComponentTree], Array]) -> Array:
    """A user's own attribute: its values, or a function that finds them."""
    values = attribute(public_tree(checked_tree(tree))) if callable(attribute) else attribute
    return checked_per_node(tree, values, "attribute")


def checked_pass_values(tree: ComponentTree, values: ArrayLike, combine: Combine) -> Array:
    """A copy of the values, in the dtype of the pass's result."""
    checked_choice(combine, "combine", ("sum", "min", "max"))
    array = checked_per_node(tree, values, "values", (1, 2))
    widest = np.float64 if array.dtype.kind == "f" else np.int64
    copy = array.astype(widest if combine == "sum" else array.dtype.newbyteorder("="), order="C")
    if array.dtype.kind == "f":
        copy += 0  # -0.0 becomes +0.0, since the least of the two would depend on their order.
    return copy


def checked_keep(tree: ComponentTree, keep: ArrayLike, rule: Rule) -> Bools:
    """A copy of the verdicts, in which the root passes."""
    checked_choice(rule, "rule", RULES)
    array = checked_per_node(tree, keep, "keep")
    if array.dtype.kind == "f" or (array.dtype.kind != "b" and not 0 <= array.min() <= array.max() <= 1):
        raise TypeError(f"keep must hold bools, such as area(tree) >= 100, not these {array.dtype} values")
    passes = array != 0
    passes[0] = True
    return passes


def checked_spacing(spacing: Spacing, axes: int) -> Float64s:
    """The length of a pixel along each axis."""
    lengths = _per_axis(1 if spacing is None else spacing, "spacing", axes, "axes")
    return np.array([checked_number(length, "spacing", 1e-30, 1e30) for length in lengths])


def checked_orders(shape: tuple[int, ...], orders: Sequence[Order]) -> tuple[Order, ...]:
    """Pairs (p, q) whose moments fit in 128 bits on an image of this shape."""
    for order in orders:
        if not isinstance(order, Sequence | np.ndarray) or len(order) != 2:
            raise ValueError(f"orders must be pairs (p, q), not {order!r}")
        p, q = (checked_integer(power, "an order", 0) for power in order)
        checked_integer(p + q, "p + q", 0, MAX_ORDER)
        if shape[1] ** (p + 1) * shape[0] ** (q + 1) >= 2**127:
            raise ValueError(f"moments of order {order} overflow 128 bits on an image of shape {shape}")
    return tuple((int(p), int(q)) for p, q in orders)


def listed(attributes: Attributes) -> Sequence[Attribute]:
    if isinstance(attributes, str | np.ndarray) or callable(attributes):
        return [attributes]
    if not (axes := list(attributes)):
        raise ValueError("attributes is empty")
    return axes


def checked_binnings(
    tree: ComponentTree, attributes: Attributes, bins: Bins, upper: Bounds
) -> list[Float64s | tuple[float, int]]:
    """For each axis of a spectrum, its edges if they are given, else its upper bound and number of bins."""
    axes = listed(attributes)
    counts, bounds = _per_axis(bins, "bins", len(axes)), _per_axis(upper, "upper", len(axes))
    binnings = [_binning(tree, *axis) for axis in zip(axes, counts, bounds, strict=True)]
    cells = math.prod(one[1] if isinstance(one, tuple) else len(one) - 1 for one in binnings)
    checked_integer(cells, "the number of bins in all", 1, MAX_CELLS)
    return binnings


def checked_bin(index: int | Sequence[int], edges: Sequence[Float64s]) -> list[Float64s]:
    """The lower and the upper edge of one bin, on each axis."""
    along = zip(_per_axis(index, "index", len(edges)), edges, strict=True)
    return [axis[checked_integer(position, "index", 0, len(axis) - 2) :][:2] for position, axis in along]


def checked_crops(
    image: ArrayLike, masks: Iterable[ArrayLike], bright: ArrayLike
) -> tuple[Array, list[tuple[Array, Bools, bool]]]:
    """The image; and for each mask the image and the mask within its bounding box, and its polarity."""
    given = as_array(image)
    array, _ = checked_masked_image(np.ma.masked_invalid(given) if given.dtype.kind == "f" else given, None)
    crops = []
    for number, mask in enumerate(masks):
        inside = checked_mask(mask, array.shape)
        if inside is None or not inside.any():
            raise ValueError(f"mask {number} has no pixels")
        rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
        box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
        crops.append((given[box], inside[box].copy()))
    polarity = checked_array(bright, "bright", (0, 1))
    if np.ndim(bright) and len(polarity) != len(crops):
        raise ValueError(f"bright has {len(polarity)} entries, but there are {len(crops)} masks")
    polarity = np.resize(polarity, len(crops))
    return array, [(*crop, bool(one)) for crop, one in zip(crops, polarity, strict=True)]


def _per_axis(setting: Any, name: str, count: int, axes: str = "attributes") -> Sequence[Any]:
    if not isinstance(setting, Sequence | np.ndarray):
        return [setting] * count
    if len(setting) != count:
        raise ValueError(f"{name} must have one entry for each of the {count} {axes}, not {len(setting)}")
    return list(setting)


def _binning(
    tree: ComponentTree, attribute: Attribute, bins: Any, upper: float | None
) -> Float64s | tuple[float, int]:
    name = checked_choice(attribute, "attribute", NAMED_ATTRIBUTES) if isinstance(attribute, str) else ""
    if isinstance(bins, Sequence | np.ndarray):
        edges = checked_array(bins, "bin edges", (1,)).astype(np.float64)
        if len(edges) < 2 or (edges[1:] <= edges[:-1]).any():
            raise ValueError("bin edges must be two or more increasing numbers")
        if upper is not None:
            raise ValueError("give an axis either its bin edges or an upper bound, not both")
        return edges
    if upper is None and name not in SHAPE_SIZE:
        raise ValueError(f"{name or 'an array of values'} has no default bins: give upper, or edges in bins")
    if upper is None:
        upper = math.prod(tree.shape) if name == "area" else MAX_NONCOMPACTNESS
    if bins is None:
        bins = SHAPE_BINS if name == "noncompactness" else SIZE_BINS
    return checked_number(upper, "upper", 1, 1e300), checked_integer(bins, "bins", 1, MAX_BINS)
