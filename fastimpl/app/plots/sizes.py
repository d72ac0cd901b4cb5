"""Size distributions."""

from collections.abc import Iterable, Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter

from fastimpl.app.files.outputs import output_stems
from fastimpl.app.plots.canvas import axes_or_new, printable

MOST_NAMED = 12


def plot_sizes(rows: Iterable[Mapping[str, Any]], ax: Axes | None = None) -> Axes:
    """Draw the size distributions of one or more images together.

    Parameters
    ----------
    rows : list of dict
        From `measure_sizes`, all in one unit.
    ax : Axes, optional

    Returns
    -------
    Axes

    Examples
    --------
    >>> import numpy as np
    >>> from fastimpl import measure_sizes
    >>> plot_sizes(measure_sizes(np.pad(np.ones((20, 30)), 9))).get_xlabel()
    'Equivalent diameter (pixel)'
    """
    pictures: dict[tuple[Any, ...], list[Mapping[str, Any]]] = {}
    for row in rows:
        place = (f"{axis} {row[axis]}" for axis in ("time", "slice", "page") if row.get(axis) is not None)
        pictures.setdefault((str(row["image"]), *place), []).append(row)
    units = sorted({bins[0]["unit"] for bins in pictures.values()})
    if not units:
        raise ValueError("there are no objects whose sizes could be drawn")
    if len(units) > 1:
        raise ValueError(
            f"the images are in different units, {' and '.join(units)}; give one pixel size for all"
        )

    ax = axes_or_new(ax)
    images = list(dict.fromkeys(image for image, *_ in pictures))
    short = dict(zip(images, output_stems(images, ""), strict=True))
    steps, names = [], []
    for (image, *places), bins in pictures.items():
        edges, shares = (
            [bins[0]["min_diameter"], *(one["max_diameter"] for one in bins)],
            [one["share"] for one in bins],
        )
        steps.append(ax.stairs(shares, edges, linewidth=2))
        ax.stairs(shares, edges, fill=True, alpha=0.12, color=steps[-1].get_edgecolor())
        names.append(
            ", ".join([short[image].as_posix(), *places]) + f" (n = {sum(one['count'] for one in bins):,})"
        )
    if len(names) <= MOST_NAMED:
        for text in ax.legend(steps, list(map(printable, names)), frameon=False).get_texts():
            text.set_parse_math(False)
    ax.set_xscale("log")
    low, high = ax.get_xlim()
    ax.xaxis.set_major_locator(LogLocator(subs=(1, 1.5, 2, 3, 5, 7) if high < 30 * low else (1, 2, 5)))
    ax.xaxis.set_major_formatter("{x:g}")
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.set_xlabel(f"Equivalent diameter ({printable(units[0])})", parse_math=False)
    ax.set_ylabel("Share of area or volume")
    return ax
