"""Pictures of an evaluation."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from fastimpl.app.plots.canvas import axes_or_new, printable
from refimpl._common.checks import checked_array

_MOST_CLASSES_WITH_FIGURES = 25


def plot_confusion(confusion: ArrayLike, classes: Sequence[str], ax: Axes | None = None) -> Axes:
    """The share of each true class (a row of counts) that got each answer (a column)."""
    counts = checked_array(confusion, "confusion", (2,))
    if counts.shape != (len(classes),) * 2:
        raise ValueError(f"confusion has shape {counts.shape}, but there are {len(classes)} classes")
    ax = axes_or_new(ax)
    percent = 100 * counts / counts.sum(axis=1, keepdims=True).clip(1)
    # A square-root scale, so that rare mistakes show.
    shading = ax.imshow(percent, cmap="Blues", norm=PowerNorm(0.5, 0, 100))
    ax.figure.colorbar(shading, ax=ax, label="% of the true class", shrink=0.8)
    style: dict[str, Any] = {"parse_math": False, "fontsize": min(9, max(2, 400 / len(classes)))}
    ax.set_xticks(range(len(classes)), list(map(printable, classes)), rotation=90, **style)
    ax.set_yticks(range(len(classes)), list(map(printable, classes)), **style)
    ax.set(xlabel="Answer", ylabel="True class")
    if len(classes) <= _MOST_CLASSES_WITH_FIGURES:
        for row, column in np.argwhere(counts):
            share = percent[row, column]
            text = f"{share:.0f}" if share >= 1 else "<1"
            ax.text(column, row, text, ha="center", va="center", fontsize=7, color="w" if share > 40 else "k")
    return ax


def plot_curve(
    examples: ArrayLike,
    accuracy: ArrayLike,
    spread: ArrayLike | None = None,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Accuracy (0 to 1) against the number of examples per class, with bars of one `spread` either way."""
    ax = axes_or_new(ax)
    order = np.argsort(examples)
    bars = None if spread is None else 100 * np.asarray(spread)[order]
    ax.errorbar(
        np.asarray(examples)[order],
        100 * np.asarray(accuracy)[order],
        bars,
        marker="o",
        capsize=3,
        label=label,
    )
    ax.set(xlabel="Examples per class", ylabel="Accuracy (%)")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.grid(visible=True, alpha=0.3)
    if label:
        for text in ax.legend().get_texts():
            text.set_parse_math(False)
    return ax
