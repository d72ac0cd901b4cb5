"""Trees, openings and spectra beside pylena, Higra and DIPlib, and the features that have no peer.

Higra and DIPlib take seconds a call on large pictures. So a run over several sides has photographs alone
above 512, and leaves those two peers out above 2048; ask for one side, as in `--sides 4096`, to get it all.
"""

from functools import cache, partial

import numpy as np

import fastimpl
from refimpl._common.tree_arguments import RULES
from tests.benchmarks.timing import Race, deepened, picture, tiles

AREA = 50
ATTRIBUTES = """area contrast height volume bounding_box centroid covariance inertia noncompactness
normalised_moments perimeter entropy""".split()  # noqa: SIM905


def pylena_tree(image):
    from pylena import morpho

    return morpho.maxtree(image, 4) if image.ndim == 2 else morpho.maxtree3d(image, 6)


def pylena_opening(image):
    tree = pylena_tree(image)
    return tree.filter(tree.compute_area() >= AREA).take(tree.nodemap)


def spectrum_loop(parent, level, node_of_pixel, area_edges, shape_edges):
    sums = np.zeros((len(parent), 4))
    for y in range(node_of_pixel.shape[0]):
        for x in range(node_of_pixel.shape[1]):
            node = node_of_pixel[y, x]
            sums[node, 0] += 1
            sums[node, 1] += x
            sums[node, 2] += y
            sums[node, 3] += x * x + y * y
    spectrum = np.zeros((len(area_edges) - 1, len(shape_edges) - 1))
    for node in range(len(parent) - 1, 0, -1):
        for column in range(4):
            sums[parent[node], column] += sums[node, column]
        area = sums[node, 0]
        inertia = sums[node, 3] - (sums[node, 1] ** 2 + sums[node, 2] ** 2) / area
        shape = 2 * np.pi * (inertia / area**2 + 1 / (6 * area))
        i = j = -1
        for edge in area_edges:
            i += area >= edge
        for edge in shape_edges:
            j += shape >= edge
        if i < spectrum.shape[0] and 0 <= j < spectrum.shape[1]:
            spectrum[i, j] += area * (level[node] - level[parent[node]])
    return spectrum


@cache
def compiled_spectrum_loop():
    import numba

    return numba.njit(spectrum_loop, error_model="numpy")


def pylena_spectrum(image, edges):
    tree = pylena_tree(image)
    return compiled_spectrum_loop()(tree.parent, tree.values, tree.nodemap, *edges)


def higra_tree(image):
    import higra

    return higra.component_tree_max_tree(higra.get_4_adjacency_implicit_graph(image.shape), image)


def higra_spectrum(image, edges):
    import higra

    tree, level = higra_tree(image)
    nodes = slice(image.size, None)
    area = higra.attribute_area(tree)[nodes]
    shape = 2 * np.pi * (higra.attribute_moment_of_inertia(tree)[nodes] + 1 / (6 * area))
    detail = area * (level[nodes].astype(float) - level[tree.parents()[nodes]])
    # The first and last rows and columns catch the values outside the edges.
    bins = np.searchsorted(edges[0], area, "right") * 8 + np.searchsorted(edges[1], shape, "right")
    return np.bincount(bins, detail, 12 * 8).reshape(12, 8)[1:-1, 1:-1]


def diplib_opening(image):
    import diplib

    diplib.SetNumberOfThreads(1)
    return np.asarray(diplib.AreaOpening(image, filterSize=AREA, connectivity=1))


def same_tree(ours, parent, node_of_pixel):
    theirs = np.empty(len(ours), int)
    theirs[ours.node_of_pixel.ravel()] = node_of_pixel.ravel()
    assert len(np.unique(theirs)) == len(ours)
    np.testing.assert_array_equal(theirs[ours.node_of_pixel.ravel()], node_of_pixel.ravel())
    np.testing.assert_array_equal(theirs[ours.parent[1:]], parent[theirs[1:]])


def same_as_pylena(ours, theirs):
    same_tree(ours, theirs.parent, theirs.nodemap)


def same_as_higra(ours, theirs):
    same_tree(ours, theirs[0].parents(), theirs[0].parents()[: ours.node_of_pixel.size])


def same_spectrum(ours, theirs):
    # The peers' moments are rounded, so a node close to an edge may land on its other side.
    np.testing.assert_allclose(ours, theirs, atol=1e-5 * ours.sum())


