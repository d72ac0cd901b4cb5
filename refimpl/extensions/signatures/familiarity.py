"""Whether a picture is like the examples at all, whatever its best class.

Whitened similarities tell one texture from another, but only along the directions in which the examples
differ: by them, a holiday photograph can be as near as a true query. The tests here use the plain histograms.
docs/methods/texture-default.md has the equations.
"""

from functools import cache

import numpy as np

from refimpl._common.arrays import Array, Float32s, Float64s, Int64s
from refimpl.extensions.signatures.embedding import matched
from refimpl.extensions.signatures.histograms import between_quarters, tone_frequencies, unit, whole_of
from refimpl.extensions.signatures.quantised import quarter_counts
from refimpl.extensions.signatures.recipe import DEFAULTS, PARTS, QUARTERS

TONES = ("tone", "relative contrast")
STRUCTURE = ("growth", "shapes", "oriented")  # these are the same for noise of any strength
STRUCTURE_WIDTH = sum(PARTS[name].stop - PARTS[name].start for name in STRUCTURE)
LEAST_DISTANCE = 1e-4  # so that one exact match cannot cancel the other factors of a product
NOISE_RATIO = 0.4
FAINT = 2.0  # grey levels
EVEN = 0.01  # an unevenness that any texture may have; noise earns nothing by having less

# A class's only example cannot be left out and measured against the rest, so it is given these values.
LONE_RESEMBLANCE = 0.29
LONE_STRANGENESS = 0.06
# One odd pair among a few examples could let everything in. The limit passes this only if most are strange.
ANY_PHOTOGRAPH = 0.085
FEW = 10  # examples a class


def tones_of(histograms: dict[str, Float32s]) -> Float32s:
    """The plain histograms that `strangeness` compares, end to end."""
    return np.concatenate([unit(histograms[name]) for name in TONES], axis=-1)


def tone_distances(tones: Float32s, examples: Float32s) -> Float32s:
    """(2, pictures, examples): squared distances by each of TONES, under the best shift of scale."""
    split = PARTS["tone"].stop - PARTS["tone"].start
    halves = np.s_[..., :split], np.s_[..., split:]
    return 2 - 2 * np.array([matched(tones[half], examples[half], shift_cost=0) for half in halves])


def unevenness(signatures: Float32s) -> Float32s:
    """How much the quarters differ in contrast and brightness."""
    quarters = np.sqrt(tone_frequencies(signatures[:, :QUARTERS]).sum(axis=2))
    return EVEN + between_quarters(quarters.reshape(len(signatures), QUARTERS, -1))


def strangeness(distances: Float32s, uneven: Float32s) -> Float64s:
    """A geometric mean of the two least tone distances and the unevenness. Eq. T17"""
    factors = np.vstack([distances.min(axis=2), uneven]).clip(LEAST_DISTANCE)
    return np.exp(np.array([0.4, 0.4, 0.2]) @ np.log(factors))


def structure_of(views: Float32s) -> tuple[Float32s, Array]:
    """Each picture's STRUCTURE at length 1, and the part of a squared distance from it that is chance.

    The differences between the quarters show the chance.
    """
    quarters = np.concatenate([views[:, :QUARTERS, PARTS[name]] for name in STRUCTURE], axis=2)
    return unit(whole_of(quarters)), between_quarters(quarters) / (QUARTERS - 1) / len(STRUCTURE)


@cache
def white_noise() -> Float32s:
    """`structure_of` Gaussian noise, and of black and white noise."""
    noise = np.random.default_rng(0).normal(0, 30, (192, 192)).astype(np.float32)
    counts = [quarter_counts(one, None, DEFAULTS) for one in (noise, np.sign(noise) * 100)]
    return structure_of(np.sqrt(counts, dtype=np.float32))[0]


def example_structures(examples: Float32s) -> Float32s:
    """`structure_of` each example, then `white_noise`. An example that is noise is replaced by that noise."""
    (structures, chance), noise = structure_of(examples), white_noise()
    distances = 2 - 2 * structures @ noise.T
    is_noise = distances.min(axis=1) < 1.5 * chance + 0.005
    structures[is_noise] = noise[distances.argmin(axis=1)[is_noise]]
    return np.vstack([structures, noise])


def unlike_noise(signatures: Float32s, structures: Float32s) -> Float32s:
    """Under 1 for a picture far nearer to white noise than to any of the `example_structures`."""
    own, chance = structure_of(signatures)
    distances = 2 - 2 * own @ structures.T
    to_noise, to_example = distances[:, -2:].min(axis=1), distances[:, :-2].min(axis=1)
    # In a small picture most of either distance is chance, which would hide the difference between them.
    chance = np.minimum(chance, 0.9 * np.minimum(to_noise, to_example))
    return (to_noise - chance) / (to_example - chance).clip(LEAST_DISTANCE) / NOISE_RATIO


def contrast(signatures: Float32s) -> Float32s:
    """The geometric mean of the fine scale's strength, in grey levels under the default bins."""
    frequencies = tone_frequencies(signatures[:, :QUARTERS]).sum(axis=(1, 2, 4))
    return DEFAULTS.lowest_contrast * 2 ** (frequencies @ np.arange(frequencies.shape[1]) - 0.5)


def least_contrast(examples: Float32s) -> float:
    """A picture is blank if it is faint, and clearly fainter than every example."""
    return float(min(FAINT, 0.7 * contrast(examples).min()))


def resemblance(similarities: Float32s, scores: Float64s) -> Float64s:
    """The mean of the similarity to the nearest centre and the best score. Eq. T16"""
    return (similarities.max(axis=1) + scores.max(axis=1)) / 2


def limits(resemblances: Array, strangenesses: Array, classes: Int64s) -> tuple[float, float]:
    """The least resemblance and the most strangeness of a known picture, from the left-out examples'.

    Each lies a margin beyond what 95% of them reach, with classes weighing the same. The margin is wider
    for few examples, which show less of how a texture varies.
    """
    sizes = np.bincount(classes)[classes]
    margin = 1.3 + 2 / len(classes)

    def quantile(values: Array, lone: float, share: float) -> float:
        values = np.where(sizes > 1, values, lone)
        return float(np.quantile(values, share, method="inverted_cdf", weights=1 / sizes))

    least = max(quantile(resemblances, LONE_RESEMBLANCE, 0.05), 0.05) / margin
    usual, rare = (quantile(strangenesses, LONE_STRANGENESS, share) for share in (0.5, 0.95))
    cap = max(ANY_PHOTOGRAPH, 1.5 * usual) if len(classes) <= FEW * (classes.max() + 1) else np.inf
    return least, min(rare * margin, cap)
