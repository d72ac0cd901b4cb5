"""Figures for the pages on trees, filtering and pattern spectra."""

import matplotlib.pyplot as plt
import numpy as np

import fastimpl
from fastimpl.app import samples

EXAMPLE = np.array([[0, 3, 0, 1], [0, 0, 2, 1], [1, 0, 2, 4]], np.uint8)


def show(axes, image, title, **options):
    axes.imshow(image, **{"cmap": "gray", "interpolation": "nearest"} | options)
    axes.set(title=title, xticks=[], yticks=[])


def numbered(axes, values, title):
    show(axes, EXAMPLE, title)
    for (row, column), value in np.ndenumerate(values):
        colour = "black" if EXAMPLE[row, column] > 2 else "white"
        axes.text(column, row, value, color=colour, ha="center", va="center", size=14)


def max_tree():
    tree = fastimpl.max_tree(EXAMPLE)
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(11, 3.8), width_ratios=[1, 1.7, 1])
    numbered(left, EXAMPLE, "image")
    numbered(right, tree.node_of_pixel, "node_of_pixel")
    across = [1, 2, 0, 2, 1, 2]
    for node, parent in enumerate(tree.parent):
        x, level = across[node], int(tree.level[node])
        middle.plot([x, across[parent]], [level, tree.level[parent]], color="tab:blue", zorder=0)
        pixels = middle.inset_axes([x - 0.25, level - 0.3, 0.5, 0.6], transform=middle.transData)
        show(pixels, fastimpl.node_mask(tree, node), "", vmin=0, vmax=1)
        middle.text(x + 0.22, level, f"node {node}", va="center")
    middle.set(
        xlim=(-0.4, 2.8), ylim=(-0.5, 4.5), xticks=[], yticks=range(5), ylabel="level", title="max-tree"
    )
    middle.spines[["top", "right", "bottom"]].set_visible(False)
    figure.tight_layout()
    return figure


def filter_rules():
    image = np.zeros((64, 96), np.uint8)
    image[6:40, 6:44] = 80  # two squares around a bar
    image[10:36, 10:40] = 160
    image[21:24, 13:37] = 240
    image[48:58, 6:90] = 80  # a bar that holds squares
    image[50:56, 20:26] = image[50:56, 70:76] = 160
    image[6:40, 52:90] = 80  # a square that holds two bars
    image[13:17, 56:86] = image[29:33, 56:86] = 160
    tree = fastimpl.max_tree(image)
    long = fastimpl.noncompactness(tree) > 2
    figure, panels = plt.subplots(2, 3, figsize=(9, 4.6), layout="constrained")
    show(panels[0, 0], image, "image", vmin=0, vmax=240)
    for axes, rule in zip(panels.flat[1:], ["direct", "subtractive", "min", "max", "viterbi"], strict=True):
        show(axes, fastimpl.attribute_filter(tree, long, rule), rule, vmin=0, vmax=240)
    return figure


def filter_photograph():
    image = np.asarray(samples.photograph("china").convert("L"))[90:230, 120:300]
    tree = fastimpl.max_tree(image)
    panels = {
        "input": image,
        "--min 200 --shapes both": fastimpl.area_closing(fastimpl.area_opening(image, 200), 200),
        "--max 199": fastimpl.attribute_filter(tree, fastimpl.area(tree) <= 199),
    }
    figure, row = plt.subplots(1, 3, figsize=(7.5, 2.6), layout="constrained")
    for axes, (title, picture) in zip(row, panels.items(), strict=True):
        show(axes, picture, "", vmin=0, vmax=255)
        axes.set_title(title, size=9, family="monospace")
    return figure


def pattern_spectrum():
    image = np.zeros((128, 128), np.uint8)
    rows, columns = np.ogrid[:128, :128]
    for row, column, radius in [
        (34, 34, 24),
        *[(14 + 20 * i, 76 + 18 * j, 4) for i in range(3) for j in range(3)],
    ]:
        image[np.hypot(rows - row, columns - column) <= radius] = 150
    for row in range(76, 120, 12):
        image[row : row + 3, 14:114] = 220
    tree = fastimpl.max_tree(image)
    spectrum, edges = fastimpl.pattern_spectrum(tree), fastimpl.spectrum_edges(tree)
    figure, (left, middle, right) = plt.subplots(1, 3, figsize=(10, 3.2), width_ratios=[1, 1.5, 1])
    show(left, image, "image")
    figure.colorbar(middle.pcolormesh(*edges, spectrum.T, cmap="Blues"), label="area x contrast")
    middle.set(xscale="log", yscale="log", xlabel="area", ylabel="noncompactness", title="pattern_spectrum")
    fullest = tuple(int(index) for index in np.unravel_index(spectrum.argmax(), spectrum.shape))
    show(right, fastimpl.spectrum_detail(tree, fullest), f"spectrum_detail of bin {fullest}", vmax=220)
    figure.tight_layout()
    return figure


FIGURES = {
    "max-tree": max_tree,
    "filter-rules": filter_rules,
    "filter-photograph": filter_photograph,
    "pattern-spectrum": pattern_spectrum,
}
