"""The steps that build the tree of an image with more than 256 possible levels; see _deep_tree.pyx."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.neighbourhoods import as_planes, neighbourhood
from fastimpl.morphology.passes import as_bits
from fastimpl.threads import in_shares, in_threads, shares
from refimpl.arrays import Array
from refimpl.morphology.component_tree import Nodes, without_negative_zero

if TYPE_CHECKING:
    from fastimpl.morphology import _deep_tree
else:
    _deep_tree = Kernel("fastimpl.morphology._deep_tree")


class _Basins(NamedTuple):
    of_pixel: Nodes
    total: int
    edges: Array  # sorted, with each saddle's key in the high half
    pairs: Array  # the two basins of each edge


def deep_tree(image: Array, connectivity: int, bright: bool) -> tuple[Nodes, Array, Nodes]:
    """`parent`, `level` and `node_of_pixel`. Arrays are dropped early, to keep the peak of memory low."""
    size = image.size
    entries, basins = _sorted_pixels_and_basins(image, connectivity, bright)
    pixels = basins.of_pixel
    items = np.empty(size, np.int32)
    in_shares(
        lambda start, stop: _deep_tree.gather(
            entries[start:stop], as_bits(pixels), as_bits(items[start:stop])
        ),
        size,
        2,
    )
    parent = np.empty(size + 1, np.int32)
    root = _deep_tree.sweep(
        entries, basins.edges, basins.pairs, items, np.empty((3, basins.total), np.int32), parent
    )
    del basins
    parent = parent[root:size] - np.int32(root)
    level = np.empty(len(parent), image.dtype)
    in_shares(
        lambda start, stop: _deep_tree.scatter(
            entries[start:stop], items[start:stop], root, as_bits(image), pixels, as_bits(level)
        ),
        size,
        3,
    )
    level += image.dtype.type(0)  # -0.0 becomes +0.0
    return parent, level, pixels.reshape(image.shape)


def _sorted_pixels_and_basins(image: Array, connectivity: int, bright: bool) -> tuple[Array, _Basins]:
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
    threaded = len(shares(image.size, 10)) > 1
    basins, entries = in_threads(lambda job: job(), jobs) if threaded else [job() for job in jobs]
    return entries, basins


def _write_keys(values: Array, keys: Array) -> None:
    """32-bit keys in the same order as the values."""
    if values.dtype.kind == "f" and values.itemsize <= 4:
        np.add(values, 0, out=keys.view(np.float32), dtype=np.float32)
        # Negative floats sort backwards by their bits.
        flips = keys.view(np.int32) >> 31
        flips |= np.iinfo(np.int32).min
        keys ^= flips.view(np.uint32)
    elif values.dtype.kind == "u" and values.itemsize <= 4:
        keys[:] = values
    elif values.dtype.kind != "f" and int(values.max()) - int(lowest := values.min()) < 2**32:
        np.subtract(values, lowest, out=keys, dtype=np.uint32, casting="unsafe")
    else:
        _deep_tree.ranks(as_bits(without_negative_zero(values)), np.argsort(values), keys)


def _sorted_entries(keys: Array) -> Array:
    entries = np.empty(len(keys), np.uint64)
    _deep_tree.pack(keys, entries)
    entries.sort()
    return entries


def _basins(padded_keys: Array, keys: Array, shape: tuple[int, ...], connectivity: int) -> _Basins:
    grid = as_planes(shape), neighbourhood(len(shape), connectivity)
    links, basin = np.empty(len(keys), np.uint32), np.empty(len(keys), np.int32)
    most_edges = _deep_tree.link(padded_keys, *grid, links, basin)
    total = _deep_tree.label_basins(basin)
    edges, pairs = np.empty(most_edges, np.uint64), np.empty(most_edges, np.uint64)
    edges = edges[: _deep_tree.list_edges(keys, *grid, links, basin, edges, pairs)]
    del links
    edges.sort()
    sorted_pairs = np.empty_like(edges)
    _deep_tree.gather(edges, pairs, sorted_pairs)
    return _Basins(basin, total, edges, sorted_pairs)
