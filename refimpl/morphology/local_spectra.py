"""Local pattern spectra: the shape-size spectrum of a region's subtree (Bosilj et al. 2016, section 4)."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from refimpl._common.arrays import Bools, Float32s, Float64s, Int64s
from refimpl._common.component_tree import ComponentTree, Nodes, checked_nodes, checked_tree
from refimpl._common.grey_scale import TICKS_PER_STEP, GreyScale, ValueRange, grey_scale, tree_grey_scale
from refimpl._common.lps_settings import SI_LPS, LpsSettings, check_settings
from refimpl._common.regions import Regions, nodes_by_tree
from refimpl._common.tree_arguments import checked_crops
from refimpl.morphology.attributes import area
from refimpl.morphology.moments import noncompactness, normalised_moments
from refimpl.morphology.spectra import histogram, log_edges
from refimpl.morphology.stable_regions import mser
from refimpl.morphology.trees import max_tree, min_tree

# `pow` may give a hair over 8 for a bin edge that is exactly 8, and rounding up would then make it 9. So
# edges are first moved by this share, which is more than that error.
POW_SLACK = 1e-14


def local_pattern_spectra(
    image: ArrayLike,
    settings: LpsSettings = SI_LPS,
    *,
    connectivity: int = 1,
    value_range: ValueRange = None,
) -> Float32s:
    """Describe an image by the spectra of its MSERs and its two global spectra (Bosilj et al. 2016, 4).

    This is `region_spectra(mser(image))`. Call those two to set the detector's parameters, or to learn
    where each row lies. `node_spectra` has the formula.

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
    """Describe the result of `mser`, on the trees that it has built. `node_spectra` has the formula.

    Parameters
    ----------
    regions : Regions
    settings : LpsSettings

    Returns
    -------
    float32 array (regions + 2, settings.length)
        Row i describes region i, at `regions.centroid[i]`. The last two, which `settings.global_spectra` can
        leave out, describe the whole max-tree and min-tree (section 4.3). Their moments are zero.

    Examples
    --------
    >>> region_spectra(mser(np.pad(np.ones((8, 8)), 20)))[:, -1].tolist()  # bright, bright, dark
    [2.0, 2.0, 0.0]
    """
    bright, dark = (
        node_spectra(tree, nodes, settings, value_range=regions.value_range)
        for tree, nodes in nodes_by_tree(regions)
    )
    return in_region_order(bright, dark, regions, settings)


def node_spectra(
    tree: ComponentTree, nodes: ArrayLike, settings: LpsSettings = SI_LPS, *, value_range: ValueRange = None
) -> Float32s:
    """The local pattern spectra of any nodes of a tree (Bosilj et al. 2016, section 4).

    S(c1, c2) = (sum of A x contrast / m)^(1 / 5)

    The sum is over the nodes strictly inside the measurement region, whose area is m, that have A RS / m in
    bin c1 and noncompactness in bin c2. Departure: the paper does not divide by m.

    Parameters
    ----------
    tree : ComponentTree of a 2-D image
    nodes : integer array
    settings : LpsSettings
    value_range
        As for `mser`. Contrast is in 255ths of it.

    Returns
    -------
    float32 array (nodes, settings.length)

    Examples
    --------
    >>> tree = max_tree(np.array([[0, 96, 64, 64]], np.uint8))
    >>> plain = LpsSettings(None, area_bins=1, shape_bins=1, growth=1, moment_weights=None, indicator=None)
    >>> (node_spectra(tree, [0], plain) ** 5).round().tolist()  # (3 x 64 + 1 x 32) / 4
    [[56.0]]
    """
    tree = checked_tree(tree, planar=True)
    check_settings(settings)
    return describe(tree, checked_nodes(tree, nodes), tree_grey_scale(tree, value_range), settings)


def mask_spectra(
    image: ArrayLike,
    masks: Iterable[ArrayLike],
    settings: LpsSettings = SI_LPS,
    *,
    bright: ArrayLike = True,
    connectivity: int = 1,
    value_range: ValueRange = None,
) -> Float32s:
    """Describe regions of any shape: each mask gets a tree of its own, whose root is described.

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

    Returns
    -------
    float32 array (masks, settings.length)

    Examples
    --------
    >>> mask_spectra(np.eye(9), [np.tri(9)]).shape
    (1, 66)
    """
    check_settings(settings)
    image, crops = checked_crops(image, masks, bright)
    rows, scale = np.empty((len(crops), settings.length), np.float32), grey_scale(image, value_range)
    for row, (crop, mask, is_bright) in zip(rows, crops, strict=True):
        tree = (max_tree if is_bright else min_tree)(crop, connectivity, mask)
        row[:] = describe(checked_tree(tree), np.zeros(1, np.int32), scale, settings)
    return rows


