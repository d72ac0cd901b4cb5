"""Whether a picture's objects are bright or dark: those of which more sharp, compact outline is seen."""

import math
from typing import NamedTuple

import numpy as np

from refimpl._common.arrays import Float64s, Int64s
from refimpl._common.component_tree import ComponentTree

# The polarities to try for each value of `shapes`. True is bright.
POLARITIES = {"auto": (True, False), "bright": (True,), "dark": (False,)}
# The objects are dark if those have this many times the weight of the bright ones.
DARK_LEAD = 1.25
# Shapes above the ground leave no doubt if those that have this fill cover this share of the image.
ROUND, PLENTY = 0.95, 1 / 20


class Evidence(NamedTuple):
    """What speaks for one polarity. The best score of any node settles a tie in `weight`."""

    weight: float = 0
    best_score: float = 0
    is_plain: bool = False


def evidence_of(
    tree: ComponentTree,
    witnesses: Int64s,
    area: Int64s,
    length: Int64s,
    fill: Float64s,
    excess: Float64s,
    score: Float64s,
) -> Evidence:
    """W = sum over the witnesses of (P fill^2 x)^(3 / 4), for a step x above the ground's        Eq. O10

    Grains and the gaps between them share their outlines, and only the fill tells them apart. The power
    keeps one strong shape, such as a scale bar, from outweighing many faint ones.
    """
    each = length[witnesses] * fill[witnesses] ** 2 * excess[witnesses]
    weight = math.fsum(np.sqrt(each * np.sqrt(each)))
    # The holes in dark rings are round and bright too, but they are no brighter than the ground.
    ground_level = tree.level[2 * area > area[0]].max()
    plain = witnesses[(fill[witnesses] > ROUND) & (tree.level[witnesses] > ground_level)]
    return Evidence(weight, score.max(), area[plain].sum() > PLENTY * area[0])


def are_dark(bright: Evidence, dark: Evidence) -> bool:
    return (dark.weight, dark.best_score) > (DARK_LEAD * bright.weight, DARK_LEAD * bright.best_score)
