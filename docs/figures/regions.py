"""Figures for the pages on MSER and local pattern spectra."""

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.patches import Ellipse

import fastimpl
from fastimpl.app import samples

BRIGHT, DARK = "#ff9f1c", "#00b4d8"


def pagoda():
    return np.asarray(samples.scenes()["pagoda-roof"].convert("L"))


def show(axes, image, title):
    axes.imshow(image, cmap="gray", vmin=0, vmax=255, interpolation="nearest")
    axes.set_title(title, fontsize=10)
    axes.set_axis_off()


def mser():
    image = pagoda()
    regions = fastimpl.mser(image, max_area=0.02)
    figure, axes = plt.subplots(figsize=(3.9, 2.8))
    show(axes, image, "Bright regions in orange, dark in blue")
    for (row, column, major, minor, angle), bright in zip(regions.ellipse, regions.bright, strict=True):
        shape, colour = ((column, row), 2 * major, 2 * minor), BRIGHT if bright else DARK
        axes.add_patch(Ellipse(*shape, angle=np.degrees(angle), fill=False, color=colour, linewidth=0.8))
    return figure


def local_spectra():
    image = pagoda()
    tree = fastimpl.min_tree(image)
    settings = fastimpl.LpsSettings(growth=1)
    nodes = [np.argmin(abs(fastimpl.area(tree) - area)) for area in (700, 6000)]
    figure, panels = plt.subplots(2, 2, figsize=(6.4, 4), layout="constrained")
    for (left, right), node, row in zip(
        panels, nodes, fastimpl.node_spectra(tree, nodes, settings), strict=True
    ):
        mask = fastimpl.node_mask(tree, node)
        show(left, image, f"A dark region of {mask.sum():,} pixels")
        left.contourf(mask, [0.5, 1], colors=DARK, alpha=0.6)
        kept = settings.wide_enough(np.array([mask.sum()]))[0]
        spectrum = np.where(kept, row[:60].reshape(10, 6), np.nan)
        figure.colorbar(right.imshow(spectrum.T, origin="lower", vmin=0, vmax=2))
        right.set(xlabel="area bin", ylabel="shape bin")
        right.set_title("Its spectrum; white bins are too thin", fontsize=10)
    return figure


FIGURES = {"mser": mser, "local-spectra": local_spectra}
