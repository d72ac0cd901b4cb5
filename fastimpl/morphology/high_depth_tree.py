"""The steps that build the tree of an image with more than 256 possible levels; see _high_depth_tree.pyx."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.neighbourhoods import as_planes, neighbourhood
from fastimpl.morphology.passes import as_bits
from fastimpl.threads import chunks, in_chunks, in_threads
from refimpl._common.arrays import Array
from refimpl._common.component_tree import Nodes, without_negative_zero

if TYPE_CHECKING:
    from fastimpl.morphology import _high_depth_tree
else:
    _high_depth_tree = Kernel("fastimpl.morphology._high_depth_tree")

# The cost of each step that two threads share.
_NS_PER_PIXEL = 8


class _Basins(NamedTuple):
    of_pixel: Nodes
    total: int  # twice the number of basins
    edges: Array  # sorted, with each saddle's key in the high half
    pairs: Array  # the two basins of each edge


def high_depth_tree(image: Array, connectivity: int, bright: bool) -> tuple[Nodes, Array, Nodes]:
    """`parent`, `level` and `node_of_pixel`. Arrays are dropped early, to keep the peak of memory low."""
    threaded = len(chunks(image.size, _NS_PER_PIXEL)) > 1
    entries, basins = _sorted_pixels_and_basins(image, connectivity, bright, threaded)
    # A second thread sweeps the lower levels. It has to repeat the unions of the first, so it gets fewer.
    split = int(entries.searchsorted(entries[image.size * 4 // 9] >> 32 << 32)) if threaded else 0
    provisional, root, upper = _sweep(entries, basins, split)
    pixels, values = basins.of_pixel, as_bits(image)
    del entries, basins

    numbering = root, split, upper - split
    parent = np.empty(split - root + image.size - upper, np.int32)
    level = np.empty(len(parent), image.dtype)

    def finish_pixels(start: int, stop: int) -> None:
        _high_depth_tree.renumber(pixels[start:stop], *numbering, pixels[start:stop])
        _high_depth_tree.write_levels(pixels[start:stop], values[start:stop], as_bits(level))

    true_root = root if split else upper
    provisional[true_root] = true_root
    if split:
        _high_depth_tree.renumber(provisional[root:split], *numbering, parent[: split - root])
    _high_depth_tree.renumber(provisional[upper : image.size], *numbering, parent[split - root :])
    in_chunks(finish_pixels, image.size, 2)
    if image.dtype.kind == "f":
        level += 0  # -0.0 becomes +0.0
    return parent, level, pixels.reshape(image.shape)


def _sweep(entries: Array, basins: _Basins, split: int) -> tuple[Nodes, int, int]:
    """Parents in provisional numbers, and the lowest of these below `split` (or 0) and from `split` on."""
    size, count = len(entries), basins.total // 2
    parent = np.empty(size + 2 * count, np.int32)

    def sweep(part: tuple[int, int, int]) -> tuple[int, Nodes]:
        start, stop, first_stand_in = part
        per_basin, absorbed = np.empty(2 * count, np.int32), np.empty(count, np.int32)
        graph = basins.edges, basins.pairs, basins.of_pixel
        lowest = _high_depth_tree.sweep(
            entries, start, stop, *graph, per_basin, absorbed, parent, first_stand_in
        )
        return lowest, per_basin

    if not split:
        return parent, 0, sweep((0, size, size))[0]
    (upper, per_basin), (root, _) = in_threads(sweep, [(split, size, size), (0, split, size + count)])
    _high_depth_tree.attach(per_basin, size + count, parent)
    return parent, root, upper


def _sorted_pixels_and_basins(
    image: Array, connectivity: int, bright: bool, threaded: bool
) -> tuple[Array, _Basins]:
    """Neither needs the other, and they cost about the same, so a second thread takes one of them."""
    _, rows, columns = as_planes(image.shape)
    margin = rows * columns + columns + 1
    padded_keys = np.empty(image.size + 2 * margin, np.uint32)
    keys = padded_keys[margin:-margin]
    padded_keys[:margin] = padded_keys[-margin:] = 0
    _write_keys(image.ravel(), keys)
    if not bright:
        np.invert(keys, out=keys)
    jobs: list[Callable[[], Any]] = [
        lambda: _basins(padded_keys, keys, image.shape, connectivity),
        lambda: _sorted_entries(keys),
    ]
    basins, entries = in_threads(lambda job: job(), jobs) if threaded else [job() for job in jobs]
    return entries, basins


def _write_keys(values: Array, keys: Array) -> None:
    """32-bit keys in the same order as the values."""
    if values.dtype.kind == "f" and values.itemsize <= 4:
        _high_depth_tree.float_keys(as_bits(values.astype(np.float32, copy=False)), keys)
    elif values.dtype.kind == "u" and values.itemsize <= 4:
        keys[:] = values
    elif values.dtype.kind != "f" and int(values.max()) - int(lowest := values.min()) < 2**32:
        np.subtract(values, lowest, out=keys, dtype=np.uint32, casting="unsafe")
    else:
        _high_depth_tree.ranks(as_bits(without_negative_zero(values)), np.argsort(values), keys)


def _sorted_entries(keys: Array) -> Array:
    entries = np.empty(len(keys), np.uint64)
    _high_depth_tree.pack(keys, entries)
    entries.sort()
    return entries


def _basins(padded_keys: Array, keys: Array, shape: tuple[int, ...], connectivity: int) -> _Basins:
    grid = as_planes(shape), neighbourhood(len(shape), connectivity)
    links, basin = np.empty(len(keys), np.uint32), np.empty(len(keys), np.int32)
    most_edges = _high_depth_tree.link(padded_keys, *grid, links, basin)
    total = _high_depth_tree.label_basins(basin)
    edges, pairs = np.empty(most_edges, np.uint64), np.empty(most_edges, np.uint64)
    edges = edges[: _high_depth_tree.list_edges(keys, *grid, links, basin, edges, pairs)]
    del links
    edges.sort()
    sorted_pairs = np.empty_like(edges)
    _high_depth_tree.gather(edges, pairs, sorted_pairs)
    return _Basins(basin, total, edges, sorted_pairs)
