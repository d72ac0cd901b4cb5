"""The figure for the worked example of classifying."""

import matplotlib.pyplot as plt
import numpy as np
from PIL import Image

import fastimpl
from fastimpl.app.samples import photograph, texture


def classify_tray():
    labels = np.repeat(["cells", "grain", "pebbles", "weave"], 3)
    examples = [texture(label, number % 3) for number, label in enumerate(labels)]
    disc = np.hypot(*np.indices((128, 128)) - 64) < 55
    tray = {
        "turned": Image.fromarray(texture("grain", 7)).rotate(90),
        "enlarged": Image.fromarray(texture("pebbles", 7)).resize((192, 192)),
        "cut-out": Image.fromarray(np.dstack([texture("weave", 7), np.uint8(disc * 255)])),
        "noise": Image.fromarray(np.random.default_rng(0).integers(256, size=(128, 128), dtype=np.uint8)),
        "photograph": photograph("china"),
    }
    decisions = fastimpl.TextureClassifier().fit(examples, labels).decide(tray.values())
    figure, (above, below) = plt.subplots(2, 5, figsize=(7, 3.3), layout="constrained")
    for panel, example, label in zip(above, examples[::3], labels[::3], strict=False):
        panel.imshow(example, cmap="gray", vmin=0, vmax=255)
        panel.set_title(f"Example of {label}", fontsize=9)
    for panel, (name, picture), decision in zip(below, tray.items(), decisions, strict=True):
        panel.imshow(picture.convert("RGBA"))
        answer, colour = (decision.label, "C0") if decision.known else ("unknown", "C3")
        panel.set_title(f"{name}: {answer}", fontsize=9, color=colour)
    for panel in *above, *below:
        panel.set_axis_off()
    return figure


FIGURES = {"classify-tray": classify_tray}
