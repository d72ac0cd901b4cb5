"""The loops over pixels and nodes behind `find_objects`."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.moments import covariances, measure
from fastimpl.morphology.passes import tree_pass
from fastimpl.threads import in_chunks
from refimpl._common.arrays import Array, Bools, Float64s, Int64s
from refimpl._common.component_tree import ComponentTree

if TYPE_CHECKING:
    from fastimpl.extensions.objects import _outlines
else:
    _outlines = Kernel("fastimpl.extensions.objects._outlines")

_NS_PER_PIXEL = 0.6


def smoothed(image: Array, inside: Bools, passes: Sequence[int]) -> Array:
    source, counts = _as_volume(image), _as_volume(inside).view(np.uint8)
    rows, ns_each = image.size // image.shape[-1], image.shape[-1] * _NS_PER_PIXEL
    result = np.empty_like(source)
    spare = np.empty_like(source)
    in_chunks(partial(_outlines.despeckle, source, counts, result), rows, ns_each)
    for axis, count in enumerate(passes, start=3 - image.ndim):
        for _ in range(count):
            in_chunks(partial(_outlines.smooth, result, counts, axis, spare), rows, ns_each)
            result, spare = spare, result
    return result.reshape(image.shape)


def outline_sums(tree: ComponentTree) -> Int64s:
    own = np.zeros((len(tree) + 1, 2), np.int64)
    level = np.concatenate(([0], tree.level), dtype=np.int32)
    _outlines.sum_steps(_as_volume(tree.node_of_pixel), level, own)
    return tree_pass(tree, own[1:], "sum", to_root=True)


def shapes(tree: ComponentTree, nodes: Int64s) -> tuple[Int64s, Float64s, Float64s, Int64s]:
    axes = len(tree.shape)
    area, centroid, central, box = measure(tree, nodes.astype(np.int32), covariances(axes), boxes=True)
    return area, centroid, central.reshape(-1, axes, axes), box


def outscore_their_parts(tree: ComponentTree, score: Float64s) -> Bools:
    parts = np.zeros(len(tree))
    _outlines.sum_best_parts(tree.parent, score, parts)
    return score > parts


def _as_volume(image: Array) -> Array:
    return image.reshape(-1, *image.shape[-2:])