def describe(tree: ComponentTree, nodes: Nodes, scale: GreyScale, settings: LpsSettings) -> Float32s:
    """Each node's spectrum, then its weighted moments, then its indicator.        Sections 4 and 4.3"""
    A, NC, ticks = area(tree), noncompactness(tree), scale.ticks(tree.level)
    contrast = abs(ticks - ticks[tree.parent])  # in integers, with TICKS_PER_STEP to one of 255 grey levels
    shape_edges = log_edges(settings.noncompactness_bound, settings.shape_bins)
    regions, children = measurement_regions(tree, A, nodes, settings.growth), children_of(tree)

    rows = np.zeros((len(nodes), settings.length), np.float32)
    for row, region in zip(rows, regions, strict=True):
        m, inside = A[[region]], descendants(children, region)
        edges = [area_edges(m, settings)[0], shape_edges]
        S = histogram([A[inside], NC[inside]], edges, A[inside] * contrast[inside])
        if settings.drop_thin:
            S *= wide_enough(m, shape_edges, settings)[0]
        # Departure: the paper does not divide by m. Its first author's extractor does, and without that a
        # zoom would scale every bin.
        row[: S.size] = (S.ravel() / (m * TICKS_PER_STEP)) ** (1 / 5)
    if settings.moment_weights is not None:
        rows[:, settings.moment_columns] = normalised_moments(tree, regions) * settings.moment_weights
    if settings.indicator is not None and tree.bright:
        rows[:, -1] = settings.indicator
    return rows


def measurement_regions(tree: ComponentTree, area: Int64s, nodes: Nodes, growth: float) -> Nodes:
    """Each node's largest ancestor of at most chi times its area.        Section 4.4"""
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
    for descendant in found:  # the loop goes on through what it appends
        found.extend(children[descendant])
    return np.array(found, np.int64)


def reference_edges(m: Int64s, settings: LpsSettings) -> Float64s:
    """b^0 ... b^N, for b = (m_A RS)^(1 / N): the area bins at the reference scale.        Eq. 3

    SI-LPS has one RS, and so one row. SV-LPS has RS = m, and a row for each region.        Section 4.1
    """
    RS = m[:, None] if settings.reference_scale is None else np.array([[settings.reference_scale]])
    return np.maximum(settings.area_bound * RS, 1) ** (np.arange(settings.area_bins + 1) / settings.area_bins)


def area_edges(m: Int64s, settings: LpsSettings) -> Int64s:
    """For each region, the least whole area in each bin, and the first beyond the last bin.

    A shape of area A, in a region of area m, is in bin floor(log_b(A RS / m))        Eq. 4 and section 4.1
    """
    if settings.reference_scale is None:
        edges = reference_edges(m, settings)
    elif settings.single_pass:
        powers = first_power(m, settings)[:, None] + np.arange(settings.area_bins + 1)
        edges = settings.reference_scale ** (powers / settings.area_bins)
    else:
        edges = reference_edges(m, settings) * (m[:, None] / settings.reference_scale)
    return np.ceil(edges * (1 - POW_SLACK)).astype(np.int64)


def first_power(m: Int64s, settings: LpsSettings) -> Int64s:
    """The single-pass bins of a region run from b^(ceil(log_b m) - N) to b^ceil(log_b m).        Section 6"""
    assert settings.reference_scale is not None  # LpsSettings refuses a single pass without one
    logarithm = np.log(m) * settings.area_bins / math.log(settings.reference_scale)
    return np.ceil(logarithm * (1 - POW_SLACK)).astype(np.int64) - settings.area_bins


def wide_enough(m: Int64s, shape_edges: Float64s, settings: LpsSettings) -> Bools:
    """The bins whose shapes are at least a pixel wide at the reference scale.        Section 4.1

    The paper discards shapes beyond "the maximal possible value" of NC in each area bin, with no formula.
    We take that of the bin's longest line, of L = floor(b^(c + 1)) pixels: by Eq. 2, pi (L^2 + 1) / (6 L).
    A bin of NC is kept if it starts at or below that.
    """
    L = np.floor(reference_edges(m, settings)[:, 1:, None] * (1 + POW_SLACK))
    return shape_edges[:-1] <= np.pi * (L**2 + 1) / (6 * L)


def in_region_order(bright: Float32s, dark: Float32s, regions: Regions, settings: LpsSettings) -> Float32s:
    """Merge the rows of the two trees, each of which ends with its global spectrum.        Section 4.3

    The paper does not say what moments a global spectrum has. We give it zeros.
    """
    rows = np.empty((len(regions) + 2, settings.length), np.float32)
    rows[:-2][regions.bright], rows[:-2][~regions.bright] = bright[:-1], dark[:-1]
    rows[-2], rows[-1] = bright[-1], dark[-1]
    rows[-2:, settings.moment_columns] = 0
    return rows if settings.global_spectra else rows[:-2]
