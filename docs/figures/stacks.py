"""The figure of the worked example that filters a stack."""

import contextlib
import doctest
import tempfile
from pathlib import Path

import matplotlib.pyplot as plt


def filter_stack():
    names = {}
    page = (Path(__file__).parent.parent / "examples/filtering.md").read_text(encoding="utf-8")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        for example in doctest.DocTestParser().get_examples(page):
            exec(example.source, names)
    stack, filtered = names["stack"], names["result"].grey
    panels = {"Slice 21": stack[20], "All slices": stack.max(axis=0), "Filtered": filtered.max(axis=0)}
    figure, row = plt.subplots(1, 3, figsize=(7.5, 2))
    for axes, (title, image) in zip(row, panels.items(), strict=True):
        axes.imshow(image, cmap="gray", interpolation="nearest")
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    figure.tight_layout()
    return figure


FIGURES = {"filter-stack": filter_stack}
