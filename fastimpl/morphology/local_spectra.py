"""Local pattern spectra on the kernels. `refimpl.morphology.local_spectra` has the definition."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.documentation import twin_of
from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.moments import area_and_noncompactness
from fastimpl.morphology.stable_regions import for_both_trees, mser, steps_or_ticks
from fastimpl.morphology.trees import max_tree, min_tree
from refimpl._common.arrays import Float32s, Float64s, Int64s
from refimpl._common.component_tree import ComponentTree, Nodes
from refimpl._common.lps_settings import SI_LPS, LpsSettings, check_settings
from refimpl._common.regions import Regions
from refimpl.morphology import local_spectra as oracle
from refimpl.morphology.grey_scale import GreyScale, ValueRange
from refimpl.morphology.local_spectra import (
    descriptors,
    in_region_order,
    mask_spectra_with,
    node_spectra_with,
    region_tasks,
)
from refimpl.morphology.moments import PAPER_ORDERS, terms_of

if TYPE_CHECKING:
    from fastimpl.morphology import _local_spectra
else:
    _local_spectra = Kernel("fastimpl.morphology._local_spectra")

DESCRIPTION_NS_PER_PIXEL = 4
_SURELY_NO_OVERFLOW = 2**25  # pixels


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
    tasks = region_tasks(regions, settings)
    ns_each = regions.trees[0].node_of_pixel.size * DESCRIPTION_NS_PER_PIXEL
    return in_region_order(for_both_trees(lambda task: _describe(*task), tasks, ns_each), regions, settings)


@twin_of(oracle.node_spectra)
def node_spectra(
    tree: ComponentTree, nodes: ArrayLike, settings: LpsSettings = SI_LPS, *, value_range: ValueRange = None
) -> Float32s:
    return node_spectra_with(_describe, tree, nodes, settings, value_range)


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
    builders = (max_tree, min_tree)
    return mask_spectra_with(_describe, builders, image, masks, settings, bright, connectivity, value_range)


def _describe(tree: ComponentTree, nodes: Nodes, scale: GreyScale, settings: LpsSettings) -> Float32s:
    """Nodes that share a measurement region share the work. The root is always among these regions."""
    area, noncompactness = area_and_noncompactness(tree)
    region_of, owners = np.empty(len(nodes), np.int64), np.empty(len(tree) + 1, np.int32)
    links = np.zeros((4, len(nodes) + 1), np.int32)
    count = _local_spectra.measurement_regions(
        tree.parent, area, nodes, area.take(nodes).argsort(), settings.growth, region_of, owners, links
    )
    region_area = area.take(links[0, :count])
    moments = None if settings.moment_weights is None else _five_moments(tree, owners, links, region_area)

    # This overwrites `owners`, so it comes last.
    volumes = np.zeros((count, settings.area_bins, settings.shape_bins), np.int64)
    _local_spectra.subtree_volumes(
        tree.parent,
        area,
        noncompactness,
        *steps_or_ticks(tree, scale),
        owners,
        links,
        settings.area_edges(region_area),
        settings.shape_edges,
        settings.first_power(region_area) if settings.single_pass else None,
        volumes,
    )
    return descriptors(volumes, region_area, moments, tree.bright, settings).take(region_of, axis=0)


def _five_moments(tree: ComponentTree, owners: Nodes, links: Nodes, area: Int64s) -> Float64s:
    if tree.node_of_pixel.size > _SURELY_NO_OVERFLOW:
        terms_of(tree, PAPER_ORDERS)  # refuses an image so long that the sums would pass 128 bits
    moments = np.empty((len(area), len(PAPER_ORDERS)))
    unmasked = area[0] == tree.node_of_pixel.size
    _local_spectra.five_moments(tree.node_of_pixel, owners, links, moments, unmasked)
    return moments