def floor(image):
    """One pass that reads the image and writes a 32-bit number for each pixel."""
    return image.astype(np.int32)


def race_on(image, case, job, ours, peer=None, peer_name="", target=None, check=None):
    return Race(job, case, ours, peer, peer_name, target, check, image.size, "pixel", partial(floor, image))


def with_peers(images, case, slow_peers):
    """Each call goes through all of `images`, which are alike in shape and dtype."""
    dtype, pixels = images[0].dtype, sum(image.size for image in images)
    edges = fastimpl.spectrum_edges(fastimpl.max_tree(np.zeros(images[0].shape, bool)))

    def on_each(call):
        return lambda: list(map(call, images))

    def race(job, ours, peer, peer_name, target, check):
        def check_each(our_results, their_results):
            for pair in zip(our_results, their_results, strict=True):
                check(*pair)

        sides = on_each(ours), on_each(peer)
        return Race(
            f"{job}, {dtype}", case, *sides, peer_name, target, check_each, pixels, "pixel", on_each(floor)
        )

    tree = "Max-tree", fastimpl.max_tree
    opening = "Area opening", partial(fastimpl.area_opening, area=AREA)
    spectrum = "Shape-size spectrum", lambda image: fastimpl.pattern_spectrum(fastimpl.max_tree(image))
    equal = np.testing.assert_array_equal
    if dtype == np.uint8:
        yield race(*tree, pylena_tree, "pylena", 2, same_as_pylena)
        yield race(*opening, pylena_opening, "pylena", 2, equal)
        yield race(*spectrum, partial(pylena_spectrum, edges=edges), "pylena + Numba", 2, same_spectrum)
    if slow_peers:
        yield race(*tree, higra_tree, "Higra", 3 if dtype == np.uint8 else 4, same_as_higra)
    if slow_peers and dtype != np.uint8:
        yield race(*opening, diplib_opening, "DIPlib", 2, equal)
        yield race(*spectrum, partial(higra_spectrum, edges=edges), "Higra", 5, same_spectrum)


def other_features(image, case):
    race = partial(race_on, image, case)
    disc = np.hypot(*(np.indices(image.shape) - len(image) / 2)) < len(image) / 2
    yield race("Max-tree, 8-connected", partial(fastimpl.max_tree, image, 2))
    yield race("Max-tree, masked", partial(fastimpl.max_tree, image, mask=disc))
    yield race("Max-tree, bool", partial(fastimpl.max_tree, image > 127))
    yield race("Max-tree, float64", partial(fastimpl.max_tree, deepened(image, np.float64)))
    tree = fastimpl.max_tree(image)
    for name in ATTRIBUTES:
        yield race(f"Attribute {name}", partial(getattr(fastimpl, name), tree))
    keep = fastimpl.noncompactness(tree) > 2
    for rule in RULES:
        yield race(f"Attribute filter, {rule}", partial(fastimpl.attribute_filter, tree, keep, rule))


def volumes(kind):
    """A pan across a picture, one pixel a slice."""
    volume = np.stack([picture(kind, 512)[step : step + 128, step : step + 128] for step in range(128)])
    race, build = partial(race_on, volume, f"{kind} 128³"), partial(fastimpl.max_tree, volume)
    yield race("Max-tree, 3-D", build, partial(pylena_tree, volume), "pylena", None, same_as_pylena)
    yield race("Max-tree, 3-D, 26-connected", partial(build, 3))
    yield race("Max-tree, 3-D, uint16", partial(fastimpl.max_tree, deepened(volume, np.uint16)))


def races(sides, kinds):
    everything = len(sides) == 1
    for side in sides:
        for kind in kinds if everything or side <= 512 else kinds[:1]:
            image, case = picture(kind, side), f"{kind} {side}²"
            slow_peers = everything or (side <= 2048 and (kind == kinds[0] or side == 512))
            yield from with_peers([image], case, slow_peers)
            if side <= 64:
                yield from with_peers(tiles(kind, side), f"{case}, 64 different", False)
            for dtype in (np.uint16, np.float32) if slow_peers else ():
                yield from with_peers([deepened(image, dtype)], case, slow_peers)
    if 512 in sides:
        yield from other_features(picture(kinds[0], 512), f"{kinds[0]} 512²")
        yield from volumes(kinds[0])
