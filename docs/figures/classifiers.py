"""How four classifiers share one query among the same examples."""

import matplotlib.pyplot as plt
import numpy as np

import fastimpl
from fastimpl.app import samples
from refimpl.texture.innc import step_weights

NAMES = ("weave", "grain", "cells")
EACH = 12


def described(name, seed):
    return fastimpl.root_normalised(fastimpl.bif_histogram(samples.texture(name, seed, 64), scales=(1, 2, 4)))


def codes():
    examples = np.array([described(name, seed) for name in NAMES for seed in range(EACH)])
    gram, correlations = examples @ examples.T, examples @ described("grain", 99)
    chosen = fastimpl.iterative_neighbours(2 - 2 * gram, [2 - 2 * correlations])[0]
    weights = {
        "NNC: the nearest example": correlations == correlations.max(),
        "INNC: neighbours in turn": np.bincount(chosen, step_weights(0.05), len(gram)),
        "SRC: the lasso": fastimpl.sparse_codes(gram, [correlations])[0],
        "CRC: ridge regression": np.linalg.solve(gram + 0.001 * np.eye(len(gram)), correlations),
    }
    figure, panels = plt.subplots(2, 2, figsize=(8, 4.4), sharex=True, layout="constrained")
    colours = np.repeat(["C0", "C1", "C2"], EACH)
    for panel, (title, heights) in zip(panels.flat, weights.items(), strict=True):
        panel.bar(range(len(gram)), heights, color=colours)
        panel.axhline(0, color="black", linewidth=0.5)
        panel.set_title(title, fontsize=10)
        panel.set_xticks(np.arange(len(NAMES)) * EACH + (EACH - 1) / 2, NAMES)
        panel.spines[["top", "right"]].set_visible(False)
    figure.supylabel("coefficient of each example", fontsize=10)
    return figure


FIGURES = {"classifier-codes": codes}
