"""Local pattern spectra on the kernels. `refimpl.morphology.local_spectra` has the definition."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastimpl.instruction_sets import Kernel
from fastimpl.morphology.documentation import twin_of
from fastimpl.morphology.moments import area_and_noncompactness, normalised_moments
from fastimpl.morphology.stable_regions import for_both_trees, mser, steps_or_ticks
from fastimpl.morphology.trees import max_tree, min_tree
from refimpl.arrays import Singles
from refimpl.morphology import local_spectra as oracle
from refimpl.morphology.component_tree import ComponentTree, Nodes
from refimpl.morphology.grey_scale import GreyScale, ValueRange
from refimpl.morphology.local_spectra import (
    ROOT,
    descriptors,
    in_region_order,
    mask_spectra_with,
    node_spectra_with,
    region_tasks,
)
from refimpl.morphology.lps_settings import SI_LPS, LpsSettings, check_settings
from refimpl.morphology.regions import Regions

if TYPE_CHECKING:
    from fastimpl.morphology import _local_spectra
else:
    _local_spectra = Kernel("fastimpl.morphology._local_spectra")

DESCRIPTION_NS_PER_PIXEL = 5


@twin_of(oracle.local_pattern_spectra)
def local_pattern_spectra(
    image: ArrayLike,
    settings: LpsSettings = SI_LPS,
    *,
    connectivity: int = 1,
    value_range: ValueRange = None,
) -> Singles:
    check_settings(settings)
    return region_spectra(mser(image, connectivity=connectivity, value_range=value_range), settings)


@twin_of(oracle.region_spectra)
def region_spectra(regions: Regions, settings: LpsSettings = SI_LPS) -> Singles:
    tasks = region_tasks(regions, settings)
    ns_each = regions.trees[0].node_of_pixel.size * DESCRIPTION_NS_PER_PIXEL
    return in_region_order(for_both_trees(lambda task: _describe(*task), tasks, ns_each), regions, settings)


@twin_of(oracle.node_spectra)
def node_spectra(
    tree: ComponentTree, nodes: ArrayLike, settings: LpsSettings = SI_LPS, *, value_range: ValueRange = None
) -> Singles:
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
) -> Singles:
    builders = (max_tree, min_tree)
    return mask_spectra_with(_describe, builders, image, masks, settings, bright, connectivity, value_range)


def _describe(tree: ComponentTree, nodes: Nodes, scale: GreyScale, settings: LpsSettings) -> Singles:
    area, noncompactness = area_and_noncompactness(tree)
    measured, scratch = nodes.copy(), tree.parent.copy()
    _local_spectra.measurement_regions(scratch, area, area[nodes].argsort(), settings.growth, measured)
    regions, region_of_node = np.unique(np.concatenate((ROOT, measured)), return_inverse=True)

    region_area = area[regions]
    volumes = np.zeros((len(regions), settings.area_bins, settings.shape_bins), np.int64)
    scratch.fill(0)
    _local_spectra.subtree_volumes(
        tree.parent,
        area,
        noncompactness,
        *steps_or_ticks(tree, scale),
        regions,
        settings.area_edges(region_area),
        settings.shape_edges,
        settings.first_power(region_area) if settings.single_pass else None,
        scratch,
        np.zeros((3, len(regions)), np.int32),
        volumes,
    )
    moments = None if settings.moment_weights is None else normalised_moments(tree, regions)
    return descriptors(volumes, region_area, moments, tree.bright, settings)[region_of_node[1:]]
