"""The README's picture: six jobs, each drawn from the product's own answer."""

from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image, ImageOps

import fastimpl
from fastimpl.app import plots, samples


def captioned(ax, pictures, captions):
    """Two rows of two pictures."""
    for place, (picture, caption) in enumerate(zip(pictures, captions, strict=True)):
        inset = ax.inset_axes([place % 2 / 2 + 0.01, 0.58 - place // 2 / 2, 0.48, 0.41])
        inset.imshow(picture, cmap="gray")
        inset.set(xticks=[], yticks=[])
        inset.set_xlabel(caption, labelpad=2)


def classify(ax):
    names = ["cells", "grain", "pebbles", "weave"]
    classifier = fastimpl.TextureClassifier().fit([samples.texture(name, 0) for name in names], names)
    pieces = [samples.texture(name, 7) for name in names]
    captioned(ax, pieces, classifier.predict(pieces))


def search(ax):
    roof = samples.scenes()["pagoda-roof"]
    plots.plot_matches(roof.crop((60, 20, 260, 180)), samples.another_view(roof, 25), ax)


def duplicates(ax):
    flower = samples.scenes()["flower"]
    pictures = [flower, ImageOps.mirror(flower).reduce(2), flower.crop((60, 60, 290, 250)), flower.reduce(3)]
    with TemporaryDirectory() as folder:
        for number, picture in enumerate(pictures):
            picture.save(Path(folder, f"{number}.png"))
        found = fastimpl.find_duplicates(folder)
        captions = [f"{one.relation}, {one.width} px: {'keep' if one.keep else 'spare'}" for one in found]
        captioned(ax, [np.asarray(Image.open(one.image)) for one in found], captions)


def inspect(ax):
    detector = fastimpl.DefectDetector().fit([samples.texture("weave", seed, 192) for seed in range(12)])
    piece = samples.texture("weave", 21, 192)
    rows, columns = np.ogrid[:192, :192]
    piece[np.hypot((rows - 70) / 5, (columns - 120 + (rows - 70)) / 12) < 1] //= 4
    ax.imshow(piece, cmap="gray")
    ax.contour(detector.inspect(piece).mask, [0.5], colors="red")


def segment(ax):
    names = ["grain", "pebbles", "weave"]
    rows, columns = np.ogrid[:256, :256]
    layout = np.where(np.hypot(rows - 120, columns - 130) < 65, 1, 2 * (rows + columns > 256))
    picture = np.choose(layout, [samples.texture(name, 1, 256) for name in names])
    examples = [samples.texture(name, seed, 256) for seed in (0, 2, 3) for name in names]
    ax.imshow(picture, cmap="gray")
    ax.imshow(fastimpl.segment(picture, examples, names * 3).labels, cmap="tab10", vmax=10, alpha=0.4)


def measure(ax):
    picture, _ = samples.grains(0)
    ax.imshow(picture, cmap="gray")
    ax.contour(fastimpl.find_objects(picture).labels > 0, [0.5], colors="orange", linewidths=1)


def jobs():
    panels = {
        "classify: name a texture": classify,
        "search: find it again": search,
        "duplicates: choose what to keep": duplicates,
        "inspect: outline a flaw": inspect,
        "segment: map textures": segment,
        "measure: count and size": measure,
    }
    figure, axes = plt.subplots(2, 3, figsize=(10, 6.4), layout="constrained")
    for ax, (title, draw) in zip(axes.flat, panels.items(), strict=True):
        draw(ax)
        ax.set_title(title)
        ax.set_axis_off()
    return figure


FIGURES = {"jobs": jobs}
