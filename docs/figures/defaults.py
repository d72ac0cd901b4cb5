"""Figures for the pages on voting and on the two defaults."""

import matplotlib.pyplot as plt
import numpy as np

import fastimpl
from fastimpl.app import samples
from fastimpl.app.files.images import as_picture
from refimpl.extensions.region_search.cells import sample_steps
from refimpl.extensions.region_search.patches import sample_patches
from refimpl.extensions.signatures.quantised import quantised_features


def texture_marks():
    image = samples.texture("pebbles", 0, 72)
    features, _ = quantised_features(image.astype(np.float32), fastimpl.SignatureParameters())
    maps = {
        "The texture": (image, "gray"),
        "Fine BIF": (features["tone"][0], "Accent"),
        "Fine energy": (features["tone"][1], "magma"),
        "Middle shape": (features["shapes"][1], "coolwarm"),
        "Coarse oBIF": (features["oriented"][1], "tab20"),
    }
    figure, panels = plt.subplots(1, len(maps), figsize=(10, 2.3), layout="constrained")
    for panel, (title, (values, colours)) in zip(panels, maps.items(), strict=True):
        panel.imshow(values, cmap=colours, interpolation="nearest")
        panel.set_title(title, fontsize=10)
        panel.set_axis_off()
    return figure


def votes():
    stored = np.array(
        [[1, 1.2], [1.9, 0.4], [3.9, 1.3], [0.2, 1.8], [0.3, 0.3], [3.4, 0.3], [4.8, 1.8], [2.6, 1.9]]
    )
    category, queries = np.array([0, 0, 0, 0, 1, 1, 1, 1]), np.array([[1.1, 0.7], [4.3, 0.9]])
    figure, axes = plt.subplots(figsize=(5.5, 2.6))
    for query, distances, rows in zip(queries, *fastimpl.nearest_l1(queries, stored, 3), strict=True):
        for distance, row in zip(distances, rows, strict=True):
            vote, ends = 1 / (distance + 0.1), np.array([query, stored[row]])
            axes.plot(*ends.T, color=f"C{category[row]}", linewidth=3 * vote, alpha=0.5)
            axes.annotate(f"{vote:.1f}", stored[row], (7, 2), textcoords="offset points", fontsize=9)
    for number in range(2):
        axes.scatter(*stored[category == number].T, color=f"C{number}", label=f"category {number}", zorder=3)
    axes.scatter(*queries.T, color="black", marker="*", s=120, label="query", zorder=3)
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    axes.set(xticks=[], yticks=[], aspect="equal", xlim=(0, 5.3), ylim=(0, 2.2))
    return figure


def patches():
    scene = samples.scenes()["pagoda-roof"]
    greys = [as_picture(view).grey for view in (scene, samples.another_view(scene, 50))]
    found = [fastimpl.search_description(grey) for grey in greys]
    pairs = fastimpl.verify_match(*found).pairs
    sizes = abs(np.linalg.det(found[0].frames[pairs[:, 0], 2:].reshape(-1, 2, 2)))
    figure, rows = plt.subplots(2, 3, figsize=(7, 4), width_ratios=[1.6, 1, 1], layout="constrained")
    square = np.array([[-1, -1], [-1, 1], [1, 1], [1, -1], [-1, -1]])
    pair = pairs[np.argsort(sizes)[len(sizes) * 3 // 4]]
    for (whole, *panels), grey, description, row in zip(rows, greys, found, pair, strict=True):
        whole.imshow(grey, cmap="gray")
        frames = description.frames.reshape(2, -1, 6)[:, row % (len(description.frames) // 2)]
        for panel, frame, name, colour in zip(
            panels, frames, ("Upright", "Turned"), ("C1", "C9"), strict=True
        ):
            whole.plot(*(frame[:2] + square @ frame[2:].reshape(2, 2).T).T[::-1], color=colour, linewidth=1.2)
            panel.imshow(sample_patches(grey, frame[None], sample_steps(48))[0], cmap="gray")
            panel.set_title(name, color=colour, fontsize=10)
    for panel in rows.flat:
        panel.set_axis_off()
    return figure


FIGURES = {"texture-marks": texture_marks, "votes": votes, "patches": patches}
