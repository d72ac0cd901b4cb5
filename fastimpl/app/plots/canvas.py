"""Axes to draw on, and figures as files."""

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from fastimpl.app.files.decoding import FilePath
from fastimpl.app.files.outputs import check_output, signature, write_output

_KIND = "picture"
_SIGNED_FIELD = {".png": "Software", ".svg": "Creator", ".pdf": "Creator"}


def axes_or_new(ax: Axes | None) -> Axes:
    if ax is not None:
        return ax
    import matplotlib.pyplot as plt

    return plt.subplots(layout="constrained")[1]


def printable(name: object) -> str:
    """Spell out control characters and undecodable bytes, which no font can draw."""
    return "".join(mark if mark.isprintable() else ascii(mark)[1:-1] for mark in str(name))


@contextmanager
def picture_file(path: FilePath, inputs: Iterable[FilePath] = ()) -> Iterator[Axes]:
    """Axes whose figure is written when the block ends. A bad path is refused before the block starts."""
    suffix = Path(path).suffix.lower()
    if suffix not in _SIGNED_FIELD:
        raise ValueError(f"{path}: a picture's name must end in {', '.join(_SIGNED_FIELD)}")
    check_output(path, _KIND, inputs)
    figure, content = Figure(figsize=(8, 6)), io.BytesIO()
    yield figure.add_subplot()
    metadata = {_SIGNED_FIELD[suffix]: signature(_KIND)}
    figure.savefig(content, format=suffix[1:], dpi=150, bbox_inches="tight", metadata=metadata)
    write_output(path, _KIND, content.getvalue())
