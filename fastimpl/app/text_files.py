"""Lists that users write by hand or save from a spreadsheet."""

from pathlib import Path

from charset_normalizer import from_bytes

from fastimpl.app.decoding import FilePath


def read_lines(path: FilePath) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    text = from_bytes(Path(path).read_bytes()).best()
    if text is None:
        raise ValueError(f"{path}: not a text file")
    return [(number, line.strip()) for number, line in enumerate(str(text).splitlines(), 1) if line.strip()]
