"""Local pattern spectra on the kernels. `refimpl.morphology.local_spectra` has the definition."""

from collections.abc import Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.moments import area_and_noncompactness, measure, normalised
from fastimpl.morphology.stable_regions import KNOWN_SCALES, for_both_trees, mser, steps_or_ticks
from fastimpl.morphology.trees import build_tree
from refimpl._common.arrays import Float32s, Float64s, Int64s, Uint8s
from refimpl._common.component_tree import ComponentTree, Nodes, checked_nodes, checked_tree
from refimpl._common.grey_scale import GreyScale, ValueRange, grey_scale, tree_grey_scale
from refimpl._common.lps_settings import SI_LPS, LpsSettings, check_settings
from refimpl._common.regions import Regions, nodes_by_tree
from refimpl._common.tree_arguments import checked_crops
from refimpl.morphology import local_spectra as oracle
from refimpl.morphology.local_spectra import (
    POW_SLACK,
    area_edges,
    first_power,
    in_region_order,
    reference_edges,
    wide_enough,
)
from refimpl.morphology.moments import PAPER_ORDERS
from refimpl.morphology.spectra import log_edges

if TYPE_CHECKING:
    from fastimpl.morphology import _local_spectra
else:
    _local_spectra = Kernel("fastimpl.morphology._local_spectra")

DESCRIPTION_NS_PER_PIXEL = 4
_FIVE_MOMENTS = normalised(PAPER_ORDERS)


class _Layout(NamedTuple):
    """What follows from the settings alone, and on a small image takes as long to find as a spectrum."""

    settings: LpsSettings
    length: int
    moment_columns: slice
    moment_weights: Float64s
    shape_edges: Float64s
    # With a reference scale, these are the same for every region.
    reference_edges: Float64s
    kept: Uint8s


@twin_of(oracle.local_pattern_spectra)
def local_pattern_spectra(
    image: ArrayLike,
    settings: LpsSettings = SI_LPS,
    *,
    connectivity: int = 1,
    value_range: ValueRange = None,
) -> Float32s:
    check_settings(settings)
    return region_spectra(mser(image, connectivity=connectivity, value_range=value_range), settings)


@twin_of(oracle.region_spectra)
def region_spectra(regions: Regions, settings: LpsSettings = SI_LPS) -> Float32s:
    tasks = nodes_by_tree(regions)
    check_settings(settings)
    layout = _layout(settings)
    known = KNOWN_SCALES.get(tasks[0][0]) if regions.value_range is None else None
    scale = known or tree_grey_scale(tasks[0][0], regions.value_range)  # Both trees are of one image.

    def describe(task: tuple[ComponentTree, Nodes]) -> Float32s:
        return _describe(*task, scale, layout)

    bright, dark = for_both_trees(describe, tasks, tasks[0][0].node_of_pixel.size * DESCRIPTION_NS_PER_PIXEL)
    return in_region_order(bright, dark, regions, settings)


@twin_of(oracle.node_spectra)
def node_spectra(
    tree: ComponentTree, nodes: ArrayLike, settings: LpsSettings = SI_LPS, *, value_range: ValueRange = None
) -> Float32s:
    tree = checked_tree(tree, planar=True)
    check_settings(settings)
    return _describe(tree, checked_nodes(tree, nodes), tree_grey_scale(tree, value_range), _layout(settings))


@twin_of(oracle.mask_spectra)
def mask_spectra(
    image: ArrayLike,
    masks: Iterable[ArrayLike],
    settings: LpsSettings = SI_LPS,
    *,
    bright: ArrayLike = True,
    connectivity: int = 1,
    value_range: ValueRange = None,
) -> Float32s:
    check_settings(settings)
    image, crops = checked_crops(image, masks, bright)
    root, scale = np.zeros(1, np.int32), grey_scale(image, value_range)
    trees = (build_tree(crop, connectivity, mask, is_bright) for crop, mask, is_bright in crops)
    rows = [_describe(tree, root, scale, _layout(settings)) for tree in trees]
    return np.array(rows, np.float32).reshape(-1, settings.length)


def _describe(tree: ComponentTree, nodes: Nodes, scale: GreyScale, layout: _Layout) -> Float32s:
    """Nodes that share a measurement region share the work. The root is always among these regions."""
    settings = layout.settings
    area, noncompactness = area_and_noncompactness(tree)
    region_of, owners = np.empty(len(nodes), np.int64), np.empty(len(area) + 1, np.int32)
    links = np.zeros((4, len(nodes) + 1), np.int32)
    count = _local_spectra.measurement_regions(
        tree.parent, area, nodes, area.take(nodes).argsort(), settings.growth, region_of, owners, links
    )
    regions = links[0, :count]
    m = area.take(regions)
    rows = np.zeros((count, layout.length), np.float32)
    if settings.moment_weights is not None:
        whole = m.item(0) == tree.node_of_pixel.size
        moments = measure(tree, regions, _FIVE_MOMENTS, whole=whole, owners=owners).central
        rows[:, layout.moment_columns] = moments * layout.moment_weights
    # This overwrites `owners`, so it comes after the moments.
    nest = tree.parent, area, noncompactness, *steps_or_ticks(tree, scale), owners, links
    places, volumes = _local_spectra.filled_bins(*nest, m, *_bins(m, layout), layout.length)
    rows.put(places, volumes ** (1 / 5))  # Most bins are empty, and the root of 0 is the slowest to take.
    if settings.indicator is not None and tree.bright:
        rows[:, -1] = settings.indicator
    return rows.take(region_of, axis=0)


def _bins(m: Int64s, layout: _Layout) -> tuple[Int64s, Float64s, Int64s | None, Uint8s]:
    """The regions' area edges, the shape edges, the single pass's first powers, and the bins to keep."""
    settings, shape_edges = layout.settings, layout.shape_edges
    if settings.reference_scale is None:
        return area_edges(m, settings), shape_edges, None, _kept(m, shape_edges, settings)
    if settings.single_pass:
        return area_edges(m, settings), shape_edges, first_power(m, settings), layout.kept
    edges = np.empty((len(m), settings.area_bins + 1), np.int64)
    _local_spectra.rescale_edges(layout.reference_edges, m, settings.reference_scale, 1 - POW_SLACK, edges)
    return edges, shape_edges, None, layout.kept


def _kept(m: Int64s, shape_edges: Float64s, settings: LpsSettings) -> Uint8s:
    return (wide_enough(m, shape_edges, settings) | (not settings.drop_thin)).view(np.uint8)


@lru_cache(maxsize=16)
def _layout(settings: LpsSettings) -> _Layout:
    any_size = np.ones(1, np.int64)
    shape_edges = log_edges(settings.noncompactness_bound, settings.shape_bins)
    return _Layout(
        settings,
        settings.length,
        settings.moment_columns,
        np.array(settings.moment_weights or ()),
        shape_edges,
        reference_edges(any_size, settings)[0],
        _kept(any_size, shape_edges, settings),
    )
