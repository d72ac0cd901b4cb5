"""Local pattern spectra: the shape-size spectrum of a region's subtree (Bosilj et al. 2016, section 4)."""

from collections.abc import Callable, Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Bools, Float32s, Float64s, Int64s
from refimpl._common.checks import checked_array, checked_image, checked_mask
from refimpl._common.component_tree import ComponentTree, Nodes, check_tree, checked_nodes
from refimpl._common.lps_settings import SI_LPS, LpsSettings, check_settings
from refimpl._common.regions import Regions
from refimpl.morphology.grey_scale import TICKS_PER_STEP, GreyScale, ValueRange, grey_scale
from refimpl.morphology.moments import area_and_noncompactness, normalised_moments
from refimpl.morphology.spectra import bin_of_node
from refimpl.morphology.stable_regions import mser
from refimpl.morphology.trees import max_tree, min_tree

Describe: TypeAlias = Callable[[ComponentTree, Nodes, GreyScale, LpsSettings], Float32s]

ROOT = np.zeros(1, np.int32)


def local_pattern_spectra(
    image: ArrayLike,
    settings: LpsSettings = SI_LPS,
    *,
    connectivity: int = 1,
    value_range: ValueRange = None,
) -> Float32s:
    """Describe an image by the spectra of its MSERs, and by its two global spectra.

    This is `region_spectra(mser(image))`. Call those two to set the detector's parameters, or to learn
    where each row lies.

    Parameters
    ----------
    image : 2-D array of bools, integers or floats
    settings : LpsSettings
    connectivity, value_range
        As for `mser`.

    Returns
    -------
    float32 array (regions + 2, 66), at the default settings
        The fifth roots of 10 x 6 bins, area outermost; five weighted moments; 2 if bright, else 0.

    Examples
    --------
    >>> image = np.zeros((60, 60), np.uint8)
    >>> image[:10, :10] = 200
    >>> local_pattern_spectra(image).shape
    (3, 66)
    """
    check_settings(settings)
    return region_spectra(mser(image, connectivity=connectivity, value_range=value_range), settings)


def region_spectra(regions: Regions, settings: LpsSettings = SI_LPS) -> Float32s:
    """Describe the result of `mser`, on the trees that it has built.

    Row i describes region i, at `regions.centroid[i]`. With `settings.global_spectra`, two more rows describe
    the whole max-tree and min-tree, with zero moments.
    """
    parts = [describe(*task) for task in region_tasks(regions, settings)]
    return in_region_order(parts, regions, settings)


def node_spectra(
    tree: ComponentTree, nodes: ArrayLike, settings: LpsSettings = SI_LPS, *, value_range: ValueRange = None
) -> Float32s:
    """Describe any nodes of a tree, one row each, in the order given.

    Examples
    --------
    >>> tree = max_tree(np.array([[0, 96, 64, 64]], np.uint8))
    >>> plain = LpsSettings(None, area_bins=1, shape_bins=1, growth=1, moment_weights=None, indicator=None)
    >>> (node_spectra(tree, [0], plain) ** 5).round().tolist()  # (3 x 64 + 1 x 32) / 4
    [[56.0]]
    """
    return node_spectra_with(describe, tree, nodes, settings, value_range)


def mask_spectra(
    image: ArrayLike,
    masks: Iterable[ArrayLike],
    settings: LpsSettings = SI_LPS,
    *,
    bright: ArrayLike = True,
    connectivity: int = 1,
    value_range: ValueRange = None,
) -> Float32s:
    """Describe regions of any shape, one row each. A mask is its own measurement region.

    Parameters
    ----------
    image : 2-D array of bools, integers or floats
    masks : arrays shaped like the image
        Each is non-zero on one region, which may be in several pieces.
    settings : LpsSettings
    bright : bool, or one for each mask
        Whether to describe the region's bright detail, on its max-tree, or its dark detail.
    connectivity, value_range
        As for `mser`.
    """
    builders = (max_tree, min_tree)
    return mask_spectra_with(describe, builders, image, masks, settings, bright, connectivity, value_range)


def describe(tree: ComponentTree, nodes: Nodes, scale: GreyScale, settings: LpsSettings) -> Float32s:
    """The descriptor of each node."""
    area, noncompactness = area_and_noncompactness(tree)
    height = scale.ticks(tree.level)
    detail = area * abs(height - height[tree.parent])
    measured = measurement_regions(tree, area, nodes, settings.growth)

    volumes = np.zeros((len(nodes), settings.area_bins, settings.shape_bins), np.int64)
    children = children_of(tree)
    for spectrum, region, edges in zip(volumes, measured, settings.area_edges(area[measured]), strict=True):
        inside = descendants(children, region)
        bins = bin_of_node([area[inside], noncompactness[inside]], [edges, settings.shape_edges])
        np.add.at(spectrum.reshape(-1), bins[bins >= 0], detail[inside][bins >= 0])

    moments = None if settings.moment_weights is None else normalised_moments(tree, measured)
    return descriptors(volumes, area[measured], moments, tree.bright, settings)


