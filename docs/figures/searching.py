"""The pictures of the worked examples on searching and on duplicates."""

import tempfile
from pathlib import Path

import matplotlib.pyplot as plt
from PIL import Image, ImageDraw, ImageOps

import fastimpl
from fastimpl.app import samples
from fastimpl.app.plots import plot_matches


def search():
    photo = samples.photograph("china")
    figure, axes = plt.subplots(figsize=(5.5, 3))
    plot_matches(ImageOps.mirror(photo.crop((100, 60, 300, 220))).convert("L"), photo, axes)
    return figure


def duplicates():
    photo = samples.photograph("china")
    framed = ImageOps.expand(photo, 50, "white")
    ImageDraw.Draw(framed).text((50, 485), "Summer Palace", "black", font_size=28)
    crop = photo.crop((60, 40, 360, 300))
    album = {"photo.png": photo, "mailed.jpg": photo.reduce(2), "crop.jpg": crop, "framed.png": framed}
    with tempfile.TemporaryDirectory() as folder:
        for name, image in album.items():
            image.save(Path(folder, name))
        found = fastimpl.find_duplicates(folder)
        widths = [one.width for one in found]
        figure, panels = plt.subplots(1, len(found), figsize=(7, 2.2), width_ratios=widths)
        for panel, one in zip(panels, found, strict=True):
            verdict, colour = ("keep", "green") if one.keep else ("spare", "firebrick")
            panel.imshow(Image.open(one.image))
            panel.set_title(f"{Path(one.image).name}\n{verdict}", color=colour, fontsize=10)
            panel.set(xticks=[], yticks=[])
    return figure


FIGURES = {"search": search, "duplicates": duplicates}
