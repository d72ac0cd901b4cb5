"""How the classifiers share one query among the examples."""

import matplotlib.pyplot as plt
import numpy as np

import fastimpl
from fastimpl.app import samples
from fastimpl.app.plots import plot_bif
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


def paper_steps():
    """The steps of docs/examples/texture-paper.md, for its one query."""
    pieces = [samples.texture(name, seed)[:48, :48] for name in samples.TEXTURES for seed in range(3)]
    image = samples.texture("pebbles", 3)[:48, :48]
    vectors = fastimpl.root_normalised([fastimpl.bif_histogram(piece, (1, 2)) for piece in [image, *pieces]])
    y, atoms = vectors[0], vectors[1:]
    figure, panels = plt.subplot_mosaic("aabbcc;dddeee", figsize=(8, 4.6), layout="constrained")
    panels["a"].imshow(image, cmap="gray")
    panels["a"].set_axis_off()
    plot_bif(fastimpl.bif_codes(image, 1), ax=panels["b"]).get_legend().remove()
    plot_bif(fastimpl.bif_codes(image, 2), ax=panels["c"])
    panels["d"].bar(range(len(y)), y, color="0.4")
    code = fastimpl.sparse_codes(atoms @ atoms.T, [atoms @ y])[0]
    panels["e"].bar(range(len(atoms)), code, color=np.repeat([f"C{c}" for c in range(5)], 3))
    panels["e"].set_xticks(range(1, 15, 3), samples.TEXTURES)
    titles = ["The query", "BIFs at sigma 1", "BIFs at sigma 2", "y: its 36 columns", "a: its sparse code"]
    for panel, title in zip(panels.values(), titles, strict=True):
        panel.set_title(title, fontsize=10)
        panel.spines[["top", "right"]].set_visible(False)
    return figure


FIGURES = {"classifier-codes": codes, "texture-paper-steps": paper_steps}
