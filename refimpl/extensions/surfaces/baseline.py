"""How hot good pictures get, and so what counts as a flaw. The equations are in docs/methods/surfaces.md."""

import math
from dataclasses import dataclass

import numpy as np

from refimpl._common.arrays import Bools, Float64s, Int64s

PARTS_A_SIDE = 3
PRIOR_PICTURES = 4  # the spread between the parts of a picture weighs as much as this many pictures
LEAST_HEAT = 0.1  # in pictures drawn by a computer, every cell may have an exact match
LEAST_SPREAD = 0.03
UNSEEN_SPREAD = 0.05  # a lone picture cannot show how much pictures differ
FENCE = 4  # robust standard deviations
DOUBT = 0.3  # over the number of pictures: a few may agree by luck, so their spread is taken as at least this
FEWEST_TO_JUDGE = 3


@dataclass(frozen=True)
class Baseline:
    """The peak heat of good pictures that were left out of the memory (Eq. S9)."""

    typical: float
    spread: float
    """The standard deviation of its logarithm."""
    pictures: int
    cells: float
    """The size of a typical good picture."""
    growth: float
    """The peak grows as this power of a picture's size, by chance alone."""

    def unit(self, cells: int) -> float:
        """The heat that scores 1 in a picture of this many cells."""
        return self.typical * max(cells / self.cells, 1) ** self.growth

    def threshold(self, false_alarms: float) -> float:
        """The score that this share of new good pictures is expected to pass (Eq. S10)."""
        # Maxima follow Gumbel's law. This is its quantile, in standard deviations above its mean.
        gumbel = (-math.log(-math.log1p(-false_alarms)) - np.euler_gamma) * math.sqrt(6) / math.pi
        # Few pictures leave the mean and the spread uncertain, as in Student's interval for a new value.
        freedom = self.pictures - 1 + PRIOR_PICTURES
        widening = math.sqrt(1 + 1 / self.pictures) * (1 + (gumbel**2 + 1) / (4 * freedom))
        return math.exp(gumbel * widening * self.spread)


def parts_of(counts: Bools) -> Int64s:
    """Number the cells that count by the ninth of the picture in which they lie. The others get -1."""
    down, across = (
        (np.cumsum(used) - 1) * PARTS_A_SIDE // used.sum()
        for used in (counts.any(axis=1), counts.any(axis=0))
    )
    return np.where(counts, down[:, np.newaxis] * PARTS_A_SIDE + across, -1)


def baseline_of(peaks: list[Float64s], sizes: Int64s) -> Baseline:
    """From the peak heat in each part of each good picture, and each picture's number of cells."""
    logs = [np.log(np.maximum(parts, LEAST_HEAT)) for parts in peaks]
    growth = float(np.mean([(parts.max() - parts.mean()) / math.log(max(len(parts), 2)) for parts in logs]))
    cells = float(np.median(sizes))
    wholes = np.array([parts.max() for parts in logs]) - growth * np.log(np.maximum(sizes / cells, 1))
    within = np.mean([parts.var() for parts in logs])
    variance = (len(logs) * wholes.var() + PRIOR_PICTURES * within) / (len(logs) - 1 + PRIOR_PICTURES)
    spread = max(math.sqrt(variance), LEAST_SPREAD) + UNSEEN_SPREAD / len(logs)
    return Baseline(math.exp(wholes.mean()), spread, len(logs), cells, growth)


def suspects(scores: Float64s) -> Bools:
    """The good pictures whose scores lie so far above the others' that they are probably flawed."""
    logs = np.log(np.maximum(scores, LEAST_HEAT))
    above = logs - np.median(logs)
    robust_spread = max(1.4826 * float(np.median(abs(above))), LEAST_SPREAD, DOUBT / len(scores))
    return (above > FENCE * robust_spread) & (len(scores) >= FEWEST_TO_JUDGE)
