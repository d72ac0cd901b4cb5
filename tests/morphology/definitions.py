"""Components and nodes as plain sets of pixels, found with no library."""

from functools import cache
from itertools import product

import numpy as np


@cache
def _neighbours(pixel, connectivity):
    steps = [step for step in product((-1, 0, 1), repeat=len(pixel)) if sum(map(abs, step)) <= connectivity]
    return {tuple(a + b for a, b in zip(pixel, step, strict=True)) for step in steps}


def components(flags, connectivity):
    left, found = set(map(tuple, np.argwhere(flags).tolist())), []
    while left:
        component = [left.pop()]
        for pixel in component:
            reached = left & _neighbours(pixel, connectivity)
            left -= reached
            component += reached
        found.append(frozenset(component))
    return found


def ancestors(tree, node):
    """The node itself, up to the root."""
    chain = [node]
    while chain[-1]:
        chain.append(int(tree.parent[chain[-1]]))
    return chain


def pixels_of_nodes(tree):
    pixels = [set() for _ in range(len(tree))]
    for pixel, node in np.ndenumerate(tree.node_of_pixel):
        for holder in ancestors(tree, int(node)) if node >= 0 else []:
            pixels[holder].add(pixel)
    return list(map(frozenset, pixels))
