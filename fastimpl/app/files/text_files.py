"""Lists that users write by hand or save from a spreadsheet."""

import re
import unicodedata
from pathlib import Path

from charset_normalizer import from_bytes

from fastimpl.app.files.decoding import FilePath


def read_lines(path: FilePath) -> list[tuple[int, str]]:
    """The lines that are not blank, stripped, each with its number."""
    # A list of file names is too short and too odd to tell any more encodings apart.
    text = from_bytes(Path(path).read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if text is None:
        raise ValueError(f"{path}: not text in UTF-8, UTF-16 or Windows-1252")
    return [(number, line.strip()) for number, line in enumerate(str(text).splitlines(), 1) if line.strip()]


def comparable_parts(name: str) -> list[str]:
    """A path's folders and file name, whatever its slashes, letter case and way of writing accents."""
    *folders, last = re.split(r"[\\/]", unicodedata.normalize("NFKC", name).casefold())
    return [*(folder for folder in folders if folder not in ("", ".")), last]
