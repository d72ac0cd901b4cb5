"""Figures for the worked examples of inspection and texture maps. They run those pages' own code."""

import doctest
from contextlib import chdir, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt
import numpy as np
from texture_maps import show

from fastimpl.app.surfaces.map_pictures import tinted


def names_after(page):
    names, text = {}, (Path(__file__).parents[1] / "examples" / page).read_text(encoding="utf-8")
    with TemporaryDirectory() as folder, chdir(folder), redirect_stdout(None):
        exec(doctest.script_from_examples(text), names)
    return names


def inspection():
    names = names_after("inspecting.md")
    figure, axes = plt.subplots(1, 3, figsize=(6, 2))
    show(axes[0], names["new"]["thread"], "picture")
    show(axes[1], names["found"].heat_map, "heat map")
    show(axes[2], names["found"].mask, "mask")
    return figure


def scribbles():
    names = names_after("segmenting.md")
    figure, axes = plt.subplots(1, 3, figsize=(6, 2))
    show(axes[0], names["example"], "example")
    strokes = np.ma.masked_equal(names["scribbles"], 0)
    axes[0].imshow(strokes, cmap=plt.matplotlib.colors.ListedColormap(["blue", "orange", "green"]))
    show(axes[1], names["new"], "new picture")
    show(axes[2], tinted(names["new"], names["found"]), "its map")
    return figure


FIGURES = {"inspection": inspection, "scribbles": scribbles}