def measurement_regions(tree: ComponentTree, area: Int64s, nodes: Nodes, growth: float) -> Nodes:
    """Each node's largest ancestor of at most `growth` times its area.        Section 4.4"""
    region = nodes.copy()
    while (climbs := (region != 0) & (area[tree.parent[region]] <= growth * area[nodes])).any():
        region[climbs] = tree.parent[region[climbs]]
    return region


def children_of(tree: ComponentTree) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in range(len(tree))]
    for node in range(1, len(tree)):
        children[tree.parent[node]].append(node)
    return children


def descendants(children: list[list[int]], node: int) -> Int64s:
    """The nodes strictly inside one node."""
    found = list(children[node])
    for descendant in found:
        found.extend(children[descendant])
    return np.array(found, np.int64)


def descriptors(
    volumes: Int64s, area: Int64s, moments: Float64s | None, bright: bool, settings: LpsSettings
) -> Float32s:
    """From each region's sums of area x contrast in ticks, its area m and its moments, to its row.

    S(c1, c2) = (sum of area x contrast / m)^(1 / 5)        Sections 2.4 and 4.3
    """
    if settings.drop_thin:
        volumes = volumes * settings.wide_enough(area)
    bins = settings.area_bins * settings.shape_bins
    rows = np.zeros((len(area), settings.length), np.float32)
    # Most bins are empty, and the root of 0 is the slowest to take.
    (filled,) = np.nonzero(volumes.reshape(-1) > 0)
    region = filled // bins
    spectrum = volumes.take(filled) / (area.take(region) * TICKS_PER_STEP)
    rows.reshape(-1)[filled + region * (settings.length - bins)] = spectrum ** (1 / 5)
    if moments is not None:
        rows[:, bins : bins + moments.shape[1]] = moments * np.array(settings.moment_weights)
    if settings.indicator is not None:
        rows[:, -1] = settings.indicator if bright else 0
    return rows


def region_tasks(
    regions: Regions, settings: LpsSettings
) -> list[tuple[ComponentTree, Nodes, GreyScale, LpsSettings]]:
    """The arguments of `describe` for each tree: its regions, and last its root for the global spectrum."""
    if not isinstance(regions, Regions):
        raise TypeError(f"regions must be the result of mser, not a {type(regions).__name__}")
    check_settings(settings)
    tasks = []
    for tree, chosen in zip(regions.trees, (regions.bright, ~regions.bright), strict=True):
        check_tree(tree, planar=True)
        nodes = checked_nodes(tree, np.concatenate((regions.node[chosen], ROOT)))
        tasks.append((tree, nodes, grey_scale(tree.level, regions.value_range), settings))
    return tasks


def in_region_order(parts: list[Float32s], regions: Regions, settings: LpsSettings) -> Float32s:
    """Merge the two trees' rows from `region_tasks`."""
    (bright, dark), count = parts, len(regions)
    rows = np.empty((count + 2, settings.length), np.float32)
    rows[:count][regions.bright], rows[:count][~regions.bright] = bright[:-1], dark[:-1]
    rows[count], rows[count + 1] = bright[-1], dark[-1]
    bins = settings.area_bins * settings.shape_bins
    rows[count:, bins : bins + len(settings.moment_weights or ())] = 0
    return rows if settings.global_spectra else rows[:count]


def node_spectra_with(
    describe: Describe, tree: ComponentTree, nodes: ArrayLike, settings: LpsSettings, value_range: ValueRange
) -> Float32s:
    check_tree(tree, planar=True)
    check_settings(settings)
    return describe(tree, checked_nodes(tree, nodes), grey_scale(tree.level, value_range), settings)


def mask_spectra_with(
    describe: Describe,
    builders: tuple[Callable[..., ComponentTree], Callable[..., ComponentTree]],
    image: ArrayLike,
    masks: Iterable[ArrayLike],
    settings: LpsSettings,
    bright: ArrayLike,
    connectivity: int,
    value_range: ValueRange,
) -> Float32s:
    """Build a tree within each mask, and describe its root."""
    image = checked_image(image)
    check_settings(settings)
    scale = grey_scale(image, value_range)
    crops = [_cropped(mask, image.shape, number) for number, mask in enumerate(masks)]
    polarity = checked_array(bright, "bright", (0, 1))
    if np.ndim(bright) and len(polarity) != len(crops):
        raise ValueError(f"bright has {len(polarity)} entries, but there are {len(crops)} masks")
    rows = np.empty((len(crops), settings.length), np.float32)
    for row, (box, mask), is_bright in zip(rows, crops, np.broadcast_to(polarity, len(crops)), strict=True):
        tree = builders[0 if is_bright else 1](image[box], connectivity, mask)
        row[:] = describe(tree, ROOT, scale, settings)[0]
    return rows


def _cropped(mask: ArrayLike, shape: tuple[int, ...], number: int) -> tuple[tuple[slice, slice], Bools]:
    """A mask's bounding box, and its part within that."""
    inside = checked_mask(mask, shape)
    if inside is None or not inside.any():
        raise ValueError(f"mask {number} has no pixels")
    rows, columns = np.flatnonzero(inside.any(axis=1)), np.flatnonzero(inside.any(axis=0))
    box = slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)
    return box, inside[box].copy()
