"""Figures for the pages on measuring, and for the walk through the pattern-spectra paper."""

import matplotlib.pyplot as plt
import numpy as np

import fastimpl
from fastimpl.app import plots, samples
from fastimpl.app.measuring.pictures import outlined


def side_by_side(pictures, size, **options):
    figure, axes = plt.subplots(1, len(pictures), figsize=size, layout="constrained")
    for ax, (title, picture) in zip(axes, pictures.items(), strict=True):
        ax.imshow(picture, cmap="gray", **options)
        ax.set(title=title, xticks=[], yticks=[])
    return figure


def objects():
    image, truth = samples.grains(1, (200, 200), (5, 14))
    best = max(range(256), key=lambda level: ((image > level) == (truth > 0)).mean())
    found = outlined(image, fastimpl.find_objects(image).labels)
    pictures = {"image": image, "the best threshold": image > best, "find_objects": found}
    return side_by_side(pictures, (7.5, 2.8))


def sizes():
    rows = []
    for name, radii in {"coarse": (6, 16), "fine": (4, 8)}.items():
        bins = fastimpl.measure_sizes(samples.grains(1, (384, 384), radii)[0], pixel_size=0.5, unit="µm")
        rows += [row | {"image": name} for row in bins]
    return plots.plot_sizes(rows, plt.subplots(figsize=(6, 3.2))[1]).figure


def plates():
    plain = np.zeros((40, 70), np.uint8)
    plain[10:30, 10:60] = 100
    square, bar = np.zeros((2, 40, 70), np.uint8)
    square[12:18, 12:18], bar[22:24, 15:55] = 30, 10
    parts = {"plate(square)": square, "plate(square, bar)": square + bar, "plate(bar)": bar}
    return side_by_side({name: plain + part for name, part in parts.items()}, (7.5, 1.8), vmin=70, vmax=135)


FIGURES = {"objects": objects, "sizes": sizes, "plates": plates}
