"""Figures for the pages on BIF, pooling and texture maps."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Rectangle

import fastimpl
from fastimpl.app import samples
from fastimpl.app.plots.bif import plot_bif
from fastimpl.app.surfaces.map_pictures import tinted
from fastimpl.app.texture.segmenting import segment
from refimpl.texture.pooling import cell_edges


def show(ax, image, title, **options):
    ax.imshow(image, cmap="gray", interpolation="nearest", **options)
    ax.set_title(title)
    ax.set_axis_off()


def flower():
    return np.asarray(samples.photograph("flower").convert("L").crop((140, 50, 500, 410)).reduce(2))


def shapes():
    y, x = np.mgrid[-10:11, -10:11]
    blob, line = np.exp(-(x**2 + y**2) / 40), np.exp(-(x**2) / 40)
    patches = [0 * x, x / 10, -blob, blob, -line, line, (x**2 - y**2) / 100]
    figure, axes = plt.subplots(1, 7, figsize=(9, 1.5))
    for ax, patch in zip(axes, patches, strict=True):
        code = fastimpl.bif_codes(patch + 2, 2)[10, 10]
        show(ax, patch, f"{code} {fastimpl.BIF_NAMES[code]}", vmin=-1, vmax=1)
    return figure


def scales():
    figure, axes = plt.subplots(1, 4, figsize=(11, 2.6))
    show(axes[0], flower(), "image")
    for ax, (sigma, scaling) in zip(axes[1:], [(1, "full"), (4, "full"), (4, "shrink")], strict=True):
        plot_bif(fastimpl.bif_codes(flower(), sigma, scaling=scaling), ax=ax)
        ax.set_title(f"sigma {sigma}, {scaling}")
        if ax is not axes[-1]:
            ax.get_legend().remove()
    return figure


def cells():
    image = flower()
    figure, axes = plt.subplots(1, 3, figsize=(8, 2.8))
    for level, ax in enumerate(axes, 1):
        show(ax, image, f"level {level}")
        corners, side = np.array(cell_edges(len(image), level)[:-1]) - 0.5, len(image) / level
        histograms = fastimpl.pooled_histograms(image, [2], levels=[level])
        for (row, column), counts in zip(np.ndindex(level, level), histograms, strict=True):
            left, top = corners[column], corners[row]
            ax.add_patch(Rectangle((left, top), side, side, fill=False, edgecolor="white"))
            bars = left + side * (np.arange(6) + 1) / 7
            ax.bar(bars, -side * counts / counts.sum(), side / 9, bottom=top + side, color="orange")
    return figure


def texture_map():
    names = samples.TEXTURES[:5]
    rows, columns = np.indices((256, 256))
    truth = 2 * (rows + 20 * np.sin(columns / 30) > 128) + (columns > 128)
    truth[np.hypot(rows - 128, columns - 128) < 60] = 4
    image = np.choose(truth, [samples.texture(name, 9, 256) for name in names])
    examples = [samples.texture(name, seed) for name in names for seed in range(3)]
    figure, axes = plt.subplots(1, 2, figsize=(4.8, 2.4))
    show(axes[0], image, "image")
    show(axes[1], tinted(image, segment(image, examples, np.repeat(names, 3))), "overlay")
    return figure


FIGURES = {"bif-shapes": shapes, "bif-scales": scales, "pooling-cells": cells, "texture-map": texture_map}
